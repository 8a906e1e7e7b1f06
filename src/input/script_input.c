/* The samples in what `perf script` has printed: each is a heading and the lines up to the next. */
#include "input/script_input.h"

#include "base/text.h"
#include "input/script_frames.h"

#define FIELDS_REMEDY                                                                              \
	"remove it, or print the text with `perf script -F comm,tid,time,period,event,ip,sym,dso`" \
	", or give tacho the perf.data itself"
#define LONGEST_LOOK_AHEAD (16 * MIB)

enum {
	MOST_EVENTS = 4096
};

/* The sample that is being read. */
struct draft {
	uint64_t line, fields; /* the line is 0 if there is no sample */
	const char *thread, *event;
	bool is_tracepoint, is_indented;
	bool has_stack; /* on lines of its own */
	bool has_gap;	/* the last line was blank */
	bool is_double_spaced, is_cut;
};

/* What starts afresh after a look ahead. */
struct progress {
	struct draft draft;
	bool has_next_heading; /* the current line starts the next sample */
	bool is_in_other_record, has_heading, has_stray_frames;
	bool frames_name_files;
	bool lacks_gaps; /* the last stack that was whole had no blank line after it */
	uint64_t samples;
};

struct script_input {
	struct text_profile profile;
	struct script_layout layout;
	const struct notices *notices;
	struct progress at;
	struct script_heading heading; /* of the current line */
	struct map roots;	       /* the functions that have been outermost */
	const char *last_thread, *last_event;
};

static struct tacho_error *refuse_line(const struct script_input *input, const char *what)
{
	return error_advise(line_error(&input->profile.lines, "%s", what), FIELDS_REMEDY);
}

static void warn_of_cut(const struct script_input *input, uint64_t line)
{
	notice(input->notices, "%s is cut short: the sample at line %lu is left out",
	       input->profile.input.path, line);
}

static const char *intern_again(struct text_profile *profile, struct span text, const char **last)
{
	if (!*last || !span_is(text, *last))
		*last = text_profile_intern(profile, text);
	return *last;
}

/* Leaves *is_frame false if it is none. */
static struct tacho_error *add_new_frame(struct script_input *input, struct span text,
					 struct remembered_frame *slot, bool *is_frame)
{
	struct text_profile *profile = &input->profile;
	struct script_frame parsed;
	struct frame frame;

	*is_frame = script_parse_frame(text, &parsed);
	if (!*is_frame)
		return NULL;
	bool names_file = !span_is_empty(parsed.file);

	if (profile->lines.is_unfinished && input->at.frames_name_files && !parsed.is_inlined &&
	    !names_file) {
		input->at.draft.is_cut = true;
		return NULL;
	}
	input->at.frames_name_files |= names_file;
	TRY(script_name_frame(profile, &parsed, &frame));
	if (slot)
		remember_frame(slot, text, &frame);
	return array_add(&profile->frames, frame) ? NULL : error_no_memory();
}

/* What --show-mmap-events and the like add. */
static bool follow_other_record(struct script_input *input, struct span text)
{
	struct span type = span_take_word(&text);
	uint64_t lost;

	input->at.is_in_other_record = span_take_prefix(&type, "PERF_RECORD_");
	if (input->at.is_in_other_record && span_is(type, "LOST") &&
	    span_decimal(span_take_last_word(&text), &lost))
		input->profile.input.lost += lost;
	return input->at.is_in_other_record;
}

static struct tacho_error *begin_sample(struct script_input *input)
{
	struct text_profile *profile = &input->profile;
	const struct script_heading *heading = &input->heading;
	struct tacho_record *record = &profile->record;

	input->at.has_heading = true;
	if (span_is_empty(heading->event) && follow_other_record(input, heading->rest))
		return NULL;
	input->at.is_in_other_record = false;
	struct span thread = heading->thread;

	if (input->layout.anchor == ANCHOR_NONE && !heading->fields && span_is_empty(thread))
		thread = span_of(NO_THREAD_NAME);
	input->at.draft = (struct draft){
		.line = profile->lines.number,
		.fields = heading->fields,
		.thread = intern_again(profile, thread, &input->last_thread),
		.event = intern_again(profile, heading->event, &input->last_event),
		.is_tracepoint = script_is_tracepoint(heading->event),
		.is_indented =
			is_blank(*profile->lines.line.start) && !input->layout.has_no_headings,
	};
	if (!input->at.draft.thread || !input->at.draft.event)
		return error_no_memory();
	record->pid = heading->pid;
	record->tid = heading->tid;
	record->cpu = heading->cpu;
	record->time = heading->time;
	record->sample.period = heading->fields & PERF_SAMPLE_PERIOD ? heading->period : 1;
	profile->frames.count = 0;
	struct span text = script_frame_of_heading(heading);
	bool is_hit;

	if (input->layout.has_no_headings) {
		text = profile->lines.line;
		input->at.draft.has_stack = true;
	}
	if (span_is_empty(text))
		return NULL;
	struct remembered_frame *slot = text_profile_slot(profile, text, &is_hit);

	if (!is_hit)
		return add_new_frame(input, text, slot, &is_hit);
	return array_add(&profile->frames, slot->frame) ? NULL : error_no_memory();
}

/* Without a time, a frame such as "1f00 Builtin: Call" would pass for a heading. */
static bool belongs_to_stack(const struct script_input *input, struct span line)
{
	const struct script_layout *layout = &input->layout;
	const struct draft *draft = &input->at.draft;
	bool is_within = draft->line && !draft->has_gap;

	if (layout->has_no_stacks)
		return false;
	if (layout->has_no_headings)
		return is_within || !script_is_like_frame(line);
	if (!layout->is_unindented)
		return *line.start == '\t' ||
		       (is_blank(*line.start) && is_within &&
			(!draft->is_indented ||
			 script_from_padded_address(line).start == line.start));
	if (layout->anchor == ANCHOR_NONE)
		return is_within ? script_is_like_frame(line) : script_is_surely_frame(line);
	return !span_is_empty(input->heading.rest) && !script_is_like_frame(input->heading.rest) &&
	       !script_is_tracepoint(input->heading.event) && script_is_like_frame(line);
}

static bool is_heading(struct script_input *input, struct span line)
{
	const struct script_layout *layout = &input->layout;
	const char *type = layout->anchor == ANCHOR_TIME ? NULL : span_find(line, " PERF_RECORD_");
	struct span text = line;

	if (type || span_take_prefix(&text, "PERF_RECORD_")) {
		input->heading =
			(struct script_heading){ .rest = { type ?: line.start, line.end } };
		return true;
	}
	if (!script_parse_heading(line, layout, &input->heading) ||
	    (layout->anchor != ANCHOR_TIME && belongs_to_stack(input, line)))
		return false;
	if (layout->has_no_headings)
		input->heading = (struct script_heading){ .cpu = UINT32_MAX,
							  .thread = span_of(""),
							  .event = span_of(""),
							  .rest = span_of("") };
	return (*line.start != '#' ||
		(layout->anchor == ANCHOR_TIME && (input->heading.fields & PERF_SAMPLE_TID) &&
		 !span_take_prefix(&text, "# ")));
}

/* Before a frame on a line of its own is added. */
static struct tacho_error *continue_stack(struct script_input *input)
{
	struct draft *draft = &input->at.draft;

	if (!draft->has_stack) {
		/* What the heading had was the address of data. */
		input->profile.frames.count = 0;
		draft->is_double_spaced = draft->has_gap;
	}
	if (draft->has_gap && !draft->is_double_spaced)
		return refuse_line(input, "is a frame, but no line before it starts a sample");
	TRY(text_profile_check_depth(&input->profile));
	draft->has_stack = true;
	draft->has_gap = false;
	return NULL;
}

static struct tacho_error *add_source(struct script_input *input, struct span line, bool *is_source)
{
	struct frame_list *frames = &input->profile.frames;
	struct span file;
	uint32_t number;
	bool is_inlined;

	*is_source =
		script_parse_source(line, input->layout.is_unindented, &file, &number, &is_inlined);
	if (!*is_source || !frames->count)
		return NULL;
	struct frame *frame = &frames->items[frames->count - 1];

	frame->is_inlined |= is_inlined && input->at.draft.has_stack;
	if (!number || !input->profile.shared->wants_lines)
		return NULL;
	frame->line = number;
	frame->source = text_profile_intern(&input->profile, file);
	return frame->source ? NULL : error_no_memory();
}

static struct tacho_error *read_line_outside_sample(struct script_input *input, struct span line)
{
	const struct line_reader *lines = &input->profile.lines;

	if (input->at.is_in_other_record && (is_blank(*line.start) || input->layout.is_unindented))
		return NULL;
	if (lines->is_unfinished && input->at.has_heading) {
		warn_of_cut(input, lines->number);
		return NULL;
	}
	if (input->at.has_heading || !(is_blank(*line.start) || script_is_surely_frame(line)))
		return refuse_line(input, "is not the start of a sample");
	if (input->at.draft.has_gap && input->at.has_stray_frames)
		return refuse_line(input, "is a frame, but no line before it starts a sample");
	if (!input->at.has_stray_frames)
		notice(input->notices, "%s starts within a sample, which is left out (line %lu)",
		       input->profile.input.path, lines->number);
	input->at.has_stray_frames = true;
	input->at.draft.has_gap = false;
	return NULL;
}

/* A payload of several lines is not indented either. */
static bool may_be_frame(const struct script_input *input, struct span line)
{
	return is_blank(*line.start) || script_is_surely_frame(line) ||
	       (input->layout.is_unindented &&
		(input->at.draft.has_stack || !input->at.draft.is_tracepoint));
}

/* They take the place of the blank line. With -F ip, a frame is a bare number as well. */
static bool closes_stack(const struct script_input *input, struct span line)
{
	struct script_frame parsed;

	return input->at.draft.line && !input->profile.lines.is_unfinished && *line.start != '\t' &&
	       line.end[-1] != ')' && script_is_after_stack(line) &&
	       (!script_parse_frame(line, &parsed) || !span_is_empty(parsed.symbol) ||
		input->at.frames_name_files);
}

static struct tacho_error *read_new_line(struct script_input *input, struct span line,
					 struct remembered_frame *slot)
{
	const struct line_reader *lines = &input->profile.lines;
	struct draft *draft = &input->at.draft;
	struct script_frame parsed;
	bool is_known;

	if (!lines->is_unfinished)
		TRY(text_profile_check_line(&input->profile));
	input->at.has_next_heading = is_heading(input, line);
	if (!is_blank(*line.start) &&
	    (!input->at.has_next_heading || input->layout.anchor != ANCHOR_TIME) &&
	    script_is_warning(line)) {
		input->at.has_next_heading = false;
		return NULL;
	}
	/* -F +srccode starts its lines with a bar. */
	if (input->at.has_next_heading || *line.start == '#' || *line.start == '|')
		return NULL;
	if (!draft->line)
		return read_line_outside_sample(input, line);
	if (closes_stack(input, line)) {
		draft->has_gap = true;
		return NULL;
	}
	TRY(add_source(input, line, &is_known));
	if (is_known)
		return NULL;
	if (lines->is_unfinished && (draft->has_gap || (draft->is_indented && !draft->has_stack)) &&
	    !draft->is_double_spaced) {
		warn_of_cut(input, lines->number);
		return NULL;
	}
	if (may_be_frame(input, line) && script_parse_frame(line, &parsed)) {
		TRY(continue_stack(input));
		return add_new_frame(input, line, slot, &is_known);
	}
	draft->is_cut |= lines->is_unfinished;
	/* A payload may take several lines. */
	if (draft->is_cut ||
	    (draft->is_tracepoint && !draft->has_stack && !draft->has_gap && !draft->is_indented))
		return NULL;
	return refuse_line(input, "is neither a frame nor the start of a sample");
}

static struct tacho_error *read_line(struct script_input *input)
{
	struct text_profile *profile = &input->profile;
	struct span line = profile->lines.line;
	bool is_hit;

	if (span_is_empty(line)) {
		/* Blanks without a line break are the indentation of a line that is lost. */
		input->at.draft.has_gap |= !profile->lines.is_unfinished;
		return NULL;
	}
	struct remembered_frame *slot = text_profile_slot(profile, line, &is_hit);

	if (!is_hit || !input->at.draft.line ||
	    !(is_blank(*line.start) || input->layout.is_unindented) ||
	    (input->layout.has_no_headings && input->at.draft.has_gap))
		return read_new_line(input, line, slot);
	TRY(continue_stack(input));
	return array_add(&profile->frames, slot->frame) ? NULL : error_no_memory();
}

/*
 * The text ends without the blank line that closes a stack. An editor may have removed that, so
 * the stack is judged by where it ends.
 */
static void judge_last_sample(struct script_input *input, size_t known_functions)
{
	const struct frame_list *frames = &input->profile.frames;
	struct draft *draft = &input->at.draft;

	draft->is_cut |= input->profile.lines.is_damaged && !draft->has_gap && !draft->is_indented;
	if (draft->has_gap || draft->is_cut)
		return;
	const struct frame *root = frames->count ? &frames->items[frames->count - 1] : NULL;
	bool is_unfinished = input->profile.lines.is_unfinished, is_doubtful;

	if (draft->has_stack && root) {
		is_doubtful = !input->at.lacks_gaps &&
			      !map_get(&input->roots, root->function->index).number;
		draft->is_cut =
			is_doubtful && input->at.samples && root->function->index < known_functions;
	} else {
		draft->is_cut = !root && (input->roots.count ||
					  (is_unfinished && input->at.frames_name_files));
		is_doubtful = is_unfinished && !input->at.samples && !(root && root->path);
	}
	if (is_doubtful && !draft->is_cut)
		notice(input->notices, "%s may be cut short: the sample at line %lu has no end",
		       input->profile.input.path, draft->line);
}

/* Leaves the draft without a line at the end. */
static struct tacho_error *read_sample(struct script_input *input)
{
	struct line_reader *lines = &input->profile.lines;
	struct progress *at = &input->at;
	size_t known_functions = input->profile.shared->functions.all.count;

	for (at->draft = (struct draft){ 0 }; !at->has_next_heading || !at->draft.line;) {
		if (at->has_next_heading)
			TRY(begin_sample(input));
		at->has_next_heading = false;
		TRY(line_reader_next(lines));
		if (lines->is_at_end)
			break;
		TRY(read_line(input));
	}
	if (lines->is_at_end && at->draft.line)
		judge_last_sample(input, known_functions);
	else if (at->draft.has_stack)
		at->lacks_gaps = !at->draft.has_gap;
	if (at->draft.is_cut) {
		warn_of_cut(input, at->draft.line);
		at->draft.line = 0;
	}
	return NULL;
}

/* Times are known only from periods, so an event without them is no clock and no wait. */
static struct perf_event_attr attr_of(const struct draft *draft)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.sample_type = draft->fields | PERF_SAMPLE_IP };
	struct span name = { draft->event, draft->event + strcspn(draft->event, ":/") };

	if (draft->has_stack || (draft->has_gap && !draft->is_indented))
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (draft->is_tracepoint || !(draft->fields & PERF_SAMPLE_PERIOD))
		return attr;
	if (span_is(name, "cpu-clock") || span_is(name, WALL_CLOCK_NAME))
		attr.config = PERF_COUNT_SW_CPU_CLOCK;
	else if (span_is(name, "task-clock"))
		attr.config = PERF_COUNT_SW_TASK_CLOCK;
	else if (span_is(name, "blocked"))
		attr.config1 = WAIT_BLOCKED;
	else if (span_is(name, "runnable"))
		attr.config1 = WAIT_RUNNABLE;
	return attr;
}

static struct tacho_error *find_event(struct script_input *input, size_t *out)
{
	struct description *description = &input->profile.description;
	const struct draft *draft = &input->at.draft;
	static const char unnamed[] = "unnamed-event";
	const char *name = *draft->event ? draft->event : unnamed;

	array_each(event, &description->events) {
		*out = (size_t)(event - description->events.items);
		if (event->name != name)
			continue;
		if (!((event->attr.sample_type ^ draft->fields) & PERF_SAMPLE_PERIOD))
			return NULL;
		input->profile.lines.number = draft->line;
		return refuse_line(input, "cannot be weighed: only some samples have a period");
	}
	*out = description->events.count;
	if (*out == MOST_EVENTS)
		return error_advise(line_error(&input->profile.lines,
					       "follows more than %d kinds of event", MOST_EVENTS),
				    "print fewer at a time, or give tacho the perf.data itself");
	return array_add(&description->events,
			 (struct described_event){ .attr = attr_of(draft), .name = name })
		       ? NULL
		       : error_no_memory();
}

static struct tacho_error *next(struct input *base, bool wants_names, struct named_sample *out)
{
	struct script_input *input = (struct script_input *)base;
	struct text_profile *profile = &input->profile;
	const struct draft *draft = &input->at.draft;
	struct frame_list *frames = &profile->frames;

	(void)wants_names;
	*out = (struct named_sample){ .count = 1 };
	TRY(read_sample(input));
	if (!draft->line) {
		text_profile_end(profile);
		return NULL;
	}
	TRY(find_event(input, &out->event));
	if (draft->has_stack &&
	    !map_put_number(&input->roots, frames->items[frames->count - 1].function->index, 1))
		return error_no_memory();
	if (!frames->count && !wait_kind_of(&profile->description.events.items[out->event].attr)) {
		if (!array_add(frames, (struct frame){ 0 }))
			return error_no_memory();
		TRY(script_name_frame(profile, &(struct script_frame){ 0 }, frames->items));
	}
	TRY(script_settle_frames(profile));
	input->at.samples++;
	out->thread = draft->thread;
	if (same_string(draft->event, FOLDED_EVENT_NAME))
		out->count = MAX(profile->record.sample.period, 1U);
	TRY(text_profile_give(profile, out));
	out->has_user_stack &= draft->has_stack;
	return NULL;
}

static void close_input(struct input *base)
{
	struct script_input *input = (struct script_input *)base;

	map_deinit(&input->roots);
	text_profile_deinit(&input->profile);
	free(input);
}

/* Waits are shown with the first event, so that must be known even if a wait comes before it. */
static struct tacho_error *find_first_event(struct script_input *input)
{
	struct line_reader *lines = &input->profile.lines;
	size_t event;

	for (lines->is_looking_ahead = true; lines->next < LONGEST_LOOK_AHEAD;) {
		TRY(read_sample(input));
		struct perf_event_attr attr;

		if (!input->at.draft.line)
			break;
		attr = attr_of(&input->at.draft);
		if (!wait_kind_of(&attr))
			return find_event(input, &event);
	}
	return NULL;
}

struct tacho_error *input_open_script(struct line_reader *lines, const struct script_layout *layout,
				      struct shared_names *shared, struct input **out)
{
	static const struct notices none;
	struct script_input *input = calloc(1, sizeof(*input));

	*out = (struct input *)input;
	if (!input)
		return error_no_memory();
	input->profile.input =
		(struct input){ .next = next, .close = close_input, .finds_events_late = true };
	input->layout = *layout;
	input->notices = &none;
	TRY(text_profile_init(&input->profile, lines, shared));
	TRY(find_first_event(input));
	line_reader_rewind(&input->profile.lines);
	input->at = (struct progress){ .frames_name_files = input->at.frames_name_files };
	input->profile.input.lost = 0;
	input->notices = shared->notices;
	return NULL;
}
