/*
 * The threads of a recording, and the rounds in which their work reaches the file. The caller's
 * thread does the slow parts: naming, compressing and writing.
 */
#pragma once

#include "recorder/crew.h"
#include "recorder/flight.h"
#include "recorder/output.h"
#include "recorder/shortfalls.h"
#include "recorder/tracker.h"
#include "recorder/unsampled.h"
#include "recorder/waits.h"

struct pipeline {
	const struct record_options *options;
	struct capture *capture;
	struct output *output;
	struct process_table processes;
	struct outbox outbox;
	struct tracker tracker;
	struct sideband *sideband;
	struct crew crew;
	struct waits *waits;	      /* with --off-cpu */
	struct unsampled *unsampled;  /* if the capture has an event to complete */
	struct shortfalls shortfalls; /* that earlier files have stored */
	struct flight flight;	      /* with --overwrite */
	bool is_paused, is_busy;
	uint64_t round_start, round_ticket, next_sweep;
	/* A file ends with a round of its own, during which parcels for the next are held back. */
	bool wants_switch, is_switching;
	uint64_t piece, stored_before_piece;
	ARRAY(struct parcel *) held;
	struct sample_counts received;
	uint64_t own_size; /* this thread's part of outbox.stored */
};

/*
 * Starts the threads and the first file, and takes in the processes that are running already. Call
 * pipeline_deinit() even if it fails.
 */
struct tacho_error *pipeline_start(struct pipeline *pipeline, struct capture *capture,
				   struct output *output);
/* Writes what is waiting. Call it when outbox.doorbell rings, or after pipeline_patience(). */
struct tacho_error *pipeline_advance(struct pipeline *pipeline);
uint64_t pipeline_patience(const struct pipeline *pipeline);
/* Returns once the file that was asked for with `wants_switch` is complete. */
struct tacho_error *pipeline_await_switch(struct pipeline *pipeline);
/* As capture_enable(). */
struct tacho_error *pipeline_enable(struct pipeline *pipeline, const char *event, bool enabled);
/* Stops the events, writes all that is left and completes the last file. */
struct tacho_error *pipeline_finish(struct pipeline *pipeline, struct record_summary *summary);
/* Accepts a zeroed one. */
void pipeline_deinit(struct pipeline *pipeline);
