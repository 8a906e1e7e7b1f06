/* What is exported: the first event's samples, in as much detail as the format has room for. */
#pragma once

#include "profile/profile.h"

enum {
	NEEDS_THREADS = 1, /* their ids and hosts */
	NEEDS_LABELS = 2,
	NEEDS_LINES = 4,
	NEEDS_OFFSETS = 8,
	NEEDS_TRACKS = 16,
};

struct timed_sample {
	uint64_t time; /* of a wait, its start */
	uint64_t count, weight;
	uint32_t node;
	uint32_t input : 31, is_wait : 1;
};

/* The samples of one origin, in order of time; without times, in the order of the input. */
struct track {
	ARRAY(struct timed_sample) samples;
	const struct origin *origin;
	uint32_t root;
};

/* A zeroed one can be released. */
struct exported {
	struct profile profile;
	const struct section *section;	  /* an empty one if there is no event */
	bool by_period, has_full_command; /* for the caller to set */
	/* Whether all samples have a time, and whether it is known on CLOCK_REALTIME. */
	bool has_times, has_dates;
	uint64_t start; /* on that clock if possible, as the tracks' times are */
	ARRAY(struct track) tracks;
	/* While loading. */
	bool needs_tracks;
	uint64_t first_time, first_date;
	ARRAY(uint64_t) date_shifts; /* by input */
	ARRAY(uint32_t) track_by_node;
};

struct tacho_error *exported_load(struct exported *exported, struct sample_source *source,
				  unsigned needs);
/* Cuts long waits into pieces along the timeline, of which only the first counts as a sample. */
struct tacho_error *exported_split_waits(struct exported *exported);
void exported_deinit(struct exported *exported);

static inline uint64_t exported_amount(const struct exported *exported,
				       const struct timed_sample *sample)
{
	return exported->by_period ? sample->weight : sample->count;
}

uint64_t exported_total(const struct exported *exported, const struct track *track);
size_t exported_heaviest_track(const struct exported *exported);
/* The event's units from one sample to the next, on average and apart from waits. At least 1. */
uint64_t exported_period(const struct exported *exported);
/* Adds a sentence on the samples that were lost or cut short; nothing if there are none. */
void exported_add_flaws(const struct exported *exported, struct buffer *out);
