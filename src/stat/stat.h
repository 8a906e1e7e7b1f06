/* Counts a command or a running target: the whole of `tacho stat` but its options and its printing.
 */
#pragma once

#include "base/notice.h"
#include "stat/table.h"
#include "system/threads.h"

struct stat_options {
	struct stat_columns *columns; /* renamed to say what was opened */
	char *const *command;	      /* may be empty */
	struct thread_ids processes, threads;
	const char *cpus; /* NULL unless it is CPU-wide */
	bool inherits;
	enum aggregation aggregation;
	uint64_t interval, interval_count, timeout; /* nanoseconds; 0 for none */
	uint64_t delay; /* before counting starts; UINT64_MAX to wait for `control` */
	uint64_t runs;	/* 0 for until interrupted */
	bool wants_summary;
	const char *control, *pre, *post;
	const struct notices *notices;
	/* Gets each interval, and then the whole unless there are intervals and no summary. */
	struct tacho_error *(*show)(void *context, const struct stat_table *table);
	void *context;
};

/*
 * Takes over signals as workload_init() does. The exit status is the last run's; on failure it is
 * 127 or 126 if the command could not be run, and else 0.
 */
struct tacho_error *stat_run(const struct stat_options *options, int *exit_status);

static inline bool stat_counts_command(const struct stat_options *options)
{
	return !options->cpus && !options->processes.count && !options->threads.count;
}
