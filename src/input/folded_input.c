/*
 * Folded stacks. Nothing says whether a line starts with a thread or a function, so every name is
 * read as a function, and none is lost from a table.
 */
#include "input/folded_input.h"

#include "base/scoped.h"
#include "process/identity.h"
#include "recording/names.h"
#include "symbol/demangle.h"

#define NAME_REMEDY "if a name ends in a number, put a tab before the count"
#define USUAL_LOOK_AHEAD MIB
#define LONGEST_LOOK_AHEAD (16 * MIB)

enum {
	LINES_TO_JUDGE_BY = 100,
	LONGEST_QUOTE = 40
};

struct folded_input {
	struct text_profile profile;
	const char *thread;
	struct count_survey counts; /* of the lines that were looked at beforehand */
	/* Both speak against digits in groups, as in "1 234". */
	bool names_end_in_numbers, has_ungrouped_count;
	bool has_warned_of_numbers, has_warned_of_rounding;
};

/* A thread's name may start with '#'. */
bool folded_is_comment(struct span line)
{
	line = span_trimmed(line);
	if (span_is_empty(line))
		return true;
	return *line.start == '#' &&
	       !(span_has(line, ";") && folded_has_count(line) && !is_blank(line.start[1]));
}

static bool may_be_group(struct span word)
{
	uint64_t unused;

	return span_size(word) == 3 && span_decimal(word, &unused);
}

static bool has_two_counts(struct span line)
{
	struct span last = span_take_last_word(&line);
	const char *gap = line.end;

	if (!folded_has_count(line))
		return false;
	span_take_last_word(&line);
	return !span_has((struct span){ gap, last.start }, "\t") || *line.end == '\t';
}

/* A number before the count is part of the name, unless the two could be one count. */
static struct tacho_error *check_two_numbers(struct folded_input *input, struct span stack,
					     struct span word)
{
	const struct line_reader *lines = &input->profile.lines;
	struct span before = span_take_last_word(&stack);

	if (input->names_end_in_numbers)
		return NULL;
	if (!input->has_ungrouped_count && may_be_group(word) && span_size(before) <= 3)
		return error_advise(line_error(lines, "ends in '%.*s %.3s', which may be one count",
					       (int)span_size(before), before.start, word.start),
				    "write counts without spaces; " NAME_REMEDY);
	if (!input->has_warned_of_numbers)
		notice(input->profile.shared->notices,
		       "line %lu of %s ends in two numbers; the first is read as part of the name",
		       lines->number, input->profile.input.path);
	input->has_warned_of_numbers = true;
	return NULL;
}

static struct tacho_error *read_count(struct folded_input *input, struct span *line, uint64_t *out)
{
	const struct line_reader *lines = &input->profile.lines;
	int scale = input->profile.shared->folded_scale;
	bool has_two = has_two_counts(*line);
	struct span word = span_take_last_word(line);
	struct folded_count count;

	if (!folded_count_parse(word, &count) ||
	    !folded_count_scale(count, scale, lines->number, out))
		return error_advise(line_error(lines, "has the count '%.*s'",
					       (int)MIN(span_size(word), LONGEST_QUOTE),
					       word.start),
				    "write numbers below 2^64 as 1234, 1.5 or 2e6, without signs "
				    "or separators");
	if (count.exponent + scale < 0 && *out < SIX_DIGITS && !input->has_warned_of_rounding) {
		notice(input->profile.shared->notices,
		       "from line %lu on, the fractions in %s are rounded, up or down in "
		       "proportion",
		       lines->number, input->profile.input.path);
		input->has_warned_of_rounding = true;
	}
	return has_two ? check_two_numbers(input, *line, word) : NULL;
}

static const struct function *add_function(struct text_profile *profile, enum function_kind kind,
					   const char *file, struct span name)
{
	const char *text = span_is_empty(name) ? UNKNOWN_NAME : text_profile_string(profile, name);
	scoped_buffer plain = { 0 };

	if (text && kind != FUNCTION_JIT) {
		demangle_text(text, &plain);
		text = buffer_string(&plain);
	}
	return text_profile_function(profile, kind, file, plain.failed ? NULL : text);
}

/* What is inlined is of its caller's kind. */
static struct tacho_error *name_frame(struct text_profile *profile, struct span name,
				      struct frame *out)
{
	const struct frame_list *callers = &profile->frames;
	enum function_kind kind = FUNCTION_USER;

	*out = (struct frame){ .is_inlined = span_take_suffix(&name, "_[i]") && callers->count };
	bool is_waker = span_take_suffix(&name, WAKER_SUFFIX);

	if (span_take_suffix(&name, "_[k]"))
		kind = FUNCTION_KERNEL;
	/* async-profiler marks the interpreter's frames with 0, and the first compiler's with 1. */
	else if (span_take_suffix(&name, "_[j]") || span_take_suffix(&name, "_[0]") ||
		 span_take_suffix(&name, "_[1]"))
		kind = FUNCTION_JIT;
	else if (out->is_inlined)
		kind = callers->items[callers->count - 1].function->kind;
	if (kind != FUNCTION_KERNEL && kind != FUNCTION_JIT)
		kind = FUNCTION_USER;
	const char *file = kind == FUNCTION_KERNEL ? KERNEL_PATH
			   : kind == FUNCTION_JIT  ? JIT_PATH
						   : "";

	out->path = *file ? intern(&profile->shared->strings, file) : NULL;
	out->function = add_function(profile, kind, is_waker ? WAKER_FILE : file, name);
	return out->function ? NULL : error_no_memory();
}

static struct tacho_error *add_frame(struct text_profile *profile, struct span name)
{
	bool is_hit;
	struct remembered_frame *slot = text_profile_slot(profile, name, &is_hit);
	struct frame frame = slot->frame;

	if (!is_hit) {
		struct span bare = name;

		TRY(name_frame(profile, name, &frame));
		if (!span_take_suffix(&bare, "_[i]"))
			remember_frame(slot, name, &frame);
	}
	if (frame.is_inlined && !profile->shared->wants_inlined)
		return NULL;
	TRY(text_profile_check_depth(profile));
	return array_add(&profile->frames, frame) ? NULL : error_no_memory();
}

static struct tacho_error *read_stack(struct text_profile *profile, struct span stack)
{
	struct frame_list *frames = &profile->frames;

	frames->count = 0;
	for (const char *end;; stack.start = end + 1) {
		end = memchr(stack.start, ';', span_size(stack));
		TRY(add_frame(profile, (struct span){ stack.start, end ?: stack.end }));
		if (!end)
			break;
	}
	for (size_t i = 0; i < frames->count / 2; i++) {
		struct frame outer = frames->items[i];

		frames->items[i] = frames->items[frames->count - 1 - i];
		frames->items[frames->count - 1 - i] = outer;
	}
	return NULL;
}

static void settle_scale(struct shared_names *shared)
{
	if (shared->folded_scale && !shared->has_used_folded_scale)
		notice(shared->notices,
		       "some counts have fractions, so all are multiplied by 1%0*d",
		       shared->folded_scale, 0);
	shared->has_used_folded_scale = true;
}

static struct tacho_error *next(struct input *base, bool wants_names, struct named_sample *out)
{
	struct folded_input *input = (struct folded_input *)base;
	struct text_profile *profile = &input->profile;
	struct line_reader *lines = &profile->lines;

	(void)wants_names;
	settle_scale(profile->shared);
	for (*out = (struct named_sample){ .thread = input->thread };;) {
		TRY(line_reader_next(lines));
		struct span line = lines->line;

		if (lines->is_at_end)
			break;
		if (folded_is_comment(line))
			continue;
		if (!folded_has_count(line) && lines->is_unfinished) {
			notice(profile->shared->notices,
			       "%s is cut short: line %lu has no count, and is left out",
			       base->path, lines->number);
			continue;
		}
		TRY(text_profile_check_line(profile));
		if (!folded_has_count(line))
			return error_advise(line_error(lines, "has no count"),
					    "a folded stack is \"outer;inner COUNT\"; remove any "
					    "other line, or start it with \"# \"");
		TRY(read_count(input, &line, &out->count));
		if (!out->count)
			continue;
		TRY(read_stack(profile, span_trimmed(line)));
		profile->record.sample.period = out->count;
		return text_profile_give(profile, out);
	}
	text_profile_end(profile);
	return NULL;
}

static void close_input(struct input *base)
{
	text_profile_deinit((struct text_profile *)base);
	free(base);
}

static bool has_caller_ending_in_number(struct span stack)
{
	for (const char *end; (end = memchr(stack.start, ';', span_size(stack)));
	     stack.start = end + 1)
		if (folded_has_count((struct span){ stack.start, end }))
			return true;
	return false;
}

/* Gives whether the line ends in two numbers. */
static bool survey_line(struct folded_input *input, struct span line)
{
	bool has_two = has_two_counts(line);
	struct span word = span_take_last_word(&line);
	struct folded_count count;

	if (!folded_count_parse(word, &count))
		return has_two;
	count_survey_add(&input->counts, count);
	input->has_ungrouped_count |=
		has_two ? !may_be_group(word) : count.digits > 999 && !count.exponent;
	if (has_two && !input->names_end_in_numbers)
		input->names_end_in_numbers = has_caller_ending_in_number(line);
	return has_two;
}

/* A name may end in a number, but on every line only if some callers' do too. */
static struct tacho_error *survey(struct folded_input *input)
{
	struct line_reader *lines = &input->profile.lines;
	struct shared_names *shared = input->profile.shared;
	bool all_have_two = true;
	uint64_t first = 0;

	lines->is_looking_ahead = true;
	for (size_t seen = 0;
	     !lines->is_at_end &&
	     lines->next < (seen < LINES_TO_JUDGE_BY ? LONGEST_LOOK_AHEAD : USUAL_LOOK_AHEAD);) {
		TRY(line_reader_next(lines));
		if (folded_is_comment(lines->line))
			continue;
		all_have_two &= survey_line(input, lines->line) || (first && lines->is_unfinished);
		first = first ?: lines->number;
		seen++;
	}
	line_reader_rewind(lines);
	if (!shared->has_used_folded_scale)
		shared->folded_scale =
			MAX(shared->folded_scale, count_survey_scale(&input->counts));
	if (!first || !all_have_two || input->names_end_in_numbers)
		return NULL;
	lines->number = first;
	return error_advise(line_error(lines, "has two counts, as a differential file has"),
			    "keep one column in each of two files, and compare those with "
			    "`tacho diff`; " NAME_REMEDY);
}

struct tacho_error *input_open_folded(struct line_reader *lines, struct shared_names *shared,
				      struct input **out)
{
	struct folded_input *input = calloc(1, sizeof(*input));
	const struct described_event event = {
		.name = FOLDED_EVENT_NAME,
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .config = PERF_COUNT_SW_DUMMY,
			  .sample_type = PERF_SAMPLE_CALLCHAIN },
	};

	*out = (struct input *)input;
	if (!input)
		return error_no_memory();
	input->profile.input = (struct input){ .next = next, .close = close_input };
	TRY(text_profile_init(&input->profile, lines, shared));
	input->thread = intern(&shared->strings, NO_THREAD_NAME);
	if (!input->thread || !array_add(&input->profile.description.events, event))
		return error_no_memory();
	return survey(input);
}
