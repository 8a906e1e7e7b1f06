/* How many records of each type a recording has. */
#pragma once

#include "recording/stream.h"

struct event_census {
	uint64_t samples, lost_samples;
};

/* A zeroed one is empty. */
struct census {
	struct recording_file file;
	uint64_t by_type[RECORD_TYPES_COUNTED];
	ARRAY(struct event_census) by_event; /* as far as the last that has any */
};

/* Damage ends the count early, with a notice. Call census_deinit() either way. */
struct tacho_error *census_take(struct census *census, const char *path,
				const struct notices *notices);
void census_deinit(struct census *census);
