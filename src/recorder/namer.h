/* Looks up the functions that samples hit, and adds each once to the names of the recording. */
#pragma once

#include "recorder/outbox.h"
#include "recording/description.h"
#include "symbol/kernel.h"

/* Zero all but the first two and kernel.root to start. */
struct namer {
	struct buffer *entries;
	struct description *description;
	struct kernel_symbols kernel;
	struct map objects; /* from a binary's id, or 0 for the kernel, to its number plus 1 */
	struct map named;
};

struct tacho_error *namer_add(struct namer *namer, struct hit hit);
void namer_deinit(struct namer *namer);
