/* Sets of CPUs. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/numbers.h"

enum {
	CPU_LIMIT = 8192
};

/* Laid out as the kernel's affinity masks are. */
struct cpus {
	uint64_t words[CPU_LIMIT / 64];
};

static inline bool cpus_has(const struct cpus *cpus, int cpu)
{
	return cpus->words[cpu / 64] & BIT(cpu % 64);
}

static inline void cpus_add(struct cpus *cpus, int cpu)
{
	cpus->words[cpu / 64] |= BIT(cpu % 64);
}

size_t cpus_count(const struct cpus *cpus);
/* The first CPU after `cpu`, or -1. Start with -1. */
int cpus_next(const struct cpus *cpus, int cpu);
/* Reads a list such as "0,2-3". */
struct tacho_error *cpus_parse(const char *list, struct cpus *out);
/* Writes one. */
void cpus_add_text(struct buffer *out, const struct cpus *cpus);
/* `kind` is "online", "present" or "isolated". */
struct tacho_error *cpus_read(const char *root, const char *kind, struct cpus *out);
