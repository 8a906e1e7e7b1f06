/* Looks up the functions that samples hit, and adds each once to the names of the recording. */
#pragma once

#include "base/notice.h"
#include "recorder/jit_namer.h"
#include "recorder/parcel.h"
#include "recording/description.h"
#include "symbol/cache_keeper.h"
#include "symbol/kernel.h"

/* Zero all but the first four, keeper.lock and kernel.root to start. */
struct namer {
	struct buffer *entries;
	struct description *description;
	const struct notices *notices;
	bool fills_cache;
	struct cache_keeper keeper;
	struct kernel_symbols kernel;
	struct jit_namer jit;
	struct map objects; /* by a binary's id, or 0 for the kernel */
	uint32_t object_count;
	struct limit_list *limits; /* which get what is noticed too; may be NULL */
	bool has_mentioned_upx;
	struct map described, mentioned; /* sets of hashes of identities */
	struct string_pool paths;	 /* of the description's binaries */
};

struct tacho_error *namer_add(struct namer *namer, struct hit hit);
/* Adds the names that JIT compilers have given since. Cheap enough for every round. */
struct tacho_error *namer_refresh(struct namer *namer);
/* Adds all that can be had, at the end of a file, and says what is missing. */
struct tacho_error *namer_flush(struct namer *namer);
/* Begins another file, for which every hit must be reported anew. */
void namer_restart(struct namer *namer, struct buffer *entries, struct description *description);
/* For a binary that is about to be freed. Lack of memory shows in the entries. */
void namer_forget(struct namer *namer, const struct binary *binary);
void namer_deinit(struct namer *namer);
