/* Runs the commands of a comparison in turn, and measures each run. */
#include "compare/rounds.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "base/scoped.h"
#include "process/workload.h"

#define DEFAULT_DURATION (5 * SECOND)

enum {
	FEWEST_DEFAULT_ROUNDS = 5
};

struct runner {
	struct comparison *comparison;
	const struct round_options *options;
	struct workload workload;
	uint64_t started_ns;
};

static void counters_release(struct tacho_counters **counters)
{
	tacho_counters_close(*counters);
}

static struct tacho_error *open_counters(const struct runner *runner, struct tacho_counters **out)
{
	const int32_t child = runner->workload.pid;
	const struct tacho_target target = { .size = sizeof(target),
					     .flags = TACHO_TARGET_INHERIT | TACHO_TARGET_FROM_EXEC,
					     .threads = &child,
					     .thread_count = 1 };
	const struct tacho_counters_options options = { sizeof(options),
							TACHO_COUNTERS_SKIP_UNSUPPORTED };

	return tacho_counters_open(runner->comparison->events, &target, &options, out);
}

static struct tacho_error *keep_counts(const struct comparison *comparison, struct series *series,
				       const struct tacho_counters *counters)
{
	const struct metric *metrics = comparison->metrics.items + METRIC_FIRST_EVENT;
	size_t count = tacho_events_count(comparison->events);
	scoped_memory struct tacho_count *counts = calloc(count, sizeof(*counts));

	if (!counts)
		return error_no_memory();
	TRY(tacho_counters_read(counters, counts, count));
	for (size_t i = 0; i < count; i++)
		TRY(series_add(&series[METRIC_FIRST_EVENT + i],
			       (double)counts[i].value * metrics[i].scale, counts[i].status));
	return NULL;
}

static struct tacho_error *keep_usage(struct series *series, uint64_t wall_ns,
				      const struct rusage *usage)
{
	const double values[METRIC_FIRST_EVENT] = {
		[METRIC_WALL_TIME] = (double)wall_ns,
		[METRIC_CPU_TIME] =
			(double)(timeval_ns(usage->ru_utime) + timeval_ns(usage->ru_stime)),
		[METRIC_PEAK_MEMORY] = (double)usage->ru_maxrss * KIB,
	};

	for (size_t i = 0; i < COUNT_OF(values); i++)
		TRY(series_add(&series[i], values[i], TACHO_COUNT_EXACT));
	return NULL;
}

static struct tacho_error *run_once(struct runner *runner, struct contender *contender,
				    bool is_warmup)
{
	scoped(counters_release) struct tacho_counters *counters = NULL;
	struct workload *workload = &runner->workload;

	TRY(workload_prepare(workload, contender->words.list.items));
	if (runner->comparison->trial)
		TRY(open_counters(runner, &counters));
	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);

	TRY(workload_start(workload));
	workload_wait(workload);
	uint64_t wall_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;

	/* A Ctrl-C that ended the command may have reached us only now. */
	workload_poll(workload);
	if (workload->was_interrupted)
		return NULL;
	if (workload->exit_status)
		return error_advise(error_new(ECANCELED, "`%s` failed with exit status %d",
					      contender->line, workload->exit_status),
				    "its output was discarded: run it by itself to see why");
	if (is_warmup)
		return NULL;
	contender->runs++;
	TRY(keep_usage(contender->series, wall_ns, &workload->usage));
	return counters ? keep_counts(runner->comparison, contender->series, counters) : NULL;
}

/* The share of the work that is done after `rounds`, which may include a part of one. */
static double share_done(const struct runner *runner, bool is_warmup, double rounds)
{
	uint64_t wanted = is_warmup ? runner->options->warmup : runner->options->runs;

	if (is_warmup || wanted)
		return wanted ? rounds / (double)wanted : 1;
	double of_time =
		(double)(clock_ns(CLOCK_MONOTONIC) - runner->started_ns) / DEFAULT_DURATION;

	return MAX(MIN(of_time, rounds / FEWEST_DEFAULT_ROUNDS), rounds / MOST_ROUNDS);
}

/* Each round starts with the next command, so that none always has the same place. */
static struct tacho_error *run_round(struct runner *runner, bool is_warmup, size_t round)
{
	const struct round_options *options = runner->options;
	struct contender *contenders = runner->comparison->contenders.items;
	size_t count = runner->comparison->contenders.count;

	for (size_t i = 0; i < count && !runner->workload.was_interrupted; i++) {
		double rounds = (double)round + (double)i / (double)count;

		if (options->show_progress)
			options->show_progress(options->context, is_warmup,
					       MIN(share_done(runner, is_warmup, rounds), 1));
		TRY(run_once(runner, &contenders[(round + i) % count], is_warmup));
	}
	return NULL;
}

static struct tacho_error *run_phase(struct runner *runner, bool is_warmup)
{
	runner->started_ns = clock_ns(CLOCK_MONOTONIC);
	for (size_t round = 0;
	     !runner->workload.was_interrupted && share_done(runner, is_warmup, (double)round) < 1;
	     round++)
		TRY(run_round(runner, is_warmup, round));
	return NULL;
}

static struct tacho_error *run_all(struct runner *runner)
{
	struct comparison *comparison = runner->comparison;

	TRY(workload_init(&runner->workload));
	runner->workload.is_silenced = true;
	TRY(run_phase(runner, true));
	TRY(run_phase(runner, false));
	comparison->was_interrupted = runner->workload.was_interrupted;
	array_each(contender, &comparison->contenders)
		if (comparison->was_interrupted && contender->runs < FEWEST_RUNS_TO_TELL)
			return error_new(EINTR, "interrupted before each command had run %d times",
					 FEWEST_RUNS_TO_TELL);
	return NULL;
}

struct tacho_error *rounds_run(struct comparison *comparison, const struct round_options *options)
{
	struct runner runner = { .comparison = comparison, .options = options };
	struct tacho_error *error = run_all(&runner);

	workload_deinit(&runner.workload, options->notices);
	return error;
}
