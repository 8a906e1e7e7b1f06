/* Counts as a table for people, or as perf 6.1's CSV or JSON lines. */
#pragma once

#include "export/sink.h"
#include "stat/formula.h"
#include "stat/stat.h"

enum stat_format {
	STAT_TABLE,
	STAT_CSV,
	STAT_JSON
};

struct stat_printer {
	const struct stat_options *options;
	enum stat_format format;
	const char *separator;
	bool groups_digits;
	ARRAY(struct formula) formulas;
	struct sink sink;
};

struct tacho_error *export_stat(struct stat_printer *printer, const struct stat_table *table);
