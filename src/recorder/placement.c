/* Which rings each reader thread empties, and where it runs. */
#include "recorder/placement.h"

#include <strings.h>

#include "base/map.h"
#include "base/scoped.h"
#include "system/topology.h"

enum unit {
	BY_CPU,
	BY_CORE,
	BY_PACKAGE,
	BY_NODE,
	UNIT_COUNT
};

static const char *const unit_names[UNIT_COUNT] = { "cpu", "core", "package", "numa" };

static uint64_t unit_of(const struct cpu_topology *cpu, enum unit unit)
{
	switch (unit) {
	case BY_CORE:
		return (uint64_t)cpu->socket << 48 | (uint64_t)cpu->die << 32 | (uint64_t)cpu->core;
	case BY_PACKAGE:
		return (uint64_t)cpu->socket;
	default:
		return (uint64_t)cpu->node;
	}
}

static struct tacho_error *place_by_unit(const char *root, enum unit unit,
					 const struct cpus *sampled, struct placement *out)
{
	scoped(map_deinit) struct map numbers = { 0 };
	struct topology topology = { 0 };
	struct tacho_error *error = unit == BY_CPU ? NULL : topology_read(root, &topology);

	for (int cpu = -1; !error && (cpu = cpus_next(sampled, cpu)) >= 0;) {
		size_t below = count_up_to(topology.items, topology.count, cpu, cpu);
		uint64_t key = below ? unit_of(&topology.items[below - 1], unit) : (uint64_t)cpu;
		size_t number = map_get(&numbers, key).number ?: out->count + 1;

		if (number > out->count && (!array_add(out, (struct place){ 0 }) ||
					    !map_put_number(&numbers, key, number))) {
			error = error_no_memory();
			break;
		}
		cpus_add(&out->items[number - 1].rings, cpu);
		cpus_add(&out->items[number - 1].affinity, cpu);
	}
	free(topology.items);
	return error;
}

/* Keeps the CPUs of the list that are in `allowed`, and adds them to `taken`. */
static struct tacho_error *take_mask(const char *list, const struct cpus *allowed,
				     struct cpus *taken, bool is_affinity, struct cpus *out)
{
	const char *kind = is_affinity ? "affinity" : "CPU";
	struct cpus listed;

	TRY(cpus_parse(list, &listed));
	for (int cpu = -1; (cpu = cpus_next(&listed, cpu)) >= 0;) {
		if (!cpus_has(allowed, cpu))
			continue;
		if (cpus_has(taken, cpu))
			return error_advise(
				error_new(EINVAL, "the %s masks overlap in CPU %d", kind, cpu),
				"give each CPU to one thread");
		cpus_add(taken, cpu);
		cpus_add(out, cpu);
	}
	if (cpus_count(out))
		return NULL;
	return error_advise(error_new(EINVAL, "the %s mask '%s' is empty: it has no CPU that is %s",
				      kind, list, is_affinity ? "online" : "recorded"),
			    "give each thread a CPU, as in 0-3/0:4-7/4");
}

static struct tacho_error *place_the_rest(const struct cpus *sampled, const struct cpus *read,
					  const struct notices *notices, struct placement *out)
{
	struct place rest = { 0 };
	scoped_buffer list = { 0 };

	for (int cpu = -1; (cpu = cpus_next(sampled, cpu)) >= 0;)
		if (!cpus_has(read, cpu))
			cpus_add(&rest.rings, cpu);
	if (!cpus_count(&rest.rings))
		return NULL;
	rest.affinity = rest.rings;
	cpus_add_text(&list, &rest.rings);
	notice(notices, "--threads leaves out CPUs %s; one more thread reads them",
	       buffer_string(&list));
	return array_add(out, rest) ? NULL : error_no_memory();
}

static struct tacho_error *place_by_masks(const char *root, const char *layout,
					  const struct cpus *sampled, const struct notices *notices,
					  struct placement *out)
{
	scoped_memory char *copy = strdup(layout);
	struct cpus online, read = { 0 }, occupied = { 0 };

	if (!copy)
		return error_no_memory();
	TRY(cpus_read(root, "online", &online));
	for (char *rest = copy; rest;) {
		char *affinity = strsep(&rest, ":"), *rings = strsep(&affinity, "/");
		struct place place = { 0 };

		if (!affinity)
			return error_advise(error_new(EINVAL,
						      "'%s' is no layout, and has no affinity mask",
						      rings),
					    "give cpu, core, package, numa, or CPUS/AFFINITY for "
					    "each thread, as in 0-3/0:4-7/4");
		TRY(take_mask(rings, sampled, &read, false, &place.rings));
		TRY(take_mask(affinity, &online, &occupied, true, &place.affinity));
		if (!array_add(out, place))
			return error_no_memory();
	}
	return place_the_rest(sampled, &read, notices, out);
}

struct tacho_error *placement_make(const char *root, const char *layout, const struct cpus *sampled,
				   const struct notices *notices, struct placement *out)
{
	*out = (struct placement){ 0 };
	for (enum unit unit = BY_CPU; unit < UNIT_COUNT; unit++)
		if (strcasecmp(layout, unit_names[unit]) == 0)
			return place_by_unit(root, unit, sampled, out);
	struct tacho_error *error = place_by_masks(root, layout, sampled, notices, out);

	return error ? error_wrap(error, "--threads cannot be '%s'", layout) : NULL;
}
