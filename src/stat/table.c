/* Counts by row and event. */
#include "stat/table.h"

#include <string.h>

#include "count/scale.h"

void stat_table_deinit(struct stat_table *table)
{
	array_each(row, &table->rows) {
		free(row->counts);
		free(row->errors);
	}
	free(table->rows.items);
	*table = (struct stat_table){ .width = table->width };
}

struct stat_row *stat_table_add(struct stat_table *table, struct stat_row model)
{
	model.counts = calloc(table->width, sizeof(*model.counts));
	model.errors = NULL;
	if (model.counts && array_add(&table->rows, model))
		return &table->rows.items[table->rows.count - 1];
	free(model.counts);
	return NULL;
}

struct tacho_error *stat_table_advance(struct stat_table *before, const struct stat_table *now,
				       struct stat_table *interval)
{
	for (size_t i = 0; i < now->rows.count; i++) {
		const struct stat_row *current = &now->rows.items[i];
		bool is_new = i == before->rows.count;

		if (is_new &&
		    (!stat_table_add(before, *current) || !stat_table_add(interval, *current)))
			return error_no_memory();
		struct stat_row *earlier = &before->rows.items[i],
				*change = &interval->rows.items[i];

		memcpy(change->name, current->name, sizeof(change->name));
		change->is_inexact = current->is_inexact && (is_new || !earlier->is_inexact);
		earlier->is_inexact = current->is_inexact;
		for (size_t event = 0; event < now->width; event++) {
			change->counts[event] =
				count_between(&earlier->counts[event], &current->counts[event],
					      current->cpus != 1);
			/* A count that is worked out by subtraction can step back, and must not
			 * count twice. */
			if (current->counts[event].raw >= earlier->counts[event].raw)
				earlier->counts[event] = current->counts[event];
		}
	}
	interval->times =
		(struct stat_times){ .elapsed = now->times.elapsed - before->times.elapsed };
	before->times = now->times;
	return NULL;
}

struct tacho_count stat_cell(const struct stat_table *table, const struct stat_row *row,
			     const struct stat_column *column)
{
	const struct stat_times *times = &table->times;
	uint64_t time = column->source == FROM_DURATION	   ? times->elapsed
			: column->source == FROM_USER_TIME ? times->user
							   : times->system;
	struct tacho_count count = { time, time, time, time, TACHO_COUNT_EXACT };

	if (column->source == FROM_EVENT)
		count = row->counts[column->event];
	if (column->is_denied || (column->source > FROM_DURATION && !times->has_usage))
		return (struct tacho_count){ .status = TACHO_COUNT_NOT_COUNTED };
	/* As in perf, for a target that never ran while it was being counted. */
	if (column->source == FROM_EVENT && stat_count_has_value(&count) && !count.enabled_ns &&
	    !count.raw)
		count.status = TACHO_COUNT_NOT_COUNTED;
	return count;
}
