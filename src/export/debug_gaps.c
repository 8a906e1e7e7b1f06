/* Which binaries that matter to a profile lack symbols or debug information. */
#include "export/debug_gaps.h"

#include "base/file.h"
#include "export/columns.h"

enum {
	NOTABLE_PERCENT = 5,
	MOST_KINDS = 2,
	MOST_NAMES = 3,
	WIDEST_NAME = 30,
};

static const struct {
	const char *cause, *remedy;
} gaps[] = {
	[DEBUG_INCOMPLETE] = { "Debug information is incomplete for",
			       "Restore the .dwo or dwz files." },
	[DEBUG_NO_INFO] = { "No debug information for", "Compile with -g, or use debuginfod." },
	[DEBUG_NO_SYMBOLS] = { "No symbols for", "Keep it unstripped, or use debuginfod." },
	[DEBUG_UNUSABLE] = { "Debug information is damaged, or expands too far, in",
			     "Build it again, without compression." },
	[DEBUG_OTHER_BUILD] = { "No debug information for the recorded build of",
				"It has been replaced: record again, or point --symfs at that "
				"build." },
	[DEBUG_NO_BINARY] = { "No debug information for the missing",
			      "Point --symfs at a copy, or use debuginfod." },
};

struct binary_share {
	struct known_file *file;
	double all, nameless; /* percentages, added up over the sections */
	enum debug_state state;
};

struct survey {
	ARRAY(struct binary_share) binaries;
	struct map by_file; /* the index, plus 1 */
};

static void survey_deinit(struct survey *survey)
{
	free(survey->binaries.items);
	map_deinit(&survey->by_file);
}

static bool add_share(struct survey *survey, const struct place *place, double share)
{
	/* Neither the kernel nor the vDSO is the user's to build. */
	if (!place->file || place->function->kind != FUNCTION_USER || *place->function->file == '[')
		return true;
	size_t index = map_get(&survey->by_file, (uintptr_t)place->file).number - 1;

	if (index >= survey->binaries.count) {
		index = survey->binaries.count;
		if (!array_add(&survey->binaries, (struct binary_share){ .file = place->file }) ||
		    !map_put_number(&survey->by_file, (uintptr_t)place->file, index + 1))
			return false;
	}
	struct binary_share *binary = &survey->binaries.items[index];

	binary->all += share;
	binary->nameless += place->function->naming == NAMED_BY_SYMBOL ? 0 : share;
	return true;
}

static int compare_shares(const void *left, const void *right)
{
	const struct binary_share *a = left, *b = right;

	return COMPARE(b->all, a->all)
		       ?: strcmp(known_file_path(a->file), known_file_path(b->file));
}

/* Names those in the state, and marks them as told of. */
static void add_gap(struct survey *survey, enum debug_state state, size_t width, struct buffer *out)
{
	size_t used = strlen(gaps[state].cause), named = 0, others = 0;

	buffer_text(out, gaps[state].cause);
	array_each(binary, &survey->binaries) {
		if (binary->state != state)
			continue;
		const char *name = file_base_name(known_file_path(binary->file));
		size_t room = minus(width, used + strlen(",  and 99 more."));

		binary->state = DEBUG_PRESENT;
		if (named &&
		    (others || named == MOST_NAMES || MIN(columns_of(name), WIDEST_NAME) > room)) {
			others++;
			continue;
		}
		buffer_text(out, named++ ? ", " : " ");
		used += strlen(", ") + columns_add(out, name, MIN(room, WIDEST_NAME));
	}
	if (others)
		buffer_printf(out, " and %zu more", others);
	buffer_printf(out, ".%c%s\n",
		      others || used + 2 + strlen(gaps[state].remedy) > width ? '\n' : ' ',
		      gaps[state].remedy);
}

struct tacho_error *export_debug_gaps(const struct profile *profile, size_t width,
				      struct buffer *out)
{
	const struct source_options *options = &profile->source->options;
	scoped(survey_deinit) struct survey survey = { 0 };
	size_t kinds = 0;

	array_each(section, &profile->sections)
		array_each(node, &section->tree.nodes)
			if (node->own.weight && node->parent != NO_NODE &&
			    !add_share(&survey, profile_place(profile, node),
				       percent(node->own.weight, section->totals.weight)))
				return error_no_memory();
	array_sort(&survey.binaries, compare_shares);
	/* Debug information is slow to open, so it is not sought where names were all that was
	 * wanted. */
	array_each(binary, &survey.binaries)
		if ((options->wants_inlined || options->wants_lines
			     ? binary->all
			     : binary->nameless) >= NOTABLE_PERCENT)
			binary->state = known_file_debug_state(binary->file);
	array_each(binary, &survey.binaries) {
		if (binary->state == DEBUG_PRESENT || kinds == MOST_KINDS)
			continue;
		buffer_text(out, kinds++ ? "" : "\n");
		add_gap(&survey, binary->state, MAX(width, 80), out);
	}
	return NULL;
}
