/* Work whose count is known exactly. */
#include "faults.h"

#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

char *fresh_pages(size_t count)
{
	size_t size = count * (size_t)getpagesize();
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_true(pages != MAP_FAILED);
	madvise(pages, size, MADV_NOHUGEPAGE);
	return pages;
}

/* A sanitizer would add faults of its own. */
__attribute__((no_sanitize("address", "thread"))) void touch_pages(char *pages, size_t count)
{
	size_t page_size = (size_t)getpagesize();

	for (size_t i = 0; i < count; i++)
		((volatile char *)pages)[i * page_size] = 1;
}

void take_faults(size_t count)
{
	char *pages = fresh_pages(count);

	touch_pages(pages, count);
	munmap(pages, count * (size_t)getpagesize());
}

struct tacho_events *events_from(const char *text)
{
	struct tacho_events *events;

	assert_ok(tacho_events_parse(text, &events));
	return events;
}
