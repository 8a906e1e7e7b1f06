/* Arithmetic that C lacks. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN and MAX */

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) ((uint64_t)1 << (n))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* `unit` is a power of two. */
static inline uint64_t align_up(uint64_t value, uint64_t unit)
{
	return (value + unit - 1) & ~(unit - 1);
}

static inline uint64_t round_up_to_power_of_two(uint64_t value)
{
	return value <= 1 ? 1 : BIT(64 - __builtin_clzll(value - 1));
}

/* Never below zero. */
static inline uint64_t minus(uint64_t a, uint64_t b)
{
	return a - MIN(a, b);
}

static inline double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* A slot in a table of 2^bits entries. */
static inline size_t hash_slot(uint64_t key, unsigned bits)
{
	return (key * 0x9e3779b97f4a7c15U) >> (64 - bits);
}

static inline uint64_t hash_mix(uint64_t state, uint64_t value)
{
	unsigned __int128 product =
		(unsigned __int128)(state ^ value ^ 0xa0761d6478bd642fU) * 0x9e3779b97f4a7c15U;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}
