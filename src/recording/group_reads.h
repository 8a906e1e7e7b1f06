/* A sample that carries counter values stands for one sample of each counter that has advanced. */
#pragma once

#include <tacho/record.h>

#include "recording/file.h"

/* A zeroed one has seen no sample. */
struct group_reads {
	struct map last_values; /* by counter; each plus 1, since a map holds no zero */
	struct cursor values;	/* the rest of the current sample's */
	uint64_t format, thread;
	size_t leader, position;
};

struct member_sample {
	size_t event; /* SIZE_MAX if there are no more */
	uint64_t period;
};

/* The sample has PERF_SAMPLE_READ, and must stay valid until its last member has been taken. */
void group_reads_begin(struct group_reads *reads, const struct recording_file *file, size_t event,
		       const struct tacho_record *sample);
struct tacho_error *group_reads_next(struct group_reads *reads, const struct recording_file *file,
				     struct member_sample *out);
void group_reads_deinit(struct group_reads *reads);
