/* One line of counts, in each of the formats. */
#pragma once

#include "export/stat.h"
#include "stat/metrics.h"

struct stat_line {
	const struct stat_table *table;
	const struct stat_row *row;
	const struct stat_column *column; /* NULL for a line that has only a metric */
	struct tacho_count count;
	/* May be NULL. Its value is NAN if it could not be worked out. */
	const struct stat_metric *metric;
	size_t name_width;
	const char *time; /* an interval's, "summary" or "", padded */
};

/* Whether a row is of several CPUs, and gives their number. */
static inline bool groups_cpus(enum aggregation aggregation)
{
	return aggregation >= BY_CORE && aggregation <= BY_NODE;
}

void stat_line_add(const struct stat_printer *printer, const struct stat_line *line,
		   struct buffer *out);
