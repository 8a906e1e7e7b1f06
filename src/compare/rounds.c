/* Runs the commands of a comparison in turn, and measures each run. */
#include "compare/rounds.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "base/scoped.h"
#include "compare/limit.h"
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
	size_t rounds; /* of this phase */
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

static double share_of_time(const struct runner *runner, uint64_t duration_ns)
{
	return (double)(clock_ns(CLOCK_MONOTONIC) - runner->started_ns) / (double)duration_ns;
}

/* The share of the planned work that is done after `rounds`, which may include a part of one. */
static double share_done(const struct runner *runner, bool is_warmup, double rounds)
{
	const struct round_options *options = runner->options;
	uint64_t wanted = is_warmup ? options->warmup : options->runs;
	uint64_t duration = DEFAULT_DURATION, fewest = FEWEST_DEFAULT_ROUNDS;

	if (!is_warmup && runner->comparison->looks == MANY_LOOKS) {
		fewest = FEWEST_RUNS_FOR_MANY_LOOKS;
		wanted = wanted ? MAX(wanted, fewest) : 0;
		duration = MIN(duration, options->time_limit_ns);
	}
	if (is_warmup || wanted)
		return wanted ? rounds / (double)wanted : 1;
	return MAX(MIN(share_of_time(runner, duration), rounds / (double)fewest),
		   rounds / MOST_RUNS);
}

static double share_to_show(const struct runner *runner, bool is_warmup, double rounds)
{
	double done = MIN(share_done(runner, is_warmup, rounds), 1);

	return is_warmup || runner->comparison->looks == ONE_LOOK
		       ? done
		       : MIN(done, share_of_time(runner, runner->options->time_limit_ns));
}

/* Each round starts with the next command, so that none always has the same place. */
static struct tacho_error *run_round(struct runner *runner, bool is_warmup)
{
	const struct round_options *options = runner->options;
	struct contender *contenders = runner->comparison->contenders.items;
	size_t count = runner->comparison->contenders.count, round = runner->rounds++;

	for (size_t i = 0; i < count && !runner->workload.was_interrupted; i++) {
		double rounds = (double)round + (double)i / (double)count;

		if (options->show_progress)
			options->show_progress(options->context, is_warmup,
					       share_to_show(runner, is_warmup, rounds));
		TRY(run_once(runner, &contenders[(round + i) % count], is_warmup));
	}
	return NULL;
}

static struct tacho_error *run_phase(struct runner *runner, bool is_warmup)
{
	runner->started_ns = clock_ns(CLOCK_MONOTONIC);
	runner->rounds = 0;
	while (!runner->workload.was_interrupted &&
	       share_done(runner, is_warmup, (double)runner->rounds) < 1)
		TRY(run_round(runner, is_warmup));
	return NULL;
}

static bool may_go_on(const struct runner *runner)
{
	return !runner->workload.was_interrupted && runner->rounds < MOST_RUNS &&
	       share_of_time(runner, runner->options->time_limit_ns) < 1;
}

static struct tacho_error *run_until_decided(struct runner *runner)
{
	while (may_go_on(runner) && limit_outcome(runner->comparison) == OUTCOME_UNDECIDED)
		for (size_t look = next_look(runner->rounds);
		     runner->rounds < look && may_go_on(runner);)
			TRY(run_round(runner, false));
	return NULL;
}

static struct tacho_error *run_all(struct runner *runner)
{
	struct comparison *comparison = runner->comparison;

	TRY(workload_init(&runner->workload));
	runner->workload.is_silenced = true;
	TRY(run_phase(runner, true));
	TRY(run_phase(runner, false));
	if (comparison->looks == MANY_LOOKS)
		TRY(run_until_decided(runner));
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
