/* What is done with each side-band record: binaries are opened, and address spaces followed. */
#pragma once

#include "process/adopt.h"
#include "process/table.h"
#include "recorder/copy_probe.h"
#include "recorder/outbox.h"
#include "recorder/starters.h"
#include "recorder/ticker.h"
#include "recording/description.h"
#include "ring/sideband.h"
#include "symbol/store.h"
#include "system/threads.h"

struct tracker {
	struct process_table *processes;
	struct outbox *outbox;
	const struct described_event *event; /* that the records are stored under */
	_Atomic uint64_t lost;
	uint64_t unreadable; /* of the processes that were adopted */
	_Atomic(struct tacho_error *) failure;
	/* The side-band thread, the ticker and the main one share the rest. No reader ever waits
	 * for it. */
	pthread_mutex_t lock;
	struct binary_store binaries;
	struct copy_probe probe;
	struct ticker ticker;
	struct parcel parcel;
	struct adopter adopter;
	uint64_t latest;	 /* the time of the last record */
	uint64_t adopting_until; /* a process forked by then may have an unknown parent */
	struct map starting;	 /* by pid, the names of programs that have mapped nothing yet */
	struct escapes escapes;
	bool notes_ends; /* of threads, in its parcels */
	struct starters starters;
	uint32_t newest_binary; /* its id */
	uint64_t batches_since_newest;
};

/* `start` is before any record. */
void tracker_init(struct tracker *tracker, const struct record_options *options,
		  struct process_table *processes, struct outbox *outbox, uint64_t start);
void tracker_deinit(struct tracker *tracker);
struct sideband_handler tracker_handler(struct tracker *tracker);

/* Takes in processes that were running before the side-band was enabled. */
struct tacho_error *tracker_adopt(struct tracker *tracker, const struct thread_ids *processes);
struct escapes tracker_escapes(struct tracker *tracker);
/* Nothing is posted after this and the end of the side-band. */
void tracker_stop(struct tracker *tracker);
/* Frees binaries that nothing has mapped for a while. */
struct tacho_error *tracker_sweep(struct tracker *tracker, void (*on_free)(void *, struct binary *),
				  void *context);
