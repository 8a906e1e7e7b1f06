/* What a count means beside the other counts of its row, and of that row alone. */
#pragma once

#include "stat/table.h"

struct stat_metric {
	double value;
	const char *unit;
	int decimals;
	bool is_percentage;
};

enum {
	MOST_METRICS = 2
};

/* The built-in metrics that go with one column. Gives how many there are. */
size_t metrics_of(const struct stat_columns *columns, const struct stat_table *table,
		  const struct stat_row *row, const struct stat_column *column,
		  struct stat_metric out[MOST_METRICS]);
