/* What the parsers of the two text formats have in common. */
#include "input/text_profile.h"

#include "base/text.h"

enum {
	MOST_FRAMES = 65536
};

struct tacho_error *text_profile_init(struct text_profile *profile, struct line_reader *lines,
				      struct shared_names *shared)
{
	static const struct map no_labels;

	profile->lines = *lines;
	*lines = (struct line_reader){ 0 };
	profile->shared = shared;
	profile->input.path = profile->lines.source.path;
	profile->input.size = source_position(&profile->lines.source, 0).size;
	profile->input.description = &profile->description;
	profile->input.labels = &no_labels;
	profile->input.has_names = profile->input.is_text = true;
	profile->record = (struct tacho_record){ .type = PERF_RECORD_SAMPLE, .cpu = UINT32_MAX };
	profile->remembered = calloc(REMEMBERED_FRAMES, sizeof(*profile->remembered));
	return profile->remembered ? NULL : error_no_memory();
}

void text_profile_deinit(struct text_profile *profile)
{
	for (size_t i = 0; profile->remembered && i < REMEMBERED_FRAMES; i++)
		free(profile->remembered[i].text);
	free(profile->remembered);
	free(profile->frames.items);
	buffer_deinit(&profile->scratch);
	description_deinit(&profile->description);
	line_reader_close(&profile->lines);
}

void remember_frame(struct remembered_frame *slot, struct span text, const struct frame *frame)
{
	char *copy = span_size(text) <= KIB ? realloc(slot->text, span_size(text) + 1) : NULL;

	if (copy)
		*slot = (struct remembered_frame){ .frame = *frame,
						   .text = memcpy(copy, text.start,
								  span_size(text)),
						   .size = span_size(text) };
}

const char *text_profile_string(struct text_profile *profile, struct span text)
{
	profile->scratch.size = 0;
	buffer_add(&profile->scratch, text.start, span_size(text));
	const char *string = buffer_string(&profile->scratch);

	return profile->scratch.failed ? NULL : string;
}

const char *text_profile_intern(struct text_profile *profile, struct span text)
{
	const char *string = text_profile_string(profile, text);

	return string ? intern(&profile->shared->strings, string) : NULL;
}

const struct function *text_profile_function(struct text_profile *profile, enum function_kind kind,
					     const char *file, const char *name)
{
	enum naming naming = NAMED_BY_SYMBOL;

	if (!name)
		return NULL;
	if (*name == '[' && name[strlen(name) - 1] == ']') {
		naming = same_string(name, UNKNOWN_NAME) ? NAMED_BY_FILE : NAMED_BY_ADDRESS;
		if (kind == FUNCTION_USER && same_string(name, TRUNCATED_NAME))
			kind = FUNCTION_TRUNCATED;
		if (kind == FUNCTION_USER && same_string(name, UNSAMPLED_NAME))
			kind = FUNCTION_UNSAMPLED;
		if (kind == FUNCTION_USER &&
		    (same_string(name, BLOCKED_NAME) || same_string(name, RUNNABLE_NAME)))
			kind = FUNCTION_WAIT;
	}
	return function_table_add(&profile->shared->functions, kind,
				  function_kind_is_mark(kind) ? "" : file, name, naming);
}

struct tacho_error *text_profile_give(struct text_profile *profile, struct named_sample *out)
{
	const struct frame_list *frames = &profile->frames;

	if (__builtin_add_overflow(profile->weight, profile->record.sample.period,
				   &profile->weight))
		return error_advise(line_error(&profile->lines, "takes the total past 64 bits"),
				    "divide all the counts by the same number");
	profile->input.position =
		source_position(&profile->lines.source, profile->lines.offset).done;
	profile->record.misc = frames->count && frames->items[0].function->kind == FUNCTION_KERNEL
				       ? PERF_RECORD_MISC_KERNEL
				       : PERF_RECORD_MISC_USER;
	profile->record.sample.ip = frames->count ? frames->items[0].address : 0;
	out->record = &profile->record;
	out->frames = frames->items;
	out->depth = frames->count;
	array_each(frame, frames) {
		out->is_unsampled |= frame->function->kind == FUNCTION_UNSAMPLED;
		out->has_user_stack =
			!out->is_unsampled &&
			(out->has_user_stack || frame->function->kind != FUNCTION_KERNEL);
		out->is_truncated |= frame->function->kind == FUNCTION_TRUNCATED;
	}
	return NULL;
}

void text_profile_end(struct text_profile *profile)
{
	const struct line_reader *lines = &profile->lines;

	profile->input.size = profile->input.size ?: lines->offset;
	if (lines->is_damaged)
		notice(profile->shared->notices,
		       "%s is damaged or cut short: nothing after line %lu can be unpacked",
		       profile->input.path, lines->number);
}

struct tacho_error *text_profile_check_depth(const struct text_profile *profile)
{
	if (profile->frames.count < MOST_FRAMES)
		return NULL;
	return error_advise(
		line_error(&profile->lines, "makes a stack of more than %d frames", MOST_FRAMES),
		"remove that stack, or the frames of its recursion");
}

struct tacho_error *text_profile_check_line(const struct text_profile *profile)
{
	struct span line = profile->lines.line;

	if (!memchr(line.start, 0, span_size(line)))
		return NULL;
	return error_advise(line_error(&profile->lines, "has zero bytes"),
			    "the file is damaged or mixes encodings; write it again as UTF-8");
}
