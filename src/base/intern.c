/* One copy of each string. */
#include "base/intern.h"

#include <stdlib.h>
#include <string.h>

void string_pool_deinit(struct string_pool *pool)
{
	map_deinit_owning(&pool->by_hash);
}

static bool same_text(const void *entry, const void *wanted)
{
	return strcmp(entry, wanted) == 0;
}

const char *intern(struct string_pool *pool, const char *text)
{
	uint64_t key = hash_text(0, text);
	char *copy = map_find(&pool->by_hash, &key, same_text, text);

	if (copy)
		return copy;
	copy = strdup(text);
	if (copy && map_put(&pool->by_hash, key, copy))
		return copy;
	free(copy);
	return NULL;
}
