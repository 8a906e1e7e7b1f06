/* Makes samples of the time that threads spend off the CPU. */
#include "recorder/waits.h"

#include "base/scoped.h"
#include "process/history.h"

struct note {
	struct perf_event_header header; /* the type is an enum note_kind */
	uint32_t pid, tid, cpu;
	int32_t walk_end;
	uint64_t time;
	uint64_t entries[];
};

struct wait {
	enum wait_kind kind; /* none while only the stack is known */
	bool is_checked;
	uint64_t since;
	uint32_t pid, tid, cpu;
	int walk_end;
	size_t depth;
	uint64_t entries[];
};

static void add_note(struct buffer *notes, enum note_kind kind, const struct tacho_record *record,
		     int walk_end, size_t depth)
{
	size_t size = depth * sizeof(uint64_t);
	struct note note = { { kind, 0, (uint16_t)(sizeof(note) + size) },
			     record->pid,
			     record->tid,
			     record->cpu,
			     walk_end,
			     record->time };

	/* Not the idle task, nor one that has ended and lost its id. */
	if (kind < NOTE_RESUMED && (!record->tid || record->tid == UINT32_MAX))
		return;
	buffer_add(notes, &note, sizeof(note));
	buffer_add(notes, record->sample.callchain, size);
}

void wait_note(struct buffer *notes, enum note_kind kind, const struct tacho_record *record)
{
	add_note(notes, kind, record, NO_USER_STACK, 0);
}

void wait_note_stack(struct buffer *notes, const struct tacho_record *sample, int walk_end)
{
	add_note(notes, NOTE_STACK, sample, walk_end, sample->sample.callchain_length);
}

void wait_note_switch(struct buffer *notes, const struct tacho_record *context_switch)
{
	uint16_t misc = context_switch->misc;

	wait_note(notes,
		  !(misc & PERF_RECORD_MISC_SWITCH_OUT)	       ? NOTE_RUNNING
		  : misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? NOTE_PREEMPTED
							       : NOTE_ASLEEP,
		  context_switch);
}

void waits_deinit(struct waits *waits)
{
	record_queue_deinit(&waits->queue);
	map_deinit_owning(&waits->by_tid);
	packer_deinit(&waits->packer);
}

struct tacho_error *waits_add_notes(struct waits *waits, const struct buffer *notes)
{
	TRY(buffer_error(notes));
	for (size_t at = 0; at < notes->size;) {
		const struct note *note = (const void *)(notes->bytes + at);

		if (!record_queue_push(&waits->queue, note, note->header.size, note->time))
			return error_no_memory();
		at += note->header.size;
	}
	return NULL;
}

/* Packs the wait up to `time`, and lets it go on from there. */
static struct tacho_error *pack(struct waits *waits, struct wait *wait, uint64_t time)
{
	const struct description *description = &waits->capture->description;
	const struct described_event *event =
		&description->events
			 .items[description->events.count - (wait->kind == WAIT_BLOCKED ? 2 : 1)];
	struct callchain_cursor frames = callchain_begin(wait->entries, wait->depth, 0);
	struct callchain_frame innermost = { 0 };

	callchain_next(&frames, &innermost);
	struct tacho_record record = {
		.misc = innermost.context == PERF_CONTEXT_KERNEL ? PERF_RECORD_MISC_KERNEL
								 : PERF_RECORD_MISC_USER,
		.pid = wait->pid,
		.tid = wait->tid,
		.cpu = wait->cpu,
		.time = time,
		.sample = { .ip = innermost.address,
			    .period = minus(time, MAX(wait->since, waits->not_before)),
			    .callchain = wait->entries,
			    .callchain_length = wait->depth },
	};

	if (!wait->kind || !record.sample.period)
		return NULL;
	const struct view *view = views_find(&waits->packer.views, wait->pid, time);

	wait->since = time;
	return view ? packer_add_sample(&waits->packer, view, &record, event, wait->walk_end)
		    : error_no_memory();
}

static void forget(struct waits *waits, uint32_t tid)
{
	free(map_get(&waits->by_tid, tid).pointer);
	map_remove(&waits->by_tid, tid);
}

static struct wait *begin(struct waits *waits, const struct note *note)
{
	size_t size = note->header.size - sizeof(*note);
	struct wait *wait = malloc(sizeof(*wait) + size);

	forget(waits, note->tid);
	if (!wait || !map_put(&waits->by_tid, note->tid, wait)) {
		free(wait);
		return NULL;
	}
	*wait = (struct wait){ .pid = note->pid,
			       .tid = note->tid,
			       .cpu = note->cpu,
			       .walk_end = note->walk_end,
			       .depth = size / sizeof(uint64_t) };
	memcpy(wait->entries, note->entries, size);
	return wait;
}

/* A note that does not fit the wait, because others were lost, ends it without a sample. */
static struct tacho_error *follow_thread(struct waits *waits, const struct note *note)
{
	struct wait *wait = map_get(&waits->by_tid, note->tid).pointer;

	switch (note->header.type) {
	case NOTE_STACK:
		return begin(waits, note) ? NULL : error_no_memory();
	case NOTE_WOKEN:
		if (wait && wait->kind == WAIT_BLOCKED) {
			TRY(pack(waits, wait, note->time));
			wait->kind = WAIT_RUNNABLE;
			waits->sleeps.with_wakeup++;
		}
		return NULL;
	case NOTE_RUNNING:
		waits->sleeps.without_wakeup += wait && wait->kind == WAIT_BLOCKED;
		TRY(wait ? pack(waits, wait, note->time) : NULL);
		forget(waits, note->tid);
		return NULL;
	default:
		if ((!wait || wait->kind) && !(wait = begin(waits, note)))
			return error_no_memory();
		wait->kind = note->header.type == NOTE_ASLEEP ? WAIT_BLOCKED : WAIT_RUNNABLE;
		wait->since = note->time;
		return NULL;
	}
}

/* A CPU-wide event also sees a thread leave the CPU for good. */
static bool has_ended(void *entry, void *context)
{
	struct wait *wait = entry;
	const struct waits *waits = context;

	if (wait->is_checked || !wait->kind)
		return false;
	wait->is_checked = true;
	return !history_has_thread(waits->packer.views.table, wait->pid, wait->tid, wait->since);
}

static void forget_ended_threads(struct waits *waits)
{
	if (capture_is_cpu_wide(waits->capture))
		map_free_if(&waits->by_tid, has_ended, waits);
}

struct tacho_error *waits_split(struct waits *waits, uint64_t time)
{
	forget_ended_threads(waits);
	map_each(slot, &waits->by_tid)
		TRY(pack(waits, slot->value.pointer, time));
	return NULL;
}

static struct tacho_error *follow(struct waits *waits, const struct note *note)
{
	if (note->header.type < NOTE_RESUMED)
		return waits->is_paused ? NULL : follow_thread(waits, note);
	waits->is_paused = note->header.type == NOTE_PAUSED;
	TRY(waits_split(waits, note->time));
	map_deinit_owning(&waits->by_tid);
	return NULL;
}

struct tacho_error *waits_settle(struct waits *waits, uint64_t time)
{
	for (const void *note; (note = record_queue_pop(&waits->queue, time));)
		TRY(follow(waits, note));
	forget_ended_threads(waits);
	return NULL;
}
