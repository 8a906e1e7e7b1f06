/* Tells folded stacks from what `perf script` prints, by their first lines. */
#include "input/text_input.h"

#include <sys/stat.h>

#include "base/scoped.h"
#include "base/text.h"
#include "input/folded_input.h"
#include "input/script_input.h"

#define LONGEST_LOOK_AHEAD (64 * MIB)

enum {
	LINES_TO_JUDGE_BY = 200,
	/* Once it is known to be `perf script` text, which may be coming in slowly. */
	LINES_FOR_SPACING = 8
};

struct evidence {
	size_t lines, with_count, like_frame, with_padded_address;
	bool has_time, has_event, has_frame, has_folded_stack, is_binary;
	bool has_padding, has_indentation, has_gap, has_indented_stack;
};

static void weigh_spacing(struct span line, struct evidence *evidence)
{
	struct span padded = script_from_padded_address(line), rest = padded;
	bool starts_line = padded.start == line.start;

	evidence->has_padding |= span_has(span_trimmed(line), "  ");
	evidence->has_indentation |= is_blank(*line.start);
	evidence->with_padded_address += !span_is_empty(padded);
	/* A tab comes before the frames of a stack, and at most two spaces before a sample's own.
	 */
	evidence->has_indented_stack |=
		*line.start == '\t' || (starts_line && span_take_word(&rest).end - line.start > 18);
}

static void weigh(struct span line, struct evidence *evidence)
{
	static const struct script_layout timed = { .anchor = ANCHOR_TIME },
					  untimed = { .anchor = ANCHOR_EVENT, .is_unpadded = true };
	struct script_heading heading;
	bool has_count = folded_has_count(line), is_like_frame = script_is_like_frame(line);

	evidence->is_binary = !evidence->lines && memchr(line.start, 0, span_size(line));
	evidence->lines++;
	evidence->with_count += has_count;
	evidence->has_time |= script_parse_heading(line, &timed, &heading) &&
			      !(has_count && span_has(line, ";") && !heading.tid);
	evidence->has_folded_stack |= has_count && span_has(line, ";");
	weigh_spacing(line, evidence);
	if (has_count)
		return;
	bool is_heading =
		*line.start != '\t' && script_parse_heading(line, &untimed, &heading) &&
		(!is_like_frame || span_is_empty(heading.rest) ||
		 script_is_like_frame(heading.rest) || script_is_tracepoint(heading.event));

	evidence->has_event |= is_heading;
	evidence->like_frame += is_like_frame && !is_heading;
	evidence->has_frame |= script_is_surely_frame(is_heading ? heading.rest : line) ||
			       !span_is_empty(script_from_padded_address(line));
}

static struct script_layout layout_of(const struct evidence *seen)
{
	struct script_layout layout = { .anchor = seen->has_time    ? ANCHOR_TIME
						  : seen->has_event ? ANCHOR_EVENT
								    : ANCHOR_NONE,
					.is_unindented = !seen->has_indentation,
					.is_unpadded =
						!seen->has_padding && !seen->has_indentation };

	if (layout.anchor != ANCHOR_NONE)
		return layout;
	layout.has_no_stacks =
		seen->with_padded_address == seen->lines && !seen->has_indented_stack;
	layout.has_no_headings =
		!layout.has_no_stacks && seen->like_frame == seen->lines && seen->has_gap;
	return layout;
}

/* Short of sure signs, most lines must look like frames. Prose has no stack's worth of them. */
static bool is_script(const struct evidence *seen)
{
	return seen->has_time ||
	       (seen->has_frame &&
		!(seen->has_folded_stack && seen->with_count > seen->lines / 2)) ||
	       (!seen->has_folded_stack && seen->like_frame > 2 &&
		seen->like_frame > seen->lines / 2);
}

static struct tacho_error *gather(struct line_reader *lines, struct evidence *evidence)
{
	lines->is_looking_ahead = true;
	while (evidence->lines < (evidence->has_time ? LINES_FOR_SPACING : LINES_TO_JUDGE_BY) &&
	       !evidence->is_binary && lines->next < LONGEST_LOOK_AHEAD) {
		TRY(line_reader_next(lines));
		if (lines->is_at_end)
			break;
		struct span text = lines->line;

		evidence->has_gap |= evidence->lines && span_is_empty(text);
		if (script_is_warning(text))
			continue;
		if (!folded_is_comment(text) ||
		    (span_take_prefix(&text, "#") && !span_is_empty(text) &&
		     !is_blank(*text.start) && span_has(text, ": ")))
			weigh(lines->line, evidence);
	}
	line_reader_rewind(lines);
	return NULL;
}

struct tacho_error *input_open_text(struct record_source *head, struct shared_names *shared,
				    struct input **out)
{
	scoped(line_reader_close) struct line_reader lines = { .source = *head };
	struct evidence seen = { 0 };

	*head = (struct record_source){ 0 };
	*out = NULL;
	TRY(gather(&lines, &seen));
	struct script_layout layout = layout_of(&seen);
	/* With neither, nothing tells where a sample starts. */
	bool has_shape = layout.anchor != ANCHOR_NONE || !layout.is_unpadded || seen.has_gap;

	if (!seen.is_binary && has_shape && is_script(&seen))
		return input_open_script(&lines, &layout, shared, out);
	if (!seen.is_binary &&
	    seen.with_count > (seen.has_folded_stack ? seen.lines / 4 : seen.lines / 2))
		return input_open_folded(&lines, shared, out);
	return error_wrap(not_a_recording("it is not a recording in perf.data format, folded "
					  "stacks or `perf script` text"),
			  "cannot read %s", lines.source.path);
}

static struct tacho_error *survey_file(const char *path, struct shared_names *shared)
{
	scoped(source_close) struct record_source head = { 0 };
	struct input *input = NULL;

	TRY(source_open_input(&head, path));
	struct tacho_error *error =
		source_is_text(&head) ? input_open_text(&head, shared, &input) : NULL;

	if (input)
		input->close(input);
	return error;
}

struct tacho_error *text_inputs_survey(const char *const *paths, size_t count,
				       struct shared_names *shared)
{
	struct stat status;

	for (size_t i = 0; i < count; i++)
		if (!same_string(paths[i], "-") && !stat(paths[i], &status) &&
		    S_ISREG(status.st_mode))
			TRY(survey_file(paths[i], shared));
	return NULL;
}
