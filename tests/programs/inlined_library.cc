// The standard library's containers and algorithms, which inline deeply.
#include <algorithm>
#include <vector>

int main(int count, char **)
{
	std::vector<int> numbers;

	for (int i = 0; i < count * 100; i++)
		numbers.push_back(i * 7919 % 101);
	std::sort(numbers.begin(), numbers.end(), [](int a, int b) { return a > b; });
	return numbers[0] < 0;
}
