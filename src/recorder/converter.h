/* Turns the records of sample rings into those of the file: this is where stacks are unwound. */
#pragma once

#include "recorder/capture.h"
#include "recorder/group_counts.h"
#include "recorder/packer.h"

enum {
	/* The kernel's frames, with its markers. */
	MOST_GIVEN_ENTRIES = WALK_MOST_FRAMES + 16
};

struct converter {
	const struct capture *capture;
	bool saw_trigger; /* for the caller to clear */
	struct walker walker;
	struct group_counts group_counts;
	struct packer packer; /* has the output */
	uint64_t entries[MOST_GIVEN_ENTRIES + WALK_MOST_ENTRIES];
};

/* `converter` is zeroed. */
struct tacho_error *converter_init(struct converter *converter, const struct capture *capture,
				   struct process_table *processes);
void converter_deinit(struct converter *converter);
/* The side-band records from before this one must have been followed. */
struct tacho_error *converter_add(struct converter *converter,
				  const struct perf_event_header *header);
