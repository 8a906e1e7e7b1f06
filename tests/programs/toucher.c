/* Causes exactly 20 page faults in touch(), under outer(). */
#include <sys/mman.h>
#include <unistd.h>

enum {
	PAGES = 20
};

__attribute__((noipa)) static void touch(volatile char *page)
{
	*page = 1;
}

__attribute__((noipa)) static void outer(char *pages, long page_size)
{
	for (int i = 0; i < PAGES; i++)
		touch(pages + i * page_size);
}

int main(void)
{
	long page_size = sysconf(_SC_PAGESIZE);
	char *pages = mmap(NULL, PAGES * page_size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return 1;
	outer(pages, page_size);
	return 0;
}
