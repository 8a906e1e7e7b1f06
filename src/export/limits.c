/* Says how a profile falls short of the truth. */
#include "export/limits.h"

#include <ctype.h>

#include "base/scoped.h"
#include "base/text.h"
#include "event/event.h"

/* One limit, worded. */
struct statement {
	const char *kind;
	struct buffer text;
	uint64_t count, part, whole; /* the last two make its share, unless the whole is 0 */
	bool is_minor;
};

struct printer {
	void (*print)(struct printer *printer, const struct statement *statement);
	struct buffer *out;
	size_t printed;
};

static void state(struct printer *printer, struct statement *statement)
{
	buffer_string(&statement->text);
	printer->out->failed |= statement->text.failed;
	if (!statement->text.failed) {
		statement->text.bytes[0] = (uint8_t)toupper(statement->text.bytes[0]);
		printer->print(printer, statement);
	}
	buffer_deinit(&statement->text);
}

static uint64_t samples_taken(const struct sample_source *source)
{
	return source->totals.lost + MAX(source->seen, source->totals.all.whole_samples);
}

struct number_text limits_lost_share(const struct sample_source *source)
{
	return share_text(source->totals.lost, samples_taken(source));
}

static void state_lost_samples(struct printer *printer, const struct sample_source *source)
{
	const struct recording_totals *totals = &source->totals;

	if (totals->lost) {
		struct statement lost = { "lost-samples", .count = totals->lost,
					  .part = totals->lost, .whole = samples_taken(source) };

		buffer_printf(&lost.text, "%s samples (%s) were lost, so the shares may be skewed",
			      grouped(totals->lost).text, limits_lost_share(source).text);
		state(printer, &lost);
	}
}

static void state_other_losses(struct printer *printer, const struct sample_source *source)
{
	const struct recording_totals *totals = &source->totals;

	if (totals->lost_mappings) {
		struct statement lost = { "lost-mappings", .count = totals->lost_mappings };

		buffer_printf(&lost.text,
			      "%s records of mappings and threads were lost, so some names and "
			      "stacks may be missing or wrong",
			      grouped(lost.count).text);
		state(printer, &lost);
	}
	if (totals->throttles) {
		struct statement pauses = { "throttled", .count = totals->throttles };

		buffer_printf(&pauses.text,
			      "the kernel paused sampling %s times to keep its cost down, so "
			      "amounts are too low",
			      grouped(pauses.count).text);
		state(printer, &pauses);
	}
}

/* Where the time in the kernel was measured, the count is that of all the CPU time. */
static void word_user_mode(const struct limit *limit, struct statement *statement)
{
	statement->part = limit->time;
	statement->whole = limit->count;
	statement->count = 0;
	statement->is_minor =
		percent(statement->part, statement->whole) < 2 * NOTABLE_LIMIT_PERCENT;
	buffer_printf(&statement->text, "%s of the CPU time is not shown: ",
		      share_text(statement->part, statement->whole).text);
}

static void state_stored(struct printer *printer, const struct sample_source *source)
{
	limit_each(limit, &source->limits) {
		struct statement stored = { limit->kind, .count = limit->count };

		if (same_string(limit->kind, LIMIT_TRUNCATION))
			continue;
		if (same_string(limit->kind, LIMIT_USER_MODE) && limit->count)
			word_user_mode(limit, &stored);
		buffer_text(&stored.text, limit->text);
		state(printer, &stored);
	}
}

/* The causes are of the whole recording, so they have no shares of their own. */
static void state_causes(struct printer *printer, const struct sample_source *source,
			 bool are_minor)
{
	const double notable_percent = 10;
	uint64_t stacks = 0, time = 0;

	limit_each(limit, &source->limits) {
		if (same_string(limit->kind, LIMIT_TRUNCATION)) {
			stacks += limit->count;
			time += limit->time;
		}
	}
	limit_each(limit, &source->limits) {
		if (!same_string(limit->kind, LIMIT_TRUNCATION))
			continue;
		double share = time ? percent(limit->time, time) : percent(limit->count, stacks);
		struct statement cause = { "truncation-cause", .count = limit->count,
					   .is_minor = are_minor || share < notable_percent };

		buffer_printf(&cause.text, "%s %s", share > 100 - notable_percent ? "they" : "some",
			      limit->text);
		state(printer, &cause);
	}
}

static void state_marks(struct printer *printer, const struct sample_source *source,
			const struct sample_totals *totals, bool has_waits)
{
	if (totals->truncated) {
		struct statement cut = { "truncated", .count = totals->truncated,
					 .part = totals->truncated_weight,
					 .whole = totals->whole_weight };

		buffer_printf(&cut.text,
			      "%s of %s are truncated: their outer callers are not in the totals",
			      limits_truncated_share(totals).text,
			      has_waits ? "the time is in stacks that" : "stacks");
		state(printer, &cut);
		state_causes(printer, source, percent(cut.part, cut.whole) < NOTABLE_LIMIT_PERCENT);
	}
	if (totals->unsampled_weight) {
		struct statement gap = { "unsampled", .part = totals->unsampled_weight,
					 .whole = totals->whole_weight };

		gap.is_minor = percent(gap.part, gap.whole) < NOTABLE_LIMIT_PERCENT;
		buffer_printf(
			&gap.text,
			"%s is " UNSAMPLED_NAME
			": CPU time that no sample covers, as in threads shorter than a period",
			share_text(gap.part, gap.whole).text);
		state(printer, &gap);
	}
}

static void print_line(struct printer *printer, const struct statement *statement)
{
	if (statement->is_minor)
		return;
	text_add_printable(printer->out, (const char *)statement->text.bytes);
	buffer_text(printer->out, ".\n");
}

void limits_add_beside_loss(const struct sample_source *source, struct buffer *out)
{
	struct printer printer = { print_line, out, 0 };

	state_other_losses(&printer, source);
	state_stored(&printer, source);
}

void limits_add_of_recording(const struct sample_source *source, struct buffer *out)
{
	state_lost_samples(&(struct printer){ print_line, out, 0 }, source);
	limits_add_beside_loss(source, out);
}

void limits_add_of_section(const struct profile *profile, const struct section *section,
			   struct buffer *out)
{
	state_marks(&(struct printer){ print_line, out, 0 }, profile->source, &section->totals,
		    section_has_waits(section));
}

void limits_add_named(const char *name, struct buffer *lines, struct buffer *out)
{
	for (const char *line = buffer_string(lines), *end; (end = strchr(line, '\n'));
	     line = end + 1) {
		text_add_printable(out, name);
		buffer_printf(out, ": %.*s\n", (int)(end - line), line);
	}
	out->failed |= lines->failed;
}

static void print_json(struct printer *printer, const struct statement *statement)
{
	struct buffer *out = printer->out;

	buffer_text(out, printer->printed++ ? ",\n    {\"kind\": " : "\n    {\"kind\": ");
	text_add_json(out, statement->kind);
	buffer_printf(out, statement->count ? ", \"count\": %lu" : ", \"count\": null",
		      statement->count);
	/* In whole numbers, so that no locale has a say. */
	uint64_t hundredths = (uint64_t)(100 * percent(statement->part, statement->whole) + 0.5);

	buffer_printf(out, statement->whole ? ", \"percent\": %lu.%02lu" : ", \"percent\": null",
		      hundredths / 100, hundredths % 100);
	buffer_text(out, ", \"text\": ");
	text_add_json(out, (const char *)statement->text.bytes);
	buffer_char(out, '}');
}

/* Those of the first table: the first event, and with a clock the waits too. */
static struct sample_totals first_totals(const struct sample_source *source, bool *has_waits)
{
	const struct merged_event *first = NULL;
	struct sample_totals sum = { 0 };

	array_each(each, &source->events) {
		const struct merged_event *event = *each;
		bool is_wait = wait_kind_of(&event->described.attr);

		if (event->is_left_out ||
		    (first && !(is_wait && (*has_waits || event_is_clock(&first->described.attr)))))
			continue;
		first = first ?: event;
		*has_waits |= is_wait;
		sample_totals_add(&sum, &event->totals);
	}
	return sum;
}

static void state_all(struct printer *printer, const struct sample_source *source)
{
	bool has_waits = false;
	struct sample_totals totals = first_totals(source, &has_waits);

	state_lost_samples(printer, source);
	state_other_losses(printer, source);
	state_stored(printer, source);
	state_marks(printer, source, &totals, has_waits);
}

void limits_add_all(const struct sample_source *source, struct buffer *out)
{
	state_all(&(struct printer){ print_line, out, 0 }, source);
}

void limits_add_json(const struct sample_source *source, struct buffer *out)
{
	struct printer printer = { print_json, out, 0 };

	buffer_char(out, '[');
	state_all(&printer, source);
	buffer_text(out, printer.printed ? "\n  ]" : "]");
}
