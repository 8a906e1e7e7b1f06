/* A tally of the whole target, or of its CPUs by topology, for each cgroup. */
#include <stdio.h>

#include "base/scoped.h"
#include "base/text.h"
#include "count/scale.h"
#include "stat/tally.h"
#include "system/topology.h"

struct cgroup_counters {
	const char *cgroup;
	struct tacho_counters *counters;
};

struct place_tally {
	struct tally tally;
	enum aggregation aggregation;
	struct topology topology;
	ARRAY(struct cgroup_counters) sets;
};

static struct tacho_error *enable(struct tally *tally, bool enabled)
{
	array_each(set, &((struct place_tally *)tally)->sets)
		TRY((enabled ? tacho_counters_enable : tacho_counters_disable)(set->counters));
	return NULL;
}

static struct stat_row row_of_cpu(const struct place_tally *tally, int cpu)
{
	size_t below = count_up_to(tally->topology.items, tally->topology.count, cpu, cpu);
	struct cpu_topology at =
		below ? tally->topology.items[below - 1] : (struct cpu_topology){ 0 };
	struct stat_row row = { .id = cpu };
	enum aggregation by = tally->aggregation;

	if (by == BY_CPU || by == BY_NODE)
		snprintf(row.name, sizeof(row.name), by == BY_CPU ? "CPU%d" : "N%d",
			 by == BY_CPU ? cpu : at.node);
	else
		snprintf(row.name, sizeof(row.name),
			 by == BY_CORE	? "S%d-D%d-C%d"
			 : by == BY_DIE ? "S%d-D%d"
					: "S%d",
			 (uint16_t)at.socket, (uint16_t)at.die, (uint16_t)at.core);
	return row;
}

static struct stat_row *find_or_add(struct stat_table *table, struct stat_row model)
{
	array_each(row, &table->rows)
		if (row->cgroup == model.cgroup && same_string(row->name, model.name))
			return row;
	return stat_table_add(table, model);
}

static struct tacho_error *read_set(const struct place_tally *tally,
				    const struct cgroup_counters *set, struct stat_table *table)
{
	scoped_memory struct tacho_count *counts = calloc(table->width, sizeof(*counts));

	for (size_t place = 0; place < tacho_counters_place_count(set->counters); place++) {
		struct stat_row model =
			tally->aggregation == BY_TOTAL
				? (struct stat_row){ 0 }
				: row_of_cpu(tally, tacho_counters_place(set->counters, place).cpu);

		model.cgroup = set->cgroup;
		struct stat_row *row = find_or_add(table, model);

		if (!row || !counts)
			return error_no_memory();
		TRY(tacho_counters_read_place(set->counters, place, counts, table->width));
		for (size_t event = 0; event < table->width; event++) {
			if (!row->cpus || counts[event].status == TACHO_COUNT_UNSUPPORTED)
				row->counts[event] = counts[event];
			else
				count_add(&row->counts[event], &counts[event]);
		}
		row->cpus++;
	}
	return NULL;
}

static struct tacho_error *read_all(struct tally *base, struct stat_table *table)
{
	const struct place_tally *tally = (struct place_tally *)base;

	array_each(row, &table->rows)
		row->cpus = 0;
	array_each(set, &tally->sets)
		TRY(read_set(tally, set, table));
	return NULL;
}

static void close_all(struct tally *base)
{
	struct place_tally *tally = (struct place_tally *)base;

	array_each(set, &tally->sets)
		tacho_counters_close(set->counters);
	free(tally->sets.items);
	free(tally->topology.items);
	free(tally);
}

/* Another cgroup's events are left as placeholders, so that they take no hardware counter. */
static struct tacho_error *open_for(struct place_tally *tally, const struct stat_columns *columns,
				    struct tacho_target target, const char *cgroup)
{
	struct tacho_counters_options options = { sizeof(options),
						  TACHO_COUNTERS_SKIP_UNSUPPORTED };
	scoped(events_deinit) struct tacho_events events = { 0 };

	array_each(set, &tally->sets)
		if (set->cgroup == cgroup)
			return NULL;
	TRY(events_copy(&columns->events, &events));
	array_each(column, columns) {
		struct event *event = &events.items[column->event];

		if (column->source != FROM_EVENT ||
		    stat_row_has(&(struct stat_row){ .cgroup = cgroup }, column))
			continue;
		event->attr.type = PERF_TYPE_SOFTWARE;
		event->attr.config = PERF_COUNT_SW_DUMMY;
		event->variants.count = 0;
		free(take(event->filter));
	}
	if (!array_add(&tally->sets, (struct cgroup_counters){ cgroup, NULL }))
		return error_no_memory();
	target.cgroup = cgroup;
	return tacho_counters_open(&events, &target, &options,
				   &tally->sets.items[tally->sets.count - 1].counters);
}

struct tacho_error *tally_by_place(const struct stat_options *options,
				   const struct tacho_target *target, struct tally **out)
{
	struct place_tally *tally = malloc(sizeof(*tally));

	if (!tally)
		return error_no_memory();
	*tally = (struct place_tally){ .tally = { enable, read_all, close_all,
						  &options->columns->events },
				       .aggregation = options->aggregation };
	*out = &tally->tally;
	TRY(options->aggregation == BY_TOTAL ? NULL : topology_read("", &tally->topology));
	array_each(column, options->columns)
		TRY(open_for(tally, options->columns, *target,
			     column->cgroup && *column->cgroup ? column->cgroup : NULL));
	if (tally->sets.count == 1)
		tally->tally.opened = tacho_counters_events(tally->sets.items[0].counters);
	return NULL;
}
