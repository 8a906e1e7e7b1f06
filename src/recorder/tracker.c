/* What the side-band thread does with each record. */
#include "recorder/tracker.h"

#include <stdio.h>

#include "base/scoped.h"
#include "recording/encode.h"

/* When the kernel takes the events from a program, that looks like an exit in the midst of exec. */
static struct tacho_error *watch_for_escape(struct tracker *tracker,
					    const struct tacho_record *record)
{
	struct escapes *escapes = &tracker->escapes;
	scoped_memory char *name = map_get(&tracker->starting, record->pid).pointer;

	map_remove(&tracker->starting, record->pid);
	if (name && record->type == PERF_RECORD_EXIT && !escapes->count++)
		snprintf(escapes->first_name, sizeof(escapes->first_name), "%s", name);
	if (record->type != PERF_RECORD_COMM || !(record->misc & PERF_RECORD_MISC_COMM_EXEC))
		return NULL;
	char *copy = strdup(record->comm.name);

	if (copy && map_put(&tracker->starting, record->pid, copy))
		return NULL;
	free(copy);
	return error_no_memory();
}

static struct tacho_error *follow(struct tracker *tracker, const struct tacho_record *record)
{
	struct binary *binary;

	TRY(watch_for_escape(tracker, record));
	if (record->type != PERF_RECORD_MMAP2) {
		TRY(process_table_follow(tracker->processes, record));
		return binary_store_follow(&tracker->binaries, tracker->processes, record);
	}
	TRY(binary_store_open(&tracker->binaries, record, &binary));
	return process_table_map(tracker->processes, record, &binary->code);
}

static void on_record(void *context, const struct tacho_record *record)
{
	const uint64_t stored_types = BIT(PERF_RECORD_MMAP2) | BIT(PERF_RECORD_COMM) |
				      BIT(PERF_RECORD_FORK) | BIT(PERF_RECORD_EXIT);
	struct tracker *tracker = context;

	if (record->type == PERF_RECORD_LOST)
		tracker->lost += record->lost.count;
	if (tracker->failure || record->type >= 64 || !(stored_types & BIT(record->type)))
		return;
	encode_record(&tracker->parcel.records, record, &tracker->event->attr,
		      tracker->event->ids.items[0]);
	tracker->failure = follow(tracker, record);
}

static void on_batch_end(void *context)
{
	struct tracker *tracker = context;

	if (!tracker->failure)
		tracker->failure = outbox_post(tracker->outbox, &tracker->parcel);
}

struct sideband_handler tracker_handler(struct tracker *tracker)
{
	return (struct sideband_handler){ on_record, on_batch_end, tracker };
}

void tracker_deinit(struct tracker *tracker)
{
	binary_store_deinit(&tracker->binaries);
	parcel_deinit(&tracker->parcel);
	map_deinit_owning(&tracker->starting);
	tacho_error_free(tracker->failure);
}
