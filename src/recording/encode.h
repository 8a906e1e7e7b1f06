/* Records as bytes for a file: the inverse of the decoder. */
#pragma once

#include <tacho/record.h>

#include "base/buffer.h"

/*
 * Appends an MMAP, MMAP2, COMM, FORK, EXIT or LOST record from its decoded fields, as if the event
 * with this attr and id had written it.
 */
void encode_record(struct buffer *out, const struct tacho_record *record,
		   const struct perf_event_attr *attr, uint64_t id);
void encode_finished_round(struct buffer *out);

/* Appends a sample with `entries` added to its callchain, and without user registers or stack. */
void encode_sample_extended(struct buffer *out, const struct tacho_record *record,
			    const struct perf_event_attr *attr, const uint64_t *entries,
			    size_t count);
/* Appends a sample that has a user stack, without the unused part of it. */
void encode_sample_trimmed(struct buffer *out, const struct tacho_record *record);
