/*
 * Folded stacks. Nothing says whether a line starts with a thread or a function, so every name is
 * read as a function, and none is lost from a table.
 */
#include "input/folded_input.h"

#include "base/scoped.h"
#include "process/identity.h"
#include "recording/names.h"

#define NAME_REMEDY "if a name ends in a number, put a tab before the count"
#define LONGEST_LOOK_AHEAD (16 * MIB)

enum {
	LINES_TO_JUDGE_BY = 100,
	LONGEST_QUOTE = 40
};

struct folded_input {
	struct text_profile profile;
	const char *thread;
	bool has_warned_of_numbers;
};

static bool is_like_number(struct span word)
{
	bool has_digit = false;

	for (const char *at = word.start; at < word.end; at++) {
		bool is_digit = *at >= '0' && *at <= '9';
		/* Spaces that do not break are among the marks that group digits. */
		bool may_follow_digit = (uint8_t)*at >= 0x80 || (*at && strchr(",'_eE%", *at));

		if (!is_digit && !(has_digit && may_follow_digit) && !(*at && strchr("+-.", *at)))
			return false;
		has_digit |= is_digit;
	}
	return has_digit;
}

bool folded_has_count(struct span line)
{
	const char *start = line.start;
	struct span word = span_take_last_word(&line);

	return word.start > start && is_like_number(word);
}

/* A thread's name may start with '#'. */
bool folded_is_comment(struct span line)
{
	line = span_trimmed(line);
	if (span_is_empty(line))
		return true;
	return *line.start == '#' &&
	       !(span_has(line, ";") && folded_has_count(line) && !is_blank(line.start[1]));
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

/* "12.0" is 12, but "12.000" may be twelve thousand. */
static bool read_whole_number(struct span word, uint64_t *out)
{
	const char *point = memchr(word.start, '.', span_size(word));
	uint64_t fraction;

	if (point && (!span_decimal((struct span){ point + 1, word.end }, &fraction) || fraction ||
		      word.end - point == 4))
		return false;
	return span_decimal((struct span){ word.start, point ?: word.end }, out);
}

static struct tacho_error *read_count(struct folded_input *input, struct span *line, uint64_t *out)
{
	const struct line_reader *lines = &input->profile.lines;
	bool has_two = has_two_counts(*line);
	struct span word = span_take_last_word(line), rest = *line;

	if (!read_whole_number(word, out))
		return error_advise(line_error(lines, "has the count '%.*s'",
					       (int)MIN(span_size(word), LONGEST_QUOTE),
					       word.start),
				    "write whole numbers below 2^64 in plain digits, without signs "
				    "or separators; scale fractions up");
	if (!has_two)
		return NULL;
	struct span before = span_take_last_word(&rest);

	if (span_size(word) == 3 && span_size(before) <= 3)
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

/* What is inlined is of its caller's kind. */
static struct tacho_error *name_frame(struct text_profile *profile, struct span name,
				      struct frame *out)
{
	const struct frame_list *callers = &profile->frames;
	enum function_kind kind = FUNCTION_USER;

	*out = (struct frame){ .is_inlined = span_take_suffix(&name, "_[i]") && callers->count };
	if (span_take_suffix(&name, "_[k]"))
		kind = FUNCTION_KERNEL;
	else if (span_take_suffix(&name, "_[j]"))
		kind = FUNCTION_JIT;
	else if (out->is_inlined)
		kind = callers->items[callers->count - 1].function->kind;
	if (kind != FUNCTION_KERNEL && kind != FUNCTION_JIT)
		kind = FUNCTION_USER;
	const char *file = kind == FUNCTION_KERNEL ? KERNEL_PATH
			   : kind == FUNCTION_JIT  ? JIT_PATH
						   : "";

	out->path = *file ? intern(&profile->shared->strings, file) : NULL;
	out->function = text_profile_function(
		profile, kind, file,
		span_is_empty(name) ? UNKNOWN_NAME : text_profile_string(profile, name));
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

static struct tacho_error *next(struct input *base, bool wants_names, struct named_sample *out)
{
	struct folded_input *input = (struct folded_input *)base;
	struct text_profile *profile = &input->profile;
	struct line_reader *lines = &profile->lines;

	(void)wants_names;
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
		TRY(read_stack(profile, line));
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

/* A name may end in a number, but not on every line. */
static struct tacho_error *refuse_differences(struct line_reader *lines)
{
	uint64_t first = 0;

	lines->is_looking_ahead = true;
	for (size_t seen = 0;
	     seen < LINES_TO_JUDGE_BY && !lines->is_at_end && lines->next < LONGEST_LOOK_AHEAD;) {
		TRY(line_reader_next(lines));
		if (folded_is_comment(lines->line) || (first && lines->is_unfinished))
			continue;
		if (!has_two_counts(lines->line)) {
			first = 0;
			break;
		}
		first = first ?: lines->number;
		seen++;
	}
	line_reader_rewind(lines);
	lines->number = first;
	return first ? error_advise(line_error(lines, "has two counts, as a differential file has"),
				    "keep one column in each of two files, and compare those with "
				    "`tacho diff`; " NAME_REMEDY)
		     : NULL;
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
	return refuse_differences(&input->profile.lines);
}
