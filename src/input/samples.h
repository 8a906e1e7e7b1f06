/* The samples of one or more inputs that pass a filter, each input's in order of time. */
#pragma once

#include "input/filter.h"

struct sample_totals {
	uint64_t samples, weight;
	uint64_t with_user_stack, truncated;
	uint64_t truncated_weight, unsampled_weight;
	uint64_t weight_without_frames; /* of waits */
	/* What shares are taken of: with the samples that the filter left out of its whole. */
	uint64_t whole_samples, whole_weight;
};

void sample_totals_add(struct sample_totals *sum, const struct sample_totals *part);

/* The events of one name in all inputs. It stays where it is. */
struct merged_event {
	struct described_event described; /* by the first input that has it, without ids */
	struct sample_totals totals;
	size_t last_input; /* that has it, counted from 1 */
	bool is_left_out;  /* by the filter */
};

/* Of the inputs that have been read to their end. */
struct recording_totals {
	struct sample_totals all;
	uint64_t lost, lost_mappings, throttles, bytes;
	int64_t surplus;   /* of samples over SAMPLE records; 0 under a filter */
	uint64_t duration; /* from first sample to last, added up over the inputs */
};

/* What to read and how. The strings and the filter must outlive the source. */
struct source_options {
	const char *const *paths; /* "-" is standard input */
	size_t path_count;
	const struct filter *filter; /* may be NULL */
	struct finder_options finder;
	struct finder *lent_finder; /* unless NULL: used in place of a new one, and not freed */
	bool wants_inlined, wants_lines;
	const struct notices *notices;
	/* Called now and then; `share` is negative if it is not known. May be NULL. */
	void (*on_progress)(uint64_t samples, double share);
};

struct sample_source {
	struct source_options options;
	struct shared_names shared;
	/* The first stays open, to describe the recording. */
	struct input *first, *current;
	size_t opened;
	ARRAY(struct merged_event *) events; /* may grow with every sample */
	ARRAY(size_t) event_by_own_index;    /* for the current input */
	struct merged_event *chosen;	     /* by the filter */
	struct name_list labels;
	struct map listed_labels; /* by interned text */
	struct recording_totals totals, before_current;
	struct limit_list limits;	/* that the inputs store */
	uint64_t first_time, last_time; /* of the current input */
	ARRAY(struct time_span) spans;	/* of the inputs that have been read to their end */
	uint64_t seen, recorded; /* before any filter; the second counts a folded line in full */
	bool is_filtered;
	struct sieve sieve;
	struct named_sample sample;
};

/* Sets *out, to be closed, even if it fails. */
struct tacho_error *sample_source_open(const struct source_options *options,
				       struct sample_source **out);
void sample_source_close(struct sample_source *source);

static inline void sample_source_release(struct sample_source **source)
{
	sample_source_close(*source);
}

/* For messages: the path, if there is only one. */
const char *sample_source_name(const struct sample_source *source);

/* That of the first input. */
static inline const struct description *
sample_source_description(const struct sample_source *source)
{
	return source->first->description;
}

static inline enum wait_kind sample_source_wait_kind(const struct sample_source *source,
						     size_t event)
{
	return wait_kind_of(&source->events.items[event]->described.attr);
}

/* The sample is valid until the next call; its names, until closing. NULL at the end. */
struct tacho_error *sample_source_next(struct sample_source *source,
				       const struct named_sample **out);
/* Reads to the end for the totals alone. */
struct tacho_error *sample_source_count(struct sample_source *source);
