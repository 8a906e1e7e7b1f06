/* The samples of a perf.data in order of time, with names. */
#include "profile/recording_input.h"

#include "base/text.h"
#include "process/threads.h"
#include "profile/resolver.h"
#include "recording/reader.h"
#include "unwind/sample.h"

struct recording_input {
	struct input input;
	struct recording_reader reader;
	struct resolver resolver;
	struct thread_names threads;
	uint64_t lost_in_rings, lost_by_events;
	struct frame_list frames;
	bool has_raw_stacks;
	struct walker walker; /* zeroed if their architecture is unknown */
	struct tacho_record unwound;
	uint64_t entries[WALK_MOST_FRAMES + WALK_MOST_ENTRIES];
};

static const struct perf_event_attr *current_attr(const struct recording_input *input)
{
	return &input->reader.file.description.events.items[input->reader.event].attr;
}

static struct tacho_error *prepare_unwinding(struct recording_input *input,
					     const struct notices *notices)
{
	const char *name = input->input.description->arch ?: "an unknown machine";

	if (same_string(name, "x86_64") || same_string(name, "aarch64"))
		return walker_init(&input->walker, *name == 'x' ? &arch_x86_64 : &arch_arm64);
	notice(notices, "tacho cannot unwind the raw stacks of %s; they are shown as truncated",
	       name);
	return NULL;
}

static uint64_t context_of(const struct tacho_record *record)
{
	return record_in_kernel(record) ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
}

static bool has_user_stack(const struct tacho_record *record)
{
	const struct tacho_sample *sample = &record->sample;

	for (size_t i = 0; i + 1 < sample->callchain_length; i++)
		if (sample->callchain[i] == PERF_CONTEXT_USER)
			return true;
	return false;
}

static struct tacho_error *add_frames(struct recording_input *input, const struct view *view,
				      struct callchain_cursor cursor)
{
	for (struct callchain_frame raw; callchain_next(&cursor, &raw);)
		TRY(resolver_name(&input->resolver, view, &raw, &input->frames));
	return NULL;
}

static struct tacho_error *name_sample(struct recording_input *input, struct named_sample *out)
{
	const struct tacho_record *record = out->record;
	const struct tacho_sample *sample = &record->sample;
	const struct view *view = views_find(&input->resolver.views, record->pid, UINT64_MAX - 1);

	out->thread = thread_name(&input->threads, record->tid);
	if (!view || !out->thread)
		return error_no_memory();
	input->frames.count = 0;
	resolver_begin_sample(&input->resolver, record);
	TRY(add_frames(
		input, view,
		callchain_begin(sample->callchain, sample->callchain_length, context_of(record))));
	/* Without privilege, nothing tells where a thread stopped. */
	if (!input->frames.count && (sample->ip || !wait_kind_of(current_attr(input))))
		TRY(add_frames(input, view, callchain_begin(&sample->ip, 1, context_of(record))));
	out->frames = input->frames.items;
	out->depth = input->frames.count;
	return NULL;
}

/* Replaces the record by a copy whose callchain goes on through its raw stack. */
static struct tacho_error *unwind(struct recording_input *input, const struct tacho_record **record)
{
	const struct tacho_sample *sample = &(*record)->sample;
	const struct view *view =
		views_find(&input->resolver.views, (*record)->pid, UINT64_MAX - 1);
	size_t given = MIN(sample->callchain_length, WALK_MOST_FRAMES), added;
	uint64_t *rest = input->entries + given;

	if (!view)
		return error_no_memory();
	if (given)
		memcpy(input->entries, sample->callchain, given * sizeof(*rest));
	if (input->walker.cache && sample->user_registers.abi == PERF_SAMPLE_REGS_ABI_64) {
		TRY(resolver_load_code(&input->resolver, view));
		walk_sample(&input->walker, &view->code, *record, current_attr(input), false, rest,
			    &added);
	} else {
		*rest++ = PERF_CONTEXT_USER;
		if (!record_in_kernel(*record))
			*rest++ = sample->ip;
		*rest++ = CALLCHAIN_TRUNCATED;
		added = (size_t)(rest - input->entries) - given;
	}
	input->unwound = **record;
	input->unwound.sample.callchain = input->entries;
	input->unwound.sample.callchain_length = given + added;
	*record = &input->unwound;
	return NULL;
}

static struct tacho_error *follow(struct recording_input *input, const struct tacho_record *record,
				  bool wants_names)
{
	if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES) {
		*(record->type == PERF_RECORD_LOST ? &input->lost_in_rings
						   : &input->lost_by_events) += record->lost.count;
		/* perf writes both for the same loss. */
		input->input.lost = MAX(input->lost_in_rings, input->lost_by_events);
	}
	input->input.throttles += record->type == PERF_RECORD_THROTTLE;
	if (!wants_names && !input->has_raw_stacks)
		return NULL;
	TRY(thread_names_follow(&input->threads, record));
	return resolver_follow(&input->resolver, record);
}

static struct tacho_error *next(struct input *base, bool wants_names, struct named_sample *out)
{
	struct recording_input *input = (struct recording_input *)base;
	const struct tacho_record *record;

	for (out->record = NULL;;) {
		TRY(recording_reader_next(&input->reader, &record));
		if (!record) {
			base->size = input->reader.file.size;
			return NULL;
		}
		if (record->type == PERF_RECORD_SAMPLE)
			break;
		TRY(follow(input, record, wants_names));
	}
	if (input->has_raw_stacks && record->sample.user_registers.abi && !has_user_stack(record))
		TRY(unwind(input, &record));
	const struct tacho_sample *sample = &record->sample;
	const char *label = map_get(base->labels, sample->transaction).pointer;

	*out = (struct named_sample){
		.record = record,
		.event = input->reader.event,
		.label = label ? intern(&input->resolver.shared->strings, label) : NULL,
		.count = 1,
		.depth = sample->ip || sample->callchain_length,
		.has_user_stack = has_user_stack(record),
		.is_truncated = callchain_is_truncated(sample->callchain, sample->callchain_length),
	};
	return wants_names ? name_sample(input, out) : NULL;
}

static void close_input(struct input *base)
{
	struct recording_input *input = (struct recording_input *)base;

	resolver_deinit(&input->resolver);
	thread_names_deinit(&input->threads);
	walker_deinit(&input->walker);
	recording_reader_close(&input->reader);
	free(input->frames.items);
	free(input);
}

struct tacho_error *input_open_recording(const char *path, struct record_source *head,
					 struct shared_names *shared, struct input **out)
{
	struct recording_input *input = calloc(1, sizeof(*input));

	*out = (struct input *)input;
	if (!input)
		return error_no_memory();
	const struct recording_file *file = &input->reader.file;

	input->input = (struct input){ .next = next,
				       .close = close_input,
				       .description = &file->description,
				       .labels = &file->names.labels };
	input->threads.names = &shared->strings;
	TRY(recording_reader_open(&input->reader, path, head, shared->notices));
	input->input.path = file->path;
	input->input.size = file->size;
	input->input.has_names = file->has_names;
	array_each(event, &file->description.events)
		input->has_raw_stacks |= !!(event->attr.sample_type & PERF_SAMPLE_STACK_USER);
	TRY(input->has_raw_stacks ? prepare_unwinding(input, shared->notices) : NULL);
	if (file->names.sideband_lost)
		notice(shared->notices,
		       "%lu records of mappings and threads were lost while recording, so some "
		       "names and stacks may be missing or wrong",
		       file->names.sideband_lost);
	return resolver_init(&input->resolver, file, shared);
}
