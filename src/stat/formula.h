/* A user's own metric: "name=expression", with + - * /, brackets, numbers and the events' names. */
#pragma once

#include "stat/table.h"

enum {
	MOST_FORMULA_DEPTH = 64
};

/* In postfix order. */
struct formula_step {
	char operation; /* one of + - * /, or: n a number, c a column, d the duration */
	double number;
	size_t column;
};

/* A zeroed one can be released. */
struct formula {
	char *name;
	ARRAY(struct formula_step) steps;
};

struct tacho_error *formula_parse(struct formula *formula, const char *text,
				  const struct stat_columns *columns);
void formula_deinit(struct formula *formula);
/* False if an event was not counted in this row, or it divides by zero. */
bool formula_evaluate(const struct formula *formula, const struct stat_columns *columns,
		      const struct stat_table *table, const struct stat_row *row, double *out);
