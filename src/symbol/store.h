/*
 * The binaries that running processes map: each file once, and one for all the code that a process
 * generates. One thread uses the store at a time.
 */
#pragma once

#include "process/table.h"
#include "symbol/binary.h"
#include "symbol/jit_process.h"

/* Zero all but the clock to start. */
struct binary_store {
	int descriptor_limit; /* no file is kept open under this number or above; 0 for none */
	clockid_t clock;      /* of the records */
	struct map current;   /* files, by identity */
	struct map generated; /* by pid */
	struct map births;    /* by pid, the time of the fork or exec */
	ARRAY(struct binary *) all; /* oldest first */
	struct jit_directories directories;
	uint32_t last_id;
	uint64_t uses;
	unsigned sweeps_due;
};

void binary_store_deinit(struct binary_store *store);
/* For an MMAP2 record that has just arrived. The binary lives until it is swept. */
struct tacho_error *binary_store_open(struct binary_store *store, const struct tacho_record *record,
				      struct binary **out);
/*
 * For any other record, once `processes` has followed it. There a forked child's generated code is
 * mapped anew, as a binary of its own.
 */
struct tacho_error *binary_store_follow(struct binary_store *store, struct process_table *processes,
					const struct tacho_record *record);

/* Whether a sweep could lead to anything being freed. */
bool binary_store_wants_sweep(const struct binary_store *store);
/*
 * Frees the binaries whose ids were missing from this sweep and the one before, and that were not
 * opened in between, but for the files that were used last. `on_free` sees each beforehand.
 */
void binary_store_sweep(struct binary_store *store, const struct map *ids_in_use,
			void (*on_free)(void *context, struct binary *), void *context);
