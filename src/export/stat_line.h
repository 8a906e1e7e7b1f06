/* One line of counts, in each of the formats. */
#pragma once

#include "export/stat.h"
#include "stat/metrics.h"

struct stat_line {
	const struct stat_table *table;
	const struct stat_row *row;
	const struct stat_column *column; /* NULL for a line that has only a metric */
	struct tacho_count count;
	const struct metric
		*metric; /* may be NULL; its value is NAN if it could not be worked out */
	size_t name_width;
	const char *time; /* an interval's, "summary" or "", padded */
};

void stat_line_add(const struct stat_printer *printer, const struct stat_line *line,
		   struct buffer *out);
