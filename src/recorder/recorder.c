/* A recording from start to end: the order of its steps, what steers it, and when it stops. */
#include "recorder/recorder.h"

#include <poll.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "process/control.h"
#include "process/workload.h"
#include "recorder/capture_agent.h"
#include "recorder/engine.h"
#include "recorder/pipeline.h"
#include "system/hotplug.h"

/* Processes that the command left behind are followed while they are busy, but not for ever. */
#define ORPHAN_IDLE_LIMIT SECOND
#define ORPHAN_LIMIT (10 * SECOND)

struct recording {
	const struct record_options *options;
	struct workload workload;
	struct control control;
	int hotplug;
	struct channel channel; /* open unless the kernel engine samples */
	struct output output;
	struct capture capture;
	struct pipeline pipeline;
	uint64_t start, enable_at, switch_at, end_at;	 /* the last three may be FOREVER */
	uint64_t command_ended, last_busy, samples_then; /* for orphans; 0 until it has ended */
};

static uint64_t now(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static bool has_had_enough_of_orphans(struct recording *recording)
{
	uint64_t samples = recording->pipeline.received.samples, time = now();

	if (!recording->command_ended || recording->samples_then != samples)
		recording->last_busy = time;
	recording->command_ended = recording->command_ended ?: time;
	recording->samples_then = samples;
	if (time - recording->last_busy < ORPHAN_IDLE_LIMIT &&
	    time - recording->command_ended < ORPHAN_LIMIT)
		return false;
	limit_notice(recording->options->limits, recording->options->notices, "missing-threads",
		     "%s left processes running, which are recorded no further; to go on, keep the "
		     "command running, as with sh -c 'COMMAND; sleep 60'",
		     recording->workload.name);
	return true;
}

static bool should_stop(struct recording *recording)
{
	const struct record_options *options = recording->options;
	const struct workload *workload = &recording->workload;

	if (outbox_is_at_limit(&recording->pipeline.outbox)) {
		notice(options->notices, "stopping at the size that --max-size gives");
		return true;
	}
	if (now() >= recording->end_at)
		return true;
	if (!records_command(options))
		return workload->was_interrupted || (*options->command && !workload->pid) ||
		       capture_is_hung_up(&recording->capture);
	if (workload->pid)
		return false;
	bool is_all_over = recording->channel.header ? !workload_has_orphans()
						     : capture_is_hung_up(&recording->capture);

	return workload->was_interrupted || is_all_over || has_had_enough_of_orphans(recording);
}

static void ask_for_switch(struct recording *recording, const char *how)
{
	if (records_in_pieces(recording->options) || recording->options->overwrites)
		recording->pipeline.wants_switch = true;
	else
		notice(recording->options->notices,
		       "%s does nothing without --switch-output or --overwrite", how);
}

static void obey_signals(struct recording *recording)
{
	struct workload *workload = &recording->workload;

	workload_poll(workload);
	if (workload->got_usr2)
		ask_for_switch(recording, "SIGUSR2");
	workload->got_usr2 = false;
	if (workload->was_interrupted)
		recording->end_at = MIN(recording->end_at, now() + INTERRUPT_GRACE);
}

static struct tacho_error *enable(struct recording *recording, const char *event, bool enabled)
{
	struct tacho_error *error = pipeline_enable(&recording->pipeline, event, enabled);

	if (!event)
		recording->enable_at = FOREVER;
	if (!error || !event || tacho_error_errno(error) != ENOENT)
		return error;
	notice(recording->options->notices, "%s; evlist lists them", tacho_error_message(error));
	tacho_error_free(error);
	return NULL;
}

static struct tacho_error *obey(struct recording *recording, enum control_command command)
{
	if (command == CONTROL_ENABLE || command == CONTROL_DISABLE)
		return enable(recording, recording->control.argument, command == CONTROL_ENABLE);
	if (command == CONTROL_STOP)
		recording->end_at = 0;
	if (command == CONTROL_SNAPSHOT) {
		ask_for_switch(recording, "snapshot");
		return pipeline_await_switch(&recording->pipeline);
	}
	if (command == CONTROL_EVLIST)
		array_each(event, &recording->capture.description.events)
			notice(recording->options->answers, "%s", event->name);
	return NULL;
}

/* One at a time, so that no stream of them can hold up the writing. */
static struct tacho_error *obey_control(struct recording *recording)
{
	enum control_command command =
		control_next(&recording->control, recording->options->notices);

	if (!command)
		return NULL;
	TRY(obey(recording, command));
	control_acknowledge(&recording->control);
	return NULL;
}

static void welcome_cpus(struct recording *recording)
{
	for (int cpu; (cpu = hotplug_next(recording->hotplug)) >= 0;) {
		struct tacho_error *error = capture_revive(&recording->capture, cpu);

		if (error)
			limit_notice(recording->options->limits, recording->options->notices,
				     "missing-cpus",
				     "CPU %d has come online, and is not recorded: %s", cpu,
				     tacho_error_message(error));
		tacho_error_free(error);
		crew_pin(&recording->pipeline.crew);
	}
}

static struct tacho_error *obey_timers(struct recording *recording)
{
	uint64_t period = recording->options->rotation.period, time = now();

	if (period && time >= recording->switch_at) {
		recording->pipeline.wants_switch = true;
		recording->switch_at += ((time - recording->switch_at) / period + 1) * period;
	}
	return time >= recording->enable_at ? enable(recording, NULL, true) : NULL;
}

static struct tacho_error *wait_and_obey(struct recording *recording)
{
	const struct consumer *consumer = recording->options->consumer;
	struct pollfd polled[] = {
		{ .fd = recording->pipeline.outbox.doorbell, .events = POLLIN },
		{ .fd = recording->workload.signals, .events = POLLIN },
		{ .fd = recording->control.fd, .events = POLLIN },
		{ .fd = recording->hotplug, .events = POLLIN },
		{ .fd = consumer ? consumer->stop : -1, .events = POLLIN },
		{ .fd = consumer ? consumer->end_file : -1, .events = POLLIN },
	};
	uint64_t deadline =
		MIN(MIN(recording->enable_at, recording->switch_at),
		    MIN(recording->end_at, now() + pipeline_patience(&recording->pipeline)));

	while (now() < deadline && output_work_ahead(&recording->output) &&
	       poll(polled, COUNT_OF(polled), 0) == 0)
		;
	int timeout_ms = (int)((minus(deadline, now()) + MILLISECOND - 1) / MILLISECOND);

	if (poll(polled, COUNT_OF(polled), timeout_ms) < 0 && errno != EINTR)
		return error_os(errno, "cannot wait for samples");
	if (polled[0].revents)
		doorbell_clear(polled[0].fd);
	if (polled[1].revents)
		obey_signals(recording);
	if (polled[2].revents)
		TRY(obey_control(recording));
	if (polled[3].revents)
		welcome_cpus(recording);
	if (polled[4].revents)
		recording->end_at = 0;
	if (polled[5].revents) {
		doorbell_clear(polled[5].fd);
		recording->pipeline.wants_switch = true;
	}
	return NULL;
}

static void show_progress(const struct recording *recording)
{
	const struct pipeline *pipeline = &recording->pipeline;

	if (recording->options->show_progress)
		recording->options->show_progress(
			recording->options->progress_context,
			&(struct record_progress){
				now() - recording->start, pipeline->received.samples,
				pipeline->received.lost,
				recording->options->overwrites ? pipeline->flight.size
							       : pipeline->outbox.stored,
				pipeline->is_paused });
}

static struct tacho_error *follow_to_the_end(struct recording *recording)
{
	const struct record_options *options = recording->options;
	uint64_t start = recording->start = now();
	uint64_t delay = options->delay == DELAY_FOR_EVER ? 0 : options->delay;

	recording->enable_at = delay ? start + delay : FOREVER;
	recording->switch_at =
		options->rotation.period
			? start + (options->rotation.first_period ?: options->rotation.period)
			: FOREVER;
	recording->end_at = options->duration ? start + delay + options->duration : FOREVER;
	do {
		TRY(obey_timers(recording));
		TRY(pipeline_advance(&recording->pipeline));
		show_progress(recording);
		if (!outbox_is_at_limit(&recording->pipeline.outbox))
			TRY(wait_and_obey(recording));
	} while (!should_stop(recording));
	return NULL;
}

static struct tacho_error *open_capture(struct recording *recording)
{
	if (recording->channel.header)
		return capture_open_channel(&recording->capture, recording->options,
					    &recording->channel);
	recording->hotplug = hotplug_listen();
	return capture_open(&recording->capture, recording->options, recording->workload.pid);
}

static void explain_gaps_of_agents(const struct recording *recording)
{
	const struct notices *notices = recording->options->notices;
	struct rusage usage;

	getrusage(RUSAGE_CHILDREN, &usage);
	if (!recording->channel.header->processes && !recording->channel.header->missed_threads)
		notice(notices,
		       "the agent did not get into %s; it needs glibc 2.35, and to read its "
		       "library and /proc",
		       recording->workload.name);
	else
		channel_explain_gaps(&recording->channel, timeval_ns(usage.ru_utime),
				     timeval_ns(usage.ru_stime), notices);
}

/* Everything that can fail on bad input comes before the command runs or an old file is moved. */
static struct tacho_error *record(struct recording *recording, struct record_summary *summary)
{
	const struct record_options *options = recording->options;
	struct workload *workload = &recording->workload;

	TRY(control_open(&recording->control, options->control));
	TRY(workload_init(workload));
	workload_take_usr2(workload);
	workload->prints_to_stderr = !options->output;
	workload->is_tethered = options->tethers_command;
	workload->avoids_terminal = options->keeps_terminal;
	TRY(engine_prepare(options, &recording->channel));
	if (recording->channel.header)
		workload_adopt_orphans(workload);
	TRY(*options->command ? workload_prepare(workload, options->command) : NULL);
	TRY(output_open(&recording->output, options));
	TRY(open_capture(recording));
	TRY(pipeline_start(&recording->pipeline, &recording->capture, &recording->output));
	if (!records_command(options) && !options->delay)
		TRY(pipeline_enable(&recording->pipeline, NULL, true));
	struct tacho_error *error = *options->command ? workload_start(workload) : NULL;

	if (error) {
		summary->exit_status = workload->exit_status;
		return error;
	}
	TRY(options->overwrites ? NULL : output_publish(&recording->output));
	TRY(options->consumer ? options->consumer->begin(options->consumer->context) : NULL);
	TRY(follow_to_the_end(recording));
	if (recording->channel.header)
		ledger_close_all(&recording->channel);
	TRY(pipeline_finish(&recording->pipeline, summary));
	if (recording->channel.header)
		explain_gaps_of_agents(recording);
	return NULL;
}

/* Any step may be the one that finds no descriptor left, and its own advice would mislead. */
static struct tacho_error *advise_on_descriptors(struct tacho_error *error)
{
	if (!error || tacho_error_errno(error) != EMFILE ||
	    strstr(tacho_error_remedy(error) ?: "", "ulimit -n"))
		return error;
	return error_advise(error, "raise `ulimit -n`");
}

struct tacho_error *record_run(const struct record_options *given, struct record_summary *summary)
{
	struct limit_list limits = { 0 };
	struct record_options with_limits = *given, *options = &with_limits;
	struct recording recording = { .options = options, .hotplug = -1, .end_at = FOREVER };

	options->limits = &limits;
	*summary = (struct record_summary){ 0 };
	struct tacho_error *error = advise_on_descriptors(record(&recording, summary));

	if (recording.channel.header)
		channel_set_paused(&recording.channel, true);
	pipeline_deinit(&recording.pipeline);
	output_close(&recording.output);
	capture_close(&recording.capture);
	channel_close(&recording.channel);
	control_close(&recording.control);
	fd_release(&recording.hotplug);
	if (error && !options->tethers_command)
		workload_outlast(&recording.workload, error, recording.end_at, options->notices);
	summary->was_interrupted = recording.workload.was_interrupted;
	if (!error) {
		workload_dismiss(&recording.workload, options->notices);
		summary->exit_status = recording.workload.exit_status;
	}
	workload_deinit(&recording.workload, options->notices);
	return error;
}
