/*
 * Times the walker on the raw stacks of a `perf record --call-graph dwarf` file, all of them in
 * order, and prints the nanoseconds a frame of the first pass and of the median later pass.
 */
#include <stdio.h>

#include "base/clock.h"
#include "process/view.h"
#include "recording/reader.h"
#include "symbol/store.h"
#include "unwind/callchain.h"
#include "unwind/walker.h"

enum {
	PASSES = 10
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
	struct buffer stacks;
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

	TRY(recording_reader_open(&replay->reader, path, NULL));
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

static double nanoseconds_a_frame(struct replay *replay)
{
	static uint64_t entries[WALK_MOST_ENTRIES];
	uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID), frames = 0;

	array_each(raw, &replay->samples) {
		const struct view *view = views_find(&replay->views, raw->pid, raw->time);
		struct stack stack = { raw->registers.values[ARCH_NATIVE->sp],
				       replay->stacks.bytes + raw->stack_offset, raw->stack_size };
		size_t count = 0;

		if (!view)
			abort();
		walker_walk(&replay->walker,
			    &(struct walk_input){ &view->code, &raw->registers, stack }, entries,
			    &count);
		/* Neither the first marker nor the mark of a cut is a frame. */
		frames += count - 1 - callchain_is_truncated(entries, count);
	}
	return (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) / (double)frames;
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

int main(int argc, char **argv)
{
	static struct replay replay = { .views.table = &replay.processes };
	double times[PASSES];

	process_table_init(&replay.processes);
	struct tacho_error *error = walker_init(&replay.walker, ARCH_NATIVE)
					    ?: load(&replay, argc > 1 ? argv[1] : "perf.data");

	if (error) {
		fprintf(stderr, "%s\n", tacho_error_message(error));
		return EXIT_FAILURE;
	}
	for (size_t pass = 0; pass < PASSES; pass++)
		times[pass] = nanoseconds_a_frame(&replay);
	qsort(times + 1, PASSES - 1, sizeof(*times), compare_times);
	printf("%.1f %.1f\n", times[0], times[PASSES / 2]);
	return EXIT_SUCCESS;
}
