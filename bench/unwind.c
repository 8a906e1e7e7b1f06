/*
 * Times the walker on the raw stacks of a `perf record --call-graph dwarf` file, all of them in
 * order. Prints nanoseconds a frame: with no rule cached; with the rules cached; and with the
 * rules cached but each stack fetched from main memory.
 */
#include <stdio.h>

#include "base/clock.h"
#include "process/view.h"
#include "recording/reader.h"
#include "symbol/store.h"
#include "unwind/callchain.h"
#include "unwind/walker.h"

enum {
	PASSES = 9,
	/* As many samples as wake a reader with a ring of 4 MiB. */
	BATCH = 16
};

struct raw_sample {
	uint32_t pid;
	uint64_t time;
	struct registers registers;
	size_t stack_offset, stack_size;
};

struct replay {
	struct recording_reader reader;
	struct binary_store binaries;
	struct process_table processes;
	struct views views;
	struct walker walker;
	ARRAY(struct raw_sample) samples;
	struct buffer stacks, ring;
};

static struct tacho_error *keep_sample(struct replay *replay, const struct tacho_record *record)
{
	const struct tacho_sample *sample = &record->sample;
	const struct description *description = &replay->reader.file.description;
	struct raw_sample raw = { record->pid,
				  record->time,
				  { .known = 0 },
				  replay->stacks.size,
				  sample->user_stack.size };

	if (!sample->user_registers.values || !raw.stack_size)
		return NULL;
	arch_import_registers(ARCH_NATIVE,
			      description->events.items[replay->reader.event].attr.sample_regs_user,
			      sample->user_registers.values, &raw.registers);
	buffer_add(&replay->stacks, sample->user_stack.data, raw.stack_size);
	return array_add(&replay->samples, raw) ? buffer_error(&replay->stacks) : error_no_memory();
}

static struct tacho_error *load(struct replay *replay, const char *path)
{
	const struct tacho_record *record;
	struct binary *binary;

	TRY(recording_reader_open(&replay->reader, path, NULL, NULL));
	for (;;) {
		TRY(recording_reader_next(&replay->reader, &record));
		if (!record)
			return replay->samples.count
				       ? NULL
				       : error_new(ENODATA, "%s has no raw stacks", path);
		if (record->type == PERF_RECORD_SAMPLE) {
			TRY(keep_sample(replay, record));
		} else if (record->type == PERF_RECORD_MMAP2) {
			TRY(binary_store_open(&replay->binaries, record, &binary));
			TRY(process_table_map(&replay->processes, record, &binary->code));
		} else {
			TRY(process_table_follow(&replay->processes, record));
		}
	}
}

/* `stacks` has the batch's stacks, one after another. Gives the number of frames. */
static uint64_t walk_batch(struct replay *replay, const struct raw_sample *batch, size_t size,
			   const uint8_t *stacks)
{
	static uint64_t entries[WALK_MOST_ENTRIES];
	uint64_t frames = 0;

	for (const struct raw_sample *raw = batch; raw < batch + size;
	     stacks += raw++->stack_size) {
		const struct view *view = views_find(&replay->views, raw->pid, raw->time);
		struct stack stack = { raw->registers.values[ARCH_NATIVE->sp], stacks,
				       raw->stack_size };
		size_t count = 0;

		if (!view)
			abort();
		walker_walk(&replay->walker,
			    &(struct walk_input){ &view->code, &raw->registers, stack, 0 }, entries,
			    &count);
		/* Neither the first marker nor the mark of a cut is a frame. */
		frames += count - 1 - callchain_is_truncated(entries, count);
	}
	return frames;
}

/* A recorder's samples have just been copied, by the kernel, whose time that is. */
static double nanoseconds_a_frame(struct replay *replay, bool just_copied)
{
	uint64_t time = 0, frames = 0;

	for (size_t first = 0; first < replay->samples.count; first += BATCH) {
		size_t size = MIN(BATCH, replay->samples.count - first);
		struct raw_sample batch[BATCH];
		const struct raw_sample *last = batch + size - 1;

		memcpy(batch, &replay->samples.items[first], size * sizeof(*batch));
		const uint8_t *stacks = replay->stacks.bytes + batch->stack_offset;

		replay->ring.size = 0;
		if (just_copied)
			buffer_add(&replay->ring, stacks,
				   last->stack_offset + last->stack_size - batch->stack_offset);
		uint64_t start = clock_ns(CLOCK_MONOTONIC);

		frames += walk_batch(replay, batch, size,
				     replay->ring.size ? replay->ring.bytes : stacks);
		time += clock_ns(CLOCK_MONOTONIC) - start;
	}
	return (double)time / (double)frames;
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

static double median_pass(struct replay *replay, bool just_copied)
{
	double times[PASSES];

	for (size_t pass = 0; pass < PASSES; pass++)
		times[pass] = nanoseconds_a_frame(replay, just_copied);
	qsort(times, PASSES, sizeof(*times), compare_times);
	return times[PASSES / 2];
}

int main(int argc, char **argv)
{
	static struct replay replay = { .views.table = &replay.processes };

	replay.binaries.clock = CLOCK_MONOTONIC;
	process_table_init(&replay.processes);
	struct tacho_error *error = walker_init(&replay.walker, ARCH_NATIVE)
					    ?: load(&replay, argc > 1 ? argv[1] : "perf.data");

	if (error) {
		fprintf(stderr, "%s\n", tacho_error_message(error));
		return EXIT_FAILURE;
	}
	printf("%.1f ", nanoseconds_a_frame(&replay, true));
	printf("%.1f ", median_pass(&replay, true));
	printf("%.1f\n", median_pass(&replay, false));
	return EXIT_SUCCESS;
}
