/* How long each new thread of a target ran. */
#include "recorder/run_times.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/scoped.h"

/* Room for some 4,000 threads to end between two rounds. */
#define ROOM_IN_RINGS (128 * KIB)

enum {
	/* The oldest threads are those that start others. */
	MOST_CLOCKS = 64
};

struct read_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t count, time_running;
};

static int open_idle_event(struct perf_event_attr attr, int tid)
{
	attr.size = sizeof(attr);
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.disabled = attr.exclude_kernel = attr.exclude_hv = 1;
	return (int)syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

void run_times_open(struct run_times *times, const struct target *target)
{
	/* Pinned events are inherited first. */
	const struct perf_event_attr attr = { .inherit = 1,
					      .inherit_stat = 1,
					      .pinned = 1,
					      .enable_on_exec = target->starts_at_exec,
					      .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING };

	for (size_t i = 0; i < MIN(target->threads.count, MOST_CLOCKS); i++) {
		int tid = target->threads.items[i], fd = open_idle_event(attr, tid);

		if (fd >= 0 &&
		    !array_add(&times->clocks, (struct run_clock){ .tid = tid, .fd = fd }))
			close(fd);
	}
}

/*
 * Each has its own, as only the heirs of one event take turns at writing. An inherited event cannot
 * own a ring, so another does, which lives on by the mapping. That one leaves the thread at exec:
 * while it stays, the thread's heirs cannot trade events, and their switches cost more.
 */
static bool give_ring(struct run_clock *clock, size_t size)
{
	scoped_fd owner =
		open_idle_event((struct perf_event_attr){ .remove_on_exec = 1 }, clock->tid);

	if (owner < 0)
		return false;
	struct tacho_error *error = ring_map(&clock->ring, owner, size, false);
	bool is_mapped = !error;

	tacho_error_free(error);
	return is_mapped && ioctl(clock->fd, PERF_EVENT_IOC_SET_OUTPUT, owner) == 0;
}

static void close_clock(struct run_clock *clock)
{
	ring_unmap(&clock->ring);
	close(clock->fd);
}

void run_times_map(struct run_times *times)
{
	size_t page = ring_page_size(), size = MAX(ROOM_IN_RINGS, page), kept = 0;

	while (size > page && size * times->clocks.count > 2 * ROOM_IN_RINGS)
		size /= 2;
	array_each(clock, &times->clocks) {
		bool has_ring = give_ring(clock, size);

		if (!has_ring && size > page) {
			ring_unmap(&clock->ring);
			has_ring = give_ring(clock, size = page);
		}
		if (has_ring)
			times->clocks.items[kept++] = *clock;
		else
			close_clock(clock);
	}
	times->clocks.count = kept;
}

void run_times_enable(const struct run_times *times, bool enabled)
{
	array_each(clock, &times->clocks)
		ioctl(clock->fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void run_times_close(struct run_times *times)
{
	array_each(clock, &times->clocks)
		close_clock(clock);
	free(times->clocks.items);
	*times = (struct run_times){ 0 };
}

bool run_times_collect(struct run_times *times, struct map *by_tid)
{
	bool has_memory = true;

	array_each(clock, &times->clocks) {
		if (!ring_begin(&clock->ring))
			continue;
		for (const struct perf_event_header *header; (header = ring_next(&clock->ring));) {
			const struct read_record *read = (const void *)header;

			if (header->type == PERF_RECORD_READ && header->size == sizeof(*read))
				has_memory &=
					map_put_number(by_tid, read->tid, read->time_running + 1);
		}
		ring_release(&clock->ring);
	}
	return has_memory;
}
