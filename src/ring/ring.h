/* The ring buffer that the kernel writes an event's records to. One thread consumes it. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct ring {
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size;
	uint64_t position, end; /* of the batch being read */
	uint64_t *joined;	/* room to put a record that wraps back together */
	/* In a ring that overwrites: where the batch's unread records are, newest first. */
	uint32_t *unread;
	size_t unread_count;
	uint64_t newest_read;
};

size_t ring_page_size(void);
/* Whether a ring can have that many pages. */
struct tacho_error *ring_check_pages(uint64_t pages);
/* The bare mapping: a control page, then `size` bytes. */
struct tacho_error *ring_map_pages(int fd, size_t size, bool writable,
				   struct perf_event_mmap_page **out);

/* `size` is a power of two of whole pages. Fails with EPERM or ENOMEM if it is over budget. */
struct tacho_error *ring_map(struct ring *ring, int fd, size_t size, bool overwrites);
/* Accepts a zeroed ring. */
void ring_unmap(struct ring *ring);

/* Starts a batch: all that the kernel has written so far. False if it is empty. */
static inline bool ring_begin(struct ring *ring)
{
	ring->end = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	return ring->position != ring->end;
}

/* Lets the kernel reuse the space of all the records that were read. */
static inline void ring_release(struct ring *ring)
{
	__atomic_store_n(&ring->control->data_tail, ring->position, __ATOMIC_RELEASE);
}

/* The batch's next record, valid until the next call or release; NULL at its end. */
const struct perf_event_header *ring_next(struct ring *ring);

/*
 * The same for a ring that overwrites, whose events write backwards and must be paused. A batch is
 * what is whole and has not been read, oldest first.
 */
void ring_begin_backward(struct ring *ring);
const struct perf_event_header *ring_next_backward(struct ring *ring);

/* Whether all that was written has been released. Any thread may ask. */
static inline bool ring_is_empty(const struct ring *ring)
{
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);

	return (int64_t)(head - __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE)) <= 0;
}
