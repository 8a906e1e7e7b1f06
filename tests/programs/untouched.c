/* Spins under pages of its stack that it never touches, until someone has read them, and then on.
 */
#include <stdint.h>
#include <sys/mman.h>

#include "burn.h"

enum {
	PAGE = 4096
};

FRAME static void before(const volatile char *array)
{
	unsigned char is_mapped = 0;

	while (!mincore((void *)((uintptr_t)array & -(uintptr_t)PAGE), PAGE, &is_mapped) &&
	       !is_mapped)
		count_down();
}

FRAME static void after(void)
{
	burn(60);
}

FRAME static void holder(void)
{
	volatile char array[12 * PAGE];

	for (int page = 2; page < 11; page++)
		before(array + page * PAGE);
	after();
}

int main(void)
{
	holder();
	return 0;
}
