/* The flame graph as text, with the outermost functions at the top. */
#include "export/columns.h"
#include "tui/page.h"

struct box {
	uint64_t id;	/* of its whole stack */
	uint64_t start; /* the weight to its left */
	uint32_t depth;
	bool matches, is_within_match;
};

struct flame {
	struct stacks stacks;
	struct tree_walk walk;
	struct box *boxes; /* by node; NULL without samples */
	uint32_t selected, zoomed;
	uint64_t matched;
};

static uint32_t parent_of(const struct flame *flame, uint32_t node)
{
	return flame->stacks.tree.nodes.items[node].parent;
}

static uint64_t weight_of(const struct flame *flame, uint32_t node)
{
	return flame->stacks.sums[node].weight;
}

static bool is_within(const struct flame *flame, uint32_t node, uint32_t outer)
{
	while (node > outer)
		node = parent_of(flame, node);
	return node == outer;
}

static const char *name_of(const struct flame *flame, uint32_t node)
{
	const struct function *function = stacks_function(&flame->stacks, node);

	return function ? function->name : "all";
}

/* The heaviest first, so that those too narrow to draw leave one gap. */
static int compare_siblings(const void *context, uint32_t a, uint32_t b)
{
	const struct flame *flame = context;
	int order = COMPARE(weight_of(flame, b), weight_of(flame, a));

	return order ?: strcmp(name_of(flame, a), name_of(flame, b)) ?: COMPARE(a, b);
}

/* What is worked out once for each function. */
struct label {
	uint64_t id;
	bool matches;
};

static void lay_out_children(struct page *page, uint32_t parent, struct label *labels)
{
	struct flame *flame = page->content;
	const struct box *outer = &flame->boxes[parent];
	uint64_t start = outer->start;

	for (uint32_t node = flame->walk.first_child[parent]; node != NO_NODE;
	     node = flame->walk.next_sibling[node]) {
		const struct function *function = stacks_function(&flame->stacks, node);
		struct label *label = &labels[flame->stacks.tree.nodes.items[node].label];
		struct box *box = &flame->boxes[node];

		if (!label->id)
			*label = (struct label){ function_id(function),
						 *page->filter &&
							 page_matches(page, function->name) };
		*box = (struct box){ hash_mix(outer->id, label->id) | 1, start, outer->depth + 1,
				     label->matches, label->matches || outer->is_within_match };
		start += weight_of(flame, node);
		if (box->matches && !outer->is_within_match)
			flame->matched += weight_of(flame, node);
		if (box->id == page->zoomed)
			flame->zoomed = node;
		/* At first, the widest box of the function that the page was opened from. */
		if (page->selected
			    ? box->id == page->selected
			    : label->id == page->function.id &&
				      (!flame->selected ||
				       weight_of(flame, node) > weight_of(flame, flame->selected)))
			flame->selected = node;
	}
}

static void keep_place(struct page *page)
{
	const struct flame *flame = page->content;

	page->selected = flame->boxes[flame->selected].id;
	page->zoomed = flame->zoomed ? flame->boxes[flame->zoomed].id : 0;
}

static struct tacho_error *build(struct page *page, const struct view *view)
{
	struct flame *flame = page->content;
	struct scope scope = page_scope(page, view);

	if (!scope.section)
		return NULL;
	TRY(stacks_init(&flame->stacks, &scope));
	if (!weight_of(flame, 0))
		return NULL;
	size_t count = flame->stacks.tree.nodes.count;
	scoped_memory struct label *labels =
		calloc(scope.profile->places.count + 1, sizeof(*labels));

	flame->boxes = calloc(count, sizeof(*flame->boxes));
	if (!labels || !flame->boxes ||
	    !tree_walk_init(&flame->walk, &flame->stacks.tree, compare_siblings, flame))
		return error_no_memory();
	flame->boxes[0].id = 1;
	for (uint32_t node = 0; node < count; node++)
		lay_out_children(page, node, labels);
	if (!is_within(flame, flame->selected, flame->zoomed))
		flame->selected = flame->zoomed;
	if (!page->selected)
		keep_place(page);
	return NULL;
}

static void deinit(void *content)
{
	struct flame *flame = content;

	tree_walk_deinit(&flame->walk);
	stacks_deinit(&flame->stacks);
	free(flame->boxes);
}

static enum style style_of(const struct flame *flame, uint32_t node)
{
	const struct function *function = stacks_function(&flame->stacks, node);

	if (node == flame->selected)
		return STYLE_BOX_SELECTED;
	if (flame->boxes[node].matches)
		return STYLE_BOX_MATCH;
	switch (function ? function->kind : FUNCTION_TRUNCATED) {
	case FUNCTION_KERNEL:
		return STYLE_BOX_KERNEL;
	case FUNCTION_JIT:
		return STYLE_BOX_JIT;
	case FUNCTION_WAIT:
		return STYLE_BOX_WAIT;
	case FUNCTION_TRUNCATED:
	case FUNCTION_UNSAMPLED:
		return STYLE_BOX_MARK;
	default:
		return (enum style)(STYLE_BOX_USER +
				    (function_id(function) >> 1) %
					    (STYLE_BOX_USER_LAST - STYLE_BOX_USER + 1));
	}
}

static int column_of(const struct flame *flame, uint64_t position, int width)
{
	uint64_t whole = MAX(weight_of(flame, flame->zoomed), 1);
	uint64_t part = MIN(minus(position, flame->boxes[flame->zoomed].start), whole);

	return (int)(((unsigned __int128)part * (unsigned)width + whole / 2) / whole);
}

/* False if it is too narrow or too deep to draw, as all within it are then. */
static bool draw_box(const struct page *page, struct area area, uint32_t node)
{
	const struct flame *flame = page->content;
	const struct box *box = &flame->boxes[node];
	int width = area.canvas->width;
	struct pen pen = { area.canvas, area.top + (int)box->depth - (int)page->top,
			   column_of(flame, box->start, width),
			   column_of(flame, box->start + weight_of(flame, node), width) };

	if (node == flame->selected && !pen_room(&pen)) {
		pen.x = MIN(pen.x, width - 1);
		pen.end = pen.x + 1;
	}
	if (!pen_room(&pen) || pen.y >= area.top + area.height)
		return false;
	if (pen.y >= area.top) {
		enum style style = style_of(flame, node);

		pen_text(&pen, style, pen_room(&pen) > 1 ? "|" : "");
		pen_name(&pen, style, pen_room(&pen) > 2 ? name_of(flame, node) : "");
		pen_fill(&pen, style);
	}
	return true;
}

static void draw_details(const struct page *page, const struct view *view, struct pen pen)
{
	const struct flame *flame = page->content;
	const struct function *function = stacks_function(&flame->stacks, flame->selected);
	uint64_t whole = view->section->totals.whole_weight;
	scoped_buffer text = { 0 };

	if (*page->filter)
		buffer_printf(&text, " %s match;", share_text(flame->matched, whole).text);
	buffer_printf(
		&text,
		" %s total, %s self: ", share_text(weight_of(flame, flame->selected), whole).text,
		share_text(flame->stacks.tree.nodes.items[flame->selected].own.weight, whole).text);
	pen_text(&pen, STYLE_PLAIN, buffer_string(&text));
	pen_name(&pen, STYLE_STRONG, name_of(flame, flame->selected));
	pen_text(&pen, STYLE_PLAIN, "  ");
	pen_text(&pen, STYLE_FAINT, function ? function_file(function) : "");
}

/* The node after `node` and, unless `descends`, its descendants; NO_NODE past the zoomed one's. */
static uint32_t next_in_zoom(const struct flame *flame, uint32_t node, bool descends)
{
	node = descends ? tree_walk_next(&flame->walk, node) : tree_walk_skip(&flame->walk, node);
	return node != NO_NODE && flame->boxes[node].depth > flame->boxes[flame->zoomed].depth
		       ? node
		       : NO_NODE;
}

static void draw(struct page *page, const struct view *view, struct area area)
{
	const struct flame *flame = page->content;
	struct pen first = area_take_first(&area);

	if (!flame->boxes) {
		pen_text(&first, STYLE_FAINT, " No samples.");
		return;
	}
	draw_details(page, view, first);
	/* A few of its callees stay in sight below the selection. */
	size_t margin = (size_t)area.height / 4;

	page->cursor = flame->boxes[flame->selected].depth;
	page_scroll(page, (size_t)area.height - margin, SIZE_MAX);
	for (uint32_t node = flame->zoomed; node;)
		draw_box(page, area, node = parent_of(flame, node));
	for (uint32_t node = flame->zoomed; node != NO_NODE;)
		node = next_in_zoom(flame, node, draw_box(page, area, node));
	draw_box(page, area, flame->selected);
}

/* The next box at the selection's depth, or the selection if it is the last. */
static uint32_t neighbour(const struct flame *flame, bool to_right)
{
	uint32_t depth = flame->boxes[flame->selected].depth, before = flame->selected;
	bool has_passed = false;

	for (uint32_t node = flame->zoomed; node != NO_NODE;
	     node = next_in_zoom(flame, node, flame->boxes[node].depth < depth)) {
		if (flame->boxes[node].depth != depth)
			continue;
		if (has_passed)
			return node;
		has_passed = node == flame->selected;
		if (has_passed && !to_right)
			return before;
		before = node;
	}
	return flame->selected;
}

static void move_to_depth(struct flame *flame, size_t depth)
{
	while (flame->boxes[flame->selected].depth > depth)
		flame->selected = parent_of(flame, flame->selected);
	while (flame->boxes[flame->selected].depth < depth &&
	       flame->walk.first_child[flame->selected] != NO_NODE)
		flame->selected = flame->walk.first_child[flame->selected];
	if (depth < flame->boxes[flame->zoomed].depth)
		flame->zoomed = flame->selected;
}

static bool press(struct page *page, int key)
{
	struct flame *flame = page->content;

	if (!flame->boxes)
		return false;
	size_t depth = flame->boxes[flame->selected].depth;

	if (page_move(page, key, &depth, UINT32_MAX))
		move_to_depth(flame, depth);
	else if (key == PRESS_LEFT || key == PRESS_RIGHT)
		flame->selected = neighbour(flame, key == PRESS_RIGHT);
	else if (key == PRESS_ENTER)
		flame->zoomed = flame->selected;
	else if (key == PRESS_ESCAPE && flame->zoomed)
		flame->zoomed = 0;
	else
		return false;
	keep_place(page);
	return true;
}

static struct choice choice(const struct page *page, const struct view *view)
{
	const struct flame *flame = page->content;

	(void)view;
	return (struct choice){ .function = stacks_function(&flame->stacks, flame->selected) };
}

const struct page_kind flame_page = {
	.title = "Flame graph",
	.hints = "Enter zoom,c calls,a annotate,/ search",
	.content_size = sizeof(struct flame),
	.takes_filter = true,
	.build = build,
	.deinit = deinit,
	.draw = draw,
	.press = press,
	.choice = choice,
};
