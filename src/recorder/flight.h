/* The latest parcels, kept in memory until they are asked for. Each stands alone. */
#pragma once

#include "recorder/output.h"

/* Zero all but `limit` to start. */
struct flight {
	ARRAY(struct parcel *) parcels; /* by their last time */
	size_t size, limit;
	uint64_t dropped_until, dropped_samples;
};

/* Consumes a parcel from the heap. */
struct tacho_error *flight_add(struct flight *flight, struct parcel *parcel);
/* Drops the oldest, as long as `limit` bytes remain. */
void flight_trim(struct flight *flight);
/* The earliest time of what is kept. */
uint64_t flight_start(const struct flight *flight);
void flight_clear(struct flight *flight);
/* Moves them to a new file, for the caller to finish. Unless `is_stamped`, it is published. */
struct tacho_error *flight_write(struct flight *flight, struct output *output, size_t readers,
				 bool is_stamped);
