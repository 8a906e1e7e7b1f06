/* What all the inputs of one reading share, so that equal names have equal pointers. */
#pragma once

#include "base/intern.h"
#include "naming/functions.h"
#include "symbol/finder.h"

struct shared_names {
	struct function_table functions;
	struct string_pool strings; /* threads, labels, and the paths of binaries and sources */
	struct finder *finder;
	const struct notices *notices;
	uint64_t last_stack_id;
	bool wants_inlined, wants_lines;
};
