/*
 * Functions with the same code, of which only add_prices() does anything: it touches PAGES new
 * pages. LINKAGE=static lets GCC fold them, and MANY adds 100 more.
 */
#include <stddef.h>
#include <sys/mman.h>

#ifndef LINKAGE
#define LINKAGE
#endif

enum {
	PAGES = 40,
	STRIDE = 65536
};

static inline void visit(volatile char *page)
{
	*page = 1;
}

static inline void add(volatile char *page)
{
	*page = 1;
}

#define TWIN(name, step)                                                                 \
	LINKAGE void name(char *memory, size_t pages);                                   \
	__attribute__((noinline, noclone)) LINKAGE void name(char *memory, size_t pages) \
	{                                                                                \
		for (size_t i = 0; i < pages; i++)                                       \
			step(memory + i * STRIDE);                                       \
	}
#define TEN(f, stem)                                                                            \
	f(stem##0) f(stem##1) f(stem##2) f(stem##3) f(stem##4) f(stem##5) f(stem##6) f(stem##7) \
		f(stem##8) f(stem##9)
#define HUNDRED(f, stem) \
	TEN(f, stem##0)  \
	TEN(f, stem##1)  \
	TEN(f, stem##2)  \
	TEN(f, stem##3)  \
	TEN(f, stem##4)  \
	TEN(f, stem##5) TEN(f, stem##6) TEN(f, stem##7) TEN(f, stem##8) TEN(f, stem##9)
#define IDLE(name) TWIN(name, visit)

TWIN(count_visitors, visit)
TWIN(add_prices, add)
#ifdef MANY
HUNDRED(IDLE, a0)
#endif

int main(int count, char **arguments)
{
	char *memory =
		mmap(NULL, (size_t)PAGES * STRIDE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	(void)arguments;
	madvise(memory, (size_t)PAGES * STRIDE, MADV_NOHUGEPAGE);
	count_visitors(memory, (size_t)count - 1);
	add_prices(memory, (size_t)count * PAGES);
	return 0;
}
