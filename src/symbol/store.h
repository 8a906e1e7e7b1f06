/* The binaries that running processes map, each opened once. One thread adds to it. */
#pragma once

#include "symbol/binary.h"

/* Zero all but the clock to start. */
struct binary_store {
	clockid_t clock;    /* of the records */
	struct map current; /* by identity */
	ARRAY(struct binary *) all;
};

void binary_store_deinit(struct binary_store *store);
/* For an MMAP2 record that has just arrived. The binary lives as long as the store. */
struct tacho_error *binary_store_open(struct binary_store *store, const struct tacho_record *record,
				      struct binary **out);
