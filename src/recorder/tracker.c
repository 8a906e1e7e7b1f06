/* What the side-band thread does with each record. */
#include "recorder/tracker.h"

#include "recording/encode.h"

static struct tacho_error *follow(struct tracker *tracker, const struct tacho_record *record)
{
	struct binary *binary;

	if (record->type != PERF_RECORD_MMAP2)
		return process_table_follow(tracker->processes, record);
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
	tacho_error_free(tracker->failure);
}
