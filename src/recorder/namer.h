/* Looks up the functions that samples hit, and adds each once to the names of the recording. */
#pragma once

#include "base/notice.h"
#include "recorder/outbox.h"
#include "recording/description.h"
#include "symbol/kernel.h"

/* Zero all but the first three and kernel.root to start. */
struct namer {
	struct buffer *entries;
	struct description *description;
	const struct notices *notices;
	struct kernel_symbols kernel;
	struct map objects; /* from a binary's id, or 0 for the kernel, to its number plus 1 */
	struct map named;
	size_t unreadable;
};

struct tacho_error *namer_add(struct namer *namer, struct hit hit);
void namer_deinit(struct namer *namer);
