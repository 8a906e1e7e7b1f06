/*
 * A thread that empties sample rings. It never waits for the side-band thread or the main one: what
 * it cannot unwind yet it moves to a backlog.
 */
#pragma once

#include "base/thread.h"
#include "recorder/converter.h"
#include "recorder/outbox.h"
#include "recorder/outlet.h"
#include "recorder/placement.h"
#include "ring/sideband.h"

struct reader_setup {
	const struct capture *capture;
	struct process_table *processes;
	struct sideband *sideband;
	struct outbox *outbox;
	int number;
	struct place place;
	bool pinned, realtime;
	size_t parcel_size;
	bool parcels_stand_alone;
};

struct reader_totals {
	uint64_t samples, wakeups;
	uint64_t plain_size, stored_size; /* the second if it writes a file of its own */
};

struct reader;

/*
 * Returns once the thread runs. With an `outlet`, which it consumes, it writes its samples itself.
 * Sets *out even if it fails.
 */
struct tacho_error *reader_start(const struct reader_setup *setup, struct outlet *outlet,
				 struct reader **out);
/* Moves it to its CPUs, as is needed again after they were offline. False if that is refused. */
bool reader_pin(struct reader *reader);
/* Call it after the side-band thread has stopped. It empties the rings first. */
void reader_ask_to_stop(struct reader *reader);
/* Waits for the thread, and gives its failure. */
struct tacho_error *reader_join(struct reader *reader, struct reader_totals *totals);
void reader_free(struct reader *reader);

/*
 * A flush is done when all that was in the rings when it was asked for is in the outbox. Gives
 * false if there is nothing to flush.
 */
bool reader_ask_to_flush(struct reader *reader);
/* A flush after which it works for the next file. The last one must be done. Consumes `outlet`. */
void reader_ask_to_switch(struct reader *reader, struct outlet *outlet);
bool reader_has_flushed(const struct reader *reader);
bool reader_has_failed(const struct reader *reader);
