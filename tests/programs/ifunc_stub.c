/*
 * Calls an indirect function through its stub. With BARE it needs no C library, and is not run.
 * Otherwise it drops the stub's page before each of its 40 calls.
 */
#include <stddef.h>
#include <stdint.h>

#define OWN_PAGE __attribute__((aligned(4096)))

OWN_PAGE static long doubled(long x)
{
	return 2 * x;
}

__attribute__((used)) static long (*pick_version(void))(long)
{
	return doubled;
}

__attribute__((visibility("protected"))) long scale(long x) __attribute__((ifunc("pick_version")));

#ifdef BARE
int main(void)
{
	return (int)scale(1);
}
#else
int madvise(void *, size_t, int) __attribute__((noplt));

OWN_PAGE int main(void)
{
	const int dont_need = 4;
	long sum = 0;

	for (long i = 0; i < 40; i++) {
		madvise((void *)((uintptr_t)scale & -4096), 4096, dont_need);
		sum += scale(i);
	}
	return !sum;
}

/* lld puts the stubs after all other code, and this keeps them off the page of main(). */
__asm__(".pushsection .padding, \"ax\"; .fill 4096, 1, 0; .popsection");
#endif
