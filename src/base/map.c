/* A hash table with linear probing. */
#include "base/map.h"

#include <stdlib.h>
#include <string.h>

#include "base/dense.h"

void map_deinit(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}

void map_deinit_owning(struct map *map)
{
	map_each(slot, map)
		free(slot->value.pointer);
	map_deinit(map);
}

static struct map_slot *slot_for(const struct map *map, uint64_t key)
{
	size_t at = hash_slot(key, map->bits);

	while (map->slots[at].value.number && map->slots[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return &map->slots[at];
}

static bool grow(struct map *map)
{
	struct map larger = { .count = map->count, .bits = map->bits ? map->bits + 1 : 4 };

	larger.capacity = BIT(larger.bits);
	larger.slots = calloc_dense(larger.capacity, sizeof(*larger.slots));
	if (!larger.slots)
		return false;
	map_each(slot, map)
		*slot_for(&larger, slot->key) = *slot;
	free(map->slots);
	*map = larger;
	return true;
}

static bool put(struct map *map, uint64_t key, union map_value value)
{
	if (3 * map->count >= 2 * map->capacity && !grow(map))
		return false;
	struct map_slot *slot = slot_for(map, key);

	map->count += !slot->value.number;
	*slot = (struct map_slot){ key, value };
	return true;
}

bool map_put_number(struct map *map, uint64_t key, uint64_t number)
{
	return put(map, key, (union map_value){ .number = number });
}

bool map_put(struct map *map, uint64_t key, void *pointer)
{
	return put(map, key, (union map_value){ .pointer = pointer });
}

void map_remove(struct map *map, uint64_t key)
{
	if (!map_get(map, key).number)
		return;
	size_t mask = map->capacity - 1, hole = (size_t)(slot_for(map, key) - map->slots);

	/* Pull back every later entry whose probe passed through the hole. */
	for (size_t at = (hole + 1) & mask; map->slots[at].value.number; at = (at + 1) & mask) {
		size_t home = hash_slot(map->slots[at].key, map->bits);

		if (((at - home) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole] = (struct map_slot){ 0 };
	map->count--;
}

void map_free_if(struct map *map, bool (*is_unwanted)(void *entry, void *context), void *context)
{
	/* A removal pulls a later entry into the slot. */
	map_each(slot, map) {
		while (slot->value.pointer && is_unwanted(slot->value.pointer, context)) {
			void *entry = slot->value.pointer;

			map_remove(map, slot->key);
			free(entry);
		}
	}
}

void *map_find(const struct map *map, uint64_t *key,
	       bool (*matches)(const void *entry, const void *wanted), const void *wanted)
{
	void *entry;

	while ((entry = map_get(map, *key).pointer) && !matches(entry, wanted))
		++*key;
	return entry;
}

uint64_t hash_bytes(uint64_t state, const void *bytes, size_t size)
{
	size_t at = 0;
	uint64_t word;

	/* A copy of a fixed size is one load. */
	for (; at + sizeof(word) <= size; at += sizeof(word)) {
		memcpy(&word, (const uint8_t *)bytes + at, sizeof(word));
		state = hash_mix(state, word);
	}
	if (at < size) {
		word = 0;
		memcpy(&word, (const uint8_t *)bytes + at, size - at);
		state = hash_mix(state, word);
	}
	return hash_mix(state, size);
}

uint64_t hash_text(uint64_t state, const char *text)
{
	return hash_bytes(state, text, strlen(text));
}
