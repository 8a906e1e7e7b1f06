/* A hash table from 64-bit keys to pointers or numbers other than zero. A zeroed one is empty. */
#pragma once

#include <stdbool.h>

#include "base/numbers.h"

union map_value {
	void *pointer;
	uint64_t number;
};

struct map_slot {
	uint64_t key;
	union map_value value;
};

struct map {
	struct map_slot *slots;
	size_t count, capacity;
	unsigned bits;
};

void map_deinit(struct map *map);
/* Frees every pointer in the map, then the map. */
void map_deinit_owning(struct map *map);

/* Zero if the key is absent. */
static inline union map_value map_get(const struct map *map, uint64_t key)
{
	if (!map->count)
		return (union map_value){ 0 };
	size_t at = hash_slot(key, map->bits);

	while (map->slots[at].value.number && map->slots[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return map->slots[at].value;
}

/* These add or replace, and give false when out of memory. */
bool map_put_number(struct map *map, uint64_t key, uint64_t number);
bool map_put(struct map *map, uint64_t key, void *pointer);
void map_remove(struct map *map, uint64_t key);
/* Removes and frees the pointers that `is_unwanted` accepts. It may be asked about one twice. */
void map_free_if(struct map *map, bool (*is_unwanted)(void *entry, void *context), void *context);

/*
 * For keys that are hashes: finds the entry that `matches` accepts. Colliding entries sit under
 * the following keys; on a miss `*key` is the one to add under. Such a map allows no removal.
 */
void *map_find(const struct map *map, uint64_t *key,
	       bool (*matches)(const void *entry, const void *wanted), const void *wanted);

uint64_t hash_bytes(uint64_t state, const void *bytes, size_t size);
uint64_t hash_text(uint64_t state, const char *text);

#define map_each(slot, map)                                                                       \
	for (struct map_slot *slot = (map)->slots; slot && slot < (map)->slots + (map)->capacity; \
	     slot++)                                                                              \
		if (slot->value.number)
