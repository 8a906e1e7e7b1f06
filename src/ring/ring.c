/* The ring buffer that the kernel writes an event's records to. */
#include "ring/ring.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/numbers.h"

static size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

struct tacho_error *ring_map(struct ring *ring, int fd, size_t size)
{
	uint8_t *mapping =
		mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (mapping == MAP_FAILED)
		return error_advise(error_os(errno,
					     "cannot lock a ring buffer of %zu KiB in memory",
					     size / KIB),
				    "ask for a smaller one, stop this user's other recordings, or "
				    "raise `ulimit -l` or kernel.perf_event_mlock_kb");
	*ring = (struct ring){ .control = (void *)mapping,
			       .data = mapping + page_size(),
			       .size = size,
			       .joined = malloc(MIN(size, UINT16_MAX + 1U)) };
	if (ring->joined)
		return NULL;
	ring_unmap(ring);
	return error_no_memory();
}

void ring_unmap(struct ring *ring)
{
	if (ring->control)
		munmap(ring->control, page_size() + ring->size);
	free(ring->joined);
	*ring = (struct ring){ 0 };
}

const struct perf_event_header *ring_next(struct ring *ring)
{
	uint64_t unread = ring->end - ring->position;
	size_t offset = ring->position & (ring->size - 1), before_wrap = ring->size - offset;
	const struct perf_event_header *header = (const void *)(ring->data + offset);

	if (!unread)
		return NULL;
	size_t size = header->size;

	/* Only a broken kernel writes such a record, and nothing after it can be trusted. */
	if (size < sizeof(*header) || size % 8 || size > MIN(unread, ring->size)) {
		ring->position = ring->end;
		return NULL;
	}
	ring->position += size;
	if (size <= before_wrap)
		return header;
	memcpy(ring->joined, header, before_wrap);
	memcpy((uint8_t *)ring->joined + before_wrap, ring->data, size - before_wrap);
	return (const void *)ring->joined;
}
