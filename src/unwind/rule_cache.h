/*
 * The rules of the addresses seen so far, by binary and offset: all processes share them, and no
 * change of mappings makes one stale. One thread uses a cache at a time. Signal-safe.
 */
#pragma once

#include "unwind/rule.h"

enum {
	RULE_CACHE_FRONT_BITS = 13,
	RULE_CACHE_SET_BITS = 14,
	RULE_CACHE_WAYS = 4,
	RULE_KEY_OFFSET_BITS = 36,
	ANALYSIS_SIZE = 3 * MIB
};

struct cached_rule {
	uint64_t key;
	struct rule rule;
};

/* Zeroed pages, of which only those in use take memory. */
struct rule_cache {
	/* The same few callers come up all the time: here they stay in the processor's cache. */
	struct cached_rule front[1 << RULE_CACHE_FRONT_BITS];
	/* A set is a cache line, newest first. */
	struct cached_rule sets[1 << RULE_CACHE_SET_BITS][RULE_CACHE_WAYS];
	/* A struct analysis, for the addresses without CFI. Only the walker needs its types. */
	uint64_t analysis[ANALYSIS_SIZE / sizeof(uint64_t)];
};

/* Call sites share the cache with rules, as a kind under a key of their own. */
enum rule_question {
	ASK_RULE,
	ASK_CALL_SITE,
	ASK_AS_32_BIT /* added to either, since a process may run code of both widths */
};

static inline uint64_t rule_key(const struct code *code, uint64_t file_offset,
				enum rule_question question)
{
	return (((uint64_t)code->id << 2 | question) << RULE_KEY_OFFSET_BITS) + file_offset;
}

static inline struct cached_rule *rule_cache_set(struct rule_cache *cache, uint64_t key)
{
	return cache->sets[hash_slot(key, RULE_CACHE_SET_BITS)];
}

/* For the caller to check and fill. Its hash is quick rather than good: every frame waits for it.
 */
static inline struct cached_rule *rule_cache_front(struct rule_cache *cache, uint64_t key)
{
	return &cache->front[(key ^ key >> RULE_CACHE_FRONT_BITS) &
			     (BIT(RULE_CACHE_FRONT_BITS) - 1)];
}

/* Makes the rule if it is not there. */
struct rule rule_cache_get(struct rule_cache *cache, const struct arch *arch,
			   const struct code *code, uint64_t file_offset,
			   enum rule_question question);
