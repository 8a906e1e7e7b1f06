/* The named frames of callchains that keep coming up. A zeroed cache is empty. */
#pragma once

#include "base/array.h"
#include "base/cache_size.h"
#include "base/numbers.h"
#include "naming/frame.h"

enum {
	STACK_CACHE_BITS = CACHE_SIZE_BITS(10)
};

struct cached_stack {
	uint64_t hash, seen_once; /* the second is the hash of a candidate for the slot */
	uint64_t id;
	uint64_t space; /* stands for all but the entries that decides the frames */
	ARRAY(uint64_t) entries;
	struct frame_list frames;
};

struct stack_cache {
	struct cached_stack slots[1 << STACK_CACHE_BITS];
};

struct stack_key {
	uint64_t space, hash;
	const uint64_t *entries;
	size_t count;
};

void stack_cache_deinit(struct stack_cache *cache);

static inline struct stack_key stack_key_of(uint64_t space, const uint64_t *entries, size_t count)
{
	uint64_t sum = space;

	/* Quick, since a miss costs only time. */
	for (size_t i = 0; i < count; i++)
		sum = (sum << 7 | sum >> 57) + entries[i];
	return (struct stack_key){ space, hash_mix(sum, count), entries, count };
}

/* NULL if it is not there. */
static inline const struct cached_stack *stack_cache_find(const struct stack_cache *cache,
							  const struct stack_key *key)
{
	const struct cached_stack *slot = &cache->slots[key->hash >> (64 - STACK_CACHE_BITS)];

	if (slot->hash != key->hash || slot->space != key->space ||
	    slot->entries.count != key->count || !slot->id)
		return NULL;
	for (size_t i = 0; i < key->count; i++)
		if (slot->entries.items[i] != key->entries[i])
			return NULL;
	return slot;
}

/* Keeps a stack the second time that it is offered, under the number after `*last_id`. */
void stack_cache_offer(struct stack_cache *cache, const struct stack_key *key,
		       const struct frame_list *frames, uint64_t *last_id);
