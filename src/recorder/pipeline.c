/* The threads of a recording, and the rounds in which their work reaches the file. */
#include "recorder/pipeline.h"

#include "base/clock.h"
#include "base/scoped.h"
#include "recorder/kernel_maps.h"
#include "recording/encode.h"
#include "system/cpus.h"

static bool samples_kernel(const struct tacho_events *events)
{
	array_each(event, events)
		if (!event->attr.exclude_kernel)
			return true;
	return false;
}

static struct tacho_error *begin_file(struct pipeline *pipeline,
				      const struct record_options *options)
{
	struct description *description = &pipeline->description;

	TRY(description_of_here(description, CLOCK_MONOTONIC));
	TRY(capture_describe(pipeline->capture, description));
	for (char *const *word = options->command_line; *word; word++)
		if (!array_add(&description->command_line, *word))
			return error_no_memory();
	TRY(writer_begin(pipeline->writer, description));
	if (!samples_kernel(&pipeline->capture->samples.events))
		return NULL;
	if (!kernel_text_start(&pipeline->namer.kernel))
		notice(options->notices, "kernel functions will have no names; they need root or "
					 "kernel.kptr_restrict=0");
	return kernel_maps_add(&pipeline->namer.kernel, description, &pipeline->writer->records);
}

static struct tacho_error *start_sideband(struct pipeline *pipeline)
{
	pipeline->tracker.event = &pipeline->description.events.items[0];
	TRY(sideband_new(tracker_handler(&pipeline->tracker), &pipeline->sideband));
	TRY(sideband_watch(pipeline->sideband, &pipeline->capture->sideband,
			   &pipeline->capture->sideband_rings));
	return sideband_start(pipeline->sideband);
}

/*
 * A reader on its ring's own CPU holds up the very thread that fills the ring, which protects a
 * ring that could overflow. Where none could, it is left free to use an idle CPU instead.
 */
static struct tacho_error *start_readers(struct pipeline *pipeline,
					 const struct record_options *options)
{
	struct capture *capture = pipeline->capture;
	struct cpus isolated;

	tacho_error_free(cpus_read("", "isolated", &isolated));
	array_each(ring, &capture->sample_rings) {
		struct reader_setup setup = {
			capture, ring, &pipeline->processes, pipeline->sideband, &pipeline->outbox,
			false,	 false
		};

		setup.pinned = (capture->is_event_driven || capture->plan.is_tight) &&
			       !cpus_has(&isolated, ring->where.cpu);
		setup.realtime = capture->is_event_driven && options->allow_realtime;
		if (!array_add(&pipeline->readers, NULL))
			return error_no_memory();
		TRY(reader_start(&setup, &pipeline->readers.items[pipeline->readers.count - 1]));
	}
	return NULL;
}

struct tacho_error *pipeline_start(struct pipeline *pipeline, const struct record_options *options,
				   struct capture *capture, struct writer *writer)
{
	*pipeline = (struct pipeline){
		.capture = capture,
		.writer = writer,
		.tracker = { .processes = &pipeline->processes,
			     .outbox = &pipeline->outbox,
			     .binaries.clock = CLOCK_MONOTONIC },
		.namer = { .entries = &writer->names,
			   .description = &pipeline->description,
			   .notices = options->notices,
			   .kernel.root = "" },
	};
	process_table_init(&pipeline->processes);
	TRY(doorbell_open(&pipeline->outbox.doorbell));
	TRY(begin_file(pipeline, options));
	TRY(start_sideband(pipeline));
	return start_readers(pipeline, options);
}

static struct tacho_error *write_parcel(struct pipeline *pipeline, const struct parcel *parcel)
{
	array_each(hit, &parcel->hits)
		TRY(namer_add(&pipeline->namer, *hit));
	pipeline->samples_written += parcel->samples;
	buffer_add(&pipeline->writer->records, parcel->records.bytes, parcel->records.size);
	return writer_flush_if_full(pipeline->writer);
}

static struct tacho_error *write_waiting(struct pipeline *pipeline)
{
	struct tacho_error *error = NULL;

	for (struct parcel *parcel = outbox_collect(&pipeline->outbox); parcel;
	     parcel = outbox_discard(&pipeline->outbox, parcel))
		error = error ?: write_parcel(pipeline, parcel);
	return error;
}

static bool is_round_complete(const struct pipeline *pipeline)
{
	array_each(reader, &pipeline->readers)
		if (!reader_has_flushed(*reader))
			return false;
	return sideband_has_served(pipeline->sideband, pipeline->round_ticket);
}

static void begin_round(struct pipeline *pipeline)
{
	pipeline->round_start = clock_ns(CLOCK_MONOTONIC);
	if (!sideband_is_current(pipeline->sideband))
		pipeline->round_ticket = sideband_request(pipeline->sideband);
	array_each(reader, &pipeline->readers)
		reader_ask_to_flush(*reader);
}

static struct tacho_error *failure_of_threads(struct pipeline *pipeline)
{
	const struct converter *converter;

	array_each(reader, &pipeline->readers)
		if (reader_has_failed(*reader))
			return reader_join(*reader, &converter);
	return pipeline->tracker.failure ? atomic_exchange(&pipeline->tracker.failure, NULL) : NULL;
}

struct tacho_error *pipeline_advance(struct pipeline *pipeline)
{
	/* Asked before collecting, so that all the round's parcels are among those collected. */
	bool is_complete = is_round_complete(pipeline);

	TRY(failure_of_threads(pipeline));
	TRY(write_waiting(pipeline));
	if (!is_complete)
		return NULL;
	TRY(namer_refresh(&pipeline->namer));
	TRY(writer_end_round(pipeline->writer));
	/* A sample gets its time a moment before it is in the ring, hence the margin. */
	process_table_forget(&pipeline->processes,
			     pipeline->round_start - MIN(pipeline->round_start, SECOND / 4));
	begin_round(pipeline);
	return NULL;
}

bool pipeline_is_hung_up(const struct pipeline *pipeline)
{
	return reader_is_hung_up(pipeline->readers.items[0]);
}

static void add_totals(const struct converter *converter, struct sample_counts *counts,
		       struct description *description)
{
	counts->samples += converter->counts.samples;
	counts->lost += converter->counts.lost;
	counts->throttles += converter->counts.throttles;
	for (size_t end = 0; end < WALK_END_COUNT; end++)
		counts->stacks[end] += converter->counts.stacks[end];
	if (converter->first_time && (!description->first_sample_time ||
				      converter->first_time < description->first_sample_time))
		description->first_sample_time = converter->first_time;
	description->last_sample_time = MAX(description->last_sample_time, converter->last_time);
}

static struct tacho_error *stop_threads(struct pipeline *pipeline, struct sample_counts *counts)
{
	TRY(capture_stop(pipeline->capture));
	TRY(sideband_stop(pipeline->sideband));
	array_each(reader, &pipeline->readers)
		reader_ask_to_stop(*reader);
	array_each(reader, &pipeline->readers) {
		const struct converter *converter;

		TRY(reader_join(*reader, &converter));
		add_totals(converter, counts, &pipeline->description);
	}
	return atomic_exchange(&pipeline->tracker.failure, NULL);
}

/* The kernel reports a loss only with the next record that fits, and there may have been none. */
static void write_unreported_loss(struct pipeline *pipeline, struct record_summary *summary)
{
	const struct described_event *event = &pipeline->description.events.items[0];
	uint64_t lost = event_set_lost(&pipeline->capture->samples);

	if (lost > summary->counts.lost) {
		struct tacho_record record = { .type = PERF_RECORD_LOST,
					       .time = clock_ns(CLOCK_MONOTONIC),
					       .lost.count = lost - summary->counts.lost };

		encode_record(&pipeline->writer->records, &record, &event->attr,
			      event->ids.items[0]);
		summary->counts.lost = lost;
	}
	summary->sideband_lost =
		MAX(pipeline->tracker.lost, event_set_lost(&pipeline->capture->sideband));
	if (summary->sideband_lost)
		names_add_sideband_loss(&pipeline->writer->names, summary->sideband_lost);
}

struct tacho_error *pipeline_finish(struct pipeline *pipeline, struct record_summary *summary)
{
	TRY(stop_threads(pipeline, &summary->counts));
	TRY(write_waiting(pipeline));
	TRY(namer_flush(&pipeline->namer));
	write_unreported_loss(pipeline, summary);
	TRY(writer_finish(pipeline->writer));
	summary->escapes = pipeline->tracker.escapes;
	summary->file_size = pipeline->writer->file_size;
	summary->stack_copy = pipeline->capture->plan.stack_copy;
	return NULL;
}

void pipeline_deinit(struct pipeline *pipeline)
{
	if (!pipeline->capture)
		return;
	if (pipeline->sideband)
		tacho_error_free(sideband_stop(pipeline->sideband));
	array_each(reader, &pipeline->readers)
		reader_free(*reader);
	free(pipeline->readers.items);
	sideband_free(pipeline->sideband);
	for (struct parcel *parcel = outbox_collect(&pipeline->outbox); parcel;)
		parcel = outbox_discard(&pipeline->outbox, parcel);
	fd_release(&pipeline->outbox.doorbell);
	namer_deinit(&pipeline->namer);
	tracker_deinit(&pipeline->tracker);
	process_table_deinit(&pipeline->processes);
	description_deinit(&pipeline->description);
}
