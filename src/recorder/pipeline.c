/* The threads of a recording, and the rounds in which their work reaches the file. */
#include "recorder/pipeline.h"

#include <poll.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "recorder/capture_agent.h"
#include "recorder/scope.h"
#include "recorder/sleepers.h"
#include "recording/encode.h"

#define PARCEL_SIZE (96 * KIB)
#define BATCH_SIZE (1 * MIB)
#define FLIGHT_FOR_EACH_CPU (4 * MIB)
#define SWEEP_PERIOD (2 * SECOND)

static uint64_t now(const struct pipeline *pipeline)
{
	return clock_ns(pipeline->options->clock);
}

/* Where the readers write the next file's samples themselves, if they do. */
static struct writer *directory_of(const struct pipeline *pipeline, struct piece *piece)
{
	return pipeline->options->threads && !pipeline->options->overwrites ? &piece->writer : NULL;
}

static struct tacho_error *start_sideband(struct pipeline *pipeline)
{
	struct capture *capture = pipeline->capture;
	scoped(thread_ids_deinit) struct thread_ids running = { 0 };

	pipeline->tracker.event = capture->description.events.items;
	pipeline->tracker.notes_ends = capture->completed;
	TRY(sideband_new(tracker_handler(&pipeline->tracker), &pipeline->sideband));
	TRY(sideband_watch(pipeline->sideband, NULL, &capture->rings.sideband));
	TRY(sideband_start(pipeline->sideband));
	if (capture->channel)
		return NULL;
	TRY(scope_list_processes(&capture->sideband.target, &running));
	TRY(tracker_adopt(&pipeline->tracker, &running));
	if (pipeline->tracker.unreadable)
		limit_notice(pipeline->options->limits, pipeline->options->notices, "missing-names",
			     "%lu running processes have no names or stacks; reading their memory "
			     "maps needs root",
			     pipeline->tracker.unreadable);
	return NULL;
}

/* Compressed records take their room only when they are written, which may be a round later. */
static void count_own_writes(struct pipeline *pipeline)
{
	uint64_t size = output_size(pipeline->output);

	pipeline->outbox.stored += size - pipeline->own_size;
	pipeline->own_size = size;
}

/* What a file starts with does not count towards the next switch, which it could bring at once. */
static struct tacho_error *begin_file(struct pipeline *pipeline)
{
	TRY(output_begin(pipeline->output));
	count_own_writes(pipeline);
	pipeline->stored_before_piece = pipeline->outbox.stored;
	return NULL;
}

/* A limit on the size is kept to within a fraction of itself. */
static size_t step_within(size_t usual, uint64_t limit)
{
	return limit ? MIN(usual, MAX(limit / 8, KIB)) : usual;
}

struct tacho_error *pipeline_start(struct pipeline *pipeline, struct capture *capture,
				   struct output *output)
{
	const struct record_options *options = capture->options;
	size_t kept = (options->ring_size ?: FLIGHT_FOR_EACH_CPU) * capture->rings.samples.count;
	size_t batch =
		step_within(step_within(BATCH_SIZE, options->most_bytes), options->rotation.size);

	*pipeline = (struct pipeline){
		.options = options,
		.capture = capture,
		.output = output,
		.outbox = { .most_stored = options->most_bytes, .batch = batch, .doorbell = -1 },
		.flight.limit = options->overwrites ? kept : 0,
		.is_paused = !capture_is_sampling(capture),
	};
	process_table_init(&pipeline->processes);
	tracker_init(&pipeline->tracker, options, &pipeline->processes, &pipeline->outbox,
		     capture->start);
	TRY(crew_plan(&pipeline->crew, capture));
	TRY(doorbell_open(&pipeline->outbox.doorbell));
	if (options->off_cpu) {
		if (!(pipeline->waits = calloc(1, sizeof(*pipeline->waits))))
			return error_no_memory();
		pipeline->waits->capture = capture;
		pipeline->waits->packer.views.table = &pipeline->processes;
	}
	if (capture->completed) {
		if (!(pipeline->unsampled = calloc(1, sizeof(*pipeline->unsampled))))
			return error_no_memory();
		pipeline->unsampled->capture = capture;
		pipeline->unsampled->packer.views.table = &pipeline->processes;
	}
	capture_borrow_kernel_symbols(capture, &output->namer.kernel);
	output_describe(output, capture, &pipeline->processes);
	if (options->overwrites)
		output_abandon(output);
	else
		TRY(begin_file(pipeline));
	TRY(start_sideband(pipeline));
	struct reader_setup setup = { .capture = capture,
				      .processes = &pipeline->processes,
				      .sideband = pipeline->sideband,
				      .outbox = &pipeline->outbox,
				      .parcel_size = step_within(MIN(PARCEL_SIZE, batch),
								 pipeline->flight.limit),
				      .parcels_stand_alone = options->overwrites };

	return crew_start(&pipeline->crew, setup, directory_of(pipeline, output->current));
}

/* Consumes a parcel from the heap. */
static struct tacho_error *store(struct pipeline *pipeline, struct parcel *parcel)
{
	struct tacho_error *error = NULL;

	if (pipeline->options->overwrites)
		return flight_add(&pipeline->flight, parcel);
	/* Past the limit on its size the recording is over, but for what readers have written. */
	if (!outbox_is_at_limit(&pipeline->outbox) || !parcel->records.size || parcel->is_sideband)
		error = output_write(pipeline->output, parcel, NULL);
	count_own_writes(pipeline);
	parcel_free(parcel);
	return error;
}

static struct tacho_error *receive(struct pipeline *pipeline, struct parcel *parcel)
{
	struct tacho_error *error =
		pipeline->waits ? waits_add_notes(pipeline->waits, &parcel->notes) : NULL;

	if (!error && pipeline->unsampled)
		error = unsampled_take(pipeline->unsampled, parcel);
	error = error ?: output_keep_names(pipeline->output, &parcel->names);
	buffer_deinit(&parcel->notes);
	buffer_deinit(&parcel->names);
	counts_add(&pipeline->received, &parcel->counts);
	pipeline->is_busy = true;
	if (error || parcel_is_empty(parcel)) {
		parcel_free(parcel);
		return error;
	}
	if (parcel->piece <= pipeline->piece)
		return store(pipeline, parcel);
	if (array_add(&pipeline->held, parcel))
		return NULL;
	parcel_free(parcel);
	return error_no_memory();
}

/* For a parcel that this thread has filled. */
static struct tacho_error *receive_own(struct pipeline *pipeline, struct parcel *parcel)
{
	struct parcel *moved;

	if (parcel_is_empty(parcel))
		return buffer_error(&parcel->records);
	parcel->reader = NO_READER;
	TRY(parcel_move(parcel, &moved));
	return receive(pipeline, moved);
}

static struct tacho_error *receive_waiting(struct pipeline *pipeline)
{
	struct tacho_error *error = NULL;

	for (struct parcel *parcel = outbox_collect(&pipeline->outbox), *next; parcel;
	     parcel = next) {
		next = parcel->next;
		if (error)
			parcel_free(parcel);
		else
			error = receive(pipeline, parcel);
	}
	return error;
}

static struct tacho_error *settle_waits(struct pipeline *pipeline, uint64_t time)
{
	struct waits *waits = pipeline->waits;

	if (!waits)
		return NULL;
	waits->not_before = pipeline->flight.dropped_until;
	TRY(waits_settle(waits, time));
	TRY(pipeline->is_switching ? waits_split(waits, time) : NULL);
	if (pipeline->is_switching || pipeline->options->overwrites)
		packer_forget(&waits->packer);
	return receive_own(pipeline, &waits->packer.parcel);
}

static struct tacho_error *settle_unsampled(struct pipeline *pipeline, uint64_t time, bool is_last)
{
	struct unsampled *unsampled = pipeline->unsampled;

	if (!unsampled)
		return NULL;
	TRY(unsampled_settle(unsampled, time, pipeline->received.lost, is_last));
	if (pipeline->is_switching || pipeline->options->overwrites)
		packer_forget(&unsampled->packer);
	return receive_own(pipeline, &unsampled->packer.parcel);
}

static struct shortfalls measure_shortfalls(struct pipeline *pipeline)
{
	struct shortfalls measured = { .escapes = tracker_escapes(&pipeline->tracker) };

	if (pipeline->waits)
		measured.sleeps = pipeline->waits->sleeps;
	if (pipeline->unsampled && event_is_clock(&pipeline->capture->completed->attr) &&
	    pipeline->capture->sources.items->set.events.items->narrowed_to_user)
		unsampled_measure(pipeline->unsampled, pipeline->received.lost, &measured.cpu_time,
				  &measured.kernel_time);
	return measured;
}

static struct tacho_error *finish_file(struct pipeline *pipeline, uint64_t sideband_lost,
				       uint64_t end_time, bool is_stamped)
{
	struct shortfalls before = pipeline->shortfalls;
	struct output *output = pipeline->output;

	pipeline->shortfalls = measure_shortfalls(pipeline);
	if (pipeline->options->overwrites) {
		output->start_time = MAX(output->start_time, pipeline->flight.dropped_until);
		TRY(flight_write(&pipeline->flight, output, pipeline->crew.readers.count,
				 is_stamped));
	}
	shortfalls_describe(pipeline->capture, &before, &pipeline->shortfalls,
			    &output->current->limits);
	return output_finish(output, sideband_lost, end_time, is_stamped);
}

static struct tacho_error *finish_switch(struct pipeline *pipeline)
{
	TRY(finish_file(pipeline, pipeline->tracker.lost, pipeline->round_start, true));
	if (!pipeline->options->overwrites) {
		TRY(begin_file(pipeline));
		TRY(output_publish(pipeline->output));
	}
	pipeline->is_switching = false;
	pipeline->piece++;
	array_each(parcel, &pipeline->held)
		TRY(store(pipeline, take(*parcel)));
	pipeline->held.count = 0;
	return NULL;
}

static struct tacho_error *forget_the_past(struct pipeline *pipeline)
{
	/* A sample gets its time a moment before it is in the ring, hence the margin. */
	uint64_t horizon = minus(pipeline->round_start, SECOND / 4);

	process_table_forget(&pipeline->processes, MIN(horizon, flight_start(&pipeline->flight)));
	if (pipeline->round_start < pipeline->next_sweep)
		return NULL;
	pipeline->next_sweep = pipeline->round_start + SWEEP_PERIOD;
	return tracker_sweep(&pipeline->tracker, output_forget_binary, pipeline->output);
}

static struct tacho_error *end_round(struct pipeline *pipeline)
{
	TRY(settle_waits(pipeline, pipeline->round_start));
	TRY(settle_unsampled(pipeline, pipeline->round_start, false));
	TRY(pipeline->is_switching ? finish_switch(pipeline) : NULL);
	TRY(pipeline->options->overwrites ? NULL : output_end_round(pipeline->output));
	count_own_writes(pipeline);
	return forget_the_past(pipeline);
}

static struct tacho_error *begin_round(struct pipeline *pipeline)
{
	struct output *output = pipeline->output;

	pipeline->round_start = now(pipeline);
	if (pipeline->unsampled)
		unsampled_begin_round(pipeline->unsampled, pipeline->round_start);
	if (!sideband_is_current(pipeline->sideband))
		pipeline->round_ticket = sideband_request(pipeline->sideband);
	if (!pipeline->wants_switch) {
		pipeline->is_busy |= crew_ask_to_flush(&pipeline->crew);
		return NULL;
	}
	pipeline->wants_switch = false;
	pipeline->is_switching = true;
	TRY(pipeline->options->overwrites ? NULL : output_prepare(output));
	return crew_ask_to_switch(&pipeline->crew, directory_of(pipeline, output->next));
}

static void check_for_switch(struct pipeline *pipeline)
{
	uint64_t size = pipeline->options->rotation.size;

	pipeline->wants_switch |= atomic_exchange(&pipeline->outbox.is_triggered, false);
	pipeline->wants_switch |= size && !pipeline->is_switching &&
				  !outbox_is_at_limit(&pipeline->outbox) &&
				  pipeline->outbox.stored - pipeline->stored_before_piece >= size;
}

struct tacho_error *pipeline_advance(struct pipeline *pipeline)
{
	/* Asked before collecting, so that all the round's parcels are among those collected. */
	bool is_complete = crew_has_flushed(&pipeline->crew) &&
			   sideband_has_served(pipeline->sideband, pipeline->round_ticket);

	pipeline->is_busy = !is_complete;
	TRY(crew_failure(&pipeline->crew));
	TRY(pipeline->tracker.failure ? atomic_exchange(&pipeline->tracker.failure, NULL) : NULL);
	TRY(receive_waiting(pipeline));
	check_for_switch(pipeline);
	/* What led up to a request for a dump must not be overwritten while it is carried out. */
	if (!pipeline->wants_switch && !pipeline->is_switching)
		flight_trim(&pipeline->flight);
	return is_complete ? end_round(pipeline) ?: begin_round(pipeline) : NULL;
}

struct tacho_error *pipeline_await_switch(struct pipeline *pipeline)
{
	uint64_t piece = pipeline->piece + pipeline->is_switching + pipeline->wants_switch;

	while (pipeline->piece < piece) {
		TRY(pipeline_advance(pipeline));
		poll(NULL, 0, 1);
	}
	return NULL;
}

uint64_t pipeline_patience(const struct pipeline *pipeline)
{
	if (pipeline->wants_switch || pipeline->is_switching)
		return MILLISECOND;
	/* An agent's rings wake nobody. */
	if (pipeline->capture->channel)
		return 20 * MILLISECOND;
	return (pipeline->is_busy ? 100 : 400) * MILLISECOND;
}

/* `time` is just before the events were enabled or disabled. */
static struct tacho_error *note_pause(struct pipeline *pipeline, bool is_paused, uint64_t time)
{
	bool is_change = pipeline->is_paused != is_paused;
	scoped_buffer notes = { 0 };

	pipeline->is_paused = is_paused;
	if (!is_change || !pipeline->waits)
		return NULL;
	wait_note(&notes, is_paused ? NOTE_PAUSED : NOTE_RESUMED,
		  &(struct tacho_record){ .time = time });
	if (!is_paused)
		TRY(sleepers_note(pipeline->capture, &pipeline->processes, time, &notes));
	return waits_add_notes(pipeline->waits, &notes);
}

struct tacho_error *pipeline_enable(struct pipeline *pipeline, const char *event, bool enabled)
{
	uint64_t time = now(pipeline);

	TRY(capture_enable(pipeline->capture, event, enabled));
	return note_pause(pipeline, !capture_is_sampling(pipeline->capture), time);
}

/* The kernel reports a loss only with the next record that fits, and there may have been none. */
static struct tacho_error *add_unreported_loss(struct pipeline *pipeline)
{
	const struct described_event *event = pipeline->capture->description.events.items;
	struct tacho_record record = { .type = PERF_RECORD_LOST,
				       .time = now(pipeline),
				       .lost.count = minus(capture_lost(pipeline->capture),
							   pipeline->received.lost) };
	scoped(parcel_deinit) struct parcel parcel = { .counts.lost = record.lost.count };

	if (!record.lost.count)
		return NULL;
	counts_cover(&parcel.counts, record.time);
	encode_record(&parcel.records, &record, &event->attr, event->ids.items[0]);
	return receive_own(pipeline, &parcel);
}

static struct tacho_error *drain(struct pipeline *pipeline)
{
	TRY(note_pause(pipeline, true, now(pipeline)));
	TRY(capture_stop(pipeline->capture));
	/* The last piece ends in any case, and another would be empty. */
	pipeline->wants_switch &= !records_in_pieces(pipeline->options);
	while (pipeline->wants_switch || pipeline->is_switching)
		TRY(pipeline_await_switch(pipeline));
	TRY(sideband_stop(pipeline->sideband));
	tracker_stop(&pipeline->tracker);
	TRY(crew_stop(&pipeline->crew));
	TRY(atomic_exchange(&pipeline->tracker.failure, NULL));
	TRY(receive_waiting(pipeline));
	TRY(settle_waits(pipeline, FOREVER));
	TRY(add_unreported_loss(pipeline));
	TRY(settle_unsampled(pipeline, now(pipeline), true));
	flight_trim(&pipeline->flight);
	return NULL;
}

struct tacho_error *pipeline_finish(struct pipeline *pipeline, struct record_summary *summary)
{
	const struct output *output = pipeline->output;
	uint64_t end_time = now(pipeline);

	TRY(drain(pipeline));
	summary->sideband_lost =
		MAX(pipeline->tracker.lost, event_set_lost(&pipeline->capture->sideband.set));
	TRY(finish_file(pipeline, summary->sideband_lost, end_time,
			records_in_pieces(pipeline->options)));
	summary->counts = output->counts;
	summary->overwritten = pipeline->flight.dropped_samples;
	summary->escapes = pipeline->tracker.escapes;
	summary->sleeps = pipeline->waits ? pipeline->waits->sleeps : (struct sleeps){ 0 };
	summary->by_agent = pipeline->capture->channel;
	summary->files = output->files;
	summary->size = output->size + pipeline->crew.stored_size;
	summary->cuts = output->cuts;
	return NULL;
}

/* After a failure: what readers wrote themselves still lacks its mappings and names. */
static void salvage(struct pipeline *pipeline)
{
	struct piece *piece = pipeline->output->current;

	if (piece && directory_of(pipeline, piece) && !piece->writer.file_size)
		tacho_error_free(receive_waiting(pipeline) ?: output_end_round(pipeline->output));
}

void pipeline_deinit(struct pipeline *pipeline)
{
	if (!pipeline->capture)
		return;
	if (pipeline->sideband)
		tacho_error_free(sideband_stop(pipeline->sideband));
	tracker_stop(&pipeline->tracker);
	crew_deinit(&pipeline->crew);
	sideband_free(pipeline->sideband);
	salvage(pipeline);
	for (struct parcel *parcel = outbox_collect(&pipeline->outbox), *next; parcel;
	     parcel = next) {
		next = parcel->next;
		parcel_free(parcel);
	}
	array_each(parcel, &pipeline->held)
		parcel_free(*parcel);
	free(pipeline->held.items);
	flight_clear(&pipeline->flight);
	if (pipeline->waits)
		waits_deinit(pipeline->waits);
	free(pipeline->waits);
	if (pipeline->unsampled)
		unsampled_deinit(pipeline->unsampled);
	free(pipeline->unsampled);
	fd_release(&pipeline->outbox.doorbell);
	tracker_deinit(&pipeline->tracker);
	process_table_deinit(&pipeline->processes);
}
