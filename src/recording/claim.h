/*
 * Keeps two recorders from one name, where the later would move the earlier's file away. It holds
 * before a file is there and between two files, and ends with its process.
 */
#pragma once

#include "base/safe_path.h"

/* A zeroed one can be released. */
struct claim {
	bool is_held;
	int fd;
};

/* Fails with EBUSY, and names the other recorder. In a directory that we may not read it does
 * nothing. */
struct tacho_error *claim_take(struct claim *claim, const struct safe_path *place);
void claim_release(struct claim *claim);
