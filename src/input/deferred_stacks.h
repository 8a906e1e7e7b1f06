/*
 * Deferred callchains. From Linux 6.19 on, a sample may hold a cookie in place of its user frames,
 * which follow in a record of their own when the thread returns to user mode. This puts them back.
 */
#pragma once

#include "recording/reader.h"
#include "ring/decode.h"

/* A zeroed one is ready. */
struct deferred_stacks {
	bool is_active;	     /* since the first deferred callchain */
	struct buffer queue; /* the records from the oldest sample that lacks its frames on */
	size_t head;
	uint64_t position;    /* how many bytes the queue would have if none had been taken */
	struct map by_thread; /* the last user stack of each */
	struct map late;      /* by position: those that come later than the queue can wait */
	bool has_sought_late, is_read;
	struct buffer whole_sample;
};

void deferred_stacks_deinit(struct deferred_stacks *stacks);

static inline bool sample_is_deferred(const struct tacho_record *record)
{
	const struct tacho_sample *sample = &record->sample;

	return record->type == PERF_RECORD_SAMPLE && sample->callchain_length >= 2 &&
	       sample->callchain[sample->callchain_length - 2] == CONTEXT_USER_DEFERRED;
}

/* Unless it is NULL, *record has been read already. */
struct tacho_error *deferred_stacks_join(struct deferred_stacks *stacks,
					 struct recording_reader *reader,
					 const struct tacho_record **record);

/*
 * In place of recording_reader_next(), and in the same order. A stack whose user frames never come
 * is marked as truncated.
 */
static inline struct tacho_error *deferred_stacks_next(struct deferred_stacks *stacks,
						       struct recording_reader *reader,
						       const struct tacho_record **out)
{
	*out = NULL;
	if (!stacks->is_active) {
		TRY(recording_reader_next(reader, out));
		if (!*out ||
		    !(sample_is_deferred(*out) || (*out)->type == RECORD_CALLCHAIN_DEFERRED))
			return NULL;
	}
	return deferred_stacks_join(stacks, reader, out);
}
