/* The public face of libtacho-profile: a recording's samples with named stacks. */
#include <tacho/profile.h>

#include "base/scoped.h"
#include "input/samples.h"

struct tacho_recording {
	char *path;
	struct notices notices;
	struct buffer warnings;
	struct sample_source *source;
	ARRAY(struct tacho_frame) frames;
	ARRAY(const struct tacho_frame *) pointers;
	struct tacho_stack stack;
};

static void keep_warning(void *warnings, const char *text)
{
	buffer_printf(warnings, "%s\n", text);
}

struct tacho_error *tacho_recording_open(const char *path, struct tacho_recording **out)
{
	struct tacho_recording *recording = *out = calloc(1, sizeof(*recording));

	if (!recording)
		return error_no_memory();
	recording->path = strdup(path);
	recording->notices = (struct notices){ keep_warning, &recording->warnings };
	struct source_options options = { .paths = (const char *const *)&recording->path,
					  .path_count = 1,
					  .wants_inlined = true,
					  .wants_lines = true,
					  .notices = &recording->notices };
	struct tacho_error *error = recording->path
					    ? sample_source_open(&options, &recording->source)
					    : error_no_memory();

	if (error)
		tacho_recording_close(take(*out));
	return error;
}

void tacho_recording_close(struct tacho_recording *recording)
{
	if (!recording)
		return;
	sample_source_close(recording->source);
	buffer_deinit(&recording->warnings);
	free(recording->frames.items);
	free(recording->pointers.items);
	free(recording->path);
	free(recording);
}

static bool copy_frames(struct tacho_recording *recording, const struct named_sample *sample)
{
	static const uint32_t kinds[] = { [FUNCTION_USER] = TACHO_FRAME_USER,
					  [FUNCTION_KERNEL] = TACHO_FRAME_KERNEL,
					  [FUNCTION_TRUNCATED] = TACHO_FRAME_TRUNCATED,
					  [FUNCTION_JIT] = TACHO_FRAME_JIT,
					  [FUNCTION_UNSAMPLED] = TACHO_FRAME_USER };

	recording->frames.count = recording->pointers.count = 0;
	for (const struct frame *frame = sample->frames; frame < sample->frames + sample->depth;
	     frame++) {
		struct tacho_frame copy = { .function = frame->function->name,
					    .file = frame->path ?: "",
					    .address = frame->address,
					    .kind = kinds[frame->function->kind],
					    .line = frame->line,
					    .source = frame->source ?: "",
					    .is_inlined = frame->is_inlined };

		if (copy.kind == TACHO_FRAME_TRUNCATED)
			copy.file = "";
		if (!array_add(&recording->frames, copy))
			return false;
	}
	array_each(frame, &recording->frames)
		if (!array_add(&recording->pointers, frame))
			return false;
	return true;
}

struct tacho_error *tacho_recording_next(struct tacho_recording *recording,
					 const struct tacho_stack **out)
{
	const struct named_sample *sample;

	*out = NULL;
	TRY(sample_source_next(recording->source, &sample));
	if (!sample)
		return NULL;
	if (!copy_frames(recording, sample))
		return error_no_memory();
	recording->stack = (struct tacho_stack){
		.event = recording->source->events.items[sample->event]->described.name,
		.thread = sample->thread,
		.pid = sample->record->pid,
		.tid = sample->record->tid,
		.time = sample->record->time,
		.period = sample->record->sample.period,
		.depth = sample->depth,
		.frames = recording->pointers.items,
	};
	*out = &recording->stack;
	return NULL;
}

uint64_t tacho_recording_lost(const struct tacho_recording *recording)
{
	return recording->source->totals.lost;
}

const char *tacho_recording_warnings(struct tacho_recording *recording)
{
	return buffer_string(&recording->warnings);
}
