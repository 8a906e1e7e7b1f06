/* The generic cache events. */
#include "event/cache.h"

#include <string.h>

#include "base/numbers.h"

enum {
	SPELLINGS = 5
};

/* The rows of these tables are in the order of the kernel's numbers. */
static const char *const caches[][SPELLINGS] = {
	{ "L1-dcache", "l1-d", "l1d", "L1-data" },
	{ "L1-icache", "l1-i", "l1i", "L1-instruction" },
	{ "LLC", "L2" },
	{ "dTLB", "d-tlb", "Data-TLB" },
	{ "iTLB", "i-tlb", "Instruction-TLB" },
	{ "branch", "bpu", "btb", "bpc" },
	{ "node" },
};

static const char *const operations[][SPELLINGS] = {
	{ "load", "loads", "read" },
	{ "store", "stores", "write" },
	{ "prefetch", "prefetches", "speculative-read", "speculative-load" },
};

static const char *const results[][SPELLINGS] = {
	{ "refs", "reference", "ops", "access" },
	{ "misses", "miss" },
};

#define LOADS(cache) [0] = { cache "-loads", cache "-load-misses" }
#define STORES(cache) [1] = { cache "-stores", cache "-store-misses" }
#define PREFETCHES(cache) [2] = { cache "-prefetches", cache "-prefetch-misses" }

/* What has no name here makes no sense. */
static const char *const names[COUNT_OF(caches)][COUNT_OF(operations)][COUNT_OF(results)] = {
	{ LOADS("L1-dcache"), STORES("L1-dcache"), PREFETCHES("L1-dcache") },
	{ LOADS("L1-icache"), PREFETCHES("L1-icache") },
	{ LOADS("LLC"), STORES("LLC"), PREFETCHES("LLC") },
	{ LOADS("dTLB"), STORES("dTLB"), PREFETCHES("dTLB") },
	{ LOADS("iTLB") },
	{ LOADS("branch") },
	{ LOADS("node"), STORES("node"), PREFETCHES("node") },
};

/* Moves past a word of the table, and gives its row; -1 if none is there. */
static int take_word(const char **at, const char *const table[][SPELLINGS], size_t rows)
{
	for (size_t row = 0; row < rows; row++) {
		for (size_t i = 0; i < SPELLINGS && table[row][i]; i++) {
			size_t length = strlen(table[row][i]);

			if (strncasecmp(*at, table[row][i], length) == 0 &&
			    (!(*at)[length] || (*at)[length] == '-')) {
				*at += length;
				return (int)row;
			}
		}
	}
	return -1;
}

/* The operation and the result come in either order, and default to load and access. */
static bool parse(const char *at, uint64_t *config)
{
	int cache = take_word(&at, caches, COUNT_OF(caches)), operation = -1, result = -1;

	if (cache < 0)
		return false;
	while (*at) {
		const char *word = ++at;

		if (operation < 0)
			operation = take_word(&at, operations, COUNT_OF(operations));
		if (at == word && result < 0)
			result = take_word(&at, results, COUNT_OF(results));
		if (at == word)
			return false;
	}
	*config = (uint64_t)(cache | MAX(operation, 0) << 8 | MAX(result, 0) << 16);
	return true;
}

bool cache_event_find(const char *name, struct perf_event_attr *attr)
{
	uint64_t config;

	if (!parse(name, &config) || !cache_event_name(config))
		return false;
	attr->type = PERF_TYPE_HW_CACHE;
	attr->config = config;
	return true;
}

struct tacho_error *cache_event_check(const char *name)
{
	uint64_t config;

	if (!parse(name, &config) || cache_event_name(config))
		return NULL;
	return error_advise(error_new(EINVAL, "'%s' makes no sense: %s has no %s", name,
				      caches[config & 0xff][0], operations[config >> 8 & 0xff][1]),
			    "did you mean '%s'?", cache_event_name(config & ~(uint64_t)0xff00));
}

const char *cache_event_name(uint64_t config)
{
	uint64_t cache = config & 0xff, operation = config >> 8 & 0xff, result = config >> 16;

	if (cache >= COUNT_OF(caches) || operation >= COUNT_OF(operations) ||
	    result >= COUNT_OF(results))
		return NULL;
	return names[cache][operation][result];
}

void cache_event_list(struct name_list *out)
{
	for (size_t cache = 0; cache < COUNT_OF(caches); cache++)
		for (size_t operation = 0; operation < COUNT_OF(operations); operation++)
			for (size_t result = 0; result < COUNT_OF(results); result++)
				if (names[cache][operation][result])
					name_list_add(out, "%s", names[cache][operation][result]);
}
