/* The samples of a recording in order of time, each with its thread's name and a named stack. */
#pragma once

#include "process/threads.h"
#include "profile/resolver.h"
#include "recording/reader.h"
#include "unwind/walker.h"

struct named_sample {
	const struct tacho_record *record;
	size_t event;
	const char *thread; /* interned */
	/* Innermost first. A sample without a callchain has one frame; a wait may have none. */
	const struct frame *frames;
	size_t depth;
};

struct sample_totals {
	uint64_t samples, weight;
	uint64_t with_user_stack, truncated;
	uint64_t weight_without_frames; /* of waits */
};

/* Of the records read so far. */
struct recording_totals {
	struct sample_totals all;
	struct sample_totals *by_event;
	uint64_t lost, throttles;
	uint64_t first_time, last_time;
};

struct sample_source {
	struct recording_reader reader;
	struct resolver resolver;
	struct thread_names threads;
	struct recording_totals totals;
	uint64_t lost_in_rings, lost_by_events;
	ARRAY(struct frame) frames;
	struct named_sample sample;
	uint64_t only_label; /* 0 for all samples */
	bool has_raw_stacks;
	struct walker walker; /* zeroed if their architecture is unknown */
	struct tacho_record unwound;
	uint64_t entries[WALK_MOST_FRAMES + WALK_MOST_ENTRIES];
};

/* `path` and `notices` must outlive the source. Sets *out even if it fails. */
struct tacho_error *sample_source_open(const char *path, const struct notices *notices,
				       struct sample_source **out);
void sample_source_close(struct sample_source *source);

static inline void sample_source_release(struct sample_source **source)
{
	sample_source_close(*source);
}

static inline const struct description *
sample_source_description(const struct sample_source *source)
{
	return &source->reader.file.description;
}

static inline enum wait_kind sample_source_wait_kind(const struct sample_source *source,
						     size_t event)
{
	return wait_kind_of(&sample_source_description(source)->events.items[event].attr);
}

/* The sample is valid until the next call; its names, until closing. NULL at the end. */
struct tacho_error *sample_source_next(struct sample_source *source,
				       const struct named_sample **out);
/* Reads to the end for the totals alone. */
struct tacho_error *sample_source_count(struct sample_source *source);
/* Leaves out the samples that do not have this label. */
struct tacho_error *sample_source_keep_label(struct sample_source *source, const char *text);
/* Finds an event by name, with or without its modifiers. NULL is the first. */
struct tacho_error *sample_source_find_event(const struct sample_source *source, const char *name,
					     size_t *event);
