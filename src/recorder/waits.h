/*
 * Makes samples of the time that threads spend off the CPU. A thread may stop on one CPU and go on
 * at another, so readers only take notes, and the main thread pairs them in order of time.
 */
#pragma once

#include "recorder/capture.h"
#include "recorder/packer.h"
#include "ring/queue.h"

enum note_kind {
	NOTE_STACK, /* at which the thread is about to stop */
	NOTE_ASLEEP,
	NOTE_PREEMPTED,
	NOTE_WOKEN,
	NOTE_RUNNING,
	/* Of the recording as a whole. */
	NOTE_RESUMED,
	NOTE_PAUSED,
};

/* These append a note of the record's thread and time. */
void wait_note(struct buffer *notes, enum note_kind kind, const struct tacho_record *record);
void wait_note_stack(struct buffer *notes, const struct tacho_record *sample, int walk_end);
void wait_note_switch(struct buffer *notes, const struct tacho_record *context_switch);

/* Zero all but `capture` and packer.views.table to start. */
struct waits {
	const struct capture *capture;
	struct record_queue queue;
	struct map by_tid;
	bool is_paused;
	struct sleeps sleeps;
	uint64_t not_before; /* for the caller to set: what came earlier is of no interest */

	struct packer packer; /* has the output */
};

void waits_deinit(struct waits *waits);
struct tacho_error *waits_add_notes(struct waits *waits, const struct buffer *notes);
/* Packs the waits that had ended by `time`. All notes up to then must have been added. */
struct tacho_error *waits_settle(struct waits *waits, uint64_t time);
/* After that, packs those that had not, as far as they had got. */
struct tacho_error *waits_split(struct waits *waits, uint64_t time);
