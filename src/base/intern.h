/* One copy of each string, so that equal strings have equal pointers. A zeroed pool is empty. */
#pragma once

#include "base/map.h"

struct string_pool {
	struct map by_hash;
};

void string_pool_deinit(struct string_pool *pool);
/* The pool's copy, which lives as long as the pool; NULL when out of memory. */
const char *intern(struct string_pool *pool, const char *text);
