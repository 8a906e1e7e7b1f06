/* The PMUs that sysfs describes. */
#pragma once

#include "base/buffer.h"
#include "base/name_list.h"
#include "system/cpus.h"

struct pmu {
	const char *root, *name;
	uint32_t type;
	bool is_core;
	int core_type; /* its number among the core PMUs, which are sorted by name; else -1 */
	/* It serves only `cpus`: it has a cpumask, or is a core PMU of a hybrid machine. */
	bool is_confined;
	struct cpus cpus;
};

/* A zeroed one is not yet read. */
struct pmus {
	struct pmu *items; /* by name, with numbers in their order */
	size_t count, capacity;
	struct name_list names;
	bool is_read, is_hybrid;
};

/* Where a term's value goes: its bits fill those of `mask`, lowest first. */
struct pmu_format {
	unsigned word; /* 0 for config, 1 for config1, and so on */
	uint64_t mask;
};

/* Does nothing the second time. Without sysfs there are no PMUs. `root` must outlive them. */
struct tacho_error *pmus_read(struct pmus *pmus, const char *root);
void pmus_deinit(struct pmus *pmus);
const struct pmu *pmus_named(const struct pmus *pmus, const char *name);
const struct pmu *pmus_of_type(const struct pmus *pmus, uint32_t type);

/* These append to `out`. */
void pmu_list_terms(const struct pmu *pmu, struct name_list *out);
void pmu_list_aliases(const struct pmu *pmu, struct name_list *out);

struct tacho_error *pmu_read_format(const struct pmu *pmu, const char *term,
				    struct pmu_format *out);
/* `suffix` is "" for the alias's terms, ".scale" or ".unit". NULL if there is none. */
const char *pmu_read_alias(const struct pmu *pmu, const char *alias, const char *suffix,
			   struct buffer *storage);
