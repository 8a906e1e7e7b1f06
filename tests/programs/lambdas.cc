/* Lambdas of one function, which GCC lists in another order than they are written. */
static volatile long sink;

int main(int count, char **)
{
	auto first = [](long value) { sink = value % 3; };

	for (int i = 0; i < count; i++) {
		auto second = [](long value) { sink = value % 5; };

		second(sink);
	}
	auto third = [](long value) { sink = value % 7; };

	third(sink);
	first(sink);
}
