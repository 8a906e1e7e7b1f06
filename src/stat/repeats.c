/* The mean of several runs. */
#include "stat/repeats.h"

#include <math.h>

#include "base/scoped.h"
#include "count/scale.h"

void repeats_deinit(struct repeats *repeats)
{
	array_each(row, &repeats->cells)
		free(*row);
	free(repeats->cells.items);
	map_deinit(&repeats->row_by_key);
	stat_table_deinit(&repeats->mean);
}

/* Gives the mean so far. */
static uint64_t running_mean_add(struct running_mean *running, uint64_t value)
{
	double step = (double)value - running->mean;

	running->mean += step / ++running->count;
	running->squares += step * ((double)value - running->mean);
	return running->count == 1 ? value : (uint64_t)(running->mean + 0.5);
}

static double error_percent(const struct running_mean *running)
{
	return running->count < 2 || running->mean <= 0
		       ? 0
		       : 100 * sqrt(running->squares / (running->count - 1) / running->count) /
				 running->mean;
}

static struct tacho_error *find_or_add(struct repeats *repeats, const struct stat_row *row,
				       uint64_t key, size_t *index)
{
	struct stat_table *mean = &repeats->mean;
	uint64_t number = map_get(&repeats->row_by_key, key).number;

	*index = number ? number - 1 : mean->rows.count;
	if (number)
		return NULL;
	struct stat_row *added = stat_table_add(mean, *row);

	if (!added || !array_add(&repeats->cells, calloc(mean->width, sizeof(struct cell_mean))))
		return error_no_memory();
	added->errors = calloc(mean->width, sizeof(*added->errors));
	return added->errors && repeats->cells.items[*index] &&
			       map_put_number(&repeats->row_by_key, key, *index + 1)
		       ? NULL
		       : error_no_memory();
}

static void add_count(struct cell_mean *cell, const struct tacho_count *count,
		      struct tacho_count *mean, double *error)
{
	/* A run that could not count it is no zero to average in. */
	if (!stat_count_has_value(count)) {
		cell->uncounted_runs++;
		if (!cell->value.count)
			*mean = *count;
		return;
	}
	uint64_t value = running_mean_add(&cell->value, count->value),
		 runs = (uint64_t)cell->value.count;

	count_add(&cell->sum, count);
	*mean = (struct tacho_count){ value, cell->sum.raw / runs, cell->sum.enabled_ns / runs,
				      cell->sum.running_ns / runs, cell->sum.status };
	*error = error_percent(&cell->value);
}

/* A thread that a run did not have counted nothing in it. */
static void add_absences(struct repeats *repeats)
{
	const struct stat_table *mean = &repeats->mean;

	for (size_t row = 0; row < mean->rows.count; row++) {
		for (size_t event = 0; event < mean->width; event++) {
			struct cell_mean *cell = &repeats->cells.items[row][event];

			while (cell->value.count > 0 &&
			       (uint64_t)cell->value.count + cell->uncounted_runs < mean->runs)
				add_count(cell, &(struct tacho_count){ 0 },
					  &mean->rows.items[row].counts[event],
					  &mean->rows.items[row].errors[event]);
		}
	}
}

struct tacho_error *repeats_add(struct repeats *repeats, const struct stat_table *run,
				bool ids_differ)
{
	scoped(map_deinit) struct map seen = { 0 };
	struct stat_table *mean = &repeats->mean;

	array_each(row, &run->rows) {
		uint64_t kind = hash_text(
			hash_mix((uintptr_t)row->cgroup, ids_differ ? 0 : (uint64_t)row->id),
			row->name);
		uint64_t order = map_get(&seen, kind).number + 1;
		size_t index;

		if (!map_put_number(&seen, kind, order))
			return error_no_memory();
		TRY(find_or_add(repeats, row, hash_mix(kind, order), &index));
		struct stat_row *into = &mean->rows.items[index];

		into->is_inexact |= row->is_inexact;
		for (size_t event = 0; event < run->width; event++)
			add_count(&repeats->cells.items[index][event], &row->counts[event],
				  &into->counts[event], &into->errors[event]);
	}
	mean->runs++;
	add_absences(repeats);
	mean->times.elapsed = running_mean_add(&repeats->elapsed, run->times.elapsed);
	mean->times.user = running_mean_add(&repeats->user, run->times.user);
	mean->times.system = running_mean_add(&repeats->system, run->times.system);
	mean->times.errors[FROM_DURATION] = error_percent(&repeats->elapsed);
	mean->times.errors[FROM_USER_TIME] = error_percent(&repeats->user);
	mean->times.errors[FROM_SYSTEM_TIME] = error_percent(&repeats->system);
	mean->times.has_usage = run->times.has_usage;
	return NULL;
}
