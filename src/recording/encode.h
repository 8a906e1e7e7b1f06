/* Records as bytes for a file: the inverse of the decoder. */
#pragma once

#include <tacho/record.h>

#include "base/buffer.h"

/*
 * Appends an MMAP, MMAP2, COMM, FORK, EXIT, LOST, throttle or switch record from its decoded
 * fields, as if the event with this attr and id had written it.
 */
void encode_record(struct buffer *out, const struct tacho_record *record,
		   const struct perf_event_attr *attr, uint64_t id);
void encode_finished_round(struct buffer *out);

/*
 * The same for a sample with the fields that tacho records. User registers and a user stack go
 * together, and the unused part of the stack is left out.
 */
void encode_sample(struct buffer *out, const struct tacho_record *record,
		   const struct perf_event_attr *attr, uint64_t id);
