/* The named frames of callchains that keep coming up. */
#include "input/stack_cache.h"

void stack_cache_deinit(struct stack_cache *cache)
{
	for (size_t i = 0; i < COUNT_OF(cache->slots); i++) {
		free(cache->slots[i].entries.items);
		free(cache->slots[i].frames.items);
	}
}

void stack_cache_offer(struct stack_cache *cache, const struct stack_key *key,
		       const struct frame_list *frames, uint64_t *last_id)
{
	enum {
		DEEPEST = 256 /* bounds the cache's memory */
	};
	struct cached_stack *slot = &cache->slots[key->hash >> (64 - STACK_CACHE_BITS)];
	bool is_kept = slot->seen_once == key->hash && frames->count <= DEEPEST;

	slot->seen_once = key->hash;
	if (!is_kept)
		return;
	slot->entries.count = slot->frames.count = 0;
	for (size_t i = 0; is_kept && i < key->count; i++)
		is_kept = array_add(&slot->entries, key->entries[i]);
	for (size_t i = 0; is_kept && i < frames->count; i++)
		is_kept = array_add(&slot->frames, frames->items[i]);
	slot->hash = key->hash;
	slot->space = key->space;
	slot->id = is_kept ? ++*last_id : 0;
}
