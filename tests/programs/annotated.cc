// Makes a known number of page faults on each line that has a mark.
#include <sys/mman.h>
#include <sys/prctl.h>

#define APART __attribute__((noipa))

static char *fresh;

static volatile char *pages(long count)
{
	fresh += count << 16;
	return fresh - (count << 16);
}

static inline __attribute__((always_inline)) void only_inlined(volatile char *at, long count)
{
	for (long i = 0; i < count; i++)
		at[i << 16] = 1; // mark: inlined
}

namespace shop
{
APART void overloaded(volatile char *at, long count)
{
	for (long i = 0; i < count; i++)
		at[i << 16] = 2; // mark: long
}

APART void overloaded(volatile char *at, int count)
{
	for (long i = 0; i < count; i++)
		at[i << 16] = 3; // mark: int
}
} // namespace shop

extern "C" APART void mixture(volatile char *at, long count)
{
	for (long i = 0; i < count; i++)
		at[i << 16] = 4;			     // mark: own
	only_inlined(at + (count << 16), 2 * count);	     // mark: holds
	shop::overloaded(at + (3 * count << 16), 7 * count); // mark: calls
}

extern "C" APART void recursive(volatile char *at, long depth)
{
	if (depth)
		recursive(at + (1 << 16), depth - 1); // mark: recurs
	else
		only_inlined(at, 5);
}

extern "C" APART void lengthy(volatile char *at)
{
	asm volatile(".rept 200\nnop\n.endr");
#ifdef __x86_64__
	// Never run: instructions that capstone 4 does not know.
	asm volatile("jmp 1f\nvpdpbusd 64(%rax,%rbx), %zmm1, %zmm2\nkmovd %k0, %eax\n"
		     "vpternlogd $1, 8(%rip), %ymm17, %ymm18\nvzeroupper\n1:");
#endif
	*at = 5; // mark: lengthy
}

int main()
{
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	fresh = (char *)mmap(0, 1 << 26, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			     0);
	mixture(pages(100), 10L);
	shop::overloaded(pages(30), 30);
	recursive(pages(20), 6);
	lengthy(pages(1));
}
