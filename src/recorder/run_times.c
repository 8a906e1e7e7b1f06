/* How long each new thread of a target ran. */
#include "recorder/run_times.h"

#include <sys/ioctl.h>

#include "base/scoped.h"
#include "event/open.h"

/* For each CPU: room for some 4,000 threads to end between two rounds. */
#define ROOM_IN_RINGS (128 * KIB)

enum {
	/* The oldest threads are those that start others. */
	MOST_CLOCKS = 64,
	/* An entry of the map has the sum of the times above the number of its parts. */
	PART_BITS = 14,
};

_Static_assert(CPU_LIMIT < BIT(PART_BITS), "there is a part for each CPU");

struct read_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t count, time_running;
};

static void keep_first_clocks(struct run_times *times, size_t count)
{
	while (times->clocks.count > count) {
		struct run_clock *clock = &times->clocks.items[--times->clocks.count];

		ring_unmap(&clock->ring);
		close(clock->fd);
	}
}

/* The kernel gives an inherited event a ring only if it is bound to a CPU. */
static bool add_clock(struct run_times *times, const struct target *target, int tid, int cpu)
{
	/* Pinned events are inherited first, in the order of their CPUs. */
	struct perf_event_attr attr = { .inherit = 1,
					.inherit_stat = 1,
					.pinned = 1,
					.enable_on_exec = target->starts_at_exec,
					.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING };
	scoped_fd fd = event_open_idle(attr, tid, cpu);

	if (fd < 0 || !array_add(&times->clocks, (struct run_clock){ .fd = fd }))
		return false;
	fd_take(&fd);
	return true;
}

void run_times_open(struct run_times *times, const struct target *target)
{
	times->parts = cpus_count(&target->cpus);
	for (size_t i = 0; i < target->threads.count && times->clocks.count < MOST_CLOCKS; i++) {
		size_t before = times->clocks.count;
		bool is_whole = true;

		for (int cpu = -1; is_whole && (cpu = cpus_next(&target->cpus, cpu)) >= 0;)
			is_whole = add_clock(times, target, target->threads.items[i], cpu);
		if (!is_whole)
			keep_first_clocks(times, before);
	}
}

/* To all the clocks of a thread, or to none. They share none: only heirs of one event take turns.
 */
static bool give_rings(struct run_clock *clocks, size_t count, size_t size)
{
	for (size_t i = 0; i < count; i++) {
		struct tacho_error *error = ring_map(&clocks[i].ring, clocks[i].fd, size, false);

		if (!error)
			continue;
		tacho_error_free(error);
		while (i)
			ring_unmap(&clocks[--i].ring);
		return false;
	}
	return true;
}

void run_times_map(struct run_times *times)
{
	size_t page = ring_page_size(), size = MAX(ROOM_IN_RINGS, page), kept = 0;

	while (size > page && size * times->clocks.count > ROOM_IN_RINGS * times->parts)
		size /= 2;
	while (kept < times->clocks.count && size >= page) {
		if (give_rings(&times->clocks.items[kept], times->parts, size))
			kept += times->parts;
		else
			size /= 2;
	}
	keep_first_clocks(times, kept);
}

void run_times_enable(const struct run_times *times, bool enabled)
{
	array_each(clock, &times->clocks)
		ioctl(clock->fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void run_times_close(struct run_times *times)
{
	keep_first_clocks(times, 0);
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
				has_memory &= map_put_number(
					by_tid, read->tid,
					map_get(by_tid, read->tid).number +
						(read->time_running << PART_BITS) + 1);
		}
		ring_release(&clock->ring);
	}
	return has_memory;
}

bool run_times_take(const struct run_times *times, struct map *by_tid, uint32_t tid, uint64_t *time)
{
	uint64_t entry = map_get(by_tid, tid).number;

	map_remove(by_tid, tid);
	if (!entry || entry % BIT(PART_BITS) != times->parts)
		return false;
	*time = entry >> PART_BITS;
	return true;
}
