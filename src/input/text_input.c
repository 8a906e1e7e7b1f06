/* Tells folded stacks from what `perf script` prints, by their first lines. */
#include "input/text_input.h"

#include "base/scoped.h"
#include "input/folded_input.h"
#include "input/script_input.h"

#define LONGEST_LOOK_AHEAD (64 * MIB)

enum {
	LINES_TO_JUDGE_BY = 200
};

struct evidence {
	size_t lines, with_count;
	bool has_time, has_event, has_frame, has_folded_stack, is_binary;
};

static void weigh(struct span line, struct evidence *evidence)
{
	struct script_heading heading;
	struct script_frame frame;
	bool has_count = folded_has_count(line);

	evidence->is_binary = !evidence->lines && memchr(line.start, 0, span_size(line));
	evidence->lines++;
	evidence->with_count += has_count;
	evidence->has_time |= script_parse_heading(line, ANCHOR_TIME, &heading) &&
			      !(has_count && span_has(line, ";") && !heading.tid);
	evidence->has_folded_stack |= has_count && span_has(line, ";");
	if (has_count)
		return;
	if (*line.start != '\t' && script_parse_heading(line, ANCHOR_EVENT, &heading)) {
		evidence->has_event = true;
		evidence->has_frame |=
			heading.fields &&
			script_parse_frame(script_frame_of_heading(&heading), &frame) &&
			!span_is_empty(frame.file);
	} else if (is_blank(*line.start) && script_parse_frame(line, &frame)) {
		/* An address is padded to a column of its own. */
		struct span rest = line;

		evidence->has_frame |= span_take_word(&rest).end - line.start > 16;
	}
}

static struct tacho_error *gather(struct line_reader *lines, struct evidence *evidence)
{
	lines->is_looking_ahead = true;
	while (evidence->lines < LINES_TO_JUDGE_BY && !evidence->has_time && !evidence->is_binary &&
	       lines->next < LONGEST_LOOK_AHEAD) {
		TRY(line_reader_next(lines));
		if (lines->is_at_end)
			break;
		struct span text = lines->line;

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
	if (!seen.is_binary && (seen.has_time || seen.has_frame))
		return input_open_script(&lines,
					 seen.has_time	  ? ANCHOR_TIME
					 : seen.has_event ? ANCHOR_EVENT
							  : ANCHOR_NONE,
					 shared, out);
	if (!seen.is_binary &&
	    seen.with_count > (seen.has_folded_stack ? seen.lines / 4 : seen.lines / 2))
		return input_open_folded(&lines, shared, out);
	return error_wrap(not_a_recording("it is not a recording in perf.data format, folded "
					  "stacks or `perf script` text"),
			  "cannot read %s", lines.source.path);
}
