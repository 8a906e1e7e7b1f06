/*
 * The thread that empties one CPU's sample ring. It never waits for the side-band thread or the
 * writer: what it cannot unwind yet it moves to a backlog.
 */
#pragma once

#include "base/thread.h"
#include "recorder/converter.h"
#include "ring/sideband.h"

struct reader_setup {
	const struct capture *capture;
	struct shared_ring *ring;
	struct process_table *processes;
	struct sideband *sideband;
	struct outbox *outbox;
	bool pinned, realtime;
};

struct reader;

/* Sets *out even if it fails. */
struct tacho_error *reader_start(const struct reader_setup *setup, struct reader **out);
/* Call it after the side-band thread has stopped. It empties the ring first. */
void reader_ask_to_stop(struct reader *reader);
/* Waits for the thread, and gives its failure or else its converter, for the totals. */
struct tacho_error *reader_join(struct reader *reader, const struct converter **converter);
void reader_free(struct reader *reader);

/* A flush is done when all that was in the ring when it was asked for is in the outbox. */
void reader_ask_to_flush(struct reader *reader);
bool reader_has_flushed(const struct reader *reader);

bool reader_has_failed(const struct reader *reader);
/* Whether every thread that was being followed has ended. It rings the outbox's doorbell. */
bool reader_is_hung_up(const struct reader *reader);
