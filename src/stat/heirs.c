/* Hears of the threads that inherit a set of counters. */
#include "stat/heirs.h"

#include <unistd.h>

#include "base/cursor.h"
#include "system/allowance.h"

#define TASK_RING_SIZE (128 * KIB)
/* Room for thousands of threads that end at once. */
#define LARGEST_COUNT_RING (256 * KIB)
#define MOST_FOR_COUNTS (8 * MIB)

void heirs_prepare(struct tacho_events *events)
{
	array_each(event, events) {
		sideband_prepare(&event->attr, 0);
		event->attr.comm_exec = 0;
		event->attr.inherit_stat = 1;
	}
}

/* A READ record has the thread, and then what read() gives. */
static void pass_on_count(const struct heirs *heirs, const struct tacho_record *record)
{
	const struct event_set *set = heirs->counted;
	const struct open_group *group = map_get(&heirs->group_by_id, record->id).pointer;
	struct cursor c = cursor_over(record->header + 1, record->size - sizeof(*record->header));

	for (size_t member = 0; group && member < group->count; member++) {
		const struct descriptor *descriptor = &group_descriptors(set, group)[member];

		if (descriptor->id != record->id)
			continue;
		struct heir_count count = {
			(int)(cursor_u64(&c) >> 32), descriptor->event, group->place, { 0 }
		};

		cursor_copy(&c, &count.reading, sizeof(count.reading));
		if (set->events.items[count.event].attr.read_format & PERF_FORMAT_GROUP) {
			/* The group is being taken apart, from one end or the other. */
			cursor_take(&c, member ? count.reading.raw - 1 : 0, sizeof(uint64_t));
			count.reading.raw = cursor_u64(&c);
		}
		if (!c.failed)
			heirs->handler.on_count(heirs->handler.context, &count);
	}
}

static void on_record(void *context, const struct tacho_record *record)
{
	struct heirs *heirs = context;

	if (record->type == PERF_RECORD_READ)
		pass_on_count(heirs, record);
	else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT ||
		 record->type == PERF_RECORD_COMM)
		heirs->handler.on_task(heirs->handler.context, record);
	else if (record->type == PERF_RECORD_LOST)
		heirs->has_lost = true;
}

/* Each needs its own: a thread writes to all of them as it ends, and only one event's writers take
 * turns. */
static struct tacho_error *map_count_rings(struct heirs *heirs)
{
	const struct event_set *counted = heirs->counted;
	uint64_t budget = MIN(allowance_read("").ring_bytes / 2, MOST_FOR_COUNTS);
	size_t size = MAX(LARGEST_COUNT_RING, ring_page_size());

	while (size > ring_page_size() && size * counted->descriptors.count > budget)
		size /= 2;

	array_each(group, &counted->groups) {
		for (size_t i = 0; i < group->count; i++) {
			const struct descriptor *descriptor = &group_descriptors(counted, group)[i];

			if (!map_put(&heirs->group_by_id, descriptor->id, group))
				return error_no_memory();
			TRY(ring_set_add(&heirs->count_rings, descriptor->fd, group->where, size,
					 false));
		}
	}
	return NULL;
}

/*
 * When all of a thread's events are inherited, the kernel may trade them with a child's on a
 * switch, and then reports the wrong thread. A copy that is neither inherited nor ever enabled
 * prevents that.
 */
static struct tacho_error *anchor_founders(struct heirs *heirs, struct target founders)
{
	founders.inherits = founders.has_cpus = false;
	TRY(events_copy(&heirs->counted->events, &heirs->anchors.events));
	return event_set_open(&heirs->anchors, &founders, true);
}

struct tacho_error *heirs_start(struct heirs *heirs, const struct event_set *counted,
				const struct target *target, struct heirs_handler handler)
{
	struct target same_threads = *target;

	heirs->handler = handler;
	heirs->counted = counted;
	same_threads.processes.count = 0;
	same_threads.starts_at_exec = same_threads.has_all_threads = false;
	TRY(anchor_founders(heirs, same_threads));
	TRY(map_count_rings(heirs));
	TRY(sideband_add_carrier(&heirs->tasks.events));
	sideband_prepare(&heirs->tasks.events.items->attr, TACHO_WATCH_COMM | TACHO_WATCH_TASKS);
	TRY(event_set_open(&heirs->tasks, &same_threads, false));
	TRY(ring_set_map(&heirs->task_rings, &heirs->tasks, MAX(TASK_RING_SIZE, ring_page_size()),
			 false));
	TRY(sideband_new((struct sideband_handler){ .on_record = on_record, .context = heirs },
			 &heirs->sideband));
	TRY(sideband_watch(heirs->sideband, &heirs->tasks, &heirs->task_rings));
	TRY(sideband_watch(heirs->sideband, counted, &heirs->count_rings));
	TRY(sideband_start(heirs->sideband));
	return event_set_enable(&heirs->tasks, true);
}

bool heirs_catch_up(struct heirs *heirs)
{
	if (!sideband_is_current(heirs->sideband))
		for (uint64_t ticket = sideband_request(heirs->sideband);
		     !sideband_has_served(heirs->sideband, ticket);)
			usleep(50);
	return !heirs->has_lost;
}

void heirs_close(struct heirs *heirs)
{
	sideband_free(heirs->sideband);
	ring_set_unmap(&heirs->count_rings);
	ring_set_unmap(&heirs->task_rings);
	event_set_deinit(&heirs->tasks);
	event_set_deinit(&heirs->anchors);
	map_deinit(&heirs->group_by_id);
	*heirs = (struct heirs){ 0 };
}
