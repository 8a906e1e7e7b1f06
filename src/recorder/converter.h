/* Turns the records of one sample ring into those of the file: this is where stacks are unwound. */
#pragma once

#include "process/view.h"
#include "recorder/capture.h"
#include "recorder/outbox.h"

enum {
	SEEN_BITS = 14
};

struct converter {
	const struct capture *capture;
	struct parcel parcel; /* the output */
	struct sample_counts counts;
	uint64_t first_time, last_time;
	struct views views;
	struct walker walker;
	/* Addresses that were reported lately. Forgetting one only repeats a hit. */
	uint64_t seen[1 << SEEN_BITS];
	uint64_t entries[WALK_MOST_ENTRIES];
};

/* `converter` is zeroed. */
struct tacho_error *converter_init(struct converter *converter, const struct capture *capture,
				   struct process_table *processes);
void converter_deinit(struct converter *converter);
/* The side-band records from before this one must have been followed. */
struct tacho_error *converter_add(struct converter *converter,
				  const struct perf_event_header *header);
