/* Where a sleeping thread has stopped, as /proc shows it. Nothing stops or wakes the thread. */
#pragma once

#include "base/buffer.h"

struct sleeper {
	uint64_t sp, pc;
	struct buffer stack; /* from sp on */
};

/* False if the thread runs, has moved on meanwhile, or is not ours to debug. */
bool sleeper_read(int tid, struct sleeper *out);
/* Copies up to 256 KiB of a thread's memory, and gives how much there was. Signal-safe. */
size_t memory_copy_until_hole(int tid, uint64_t address, void *out, size_t size);
