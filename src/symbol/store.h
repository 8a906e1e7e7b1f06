/*
 * The binaries that running processes map: each file once, and one for all the code that a process
 * generates. One thread uses the store at a time.
 */
#pragma once

#include "process/copied_code.h"
#include "process/table.h"
#include "symbol/binary.h"
#include "symbol/jit_process.h"

/* Zero all but the clock to start. */
struct binary_store {
	int descriptor_limit;	/* no file is kept open under this number or above; 0 for none */
	clockid_t clock;	/* of the records */
	struct map current;	/* files, by identity */
	struct map generated;	/* by pid */
	struct map births;	/* by pid, twice the time of the exec, or that of the fork plus 1 */
	struct map runtimes;	/* by pid */
	struct map plain_files; /* by the hash of an identity, how far it has no ELF image */
	ARRAY(struct binary *) all; /* oldest first */
	struct jit_directories directories;
	uint32_t last_id;
	uint64_t uses;
	bool wants_watch; /* sooner than was said; for the caller to clear */
	unsigned sweeps_due;
};

void binary_store_deinit(struct binary_store *store);
/*
 * For an MMAP2 record that has just arrived. The binary lives until it is swept. It is a member of
 * the mapped file if its image has a base.
 */
struct tacho_error *binary_store_open(struct binary_store *store, const struct tacho_record *record,
				      struct binary **out);
/* For code that was found in the memory of a process. Takes its image. */
struct tacho_error *binary_store_add_copied(struct binary_store *store, uint32_t pid, uint64_t time,
					    struct copied_code *code, struct binary **out);
/* Looks at the perf maps that are due, and gives in how many nanoseconds the next is. */
struct tacho_error *binary_store_watch(struct binary_store *store, uint64_t *pause);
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
