/* Prints the signature of a return address as it lies on the stack, or 0 if it has none. */
#include <stdint.h>
#include <stdio.h>

int main(void)
{
	const volatile uint64_t *frame = __builtin_frame_address(0);

	printf("%lx\n", frame[1] ^ (uint64_t)__builtin_return_address(0));
	return 0;
}
