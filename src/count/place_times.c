/* How long a target's threads and their descendants ran. */
#include "count/place_times.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "event/open.h"

/* Counting by thread takes each child's times from its own report. */
static bool is_needed(const struct event_set *set, const struct target *target)
{
	if (!target->inherits || !target->threads.count || set->events.items->attr.inherit_stat)
		return false;
	for (size_t i = 0; i < set->events.count; i++)
		if (set->coverage[i].is_open &&
		    (set->coverage[i].is_partial || set->events.items[i].variants.count))
			return true;
	return false;
}

struct tacho_error *place_times_open(struct place_times *times, const struct event_set *set,
				     const struct target *target)
{
	struct event dummy = { .name = "dummy",
			       .attr = { .size = sizeof(dummy.attr),
					 .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_DUMMY,
					 .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
					 .disabled = 1,
					 .inherit = 1,
					 .enable_on_exec = target->starts_at_exec,
					 .exclude_kernel = 1 } };

	if (!is_needed(set, target))
		return NULL;
	array_each(place, &set->places) {
		if (!array_add(times, (struct place_time){ .fd = -1 }))
			return error_no_memory();
		struct tacho_error *error =
			event_open(&dummy, NULL, (struct event_place){ place->tid, -1, -1, -1 },
				   &times->items[times->count - 1].fd);

		if (error && tacho_error_errno(error) != ESRCH)
			return error;
		tacho_error_free(error);
	}
	return NULL;
}

void place_times_close(struct place_times *times)
{
	array_each(time, times)
		if (time->fd >= 0)
			close(time->fd);
	free(times->items);
}

void place_times_enable(const struct place_times *times, bool enabled)
{
	array_each(time, times)
		ioctl(time->fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void place_times_reset(struct place_times *times)
{
	for (size_t place = 0; place < times->count; place++)
		times->items[place].baseline += place_times_read(times, place);
}

uint64_t place_times_read(const struct place_times *times, size_t place)
{
	uint64_t count_and_time[2];

	if (place >= times->count || read(times->items[place].fd, count_and_time,
					  sizeof(count_and_time)) != sizeof(count_and_time))
		return 0;
	return minus(count_and_time[1], times->items[place].baseline);
}
