/* The source files that a page names, and the text of their hot lines. */
#include "base/scoped.h"
#include "base/setback.h"
#include "flame/page.h"
#include "symbol/source_trust.h"

enum {
	MOST_HOT_LINES = 4000,
	CONTEXT_LINES = 2,
	LONGEST_LINE = 400
};

struct hot_line {
	uint32_t source, line; /* the first is an index among the sources */
	double share;
	struct known_file *binary; /* that names it; NULL if a text does */
};

struct source_list {
	ARRAY(const char *) sources;
	struct map number_by_path; /* the index plus 1 */
	ARRAY(struct hot_line) lines;
};

static void source_list_deinit(struct source_list *list)
{
	free(list->sources.items);
	map_deinit(&list->number_by_path);
	free(list->lines.items);
}

static int compare_shares(const void *left, const void *right)
{
	const struct hot_line *a = left, *b = right;

	return COMPARE(b->share, a->share) ?: COMPARE(a->source, b->source) ?: COMPARE(a->line, b->line);
}

static int compare_positions(const void *left, const void *right)
{
	const struct hot_line *a = left, *b = right;

	return COMPARE(a->source, b->source) ?: COMPARE(a->line, b->line);
}

/* By place, its shares of the events added up. NULL when out of memory. */
static double *weigh_places(const struct profile *profile)
{
	scoped_memory double *shares = calloc(profile->places.count + 1, sizeof(*shares));

	array_each(section, &profile->sections) {
		scoped_memory struct amount *sums = tree_sum(&section->tree);

		if (!shares || !sums)
			return NULL;
		array_each(node, &section->tree.nodes)
			if (node->parent != NO_NODE)
				shares[node->label] +=
					percent(sums[node - section->tree.nodes.items].weight,
						section->totals.weight);
	}
	return take(shares);
}

static struct tacho_error *add_places(const struct profile *profile, struct source_list *list,
				      struct buffer *out)
{
	scoped_memory double *shares = weigh_places(profile);

	if (!shares)
		return error_no_memory();
	buffer_text(out, "\"placeSources\":[");
	for (size_t i = 0; i < profile->places.count; i++) {
		const struct place *place = &profile->places.items[i];
		uint64_t number = map_get(&list->number_by_path, (uintptr_t)place->source).number;

		if (place->source && !number) {
			number = list->sources.count + 1;
			if (!array_add(&list->sources, place->source) ||
			    !map_put_number(&list->number_by_path, (uintptr_t)place->source,
					    number))
				return error_no_memory();
		}
		buffer_printf(out, "%s%ld,%u", i ? "," : "", (long)number - 1, place->line);
		if (number && place->line &&
		    !array_add(&list->lines, (struct hot_line){ (uint32_t)number - 1, place->line,
								shares[i], place->file }))
			return error_no_memory();
	}
	buffer_text(out, "],");
	return NULL;
}

static bool is_newer_than_binary(const struct source_file *file, struct known_file *known)
{
	struct timespec built;

	return known && known_file_build_time(known, &built) &&
	       file->modified.tv_sec > built.tv_sec;
}

/* One of the binaries that name the path, and for which it may be read; or NULL. */
static struct known_file *find_trusted_binary(const char *path, const struct hot_line *lines,
					      size_t count)
{
	for (size_t i = 0; i < count; i++)
		if ((!i || lines[i].binary != lines[i - 1].binary) &&
		    source_is_trusted(path, lines[i].binary))
			return lines[i].binary;
	return NULL;
}

/* Lines that are not at hand are no error: the page shows their numbers. */
static void add_text(const char *path, const struct hot_line *lines, size_t count,
		     const struct source_search *search, struct buffer *out)
{
	scoped(source_file_deinit) struct source_file file = { 0 };
	struct known_file *trusted = find_trusted_binary(path, lines, count);
	struct tacho_error *error = source_file_load(&file, path, trusted, search);
	scoped_buffer text = { 0 };
	uint64_t next = 1;

	if (error) {
		errno = tacho_error_errno(error);
		setback_note();
		tacho_error_free(error);
		return;
	}
	buffer_printf(out, ",\"isChanged\":%s,\"lines\":{",
		      is_newer_than_binary(&file, trusted ?: lines->binary) ? "true" : "false");
	for (const struct hot_line *hot = lines; hot < lines + count; hot++)
		for (uint64_t line = MAX(next, minus(hot->line, CONTEXT_LINES));
		     line <= MIN((uint64_t)hot->line + CONTEXT_LINES, file.starts.count); line++) {
			buffer_printf(out, "%s\"%lu\":", next > 1 ? "," : "", line);
			text.size = 0;
			source_file_add_line(&file, (uint32_t)line, true, &text);
			text.size = MIN(text.size, (size_t)LONGEST_LINE);
			page_add_text(out, buffer_string(&text));
			next = line + 1;
		}
	buffer_char(out, '}');
	out->failed |= text.failed;
}

struct tacho_error *page_add_sources(const struct flame_graph *graph,
				     const struct source_search *search, struct buffer *out)
{
	scoped(source_list_deinit) struct source_list list = { 0 };
	size_t start = 0;

	TRY(add_places(&graph->profiles[SIDE_NEW], &list, out));
	array_sort(&list.lines, compare_shares);
	list.lines.count = search ? MIN(list.lines.count, (size_t)MOST_HOT_LINES) : 0;
	array_sort(&list.lines, compare_positions);
	buffer_text(out, "\"sources\":[");
	for (uint32_t i = 0; i < list.sources.count; i++) {
		size_t end = count_up_to(list.lines.items, list.lines.count, source, i);

		buffer_text(out, i ? ",{\"path\":" : "{\"path\":");
		page_add_text(out, list.sources.items[i]);
		if (start < end)
			add_text(list.sources.items[i], list.lines.items + start, end - start,
				 search, out);
		buffer_char(out, '}');
		start = end;
	}
	buffer_text(out, "],");
	return NULL;
}
