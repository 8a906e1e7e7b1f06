/* Counters with a row for the whole target, or for its CPUs by topology, in each cgroup. */
#include <stdio.h>

#include "base/scoped.h"
#include "base/text.h"
#include "count/scale.h"
#include "stat/row_counters.h"
#include "system/topology.h"

struct cgroup_counters {
	const char *cgroup;
	struct tacho_counters *counters;
};

struct place_counters {
	struct row_counters base;
	enum aggregation aggregation;
	struct topology topology;
	ARRAY(struct cgroup_counters) sets;
};

static struct tacho_error *enable(struct row_counters *base, bool enabled)
{
	array_each(set, &((struct place_counters *)base)->sets)
		TRY((enabled ? tacho_counters_enable : tacho_counters_disable)(set->counters));
	return NULL;
}

static struct stat_row row_of_cpu(const struct place_counters *counters, int cpu)
{
	size_t below = count_up_to(counters->topology.items, counters->topology.count, cpu, cpu);
	struct cpu_topology at =
		below ? counters->topology.items[below - 1] : (struct cpu_topology){ 0 };
	struct stat_row row = { .id = cpu };
	enum aggregation by = counters->aggregation;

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

static struct tacho_error *read_set(const struct place_counters *counters,
				    const struct cgroup_counters *set, struct stat_table *table)
{
	scoped_memory struct tacho_count *counts = calloc(table->width, sizeof(*counts));

	for (size_t place = 0; place < tacho_counters_place_count(set->counters); place++) {
		struct stat_row model =
			counters->aggregation == BY_TOTAL
				? (struct stat_row){ 0 }
				: row_of_cpu(counters,
					     tacho_counters_place(set->counters, place).cpu);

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

static struct tacho_error *read_all(struct row_counters *base, struct stat_table *table)
{
	const struct place_counters *counters = (struct place_counters *)base;

	array_each(row, &table->rows)
		row->cpus = 0;
	array_each(set, &counters->sets)
		TRY(read_set(counters, set, table));
	return NULL;
}

static void close_all(struct row_counters *base)
{
	struct place_counters *counters = (struct place_counters *)base;

	array_each(set, &counters->sets)
		tacho_counters_close(set->counters);
	free(counters->sets.items);
	free(counters->topology.items);
	free(counters);
}

/* Another cgroup's events are left as placeholders, so that they take no hardware counter. */
static struct tacho_error *open_for(struct place_counters *counters,
				    const struct stat_columns *columns, struct tacho_target target,
				    const char *cgroup)
{
	struct tacho_counters_options options = { sizeof(options),
						  TACHO_COUNTERS_SKIP_UNSUPPORTED };
	scoped(events_deinit) struct tacho_events events = { 0 };

	array_each(set, &counters->sets)
		if (set->cgroup == cgroup)
			return NULL;
	TRY(events_copy(&columns->events, &events));
	array_each(column, columns) {
		struct event *event = &events.items[column->event];

		if (column->source != FROM_EVENT || stat_column_cgroup(column) == cgroup ||
		    (event->is_gathered && event->leader == column->event))
			continue;
		event->attr.type = PERF_TYPE_SOFTWARE;
		event->attr.config = PERF_COUNT_SW_DUMMY;
		event->variants.count = 0;
		free(take(event->filter));
	}
	if (!array_add(&counters->sets, (struct cgroup_counters){ cgroup, NULL }))
		return error_no_memory();
	target.cgroup = cgroup;
	return tacho_counters_open(&events, &target, &options,
				   &counters->sets.items[counters->sets.count - 1].counters);
}

struct tacho_error *row_counters_by_place(const struct stat_options *options,
					  const struct tacho_target *target,
					  const struct planted_probes *probes,
					  struct row_counters **out)
{
	struct place_counters *counters = malloc(sizeof(*counters));

	if (!counters)
		return error_no_memory();
	*counters = (struct place_counters){ .base = { enable, read_all, close_all,
						       &options->columns->events },
					     .aggregation = options->aggregation };
	*out = &counters->base;
	TRY(options->aggregation == BY_TOTAL ? NULL : topology_read("", &counters->topology));
	array_each(event, &options->columns->events)
		probes_guard(probes, &event->attr);
	array_each(column, options->columns)
		TRY(open_for(counters, options->columns, *target, stat_column_cgroup(column)));
	if (counters->sets.count == 1)
		counters->base.opened = tacho_counters_events(counters->sets.items[0].counters);
	return NULL;
}
