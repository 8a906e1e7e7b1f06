/* Records a command: in what order things start, and when they stop. */
#include "recorder/recorder.h"

#include <poll.h>

#include "base/clock.h"
#include "process/workload.h"
#include "recorder/pipeline.h"
#include "recording/compress.h"

enum {
	TICK_MS = 100
};

/* Processes that the command left behind are followed while they are busy, but not for ever. */
#define ORPHAN_IDLE_LIMIT SECOND
#define ORPHAN_LIMIT (10 * SECOND)

struct recording {
	const struct record_options *options;
	struct workload workload;
	struct compressor *compressor;
	struct writer writer;
	struct capture capture;
	struct pipeline pipeline;
};

/* Times; 0 until they happen. */
struct ending {
	uint64_t interrupted, command_ended, last_sample, samples;
};

static bool should_stop(struct recording *recording, struct ending *ending)
{
	const struct workload *workload = &recording->workload;
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	if (workload->was_interrupted) {
		ending->interrupted = ending->interrupted ?: now;
		return !workload->pid || now - ending->interrupted >= INTERRUPT_GRACE;
	}
	if (workload->pid)
		return false;
	if (pipeline_is_hung_up(&recording->pipeline))
		return true;
	if (!ending->command_ended || ending->samples != recording->pipeline.samples_written)
		ending->last_sample = now;
	ending->command_ended = ending->command_ended ?: now;
	ending->samples = recording->pipeline.samples_written;
	if (now - ending->last_sample < ORPHAN_IDLE_LIMIT &&
	    now - ending->command_ended < ORPHAN_LIMIT)
		return false;
	notice(recording->options->notices,
	       "%s left processes running, which are recorded no further; to go on, keep the "
	       "command running, as with sh -c 'COMMAND; sleep 60'",
	       workload->name);
	return true;
}

static struct tacho_error *follow_to_the_end(struct recording *recording)
{
	struct pollfd polled[] = {
		{ .fd = recording->workload.signals, .events = POLLIN },
		{ .fd = recording->pipeline.outbox.doorbell, .events = POLLIN },
	};
	struct ending ending = { 0 };

	for (;;) {
		/* Kernel symbols are slow to read, so that is begun before any are needed. */
		while (poll(polled, COUNT_OF(polled), 0) == 0 &&
		       kernel_symbols_read_ahead(&recording->pipeline.namer.kernel))
			;
		poll(polled, COUNT_OF(polled), TICK_MS);
		if (polled[0].revents)
			workload_poll(&recording->workload);
		if (polled[1].revents)
			doorbell_clear(polled[1].fd);
		if (should_stop(recording, &ending))
			return NULL;
		TRY(pipeline_advance(&recording->pipeline));
	}
}

/* Everything that can fail on bad input comes before the command runs or an old file is moved. */
static struct tacho_error *record(struct recording *recording, struct record_summary *summary)
{
	const struct record_options *options = recording->options;

	TRY(workload_init(&recording->workload));
	TRY(workload_prepare(&recording->workload, options->command));
	if (options->compression_level)
		TRY(compressor_new(options->compression_level, &recording->compressor));
	TRY(writer_open(&recording->writer, options->output, FORM_FILE, recording->compressor));
	TRY(capture_open(&recording->capture, options, recording->workload.pid));
	TRY(pipeline_start(&recording->pipeline, options, &recording->capture, &recording->writer));
	struct tacho_error *error = workload_start(&recording->workload);

	if (error) {
		summary->exit_status = recording->workload.exit_status;
		return error;
	}
	TRY(destination_publish(&recording->writer.destination));
	TRY(pipeline_advance(&recording->pipeline));
	TRY(follow_to_the_end(recording));
	return pipeline_finish(&recording->pipeline, summary);
}

struct tacho_error *record_command(const struct record_options *options,
				   struct record_summary *summary)
{
	struct recording recording = { .options = options };

	*summary = (struct record_summary){ 0 };
	struct tacho_error *error = record(&recording, summary);

	pipeline_deinit(&recording.pipeline);
	capture_close(&recording.capture);
	writer_close(&recording.writer);
	compressor_free(recording.compressor);
	workload_deinit(&recording.workload, options->notices);
	if (!error)
		summary->exit_status = recording.workload.exit_status;
	return error;
}
