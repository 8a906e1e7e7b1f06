/*
 * Splits the lines that `perf script` prints. A thread's name may look like any field, so a heading
 * is read outwards from its time or its event.
 */
#include "input/script_syntax.h"

#include <linux/perf_event.h>
#include <stddef.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "event/modifiers.h"

#define DIGITS "0123456789"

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

/* What -F +tod prints. */
static struct span without_date(struct span text)
{
	if (span_size(text) < strlen("2000-01-01 00:00:00.000"))
		return text;
	struct span rest = text, time = span_take_last_word(&rest);

	if (span_size(time) < strlen("00:00:00.000") || time.start[2] != ':' ||
	    !is_made_of(time, DIGITS ":."))
		return text;
	return is_made_of(span_take_last_word(&rest), DIGITS "-") ? rest : text;
}

/* "THREAD PID/TID [CPU] MODE DATE", each of which may be missing. */
static void parse_origin(struct span text, struct script_heading *out)
{
	struct span rest = text = without_date(span_trimmed(text));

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

/*
 * With no time between them, only its place or its padding tells a period from a thread's id. Two
 * numbers without padding are taken for both, as perf prints them by default.
 */
static void parse_origin_and_period(struct span text, bool is_unpadded, struct script_heading *out)
{
	while (!span_is_empty(text) && is_blank(text.end[-1]))
		text.end--;
	struct span rest = text, word = span_take_last_word(&rest), before = last_word(rest);
	bool is_padded = word.end - rest.end >= PERIOD_WIDTH + !span_is_empty(rest);
	bool follows_ids = is_id_or_cpu(before) && (is_unpadded || !is_made_of(before, DIGITS));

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

static bool is_address(struct span word)
{
	uint64_t unused;

	span_take_prefix(&word, "0x");
	return span_hex(word, &unused);
}

bool script_is_like_frame(struct span text)
{
	if (!is_address(span_take_word(&text)))
		return false;
	struct span name = span_take_word(&text);

	return !span_is_empty(name) && !is_id_or_cpu(name);
}

struct span script_from_padded_address(struct span line)
{
	for (struct span rest = line; !span_is_empty(rest);) {
		const char *gap = rest.start;
		struct span word = span_take_word(&rest);

		if (word.end - gap > ADDRESS_WIDTH && is_address(word))
			return (struct span){ gap, line.end };
	}
	return (struct span){ line.end, line.end };
}

static void parse_after_time(struct span text, bool is_unpadded, struct script_heading *out)
{
	struct span rest = text, word = span_take_word(&rest);
	struct span after = rest, next = span_take_word(&after);

	if ((is_event(next) || (is_unpadded ? span_is_empty(next) || script_is_like_frame(rest)
					    : word.end - text.start < ADDRESS_WIDTH)) &&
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

/* Without a time, what stands around an event tells it from a word that ends in a colon. */
static bool may_surround_event(struct span previous, struct span rest, bool is_unpadded)
{
	return is_id_or_cpu(previous) || is_made_of(previous, DIGITS) || span_is_empty(rest) ||
	       (is_unpadded ? script_is_like_frame(rest)
			    : script_from_padded_address(rest).start == rest.start);
}

bool script_parse_heading(struct span line, const struct script_layout *layout,
			  struct script_heading *out)
{
	enum heading_anchor anchor = layout->anchor;
	struct span nothing = { line.end, line.end }, rest = line;

	*out = (struct script_heading){ .cpu = UINT32_MAX, .event = nothing, .rest = nothing };
	if (anchor == ANCHOR_NONE) {
		if (layout->has_no_stacks)
			out->rest = script_from_padded_address(line);
		parse_origin_and_period((struct span){ line.start, out->rest.start },
					layout->is_unpadded, out);
		return true;
	}
	for (struct span word, previous = nothing; !span_is_empty(word = span_take_word(&rest));
	     previous = word) {
		struct span before = { line.start, word.start };

		if (anchor == ANCHOR_TIME && parse_time(word, &out->time)) {
			out->fields |= PERF_SAMPLE_TIME;
			parse_origin(before, out);
			parse_after_time(rest, layout->is_unpadded, out);
			return true;
		}
		if (anchor == ANCHOR_EVENT && is_event(word) &&
		    may_surround_event(previous, rest, layout->is_unpadded)) {
			parse_origin_and_period(before, layout->is_unpadded, out);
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
		span_has(text, "/") || span_is(text, "inlined") || span_is(text, "vmlinux"));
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

/*
 * Whether the name is complete before `inside`, which is then its file whatever it looks like. Code
 * that the kernel made, such as a BPF program, has its own name for a file.
 */
static bool is_whole_name(struct span before, struct span inside)
{
	struct span word = last_word(span_trimmed(before));
	uint64_t unused;

	return take_offset(&word, &unused) || span_is(word, "[unknown]") ||
	       (!span_is_empty(inside) && span_size(word) == span_size(inside) &&
		memcmp(word.start, inside.start, span_size(word)) == 0);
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
			struct span inside = { at + 1, text.end };

			if (!paired && (is_like_file(inside) ||
					is_whole_name((struct span){ text.start, at }, inside)))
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

bool script_is_surely_frame(struct span line)
{
	struct script_frame frame;

	return script_is_like_frame(line) && script_parse_frame(line, &frame) &&
	       (frame.offset || frame.is_inlined || !span_is_empty(frame.file) ||
		span_is(frame.symbol, "[unknown]") || span_take_suffix(&line, "+0x0"));
}

static bool is_page_size(struct span word)
{
	return span_is(word, "N/A") ||
	       (span_size(word) > 1 && strchr("KMG", word.end[-1]) &&
		is_made_of((struct span){ word.start, word.end - 1 }, DIGITS));
}

/* Registers, an instruction, a physical address and sizes of pages come after the frames. */
static struct span without_later_fields(struct span text)
{
	static const char *const labels[] = { "ABI:1 ", "ABI:2 ", "ilen: ", "insn: ", "IPC: " };

	for (size_t i = 0; i < COUNT_OF(labels); i++) {
		const char *at = memmem(text.start, span_size(text), labels[i], strlen(labels[i]));

		if (at && (at == text.start || is_blank(at[-1])))
			text.end = at;
	}
	struct span rest = text = span_trimmed(text);

	while (is_page_size(last_word(rest)))
		span_take_last_word(&rest);
	if (is_address(last_word(rest)))
		span_take_last_word(&rest);
	return span_is_empty(rest) || rest.end[-1] == ')' ? rest : text;
}

bool script_is_after_stack(struct span line)
{
	return span_is_empty(without_later_fields(line));
}

bool script_is_warning(struct span line)
{
	return span_is(line, "Warning:") || span_is(line, "Check IO/CPU overload!") ||
	       span_take_suffix(&line, ", continuing without symbols") ||
	       span_take_suffix(&line, " out of order events recorded.") ||
	       (span_take_prefix(&line, "Processed ") && span_has(line, " and lost "));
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
	/* Nearly always the frame ends the line. */
	if (!span_is_empty(rest) && rest.end[-1] != ')' && !script_is_after_stack(rest))
		rest.end = without_later_fields(rest).end;
	for (bool is_first = true; !span_is_empty(rest); is_first = false) {
		const char *gap = rest.start;
		struct span word = span_take_word(&rest);

		if (span_hex(word, &address) &&
		    (word.end - gap > ADDRESS_WIDTH ||
		     (!is_tracepoint &&
		      (is_first || (gap[-1] == ')' &&
				    script_is_surely_frame((struct span){ gap, rest.end }))))))
			found = (struct span){ word.start, rest.end };
	}
	return !is_tracepoint || start_of_file(found) ? found : (struct span){ rest.end, rest.end };
}

bool script_parse_source(struct span line, bool is_unindented, struct span *file, uint32_t *number,
			 bool *is_inlined)
{
	/* Frames are indented further, and a file's name may look like an address. */
	if (!span_take_prefix(&line, is_unindented ? "" : "  ") || span_is_empty(line) ||
	    is_blank(*line.start) || script_is_surely_frame(line))
		return false;
	*is_inlined = span_take_suffix(&line, " (inlined)");
	*number = 0;
	const char *colon = memrchr(line.start, ':', span_size(line));

	*file = (struct span){ line.start, colon ?: line.end };
	if (colon && parse_id((struct span){ colon + 1, line.end }, number))
		return true;
	return span_take_suffix(&line, "]") || (!span_has(line, " ") && !is_unindented);
}
