/* The samples of a perf.data in order of time, with names. */
#include "input/recording_input.h"

#include "base/scoped.h"
#include "base/text.h"
#include "input/deferred_stacks.h"
#include "input/raw_stacks.h"
#include "input/stack_cache.h"
#include "naming/resolver.h"
#include "process/thread_names.h"
#include "recording/branch_calls.h"
#include "recording/group_reads.h"
#include "recording/reader.h"
#include "ring/decode.h"
#include "unwind/callchain.h"

enum {
	SAMPLES_FOR_POSITION = 256
};

struct recording_input {
	struct input input;
	struct recording_reader reader;
	struct deferred_stacks deferred;
	struct resolver resolver;
	struct thread_names threads;
	uint64_t samples, lost_in_rings, lost_by_events;
	uint64_t weight, oversized;    /* the sum of the periods, and how many did not fit */
	struct raw_stacks *raw_stacks; /* NULL if there are none */
	/* It changes the kernel's names, so it waits for the samples before it. */
	const struct tacho_record *held_back;
	bool is_read;
	struct frame_list frames;
	struct stack_cache stacks;
	struct held_sample current;
	struct tacho_record altered; /* the current record, with another period or callchain */
	struct group_reads group;
	struct buffer calls;
	struct frame_list lone_frames;
};

static const struct perf_event_attr *attr_of(const struct recording_input *input, size_t event)
{
	return &input->reader.file.description.events.items[event].attr;
}

static struct tacho_error *prepare_unwinding(struct recording_input *input,
					     const struct notices *notices)
{
	const char *name = input->input.description->arch ?: "an unknown machine";
	const struct arch *arch = same_string(name, "x86_64")	 ? &arch_x86_64
				  : same_string(name, "aarch64") ? &arch_arm64
								 : NULL;

	if (!arch)
		notice(notices,
		       "tacho cannot unwind the raw stacks of %s; they are shown as truncated",
		       name);
	return raw_stacks_new(arch, &input->raw_stacks);
}

static struct tacho_error *add_frames(struct recording_input *input, const struct held_sample *held,
				      const uint64_t *entries, size_t count)
{
	struct callchain_cursor cursor = callchain_begin(
		entries, count,
		record_in_kernel(held->record) ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER);

	struct callchain_cursor ahead = cursor;

	for (struct callchain_frame raw; callchain_next(&ahead, &raw);)
		resolver_prefetch(&input->resolver, held->view, &raw);
	for (struct callchain_frame raw; callchain_next(&cursor, &raw);)
		TRY(resolver_name(&input->resolver, held->view, &raw, &input->frames));
	return NULL;
}

static struct tacho_error *name_frames(struct recording_input *input,
				       const struct held_sample *held)
{
	const struct tacho_sample *sample = &held->record->sample;

	input->frames.count = 0;
	resolver_begin_sample(&input->resolver, held->record);
	TRY(add_frames(input, held, sample->callchain, sample->callchain_length));
	/* Without privilege, nothing tells where a thread stopped. */
	if (input->frames.count || (!sample->ip && wait_kind_of(attr_of(input, held->event))))
		return NULL;
	/* An address is never a marker of context. */
	return add_frames(input, held, &(uint64_t){ MIN(sample->ip, PERF_CONTEXT_MAX - 1ULL) }, 1);
}

static inline struct tacho_error *
name_stack(struct recording_input *input, const struct held_sample *held, struct named_sample *out)
{
	const struct tacho_sample *sample = &held->record->sample;
	const struct view *view = held->view;
	uint64_t space = hash_mix(hash_mix(view->stamp + input->resolver.epoch, sample->ip),
				  (uint64_t)view->pid << 32 | held->event << 1 |
					  record_in_kernel(held->record));
	struct stack_key key = stack_key_of(space, sample->callchain, sample->callchain_length);
	const struct cached_stack *known = stack_cache_find(&input->stacks, &key);
	const struct frame_list *frames = known ? &known->frames : &input->frames;

	if (!known) {
		TRY(name_frames(input, held));
		if (!input->resolver.sample_depends_on_time)
			stack_cache_offer(&input->stacks, &key, frames,
					  &input->resolver.shared->last_stack_id);
	}
	out->frames = frames->items;
	out->depth = frames->count;
	out->stack_id = known ? known->id : 0;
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
	/* A file of tacho's may repeat the start of a program that is older than it. */
	if (record->time && (record->type == PERF_RECORD_EXIT ||
			     (record->type == PERF_RECORD_COMM && !input->input.has_names)))
		input_see_time(&input->input, record->time);
	if (!wants_names && !input->raw_stacks && !input->input.finds_events_late)
		return NULL;
	TRY(thread_names_follow(&input->threads, record));
	return resolver_follow(&input->resolver, record);
}

/* The sample that the reader has just given, with what holds at its time. */
static inline struct tacho_error *hold(struct recording_input *input, struct held_sample *out)
{
	const struct tacho_record *record = &input->reader.record;

	*out = (struct held_sample){
		record, input->reader.event, thread_name(&input->threads, record->tid),
		views_find(&input->resolver.views, record->pid, RESOLVER_NOW)
	};
	return out->view && out->thread ? NULL : error_no_memory();
}

static inline struct tacho_error *read_sample(struct recording_input *input, bool wants_names,
					      struct held_sample *out)
{
	for (const struct tacho_record *record;;) {
		TRY(deferred_stacks_next(&input->deferred, &input->reader, &record));
		if (!record)
			return NULL;
		if (record->type == PERF_RECORD_SAMPLE)
			return hold(input, out);
		TRY(follow(input, record, wants_names));
	}
}

static bool changes_kernel(const struct tacho_record *record)
{
	return record->type == PERF_RECORD_KSYMBOL ||
	       ((record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
		record->mmap.pid == KERNEL_PID);
}

static struct tacho_error *send_to_unwinding(struct recording_input *input,
					     const struct held_sample *held)
{
	TRY(resolver_load_code(&input->resolver, held->view));
	return raw_stacks_add(input->raw_stacks, held, attr_of(input, held->event));
}

static struct tacho_error *read_ahead(struct recording_input *input)
{
	while (!input->is_read && !input->held_back && raw_stacks_has_room(input->raw_stacks)) {
		const struct tacho_record *record;
		struct held_sample held;

		TRY(deferred_stacks_next(&input->deferred, &input->reader, &record));
		if (!record) {
			input->is_read = true;
		} else if (changes_kernel(record)) {
			input->held_back = record;
		} else if (record->type != PERF_RECORD_SAMPLE) {
			TRY(follow(input, record, true));
		} else {
			TRY(hold(input, &held));
			TRY(send_to_unwinding(input, &held));
		}
	}
	return NULL;
}

static struct tacho_error *read_unwound_sample(struct recording_input *input,
					       struct held_sample *out)
{
	for (const struct held_sample *unwound;;) {
		TRY(read_ahead(input));
		TRY(raw_stacks_take(input->raw_stacks, &unwound));
		if (unwound)
			*out = *unwound;
		if (unwound || !input->held_back)
			return NULL;
		TRY(follow(input, take(input->held_back), true));
	}
}

/* Leaves the current sample without a record if its group has no more. */
static struct tacho_error *take_member(struct recording_input *input)
{
	struct member_sample member;

	TRY(group_reads_next(&input->group, &input->reader.file, &member));
	input->current.record = member.event == SIZE_MAX ? NULL : &input->altered;
	input->current.event = member.event;
	input->altered.sample.period = member.period;
	input->input.surplus += member.event != SIZE_MAX;
	return NULL;
}

static struct tacho_error *alter_current(struct recording_input *input)
{
	const struct perf_event_attr *attr = attr_of(input, input->current.event);

	input->altered = *input->current.record;
	input->current.record = &input->altered;
	if (branches_are_calls(attr))
		TRY(branch_calls_follow(&input->altered.sample, &input->calls));
	if (!(attr->sample_type & PERF_SAMPLE_READ))
		return NULL;
	input->input.surplus--;
	group_reads_begin(&input->group, &input->reader.file, input->current.event,
			  &input->altered);
	return take_member(input);
}

static inline struct tacho_error *advance(struct recording_input *input, bool wants_names)
{
	struct held_sample *held = &input->current;

	held->record = NULL;
	if (cursor_has_more(&input->group.values))
		TRY(take_member(input));
	while (!held->record) {
		TRY(input->raw_stacks ? read_unwound_sample(input, held)
				      : read_sample(input, wants_names, held));
		if (!held->record)
			break;
		/* A pipe may announce an event with raw stacks at any point. */
		if (held->record->sample.user_stack.data && !input->raw_stacks) {
			TRY(prepare_unwinding(input, input->reader.notices));
			TRY(send_to_unwinding(input, held));
			held->record = NULL;
			continue;
		}
		if (held->record->sample.read.size || held->record->sample.branch_count)
			TRY(alter_current(input));
	}
	return NULL;
}

/* So that no sum of periods overflows, one may take only half of the room that is left. */
static inline struct tacho_error *advance_to_sound_sample(struct recording_input *input,
							  bool wants_names)
{
	for (;; input->oversized++) {
		TRY(advance(input, wants_names));
		const struct tacho_record *record = input->current.record;

		if (!record)
			break;
		if (record->sample.period <= ~input->weight / 2) {
			input->weight += record->sample.period;
			return NULL;
		}
	}
	if (input->oversized)
		notice(input->reader.notices,
		       "%lu samples of %s have impossibly large periods, and are left out",
		       input->oversized, input->input.path);
	input->oversized = 0;
	return NULL;
}

static struct tacho_error *name_address(struct input *base, uint64_t address, bool in_kernel,
					struct frame *out)
{
	struct recording_input *input = (struct recording_input *)base;
	struct frame_list *frames = &input->lone_frames;
	struct callchain_frame raw = { address, address,
				       in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER };

	frames->count = 0;
	resolver_begin_sample(&input->resolver, input->current.record);
	TRY(resolver_name(&input->resolver, input->current.view, &raw, frames));
	*out = frames->items[frames->count - 1];
	out->source = frames->items->source;
	out->line = frames->items->line;
	return NULL;
}

static struct tacho_error *next(struct input *base, bool wants_names, struct named_sample *out)
{
	struct recording_input *input = (struct recording_input *)base;
	const struct held_sample *held = &input->current;

	TRY(advance_to_sound_sample(input, wants_names));
	out->record = held->record;
	if (!held->record) {
		base->size = input->reader.file.size;
		return NULL;
	}
	const struct tacho_sample *sample = &held->record->sample;
	const char *label = map_get(base->labels, sample->transaction).pointer;

	out->event = held->event;
	out->thread = held->thread;
	out->label = label ? intern(&input->resolver.shared->strings, label) : NULL;
	out->count = 1;
	out->depth = sample->ip || sample->callchain_length;
	out->is_unsampled = sample->ip == CALLCHAIN_UNSAMPLED;
	out->has_user_stack = !out->is_unsampled && sample_has_user_callchain(sample);
	out->is_truncated = callchain_is_truncated(sample->callchain, sample->callchain_length);
	if (label && !out->label)
		return error_no_memory();
	if (++input->samples % SAMPLES_FOR_POSITION == 0)
		base->position = recording_reader_position(&input->reader);
	return wants_names ? name_stack(input, held, out) : NULL;
}

static void close_input(struct input *base)
{
	struct recording_input *input = (struct recording_input *)base;

	raw_stacks_free(input->raw_stacks);
	stack_cache_deinit(&input->stacks);
	resolver_deinit(&input->resolver);
	thread_names_deinit(&input->threads);
	deferred_stacks_deinit(&input->deferred);
	recording_reader_close(&input->reader);
	group_reads_deinit(&input->group);
	buffer_deinit(&input->calls);
	free(input->lone_frames.items);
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
				       .name_address = name_address,
				       .close = close_input,
				       .description = &file->description,
				       .labels = &file->names.labels,
				       .stored = &file->names };
	input->threads.names = &shared->strings;
	TRY(recording_reader_open(&input->reader, path, head, shared->notices));
	input->input.path = file->path;
	input->input.size = file->size;
	input->input.has_names = file->has_names;
	input->input.finds_events_late = file->form == FORM_PIPE;
	array_each(event, &file->description.events)
		if ((event->attr.sample_type & PERF_SAMPLE_STACK_USER) && !input->raw_stacks)
			TRY(prepare_unwinding(input, shared->notices));
	if (file->names.sideband_lost)
		notice(shared->notices,
		       "%lu records of mappings and threads were lost while recording, so some "
		       "names and stacks may be missing or wrong",
		       file->names.sideband_lost);
	return resolver_init(&input->resolver, file, shared);
}
