/* A function's source lines and instructions as text, with their shares. */
#include "export/annotation.h"

#include "base/file.h"
#include "base/text.h"
#include "elf/twins.h"
#include "export/columns.h"
#include "export/limits.h"
#include "profile/listing.h"
#include "symbol/source_trust.h"

enum {
	/* What is longer shows only its weight, with this much around it. */
	SHORT_IN_LINES = 40,
	SHORT_IN_INSTRUCTIONS = 80,
	LINES_AROUND = 2,
	INSTRUCTIONS_AROUND = 4,
	MOST_BODIES = 8,
	SHARE_WIDTH = 8,
	COUNT_WIDTH = 10
};

struct loaded_source {
	const char *path;
	struct source_file file; /* has no lines if it could not be read */
};

struct printer {
	const struct annotation_options *options;
	const struct notices *notices;
	struct sink *sink;
	struct buffer *out;
	struct listing listing;
	struct amount whole;
	ARRAY(struct loaded_source) sources;
};

static void printer_deinit(struct printer *printer)
{
	array_each(source, &printer->sources)
		source_file_deinit(&source->file);
	free(printer->sources.items);
	listing_deinit(&printer->listing);
}

static void paint(struct printer *printer, const char *colour)
{
	buffer_text(printer->out, printer->options->has_colour ? colour : "");
}

static uint64_t measure(const struct printer *printer, struct amount amount)
{
	return printer->options->shares_are_of_samples ? amount.samples : amount.weight;
}

static void add_amount(struct printer *printer, struct amount amount)
{
	uint64_t part = measure(printer, amount), whole = measure(printer, printer->whole);
	double share = percent(part, whole);

	paint(printer, share >= 5 ? ANSI_RED : share >= 0.5 ? ANSI_GREEN : "");
	buffer_printf(printer->out, "%*s", SHARE_WIDTH,
		      amount.samples ? share_text(part, whole).text : "");
	paint(printer, share >= 0.5 ? ANSI_PLAIN : "");
	if (printer->options->shows_counts)
		buffer_printf(printer->out, " %*.0lu", COUNT_WIDTH - 1, amount.samples);
	buffer_char(printer->out, ' ');
}

/* NULL leaves the columns blank. */
static void add_weights(struct printer *printer, const struct spot_weights *weights)
{
	static const struct spot_weights none;

	add_amount(printer, (weights ?: &none)->self);
	add_amount(printer, (weights ?: &none)->callees);
}

static struct tacho_error *end_line(struct printer *printer)
{
	struct buffer *out = printer->out;

	while (out->size && out->bytes[out->size - 1] == ' ')
		out->size--;
	buffer_char(out, '\n');
	return sink_flush_if_full(printer->sink);
}

static void add_column_titles(struct printer *printer, int width, const char *title)
{
	int count_width = printer->options->shows_counts ? COUNT_WIDTH : 0;
	const char *count = count_width ? "Samples" : "";

	buffer_printf(printer->out, "\n%*s%*s %*s%*s %*s  ", SHARE_WIDTH, "Self", count_width,
		      count, SHARE_WIDTH, "Callees", count_width, count, width, title);
}

static struct tacho_error *add_ellipsis(struct printer *printer, int width)
{
	add_weights(printer, NULL);
	buffer_printf(printer->out, "%*s", width, "...");
	return end_line(printer);
}

/* Frees the error, unless memory ran out. */
static struct tacho_error *mention(struct printer *printer, const char *what,
				   struct tacho_error *error)
{
	scoped_buffer name = { 0 };

	if (!error || tacho_error_errno(error) == ENOMEM)
		return error;
	columns_add(&name, printer->listing.function->key.function->name, 60);
	notice(printer->notices, "no %s for %s: %s; %s", what, buffer_string(&name),
	       tacho_error_message(error), tacho_error_remedy(error) ?: "record again");
	tacho_error_free(error);
	return NULL;
}

/* The lines of all inputs are merged, so any of the bodies may have named the path. */
static bool is_trusted(const struct listing *listing, const char *path)
{
	array_each(body, &listing->bodies)
		if (!source_is_trusted(path, body->spot->key.file))
			return false;
	return listing->bodies.count;
}

static struct tacho_error *load_source(struct printer *printer, const char *path,
				       uint32_t last_line, struct source_file *file)
{
	struct tacho_error *error = source_file_load(
		file, path, is_trusted(&printer->listing, path), &printer->options->search);
	struct timespec built;

	if (error)
		return mention(
			printer, "source text",
			error_advise(error, "--source-path names the directory that has it"));
	if (listing_build_time(&printer->listing, &built) &&
	    (COMPARE(file->modified.tv_sec, built.tv_sec)
		     ?: COMPARE(file->modified.tv_nsec, built.tv_nsec)) > 0)
		notice(printer->notices,
		       "%s is newer than the binary, so its lines may not be those that ran",
		       file->path);
	else if (last_line > file->starts.count)
		notice(printer->notices,
		       "%s has no line %u, so it is not the file that was compiled", file->path,
		       last_line);
	return NULL;
}

static struct tacho_error *add_line(struct printer *printer, const struct source_file *file,
				    uint64_t number, const struct spot_weights *weights)
{
	add_weights(printer, weights);
	buffer_printf(printer->out, "%7lu  ", number);
	source_file_add_line(file, (uint32_t)number, true, printer->out);
	return end_line(printer);
}

static struct tacho_error *add_lines_of_file(struct printer *printer,
					     const struct listed_line *lines, size_t count)
{
	uint64_t first = lines[0].line, last = lines[count - 1].line, shown = 0;
	bool is_whole = printer->options->shows_all || last - first < SHORT_IN_LINES;

	if (!array_add(&printer->sources, (struct loaded_source){ .path = lines->source }))
		return error_no_memory();
	struct source_file *file = &printer->sources.items[printer->sources.count - 1].file;

	TRY(load_source(printer, lines->source, (uint32_t)last, file));
	add_column_titles(printer, 7, "Line");
	text_add_printable(printer->out, file->starts.count ? file->path : lines->source);
	TRY(end_line(printer));
	for (size_t i = 0, next; i < count; i = next) {
		for (next = i + 1; next < count && !total_samples(&lines[next].weights);)
			next++;
		if (!is_whole && !total_samples(&lines[i].weights))
			continue;
		uint64_t line = lines[i].line,
			 limit = next < count ? lines[next].line - 1 : UINT32_MAX;
		uint64_t from = MAX(minus(line, LINES_AROUND), shown + 1);
		uint64_t to = is_whole && next < count
				      ? limit
				      : MIN((is_whole ? last : line) + LINES_AROUND, limit);

		if (line > file->starts.count) {
			if (total_samples(&lines[i].weights))
				TRY(add_line(printer, file, line, &lines[i].weights));
			continue;
		}
		if (shown && from > shown + 1)
			TRY(add_ellipsis(printer, 7));
		for (shown = from - 1; shown < MIN(to, file->starts.count);) {
			shown++;
			TRY(add_line(printer, file, shown,
				     shown == line ? &lines[i].weights : NULL));
		}
	}
	return NULL;
}

static struct tacho_error *add_source(struct printer *printer)
{
	const struct listed_line *lines = printer->listing.lines.items;
	size_t count = printer->listing.lines.count, at = 0;

	for (size_t end; at < count && lines[at].source; at = end) {
		bool has_weight = printer->options->shows_all;

		for (end = at; end < count && lines[end].source &&
			       same_string(lines[end].source, lines[at].source);
		     end++)
			has_weight |= total_samples(&lines[end].weights) != 0;
		if (has_weight)
			TRY(add_lines_of_file(printer, lines + at, end - at));
	}
	if (at == count)
		return NULL;
	if (!printer->sources.count) {
		const struct spot_key *key = &printer->listing.bodies.items->spot->key;

		/* Code without a file has had its explanation. */
		if (!key->file && !printer->options->without_code)
			return NULL;
		if (*key->holder->twins || names_twins(printer->listing.bodies.items->symbol ?: ""))
			return mention(
				printer, "source lines",
				error_advise(
					error_new(ENOENT,
						  "several functions were folded into this code"),
					"link without --icf, and compile with -fno-ipa-icf"));
		return mention(printer, "source lines",
			       error_advise(error_new(ENOENT, "no debug information was found"),
					    "build with -g, or install the debug package"));
	}
	add_weights(printer, &lines[at].weights);
	buffer_printf(printer->out, "%7s  (code without a line)", "");
	return end_line(printer);
}

static struct tacho_error *add_origin(struct printer *printer, int width,
				      const struct listed_instruction *row)
{
	struct buffer *out = printer->out;

	add_weights(printer, NULL);
	buffer_fill(out, ' ', (size_t)width + 2);
	paint(printer, ANSI_DIM);
	buffer_text(out, "// ");
	text_add_printable(out, file_base_name(row->source));
	buffer_printf(out, ":%u", row->line);
	if (row->inlined) {
		buffer_text(out, " (inlined ");
		columns_add(out, row->inlined, 60);
		buffer_char(out, ')');
	}
	array_each(source, &printer->sources)
		if (!row->inlined && same_string(source->path, row->source)) {
			buffer_text(out, "  ");
			source_file_add_line(&source->file, row->line, false, out);
		}
	paint(printer, ANSI_PLAIN);
	return end_line(printer);
}

static struct tacho_error *add_instruction(struct printer *printer, int width,
					   const struct listed_body *body,
					   const struct listed_instruction *row)
{
	struct buffer *out = printer->out;

	add_weights(printer, &row->weights);
	buffer_printf(out, "%*lx  ", width, row->address);
	if (row->text)
		text_add_printable(out, row->text);
	else if (body->spot->key.body_start)
		buffer_printf(out, "+0x%lx", row->function_offset);
	if (row->target) {
		buffer_text(out, " <");
		columns_add(out, row->target, 100);
		buffer_char(out, '>');
	}
	return end_line(printer);
}

static bool is_near_weight(const struct listed_body *body, size_t at)
{
	size_t end = MIN(at + INSTRUCTIONS_AROUND + 1, body->instructions.count);

	for (size_t i = minus(at, INSTRUCTIONS_AROUND); i < end; i++)
		if (total_samples(&body->instructions.items[i].weights))
			return true;
	return false;
}

static void add_body_title(struct printer *printer, int width, const struct listed_body *body)
{
	const struct spot_key *key = &body->spot->key;
	struct buffer *out = printer->out;

	add_column_titles(printer, width,
			  key->file && !body->is_disassembled ? "Offset" : "Address");
	buffer_text(out, key->holder == key->function ? "" : "inlined into ");
	columns_add(out, key->holder->name, 100);
	if (printer->listing.bodies.count == 1)
		return;
	/* Only their symbols tell overloads apart. */
	if (body->symbol && *body->symbol && !same_string(body->symbol, key->holder->name)) {
		buffer_text(out, " (");
		columns_add(out, body->symbol, 100);
		buffer_char(out, ')');
	}
	buffer_printf(out, ": %s",
		      share_text(measure(printer, body->spot->weights.self) +
					 measure(printer, body->spot->weights.callees),
				 measure(printer, printer->whole))
			      .text);
}

static struct tacho_error *add_body(struct printer *printer, const struct listed_body *body)
{
	const struct listed_instruction *rows = body->instructions.items, *before = NULL;
	size_t count = body->instructions.count;
	bool is_whole = printer->options->shows_all || count <= SHORT_IN_INSTRUCTIONS;
	int width = MAX(7, (67 - __builtin_clzll(rows[count - 1].address | 1)) / 4);
	bool has_skipped = false;

	add_body_title(printer, width, body);
	TRY(end_line(printer));
	for (const struct listed_instruction *row = rows; row < rows + count; row++) {
		if (!is_whole && !is_near_weight(body, (size_t)(row - rows))) {
			has_skipped = true;
			continue;
		}
		if (has_skipped || (before && row->follows_gap)) {
			TRY(add_ellipsis(printer, width));
			before = NULL;
		}
		if (row->source && !printer->options->without_source &&
		    (!before || !before->source || before->line != row->line ||
		     before->inlined != row->inlined || !same_string(before->source, row->source)))
			TRY(add_origin(printer, width, row));
		TRY(add_instruction(printer, width, body, row));
		has_skipped = false;
		before = row;
	}
	return has_skipped ? add_ellipsis(printer, width) : NULL;
}

static struct tacho_error *add_heading(struct printer *printer, const struct merged_event *event)
{
	const struct spot *spot = printer->listing.function;
	const struct function *function = spot->key.function;
	uint64_t samples = total_samples(&spot->weights);
	uint64_t all = measure(printer, (struct amount){ .samples = event->totals.whole_samples,
							 .weight = event->totals.whole_weight });
	uint64_t self = measure(printer, spot->weights.self);
	uint64_t own = measure(printer, spot->innermost);
	uint64_t callees = measure(printer, spot->weights.callees);
	struct buffer *out = printer->out;

	paint(printer, ANSI_BOLD);
	text_add_printable(out, function->name);
	paint(printer, ANSI_PLAIN);
	buffer_text(out, *function->file ? " in " : "");
	text_add_printable(out, function->file);
	buffer_char(out, '\n');
	add_counted(out, samples, "sample");
	buffer_printf(out, ", %s of ", share_text(self + callees, all).text);
	text_add_printable(out, event->described.name);
	buffer_printf(out, ": %s itself", share_text(own, all).text);
	if (self > own)
		buffer_printf(out, ", %s inlined code", share_text(self - own, all).text);
	if (callees || (event->described.attr.sample_type & PERF_SAMPLE_CALLCHAIN))
		buffer_printf(out, ", %s callees\n", share_text(callees, all).text);
	else
		buffer_text(
			out,
			"\nNo stacks were recorded, so callees are left out; record with -g.\n");
	if (event->totals.truncated)
		buffer_printf(out, "%s of stacks are truncated, so some callees may be left out.\n",
			      limits_truncated_share(&event->totals).text);
	buffer_printf(out, "The shares below are of %s.",
		      printer->options->shares_are_global ? "the whole profile"
							  : "this function's samples");
	return end_line(printer);
}

/* Gives the first reason for which a body has no instructions. */
static struct tacho_error *disassemble(struct printer *printer, size_t count)
{
	struct listing *listing = &printer->listing;
	struct tacho_error *error = NULL;

	for (size_t i = 0; i < count; i++)
		error = error_first(error, listing_disassemble(listing, &listing->bodies.items[i],
							       printer->options->wants_intel));
	return error;
}

struct tacho_error *export_annotation(const struct sample_source *source,
				      const struct spot *function,
				      const struct annotation_options *options, struct sink *sink)
{
	const struct merged_event *event = source->events.items[function->key.event];
	scoped(printer_deinit) struct printer printer = {
		.options = options,
		.notices = source->options.notices,
		.sink = sink,
		.out = &sink->text,
		.whole = { .samples = total_samples(&function->weights),
			   .weight = total_weight(&function->weights) },
	};
	struct listing *listing = &printer.listing;

	if (options->shares_are_global)
		printer.whole = (struct amount){ .samples = event->totals.whole_samples,
						 .weight = event->totals.whole_weight };
	TRY(listing_init(listing, function));
	size_t shown = options->shows_all ? listing->bodies.count
					  : MIN(listing->bodies.count, MOST_BODIES);
	struct tacho_error *error = disassemble(&printer, shown);

	/* Without code to show, it served only to find the function's first and last line. */
	if (options->without_code)
		tacho_error_free(take(error));
	TRY(mention(&printer, "disassembly", error));
	TRY(add_heading(&printer, event));
	if (!options->without_source)
		TRY(add_source(&printer));
	if (options->without_code)
		return NULL;
	for (size_t i = 0; i < shown; i++)
		TRY(add_body(&printer, &listing->bodies.items[i]));
	if (shown < listing->bodies.count)
		buffer_printf(&sink->text, "\nIts code is in %s more places; --all shows them.\n",
			      grouped(listing->bodies.count - shown).text);
	return NULL;
}
