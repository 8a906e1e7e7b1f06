/* The ring buffer that the kernel writes an event's records to. */
#include "ring/ring.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/numbers.h"

size_t ring_page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

struct tacho_error *ring_check_pages(uint64_t pages)
{
	if (pages && pages == round_up_to_power_of_two(pages) &&
	    pages <= BIT(31) / ring_page_size())
		return NULL;
	return error_advise(error_new(EINVAL, "a ring cannot have %lu pages", pages),
			    "give a power of two, up to 2 GiB");
}

struct tacho_error *ring_map_pages(int fd, size_t size, bool writable,
				   struct perf_event_mmap_page **out)
{
	void *mapping = mmap(NULL, ring_page_size() + size, PROT_READ | (writable ? PROT_WRITE : 0),
			     MAP_SHARED, fd, 0);

	if (mapping == MAP_FAILED)
		return error_advise(error_os(errno,
					     "cannot lock a ring buffer of %zu KiB in memory",
					     size / KIB),
				    "ask for a smaller one, stop this user's other recordings, or "
				    "raise `ulimit -l` or kernel.perf_event_mlock_kb");
	*out = mapping;
	return NULL;
}

struct tacho_error *ring_map(struct ring *ring, int fd, size_t size, bool overwrites)
{
	*ring = (struct ring){ .size = size, .pid = getpid() };
	/* A mapping that cannot say how far it has read is what makes the kernel overwrite. */
	TRY(ring_map_pages(fd, size, !overwrites, &ring->control));
	ring->data = (const uint8_t *)ring->control + ring_page_size();
	ring->joined = malloc(MIN(size, UINT16_MAX + 1U));
	ring->unread =
		overwrites ? calloc(size / sizeof(struct perf_event_header), sizeof(*ring->unread))
			   : NULL;
	if (ring->joined && (ring->unread || !overwrites))
		return NULL;
	ring_unmap(ring);
	return error_no_memory();
}

void ring_unmap(struct ring *ring)
{
	if (ring->control && ring->pid == getpid())
		munmap(ring->control, ring_page_size() + ring->size);
	free(ring->joined);
	free(ring->unread);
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

void ring_begin_backward(struct ring *ring)
{
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	uint64_t written = MIN(ring->newest_read - head, ring->size);

	ring->gaps += ring->newest_read - head > ring->size;
	ring->unread_count = 0;
	ring->newest_read = head;
	for (uint64_t offset = 0; offset < written;) {
		const struct perf_event_header *header =
			(const void *)(ring->data + ((head + offset) & (ring->size - 1)));

		/* The oldest record has usually lost its end to the newest. */
		if (header->size < sizeof(*header) || header->size % 8 ||
		    header->size > written - offset)
			break;
		ring->unread[ring->unread_count++] = (uint32_t)offset;
		offset += header->size;
	}
}

const struct perf_event_header *ring_next_backward(struct ring *ring)
{
	if (!ring->unread_count)
		return NULL;
	ring->position = ring->newest_read + ring->unread[--ring->unread_count];
	ring->end = ring->newest_read + ring->size;
	return ring_next(ring);
}
