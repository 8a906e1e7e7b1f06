/* The tables from which the Firefox Profiler reads a thread's stacks. */
#include "export/firefox_tables.h"

#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"
#include "export/digits.h"

enum category {
	CATEGORY_OTHER,
	CATEGORY_USER,
	CATEGORY_KERNEL,
	CATEGORY_JIT,
	CATEGORY_BLOCKED,
	CATEGORY_RUNNABLE,
	CATEGORY_TRUNCATED,
};

enum {
	RESOURCE_IS_LIBRARY = 1
};

/* A cell that refers to nothing. The format spells that in two ways. */
#define NOTHING UINT32_MAX

struct column {
	const char *name;
	const char *nothing;  /* how it is spelled here */
	const char *constant; /* of all rows; then the rows have no cell for it */
};

static const struct column stack_columns[] = { { .name = "frame" }, { .name = "prefix" }, { 0 } };
static const struct column frame_columns[] = {
	{ .name = "func" },
	{ .name = "category" },
	{ .name = "line" },
	{ .name = "inlineDepth" },
	{ .name = "nativeSymbol" },
	{ .name = "address", .constant = "-1" },
	{ .name = "subcategory", .constant = "0" },
	{ .name = "innerWindowID", .constant = "0" },
	{ .name = "column", .constant = "null" },
	{ 0 },
};
static const struct column function_columns[] = {
	{ .name = "name" },
	{ .name = "source" },
	{ .name = "resource", .nothing = "-1" },
	{ .name = "isJS", .constant = "false" },
	{ .name = "relevantForJS", .constant = "false" },
	{ .name = "lineNumber", .constant = "null" },
	{ .name = "columnNumber", .constant = "null" },
	{ 0 },
};
static const struct column resource_columns[] = {
	{ .name = "lib" },
	{ .name = "name" },
	{ .name = "type" },
	{ .name = "host", .constant = "null" },
	{ 0 },
};
static const struct column symbol_columns[] = {
	{ .name = "libIndex" },
	{ .name = "name" },
	{ .name = "address", .constant = "0" },
	{ .name = "functionSize", .constant = "null" },
	{ 0 },
};

struct table {
	struct buffer cells;   /* row by row */
	struct map row_by_key; /* plus 1 */
	uint32_t rows;
};

struct thread_tables {
	struct firefox_shared *shared;
	struct table stacks, frames, functions, resources, symbols;
};

static void thread_tables_deinit(struct thread_tables *tables)
{
	struct table *all[] = { &tables->stacks, &tables->frames, &tables->functions,
				&tables->resources, &tables->symbols };

	for (size_t i = 0; i < COUNT_OF(all); i++) {
		buffer_deinit(&all[i]->cells);
		map_deinit(&all[i]->row_by_key);
	}
}

void firefox_shared_deinit(struct firefox_shared *shared)
{
	code_sites_deinit(&shared->sites);
	string_table_deinit(&shared->strings);
	string_table_deinit(&shared->sources);
	free(shared->source_by_function);
	tree_walk_deinit(&shared->walk);
	free(shared->stack_by_node);
}

/* A function can have only one file, so it gets that of most of its places, by a majority vote. */
static bool choose_sources(struct firefox_shared *shared)
{
	const struct profile *profile = &shared->exported->profile;
	size_t count = profile->source->shared.functions.all.count + 1;
	scoped_memory uint32_t *leads = calloc(count, sizeof(*leads));
	const char **sources = shared->source_by_function = calloc(count, sizeof(*sources));

	if (!leads || !sources)
		return false;
	array_each(place, &profile->places) {
		uint32_t function = place->function->index;

		if (!place->source)
			continue;
		if (!leads[function])
			sources[function] = place->source;
		if (sources[function] == place->source)
			leads[function]++;
		else
			leads[function]--;
	}
	return true;
}

struct tacho_error *firefox_shared_init(struct firefox_shared *shared,
					const struct exported *exported)
{
	const struct tree *stacks = &exported->section->tree;

	shared->exported = exported;
	shared->stack_by_node = calloc(stacks->nodes.count + 1, sizeof(uint32_t));
	if (!shared->stack_by_node || !choose_sources(shared) ||
	    !tree_walk_init(&shared->walk, stacks, NULL, NULL))
		return error_no_memory();
	return code_sites_init(&shared->sites, exported);
}

void firefox_add_categories(struct buffer *out)
{
	static const struct {
		const char *name, *colour;
	} categories[] = {
		[CATEGORY_OTHER] = { "Other", "grey" },
		[CATEGORY_USER] = { "User", "yellow" },
		[CATEGORY_KERNEL] = { "Kernel", "orange" },
		[CATEGORY_JIT] = { "JIT", "green" },
		[CATEGORY_BLOCKED] = { "Blocked", "lightblue" },
		[CATEGORY_RUNNABLE] = { "Runnable", "purple" },
		[CATEGORY_TRUNCATED] = { "Truncated", "red" },
	};

	for (size_t i = 0; i < COUNT_OF(categories); i++)
		buffer_printf(out,
			      "%c{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
			      i ? ',' : '[', categories[i].name, categories[i].colour);
	buffer_char(out, ']');
}

static enum category category_of(const struct function *function)
{
	switch (function->kind) {
	case FUNCTION_KERNEL:
		return CATEGORY_KERNEL;
	case FUNCTION_JIT:
		return CATEGORY_JIT;
	case FUNCTION_TRUNCATED:
	case FUNCTION_UNSAMPLED:
		return CATEGORY_TRUNCATED;
	case FUNCTION_WAIT:
		return same_string(function->name, BLOCKED_NAME) ? CATEGORY_BLOCKED
								 : CATEGORY_RUNNABLE;
	default:
		return CATEGORY_USER;
	}
}

/* True if the key is new: then the caller adds the cells of its row. */
static bool claim_row(struct table *table, uint64_t key, uint32_t *row)
{
	uint64_t known = map_get(&table->row_by_key, key).number;

	*row = known ? (uint32_t)known - 1 : table->rows++;
	if (!known)
		table->cells.failed |= !map_put_number(&table->row_by_key, key, table->rows);
	return !known;
}

static uint32_t resource_row(struct thread_tables *tables, uint32_t binary)
{
	struct firefox_shared *shared = tables->shared;
	struct buffer *cells = &tables->resources.cells;
	uint32_t row = NOTHING;

	if (binary == NO_BINARY || !claim_row(&tables->resources, binary, &row))
		return row;
	buffer_u32(cells, binary);
	buffer_u32(cells,
		   string_table_add(&shared->strings,
				    file_base_name(shared->sites.binaries.items[binary].path)));
	buffer_u32(cells, RESOURCE_IS_LIBRARY);
	return row;
}

static uint32_t function_row(struct thread_tables *tables, const struct function *function,
			     uint32_t binary)
{
	struct firefox_shared *shared = tables->shared;
	const char *source = shared->source_by_function[function->index];
	struct buffer *cells = &tables->functions.cells;
	uint32_t row;

	if (!claim_row(&tables->functions, (uint64_t)binary << 32 | function->index, &row))
		return row;
	buffer_u32(cells, string_table_add(&shared->strings, function->name));
	buffer_u32(cells, source ? string_table_add(&shared->sources, source) : NOTHING);
	buffer_u32(cells, resource_row(tables, binary));
	return row;
}

/* The viewer marks a frame as inlined only if a symbol says into what. */
static uint32_t symbol_row(struct thread_tables *tables, const struct function *holder,
			   uint32_t binary)
{
	uint32_t row = NOTHING;

	if (binary == NO_BINARY ||
	    !claim_row(&tables->symbols, (uint64_t)binary << 32 | holder->index, &row))
		return row;
	buffer_u32(&tables->symbols.cells, binary);
	buffer_u32(&tables->symbols.cells,
		   string_table_add(&tables->shared->strings, holder->name));
	return row;
}

static uint32_t frame_row(struct thread_tables *tables, uint32_t site)
{
	const struct firefox_shared *shared = tables->shared;
	const struct profile *profile = &shared->exported->profile;
	const struct tree_node *sites = shared->sites.tree.nodes.items, *holder = &sites[site];
	const struct place *place = profile_place(profile, &sites[site]);
	uint32_t binary = shared->sites.binary_by_place[sites[site].label], depth = 0, row;
	struct buffer *cells = &tables->frames.cells;

	if (!claim_row(&tables->frames, site, &row))
		return row;
	for (; holder->parent != NO_NODE; holder = &sites[holder->parent])
		depth++;
	bool has_line =
		place->line && place->source == shared->source_by_function[place->function->index];

	buffer_u32(cells, function_row(tables, place->function, binary));
	buffer_u32(cells, category_of(place->function));
	buffer_u32(cells, has_line ? place->line : NOTHING);
	buffer_u32(cells, depth);
	buffer_u32(cells,
		   depth ? symbol_row(tables, profile_place(profile, holder)->function, binary)
			 : NOTHING);
	return row;
}

static void add_stacks(struct thread_tables *tables, uint32_t root)
{
	struct firefox_shared *shared = tables->shared;
	const struct tree_node *nodes = shared->exported->section->tree.nodes.items;
	uint32_t end = tree_walk_skip(&shared->walk, root);

	shared->stack_by_node[root] = NOTHING;
	for (uint32_t node = root; (node = tree_walk_next(&shared->walk, node)) != end;) {
		shared->stack_by_node[node] = tables->stacks.rows++;
		buffer_u32(&tables->stacks.cells, frame_row(tables, shared->sites.by_node[node]));
		buffer_u32(&tables->stacks.cells, shared->stack_by_node[nodes[node].parent]);
	}
}

static struct tacho_error *write_table(const char *name, const struct table *table,
				       const struct column *columns, struct sink *sink)
{
	const uint32_t *cells = (const void *)table->cells.bytes;
	size_t width = table->rows ? table->cells.size / sizeof(*cells) / table->rows : 0;
	struct buffer *out = &sink->text;

	TRY(buffer_error(&table->cells));
	buffer_printf(out, ",\"%s\":{\"length\":%u", name, table->rows);
	for (size_t i = 0; columns[i].name; i++) {
		buffer_printf(out, ",\"%s\":[", columns[i].name);
		for (size_t row = 0; row < table->rows; row++) {
			if (row)
				buffer_char(out, ',');
			if (columns[i].constant)
				buffer_text(out, columns[i].constant);
			else if (cells[row * width + i] == NOTHING)
				buffer_text(out, columns[i].nothing ?: "null");
			else
				add_decimal(out, cells[row * width + i], 0);
			TRY(sink_flush_if_full(sink));
		}
		buffer_char(out, ']');
	}
	buffer_char(out, '}');
	return NULL;
}

struct tacho_error *firefox_write_tables(struct firefox_shared *shared, uint32_t root,
					 struct sink *sink)
{
	scoped(thread_tables_deinit) struct thread_tables tables = { .shared = shared };

	if (root != NO_NODE)
		add_stacks(&tables, root);
	TRY(write_table("stackTable", &tables.stacks, stack_columns, sink));
	TRY(write_table("frameTable", &tables.frames, frame_columns, sink));
	TRY(write_table("funcTable", &tables.functions, function_columns, sink));
	TRY(write_table("resourceTable", &tables.resources, resource_columns, sink));
	return write_table("nativeSymbols", &tables.symbols, symbol_columns, sink);
}
