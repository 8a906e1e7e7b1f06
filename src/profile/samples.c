/* The samples of a recording, with names. */
#include "profile/samples.h"

#include "base/name_list.h"
#include "base/text.h"
#include "unwind/sample.h"

static struct tacho_error *prepare_unwinding(struct sample_source *source,
					     const struct notices *notices)
{
	const char *name = sample_source_description(source)->arch ?: "an unknown machine";

	if (same_string(name, "x86_64") || same_string(name, "aarch64"))
		return walker_init(&source->walker, *name == 'x' ? &arch_x86_64 : &arch_arm64);
	notice(notices, "tacho cannot unwind the raw stacks of %s; they are shown as truncated",
	       name);
	return NULL;
}

struct tacho_error *sample_source_open(const char *path, const struct notices *notices,
				       struct sample_source **out)
{
	struct sample_source *source = *out = calloc(1, sizeof(*source));

	if (!source)
		return error_no_memory();
	const struct recording_file *file = &source->reader.file;

	TRY(recording_reader_open(&source->reader, path, notices));
	array_each(event, &file->description.events)
		source->has_raw_stacks |= !!(event->attr.sample_type & PERF_SAMPLE_STACK_USER);
	TRY(source->has_raw_stacks ? prepare_unwinding(source, notices) : NULL);
	if (file->names.sideband_lost)
		notice(notices,
		       "%lu records of mappings and threads were lost while recording, so some "
		       "names and stacks may be missing or wrong",
		       file->names.sideband_lost);
	source->totals.by_event =
		calloc(file->description.events.count, sizeof(*source->totals.by_event));
	return source->totals.by_event ? resolver_init(&source->resolver, file, notices)
				       : error_no_memory();
}

void sample_source_close(struct sample_source *source)
{
	if (!source)
		return;
	resolver_deinit(&source->resolver);
	thread_names_deinit(&source->threads);
	walker_deinit(&source->walker);
	recording_reader_close(&source->reader);
	free(source->totals.by_event);
	free(source->frames.items);
	free(source);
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

/* Without privilege, nothing tells where a thread stopped. */
static bool is_wait_without_frames(const struct sample_source *source,
				   const struct tacho_sample *sample)
{
	return !sample->ip && !sample->callchain_length &&
	       sample_source_wait_kind(source, source->reader.event);
}

static void add_to_totals(struct sample_totals *totals, const struct tacho_record *record,
			  bool with_user_stack, bool without_frames)
{
	const struct tacho_sample *sample = &record->sample;

	totals->samples++;
	totals->weight += sample->period;
	totals->weight_without_frames += without_frames ? sample->period : 0;
	totals->with_user_stack += with_user_stack;
	totals->truncated += callchain_is_truncated(sample->callchain, sample->callchain_length);
}

static void count(struct sample_source *source, const struct tacho_record *record)
{
	struct recording_totals *totals = &source->totals;

	if (record->type == PERF_RECORD_SAMPLE) {
		bool with_user_stack = has_user_stack(record);
		bool without_frames = is_wait_without_frames(source, &record->sample);

		if (!totals->all.samples || record->time < totals->first_time)
			totals->first_time = record->time;
		totals->last_time = MAX(totals->last_time, record->time);
		add_to_totals(&totals->all, record, with_user_stack, without_frames);
		add_to_totals(&totals->by_event[source->reader.event], record, with_user_stack,
			      without_frames);
	} else if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES) {
		*(record->type == PERF_RECORD_LOST ? &source->lost_in_rings
						   : &source->lost_by_events) += record->lost.count;
		/* perf writes both for the same loss. */
		totals->lost = MAX(source->lost_in_rings, source->lost_by_events);
	} else if (record->type == PERF_RECORD_THROTTLE) {
		totals->throttles++;
	}
}

static struct tacho_error *add_frames(struct sample_source *source, const struct view *view,
				      struct callchain_cursor cursor)
{
	for (struct callchain_frame raw; callchain_next(&cursor, &raw);) {
		struct frame frame;

		TRY(resolver_name(&source->resolver, view, &raw, &frame));
		if (!array_add(&source->frames, frame))
			return error_no_memory();
	}
	return NULL;
}

static struct tacho_error *name_sample(struct sample_source *source,
				       const struct tacho_record *record)
{

	const struct tacho_sample *sample = &record->sample;
	const struct view *view = views_find(&source->resolver.views, record->pid, UINT64_MAX - 1);
	const char *thread = thread_name(&source->threads, record->tid);

	if (!view || !thread)
		return error_no_memory();
	source->frames.count = 0;
	resolver_begin_sample(&source->resolver, record);
	TRY(add_frames(
		source, view,
		callchain_begin(sample->callchain, sample->callchain_length, context_of(record))));
	if (!source->frames.count && !is_wait_without_frames(source, sample))
		TRY(add_frames(source, view, callchain_begin(&sample->ip, 1, context_of(record))));

	source->sample = (struct named_sample){ record, source->reader.event, thread,
						source->frames.items, source->frames.count };
	return NULL;
}

/* Replaces the record by a copy whose callchain goes on through its raw stack. */
static struct tacho_error *unwind(struct sample_source *source, const struct tacho_record **record)
{
	const struct tacho_sample *sample = &(*record)->sample;
	const struct perf_event_attr *attr =
		&sample_source_description(source)->events.items[source->reader.event].attr;
	const struct view *view =
		views_find(&source->resolver.views, (*record)->pid, UINT64_MAX - 1);
	size_t given = MIN(sample->callchain_length, WALK_MOST_FRAMES), added;
	uint64_t *rest = source->entries + given;

	if (!view)
		return error_no_memory();
	if (given)
		memcpy(source->entries, sample->callchain, given * sizeof(*rest));
	if (source->walker.cache && sample->user_registers.abi == PERF_SAMPLE_REGS_ABI_64) {
		TRY(resolver_load_code(&source->resolver, view));
		walk_sample(&source->walker, &view->code, *record, attr, false, rest, &added);
	} else {
		*rest++ = PERF_CONTEXT_USER;
		if (!record_in_kernel(*record))
			*rest++ = sample->ip;
		*rest++ = CALLCHAIN_TRUNCATED;
		added = (size_t)(rest - source->entries) - given;
	}
	source->unwound = **record;
	source->unwound.sample.callchain = source->entries;
	source->unwound.sample.callchain_length = given + added;
	*record = &source->unwound;
	return NULL;
}

/* Follows and counts all records up to it. NULL at the end. */
static struct tacho_error *next_sample(struct sample_source *source, bool follows,
				       const struct tacho_record **record)
{
	for (;;) {
		TRY(recording_reader_next(&source->reader, record));
		if (!*record)
			return NULL;
		bool is_sample = (*record)->type == PERF_RECORD_SAMPLE;

		if (is_sample && source->only_label &&
		    (*record)->sample.transaction != source->only_label)
			continue;

		if (is_sample && source->has_raw_stacks && (*record)->sample.user_registers.abi &&
		    !has_user_stack(*record))
			TRY(unwind(source, record));
		count(source, *record);
		if (is_sample)
			return NULL;
		if (!follows)
			continue;
		TRY(thread_names_follow(&source->threads, *record));
		TRY(resolver_follow(&source->resolver, *record));
	}
}

struct tacho_error *sample_source_next(struct sample_source *source,
				       const struct named_sample **out)
{
	const struct tacho_record *record;

	*out = NULL;
	TRY(next_sample(source, true, &record));
	if (!record)
		return NULL;
	TRY(name_sample(source, record));
	*out = &source->sample;
	return NULL;
}

struct tacho_error *sample_source_count(struct sample_source *source)
{
	const struct tacho_record *record;

	do
		TRY(next_sample(source, source->has_raw_stacks, &record));
	while (record);
	return NULL;
}

struct tacho_error *sample_source_keep_label(struct sample_source *source, const char *text)
{
	const struct recording_file *file = &source->reader.file;
	scoped_names known = { 0 };

	map_each(slot, &file->names.labels) {
		if (same_string(slot->value.pointer, text)) {
			source->only_label = slot->key;
			return NULL;
		}
		name_list_add(&known, "%s", (const char *)slot->value.pointer);
	}
	return advise_nearest(
		error_new(ENOENT, "no sample of %s has the label '%s'", file->path, text), &known,
		text,
		known.count ? "`tacho info` lists the labels"
			    : "a program sets labels with tacho_agent_set_label()");
}

struct tacho_error *sample_source_find_event(const struct sample_source *source, const char *name,
					     size_t *event)
{
	const struct description *description = sample_source_description(source);
	scoped_buffer names = { 0 };

	*event = name ? SIZE_MAX : 0;
	for (size_t i = description->events.count; name && i--;) {
		const char *candidate = description->events.items[i].name;

		if (starts_with(candidate, name) && candidate[strlen(name)] == ':')
			*event = i;
	}
	for (size_t i = description->events.count; name && i--;)
		if (same_string(description->events.items[i].name, name))
			*event = i;
	if (*event != SIZE_MAX)
		return NULL;
	array_each(candidate, &description->events)
		buffer_printf(&names, "%s%s", names.size ? ", " : "", candidate->name);
	return error_advise(
		error_new(ENOENT, "%s has no event '%s'", source->reader.file.path, name),
		"its events are %s", buffer_string(&names));
}
