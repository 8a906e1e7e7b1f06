/* Folded stacks. */
#include "export/folded.h"

#include "base/scoped.h"
#include "base/text.h"
#include "export/string_table.h"
#include "input/folded_input.h"

/* The stacks again, labelled by their text: functions of different files may share a name. */
struct folding {
	struct string_table labels;
	struct tree tree;
	struct buffer scratch;
};

static void folding_deinit(struct folding *folding)
{
	string_table_deinit(&folding->labels);
	tree_deinit(&folding->tree);
	buffer_deinit(&folding->scratch);
}

/* Gives the label plus 1; 0 when out of memory. */
static uint32_t label_for(struct folding *folding, const char *name, const char *suffix)
{
	struct buffer *scratch = &folding->scratch;

	scratch->size = 0;
	buffer_text(scratch, *name ? name : "[unnamed]");
	buffer_text(scratch, suffix);
	for (size_t i = 0; i < scratch->size; i++)
		if (scratch->bytes[i] == ';')
			scratch->bytes[i] = ':';
	uint32_t label = string_table_add(&folding->labels, buffer_string(scratch));

	return scratch->failed || folding->labels.failed ? 0 : label + 1;
}

static const char *suffix_of(const struct function *function)
{
	if (same_string(function->file, WAKER_FILE))
		return WAKER_SUFFIX;
	return function->kind == FUNCTION_KERNEL ? "_[k]"
	       : function->kind == FUNCTION_JIT	 ? "_[j]"
						 : "";
}

static bool fold(const struct profile *profile, const struct tree *tree, bool by_period,
		 struct folding *folding)
{
	scoped_memory uint32_t *labels = calloc(profile->places.count + 1, sizeof(*labels));
	scoped_memory uint32_t *folded = calloc(tree->nodes.count + 1, sizeof(*folded));

	for (size_t i = 0; labels && folded && i < tree->nodes.count; i++) {
		const struct tree_node *node = &tree->nodes.items[i];
		uint32_t label;

		folded[i] = node->parent == NO_NODE ? NO_NODE : folded[node->parent];
		if (node->parent == NO_NODE) {
			const char *thread = profile->origins.items[node->label].thread;

			if (same_string(thread, NO_THREAD_NAME))
				continue;
			label = label_for(folding, thread, "");
		} else {
			const struct function *function = profile_place(profile, node)->function;

			label = labels[node->label] =
				labels[node->label]
					?: label_for(folding, function->name, suffix_of(function));
		}
		if (!label || !tree_descend(&folding->tree, &folded[i], label - 1))
			return false;
		folding->tree.nodes.items[folded[i]].own.weight +=
			by_period ? node->own.weight : node->own.samples;
	}
	return labels && folded;
}

static const char *text_of(const struct folding *folding, uint32_t node)
{
	return folding->labels.texts.items[folding->tree.nodes.items[node].label];
}

static int compare_texts(const void *context, uint32_t a, uint32_t b)
{
	return strcmp(text_of(context, a), text_of(context, b));
}

static struct tacho_error *write_lines(struct folding *folding, struct sink *sink)
{
	scoped(tree_walk_deinit) struct tree_walk walk = { 0 };
	scoped_memory size_t *ends = calloc(folding->tree.nodes.count + 1, sizeof(*ends));
	struct buffer *path = &folding->scratch;

	if (!ends || !tree_walk_init(&walk, &folding->tree, compare_texts, folding))
		return error_no_memory();
	for (uint32_t at = walk.first_root; at != NO_NODE; at = tree_walk_next(&walk, at)) {
		const struct tree_node *node = &folding->tree.nodes.items[at];

		path->size = node->parent == NO_NODE ? 0 : ends[node->parent];
		if (node->parent != NO_NODE)
			buffer_char(path, ';');
		buffer_text(path, text_of(folding, at));
		ends[at] = path->size;
		if (!node->own.weight)
			continue;
		TRY(buffer_error(path));
		buffer_add(&sink->text, path->bytes, path->size);
		buffer_printf(&sink->text, " %lu\n", node->own.weight);
		TRY(sink_flush_if_full(sink));
	}
	return NULL;
}

struct tacho_error *export_folded(const struct profile *profile, const struct section *section,
				  bool by_period, struct sink *sink)
{
	scoped(folding_deinit) struct folding folding = { 0 };

	return fold(profile, &section->tree, by_period, &folding) ? write_lines(&folding, sink)
								  : error_no_memory();
}
