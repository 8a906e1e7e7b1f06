/*
 * The threads of a recording, and the rounds in which their work reaches the file. The caller's
 * thread does the slow parts: naming, compressing and writing.
 */
#pragma once

#include "recorder/namer.h"
#include "recorder/reader.h"
#include "recorder/tracker.h"
#include "recording/writer.h"

struct pipeline {
	struct capture *capture;
	struct writer *writer;
	struct description description;
	struct process_table processes;
	struct outbox outbox;
	struct tracker tracker;
	struct namer namer;
	struct sideband *sideband;
	ARRAY(struct reader *) readers;
	uint64_t round_start, round_ticket;
	uint64_t samples_written;
};

/* Writes the start of the file and starts the threads. Call pipeline_deinit() even if it fails. */
struct tacho_error *pipeline_start(struct pipeline *pipeline, const struct record_options *options,
				   struct capture *capture, struct writer *writer);
/* Writes what is waiting. Call it when outbox.doorbell rings, and every so often. */
struct tacho_error *pipeline_advance(struct pipeline *pipeline);
/* Whether every thread that was being followed has ended. */
bool pipeline_is_hung_up(const struct pipeline *pipeline);
/* Stops the events, writes all that is left and completes the file. */
struct tacho_error *pipeline_finish(struct pipeline *pipeline, struct record_summary *summary);
/* Accepts a zeroed one. */
void pipeline_deinit(struct pipeline *pipeline);
