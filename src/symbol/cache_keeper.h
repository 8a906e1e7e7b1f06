/* Puts the binaries that a recording hits into the build cache, on a thread of its own. */
#pragma once

#include "base/thread.h"
#include "symbol/binary.h"
#include "symbol/build_cache.h"

struct cache_job {
	struct elf_image *elf;
	enum cached_kind kind;
};

/* Zero all but the lock to start. The thread runs only while there are jobs. */
struct cache_keeper {
	pthread_mutex_t lock; /* of the next two */
	ARRAY(struct cache_job) jobs;
	bool is_working;
	struct thread thread;
	struct map seen; /* hashes of build ids */
};

/* Takes only a binary with a build id and debug information, which need not outlive the call. */
void cache_keeper_offer(struct cache_keeper *keeper, const struct binary *binary);
/* Waits until all are stored. */
void cache_keeper_deinit(struct cache_keeper *keeper);
