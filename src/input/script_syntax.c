/*
 * Splits the lines that `perf script` prints. A thread's name may look like any field, so a heading
 * is read outwards from its time or its event.
 */
#include "input/script_syntax.h"

#include <linux/perf_event.h>
#include <stddef.h>

#include "base/clock.h"
#include "event/modifiers.h"

/* The columns that a number is padded to, which tell it from one of another meaning. */
enum {
	PERIOD_WIDTH = 10,
	ADDRESS_WIDTH = 16
};

static bool is_made_of(struct span word, const char *letters)
{
	for (const char *at = word.start; at < word.end; at++)
		if (!*at || !strchr(letters, *at))
			return false;
	return !span_is_empty(word);
}

static bool parse_time(struct span word, uint64_t *out)
{
	if (!span_take_suffix(&word, ":"))
		return false;
	const char *point = memchr(word.start, '.', span_size(word));
	uint64_t seconds, fraction;

	if (!point || word.end - point <= 3 || word.end - point > 10 ||
	    !span_decimal((struct span){ word.start, point }, &seconds) ||
	    !span_decimal((struct span){ point + 1, word.end }, &fraction))
		return false;
	for (ptrdiff_t digits = word.end - point - 1; digits < 9; digits++)
		fraction *= 10;
	return !__builtin_mul_overflow(seconds, SECOND, out) &&
	       !__builtin_add_overflow(*out, fraction, out);
}

static bool parse_id(struct span word, uint32_t *out)
{
	uint64_t value = UINT32_MAX;

	if (!span_is(word, "-1") && (!span_decimal(word, &value) || value > UINT32_MAX))
		return false;
	*out = (uint32_t)value;
	return true;
}

/* A lone id is the thread's, and the best there is for its process. */
static bool parse_ids(struct span word, struct script_heading *out)
{
	const char *slash = memchr(word.start, '/', span_size(word));
	uint32_t pid, tid;

	if (!parse_id((struct span){ word.start, slash ?: word.end }, &pid) ||
	    !parse_id((struct span){ slash ? slash + 1 : word.start, word.end }, &tid))
		return false;
	out->pid = pid;
	out->tid = tid;
	return true;
}

static bool parse_cpu(struct span word, uint32_t *out)
{
	if (span_size(word) < 5 || !span_take_prefix(&word, "[") || !span_take_suffix(&word, "]"))
		return false;
	*out = UINT32_MAX;
	return span_is(word, "-01") || parse_id(word, out);
}

static bool is_id_or_cpu(struct span word)
{
	struct script_heading unused;

	return parse_ids(word, &unused) || parse_cpu(word, &unused.cpu);
}

static struct span last_word(struct span text)
{
	return span_take_last_word(&text);
}

/* "THREAD PID/TID [CPU] MODE", each of which may be missing. */
static void parse_origin(struct span text, struct script_heading *out)
{
	struct span rest = text = span_trimmed(text);

	if (is_made_of(span_take_last_word(&rest), "KUHGgMESp") && is_id_or_cpu(last_word(rest)))
		text = rest;
	rest = text;
	if (parse_cpu(span_take_last_word(&rest), &out->cpu)) {
		out->fields |= PERF_SAMPLE_CPU;
		text = rest;
	}
	rest = text;
	if (parse_ids(span_take_last_word(&rest), out)) {
		out->fields |= PERF_SAMPLE_TID;
		text = rest;
	}
	out->thread = text;
}

/* With no time between them, only its place or its padding tells a period from a thread's id. */
static void parse_origin_and_period(struct span text, struct script_heading *out)
{
	while (!span_is_empty(text) && is_blank(text.end[-1]))
		text.end--;
	struct span rest = text, word = span_take_last_word(&rest), before = last_word(rest);
	bool is_padded = word.end - rest.end >= PERIOD_WIDTH + !span_is_empty(rest);
	bool follows_ids = is_id_or_cpu(before) && !is_made_of(before, "0123456789");

	if ((is_padded || follows_ids) && span_decimal(word, &out->period)) {
		out->fields |= PERF_SAMPLE_PERIOD;
		text = rest;
	}
	parse_origin(text, out);
}

static bool is_event(struct span word)
{
	return span_size(word) > 1 && word.end[-1] == ':' &&
	       !span_take_prefix(&word, "PERF_RECORD_");
}

static void parse_after_time(struct span text, struct script_heading *out)
{
	struct span rest = text, word = span_take_word(&rest);
	struct span after = rest, next = span_take_word(&after);

	if ((is_event(next) || word.end - text.start < ADDRESS_WIDTH) &&
	    span_decimal(word, &out->period)) {
		out->fields |= PERF_SAMPLE_PERIOD;
		text = rest;
		word = next;
		rest = after;
	}
	if (is_event(word)) {
		out->event = (struct span){ word.start, word.end - 1 };
		text = rest;
	}
	out->rest = text;
}

bool script_parse_heading(struct span line, enum heading_anchor anchor, struct script_heading *out)
{
	struct span nothing = { line.end, line.end }, rest = line;

	*out = (struct script_heading){ .cpu = UINT32_MAX, .event = nothing, .rest = nothing };
	if (anchor == ANCHOR_NONE) {
		parse_origin_and_period(line, out);
		return true;
	}
	for (struct span word, previous = nothing; !span_is_empty(word = span_take_word(&rest));
	     previous = word) {
		struct span before = { line.start, word.start };

		if (anchor == ANCHOR_TIME && parse_time(word, &out->time)) {
			out->fields |= PERF_SAMPLE_TIME;
			parse_origin(before, out);
			parse_after_time(rest, out);
			return true;
		}
		if (anchor == ANCHOR_EVENT && is_event(word) &&
		    (is_id_or_cpu(previous) || is_made_of(previous, "0123456789") ||
		     span_is_empty(rest))) {
			parse_origin_and_period(before, out);
			out->event = (struct span){ word.start, word.end - 1 };
			out->rest = rest;
			return true;
		}
	}
	return false;
}

/* A symbol's own parentheses, as in "f (int)", hold nothing like a path. */
static bool is_like_file(struct span text)
{
	return !span_is_empty(text) &&
	       (*text.start == '/' || *text.start == '[' || span_has(text, ".") ||
		span_is(text, "inlined") || span_is(text, "vmlinux"));
}

/* Paths may hold parentheses, and not always in pairs. */
static const char *start_of_file(struct span text)
{
	if (!span_take_suffix(&text, ")"))
		return NULL;
	size_t depth = 0;
	const char *paired = NULL;

	for (const char *at = text.end; at-- > text.start;) {
		if (*at == '(' && !depth && (at == text.start || is_blank(at[-1]))) {
			if (!paired && is_like_file((struct span){ at + 1, text.end }))
				return at;
			if (at[1] == '/')
				return at;
		}
		if (*at == '(' && !depth)
			paired = at;
		depth += *at == ')';
		depth -= *at == '(' && depth;
	}
	return NULL;
}

static bool take_offset(struct span *symbol, uint64_t *out)
{
	const char *plus = memrchr(symbol->start, '+', span_size(*symbol));
	struct span digits = { plus ?: symbol->end, symbol->end };

	if (!span_take_prefix(&digits, "+0x") || !span_hex(digits, out))
		return false;
	symbol->end = plus;
	return true;
}

bool script_parse_frame(struct span line, struct script_frame *out)
{
	struct span address = span_take_word(&line);
	uint64_t unused;

	*out = (struct script_frame){ .file = { line.end, line.end } };
	span_take_prefix(&address, "0x");
	if (!span_hex(address, &out->address))
		return false;
	line = span_trimmed(line);
	for (const char *open; span_is_empty(out->file) && (open = start_of_file(line));) {
		struct span inside = { open + 1, line.end - 1 };

		line = span_trimmed((struct span){ line.start, open });
		if (span_is(inside, "inlined"))
			out->is_inlined = true;
		else
			out->file = inside;
	}
	take_offset(&out->file, &unused);
	take_offset(&line, &out->offset);
	out->symbol = line;
	return true;
}

bool script_is_tracepoint(struct span event)
{
	const char *colon = memchr(event.start, ':', span_size(event));

	return colon && !span_has(event, "/") &&
	       !is_made_of((struct span){ colon + 1, event.end }, MODIFIERS_OF_PERF);
}

/* A payload or a data address may come first. */
struct span script_frame_of_heading(const struct script_heading *heading)
{
	struct span rest = heading->rest, found = { rest.end, rest.end };
	const char *branch = memmem(rest.start, span_size(rest), " => ", 4);
	bool is_tracepoint = script_is_tracepoint(heading->event);
	uint64_t address;

	if (branch && !is_tracepoint)
		rest.end = branch;
	for (bool is_first = true; !span_is_empty(rest); is_first = false) {
		const char *gap = rest.start;
		struct span word = span_take_word(&rest);

		if (span_hex(word, &address) &&
		    (word.end - gap > ADDRESS_WIDTH || (is_first && !is_tracepoint)))
			found = (struct span){ word.start, rest.end };
	}
	return !is_tracepoint || start_of_file(found) ? found : (struct span){ rest.end, rest.end };
}

bool script_parse_source(struct span line, struct span *file, uint32_t *number, bool *is_inlined)
{
	/* Frames are indented further, and a file's name may look like an address. */
	if (!span_take_prefix(&line, "  ") || span_is_empty(line) || is_blank(*line.start))
		return false;
	*is_inlined = span_take_suffix(&line, " (inlined)");
	*number = 0;
	const char *colon = memrchr(line.start, ':', span_size(line));

	*file = (struct span){ line.start, colon ?: line.end };
	if (colon && parse_id((struct span){ colon + 1, line.end }, number))
		return true;
	return !span_has(line, " ") || span_take_suffix(&line, "]");
}
