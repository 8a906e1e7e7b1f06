/* The commands being compared, what is measured of them, and the results. */
#pragma once

#include <tacho/counters.h>

#include "compare/statistics.h"
#include "compare/words.h"

enum {
	METRIC_WALL_TIME,
	METRIC_CPU_TIME,
	METRIC_PEAK_MEMORY,
	METRIC_FIRST_EVENT
};

struct metric {
	const char *name;
	const char *unit; /* "ns", "bytes", an event's own, or "" */
	double scale;
};

/* One metric of one command. */
struct series {
	struct {
		double *items;
		size_t count;
	} values;	   /* sorted; a run that was not counted has none */
	uint64_t statuses; /* a bit for each tacho_count_status seen */
};

struct contender {
	const char *line;
	struct words words;
	struct series *series; /* for each metric */
	size_t runs;
};

/* A zeroed one is empty. */
struct comparison {
	ARRAY(struct contender) contenders; /* the first is the baseline */
	ARRAY(struct metric) metrics;
	size_t judged; /* the metric that decides */
	bool has_limit;
	double limit; /* on its change, as a fraction */
	enum looks looks;
	struct tacho_events *events;
	/* Opened once and never enabled. They own the events' names. */
	struct tacho_counters *trial;
	bool was_interrupted;
};

void comparison_deinit(struct comparison *comparison);
/* `line` must outlive the comparison. */
struct tacho_error *comparison_add(struct comparison *comparison, const char *line, bool in_shell);
/* How a command's metric differs from the baseline's. False if either lacks whole counts. */
bool comparison_change(const struct comparison *comparison, const struct contender *contender,
		       size_t metric, struct change *out);
/* The worse of a command's and the baseline's. */
enum tacho_count_status comparison_status(const struct comparison *comparison,
					  const struct contender *contender, size_t metric);

void series_deinit(struct series *series);
/* At most MOST_RUNS times. */
struct tacho_error *series_add(struct series *series, double value, uint64_t status);
enum tacho_count_status series_status(const struct series *series);

static inline struct values series_values(const struct series *series)
{
	return (struct values){ series->values.items, series->values.count };
}
