// Spends 60%, 30% and 10% of its time under heavy(), medium() and light().
// usage: split ROUNDS (one round is about 1 ms)
#include <stdint.h>
#include <stdlib.h>

static volatile uint64_t sink;

__attribute__((noipa)) static void spin(uint64_t steps)
{
	uint64_t x = sink;
	while (steps--)
		x = (x ^ (x >> 7)) * 6364136223846793005u + 1;
	sink = x;
}

// The increment after each call keeps it from becoming a tail call.
__attribute__((noipa)) void heavy(uint64_t unit)
{
	spin(6 * unit);
	sink++;
}
__attribute__((noipa)) void medium(uint64_t unit)
{
	spin(3 * unit);
	sink++;
}
__attribute__((noipa)) void light(uint64_t unit)
{
	spin(unit);
	sink++;
}

int main(int argc, char **argv)
{
	for (long rounds = argc > 1 ? atol(argv[1]) : 1000; rounds > 0; rounds--) {
		// Uneven rounds, so that the work cannot fall in step with the sampling timer.
		uint64_t unit = 30000 + (uint64_t)rand() % 60000;
		heavy(unit);
		medium(unit);
		light(unit);
	}
	return 0;
}
