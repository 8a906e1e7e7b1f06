/* A sealed copy of /proc/kallsyms, made a slice at a time so that other clients need not wait. */
#pragma once

#include "base/buffer.h"

struct symbols {
	int source; /* -1 unless a copy is under way */
	struct buffer text;
	int copy; /* or -1 */
	uint64_t hash, copied_at;
};

#define NO_SYMBOLS ((struct symbols){ .source = -1, .copy = -1 })

void symbols_deinit(struct symbols *symbols);
/* Does a little work, and sets `is_ready` once there is a recent copy. */
struct tacho_error *symbols_advance(struct symbols *symbols, bool *is_ready);
/* Opens the copy with a position of its own. */
struct tacho_error *symbols_open(const struct symbols *symbols, int *fd);
