/* Counts a command or a running target: when counting starts, is shown and stops. */
#include "stat/stat.h"

#include <poll.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "base/text.h"
#include "event/planted.h"
#include "process/control.h"
#include "process/workload.h"
#include "stat/repeats.h"
#include "stat/row_counters.h"
#include "system/settle.h"
#include "system/sysfile.h"

#define NEVER UINT64_MAX
#define LIVENESS_PERIOD (50 * MILLISECOND)

struct session {
	const struct stat_options *options;
	struct workload workload;
	struct control control;
	struct repeats repeats;
	struct planted_probes probes;
	bool is_stopped;
};

struct run {
	struct session *session;
	struct row_counters *counters;
	struct stat_table totals, before, interval;
	uint64_t start, intervals;
	uint64_t enabled_at, earlier_time; /* the first is 0 while disabled */
	uint64_t enable_at, next_interval, end_at;
};

static void run_deinit(struct run *run)
{
	if (run->counters)
		run->counters->close(run->counters);
	stat_table_deinit(&run->totals);
	stat_table_deinit(&run->before);
	stat_table_deinit(&run->interval);
}

static uint64_t now(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static uint64_t counted_time(const struct run *run)
{
	return run->earlier_time + (run->enabled_at ? now() - run->enabled_at : 0);
}

static struct tacho_error *set_enabled(struct run *run, bool enabled)
{
	run->earlier_time = counted_time(run);
	run->enabled_at = enabled ? now() : 0;
	run->enable_at = NEVER;
	return run->counters->enable(run->counters, enabled);
}

/* The same for a target that is running. */
static struct tacho_error *steer(struct run *run, bool enabled)
{
	TRY(set_enabled(run, enabled));
	processes_let_forks_finish(&run->session->options->processes);
	return run->counters->enable(run->counters, enabled);
}

static struct tacho_error *read_totals(struct run *run)
{
	run->totals.times.elapsed = counted_time(run);
	return run->counters->read(run->counters, &run->totals);
}

static struct tacho_error *show_interval(struct run *run)
{
	const struct stat_options *options = run->session->options;

	run->interval.timestamp = now() - run->start;
	TRY(read_totals(run));
	TRY(stat_table_advance(&run->before, &run->totals, &run->interval));
	run->intervals++;
	/* From the start, so that no delay adds up; one that was missed is not made up for. */
	run->next_interval =
		run->start + ((now() - run->start) / options->interval + 1) * options->interval;
	return options->show(options->context, &run->interval);
}

/* A process whose first thread has ended looks dead, but for its number of threads. */
static bool is_alive(int id, bool is_process)
{
	scoped_buffer storage = { 0 };
	const char *status = sysfile_text(&storage, "", "/proc/%d/status", id);
	const char *state = sysfile_field(status, "State"),
		   *threads = sysfile_field(status, "Threads");

	return state && threads &&
	       (!strchr("ZX", *state) || (is_process && !starts_with(threads, "1\n")));
}

static bool is_watching_liveness(const struct stat_options *options)
{
	return !*options->command && (options->processes.count || options->threads.count);
}

static bool is_target_running(const struct session *session)
{
	const struct stat_options *options = session->options;

	if (*options->command)
		return session->workload.pid;
	array_each(pid, &options->processes)
		if (is_alive(*pid, true))
			return true;
	array_each(tid, &options->threads)
		if (is_alive(*tid, false))
			return true;
	return !is_watching_liveness(options);
}

static bool is_over(const struct run *run)
{
	return !is_target_running(run->session) || run->session->is_stopped || now() >= run->end_at;
}

static struct tacho_error *obey_control(struct run *run)
{
	struct session *session = run->session;

	for (enum control_command command;
	     (command = control_next(&session->control, session->options->notices));) {
		if (command == CONTROL_EVLIST || command == CONTROL_SNAPSHOT ||
		    session->control.argument) {
			control_acknowledge(&session->control);
			return error_advise(error_new(ENOTSUP, "--control does not support evlist, "
							       "snapshot or naming an event"),
					    "send enable, disable, stop or ping");
		}
		if (command == CONTROL_ENABLE || command == CONTROL_DISABLE)
			TRY(steer(run, command == CONTROL_ENABLE));
		session->is_stopped |= command == CONTROL_STOP;
		control_acknowledge(&session->control);
	}
	return NULL;
}

static struct tacho_error *wait_for_next_step(struct run *run)
{
	struct session *session = run->session;
	struct pollfd polled[] = { { session->workload.signals, POLLIN, 0 },
				   { session->control.fd, POLLIN, 0 } };
	uint64_t deadline = MIN(MIN(run->enable_at, run->next_interval), run->end_at), time = now();
	uint64_t wait =
		MIN(deadline - MIN(deadline, time),
		    is_watching_liveness(session->options) ? LIVENESS_PERIOD : 3600 * SECOND);

	struct timespec timeout = timespec_of(wait);

	ppoll(polled, COUNT_OF(polled), &timeout, NULL);
	if (polled[0].revents)
		workload_poll(&session->workload);
	if (session->workload.was_interrupted)
		run->end_at =
			MIN(run->end_at, now() + (session->workload.pid ? INTERRUPT_GRACE : 0));
	return polled[1].revents ? obey_control(run) : NULL;
}

static void end_command(struct run *run)
{
	workload_dismiss(&run->session->workload, run->session->options->notices);
}

static struct tacho_error *count_to_the_end(struct run *run)
{
	const struct stat_options *options = run->session->options;

	while (!is_over(run)) {
		TRY(wait_for_next_step(run));
		if (now() >= run->enable_at)
			TRY(steer(run, true));
		if (now() < run->next_interval)
			continue;
		TRY(show_interval(run));
		if (run->intervals == options->interval_count) {
			end_command(run);
			return NULL;
		}
	}
	TRY(set_enabled(run, false));
	/* Before reading, since a thread's total is known only once it has ended. */
	end_command(run);
	return options->interval ? show_interval(run) : read_totals(run);
}

static struct tacho_error *mention_barred_children(const struct stat_options *options)
{
	scoped(thread_ids_deinit) struct thread_ids family = { 0 };
	size_t barred;

	array_each(pid, &options->processes)
		if (!array_add(&family, *pid))
			return error_no_memory();
	TRY(processes_add_descendants(&family, &barred));
	if (barred)
		notice(options->notices, BARRED_NOTICE, barred);
	return NULL;
}

static struct tacho_error *open_counters(struct run *run)
{
	const struct stat_options *options = run->session->options;
	struct tacho_target target = {
		.size = sizeof(target),
		.flags = options->inherits ? TACHO_TARGET_INHERIT | TACHO_TARGET_DESCENDANTS : 0,
		.threads = options->threads.items,
		.thread_count = options->threads.count,
		.processes = options->processes.items,
		.process_count = options->processes.count,
		.cpus = options->cpus,
	};

	if (stat_counts_command(options)) {
		target.flags |= options->delay ? 0 : TACHO_TARGET_FROM_EXEC;
		target.threads = &run->session->workload.pid;
		target.thread_count = 1;
	}
	TRY((options->aggregation == BY_THREAD ? row_counters_by_thread : row_counters_by_place)(
		options, &target, &run->session->probes, &run->counters));
	return stat_columns_follow(options->columns, run->counters->opened);
}

static struct tacho_error *begin(struct run *run, int *exit_status)
{
	const struct stat_options *options = run->session->options;
	struct workload *workload = &run->session->workload;

	TRY(*options->command ? workload_prepare(workload, options->command) : NULL);
	TRY(open_counters(run));
	if (!options->delay && !stat_counts_command(options))
		TRY(steer(run, true));
	run->start = now();
	run->enabled_at = run->enabled_at ?: options->delay ? 0 : run->start;
	run->enable_at =
		!options->delay || options->delay == NEVER ? NEVER : run->start + options->delay;
	run->next_interval = options->interval ? run->start + options->interval : NEVER;
	run->end_at = options->timeout ? run->start + options->timeout : NEVER;
	struct tacho_error *error = *options->command ? workload_start(workload) : NULL;

	if (error)
		*exit_status = workload->exit_status;
	return error;
}

static struct tacho_error *run_hook(struct workload *workload, const char *option,
				    const char *script)
{
	char *words[] = { "/bin/sh", "-c", (char *)script, NULL };

	if (!script || workload->was_interrupted)
		return NULL;
	TRY(workload_prepare(workload, words));
	TRY(workload_start(workload));
	workload_wait(workload);
	workload_finish(workload, NULL);
	if (workload->exit_status && !workload->was_interrupted)
		return error_advise(error_new(ECANCELED, "%s '%s' ended with status %d", option,
					      script, workload->exit_status),
				    "mend it, or end it with `|| true`");
	return NULL;
}

/* `exit_status` is set on failure only if the command could not be run. */
static struct tacho_error *run_once(struct session *session, int *exit_status, int *workload_status)
{
	const struct stat_options *options = session->options;
	struct workload *workload = &session->workload;
	struct stat_table empty = { .width = options->columns->events.count };
	scoped(run_deinit) struct run run = {
		.session = session, .totals = empty, .before = empty, .interval = empty
	};

	TRY(begin(&run, exit_status));
	struct tacho_error *error = count_to_the_end(&run);

	if (error) {
		workload_outlast(workload, error, run.end_at, options->notices);
		return error;
	}
	if (*options->command) {
		*workload_status = workload->exit_status;
		run.totals.times.user = timeval_ns(workload->usage.ru_utime);
		run.totals.times.system = timeval_ns(workload->usage.ru_stime);
		run.totals.times.has_usage = !options->processes.count && !options->threads.count;
	}
	/* A run that was cut short would pull the mean down. */
	if (workload->was_interrupted && session->repeats.mean.runs)
		return NULL;
	return repeats_add(&session->repeats, &run.totals, stat_counts_command(options));
}

static struct tacho_error *run_between_hooks(struct session *session, int *exit_status,
					     int *workload_status)
{
	TRY(run_hook(&session->workload, "--pre", session->options->pre));
	TRY(run_once(session, exit_status, workload_status));
	return run_hook(&session->workload, "--post", session->options->post);
}

static bool follows_new_threads(const struct stat_options *options)
{
	return options->inherits && (!options->cpus || options->aggregation == BY_THREAD ||
				     options->processes.count || options->threads.count);
}

static struct tacho_error *run_all(struct session *session, int *exit_status)
{
	const struct stat_options *options = session->options;
	struct workload *workload = &session->workload;
	struct tacho_error *error = NULL;
	int workload_status = 0;

	TRY(control_open(&session->control, options->control));
	TRY(workload_init(workload));
	if (follows_new_threads(options))
		TRY(probes_plant(&session->probes, &options->columns->events));
	stat_columns_set_aside_denied(options->columns, options->notices);
	TRY(options->processes.count && options->inherits ? mention_barred_children(options)
							  : NULL);
	do {
		error = run_between_hooks(session, exit_status, &workload_status);
	} while (!error && session->repeats.mean.runs != options->runs &&
		 !workload->was_interrupted && !session->is_stopped);
	if (session->repeats.mean.runs && (!options->interval || options->wants_summary))
		error = error_first(error, options->show(options->context, &session->repeats.mean));
	if (!error)
		*exit_status = workload_status;
	return error;
}

struct tacho_error *stat_run(const struct stat_options *options, int *exit_status)
{
	struct session session = { .options = options,
				   .repeats.mean.width = options->columns->events.count };

	*exit_status = 0;
	struct tacho_error *error = run_all(&session, exit_status);

	workload_deinit(&session.workload, options->notices);
	probes_remove(&session.probes);
	control_close(&session.control);
	repeats_deinit(&session.repeats);
	return error;
}
