/* Turns the counter values in samples into periods. */
#include "recording/group_reads.h"

#include "event/event.h"

#define TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

static void skip_fields(struct cursor *c, uint64_t fields)
{
	cursor_take(c, (size_t)__builtin_popcountll(fields), sizeof(uint64_t));
}

void group_reads_begin(struct group_reads *reads, const struct recording_file *file, size_t event,
		       const struct tacho_record *sample)
{
	const struct perf_event_attr *attr = &file->description.events.items[event].attr;

	reads->values = cursor_over(sample->sample.read.data, sample->sample.read.size);
	reads->format = attr->read_format;
	reads->leader = event;
	reads->position = 0;
	/* Inherited counters share an id, but each thread's count is its own. */
	reads->thread = attr->inherit ? sample->tid : 0;
	/* Without ids, only the CPU tells one instance of a counter from another. */
	if (!(reads->format & PERF_FORMAT_ID))
		reads->thread = (uint64_t)sample->cpu << 32 | reads->thread;
	if (reads->format & PERF_FORMAT_GROUP) {
		cursor_u64(&reads->values);
		skip_fields(&reads->values, reads->format & TIMES);
	}
}

struct tacho_error *group_reads_next(struct group_reads *reads, const struct recording_file *file,
				     struct member_sample *out)
{
	struct cursor *c = &reads->values;
	bool has_ids = reads->format & PERF_FORMAT_ID;

	for (out->event = SIZE_MAX; cursor_has_more(c);) {
		size_t event = reads->leader + reads->position++;
		uint64_t value = cursor_u64(c);

		skip_fields(c, reads->format & PERF_FORMAT_GROUP ? 0 : reads->format & TIMES);
		uint64_t id = has_ids ? cursor_u64(c) : event;
		uint64_t key = hash_mix(hash_mix(has_ids, id), reads->thread);
		uint64_t last = minus(map_get(&reads->last_values, key).number, 1);

		skip_fields(c, reads->format & READ_FORMAT_LOST);
		if (has_ids && file->event_by_id.count)
			event = map_get(&file->event_by_id, id).number - 1;
		if (event >= file->description.events.count || value == last || value == UINT64_MAX)
			continue;
		if (!map_put_number(&reads->last_values, key, value + 1))
			return error_no_memory();
		/* A counter that went back was opened anew. */
		*out = (struct member_sample){ event, value > last ? value - last : value };
		break;
	}
	return NULL;
}

void group_reads_deinit(struct group_reads *reads)
{
	map_deinit(&reads->last_values);
}
