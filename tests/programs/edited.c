// Takes exactly PARSE page faults in parse(), through an inlined function, 300 in steady() and 200
// in EXTRA(). The compiler's command line defines both.
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef PARSE
#define PARSE 1
#endif

static size_t page;

__attribute__((noipa)) static volatile char *fresh(size_t pages)
{
	void *memory = mmap(NULL, pages * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		abort();
	madvise(memory, pages * page, MADV_NOHUGEPAGE);
	return memory;
}

__attribute__((always_inline)) static inline void fill(volatile char *memory, size_t pages)
{
	for (size_t i = 0; i < pages; i++)
		memory[i * page] = 1; // in fill
}

__attribute__((noipa)) static void parse(volatile char *memory)
{
	fill(memory, PARSE); // in parse
}

__attribute__((noipa)) static void steady(volatile char *memory)
{
	for (size_t i = 0; i < 300; i++)
		memory[i * page] = 1; // in steady
}

__attribute__((noipa)) static void EXTRA(volatile char *memory)
{
	for (size_t i = 0; i < 200; i++)
		memory[i * page] = 1;
}

int main(void)
{
	page = (size_t)sysconf(_SC_PAGESIZE);
	parse(fresh(PARSE));
	steady(fresh(300));
	EXTRA(fresh(200));
	return 0;
}
