/* A flame graph as a picture. */
#include "flame/svg.h"

#include <math.h>

#include "base/scoped.h"
#include "base/text.h"
#include "export/columns.h"
#include "flame/drawing.h"
#include "flame/warnings.h"

enum {
	WIDTH = 1200,
	MARGIN = 10,
	ROW = 17,
	WARNINGS_TOP = 70,
	WARNING_ROW = 14,
	GAP_ABOVE_BOXES = 6,
	WARNING_COLUMNS = 170,
	TITLE_COLUMNS = 120,
	FEWEST_LETTERS = 3
};

#define LETTER_WIDTH 6.7
#define NARROWEST 0.2

enum paint {
	PAINT_THREAD,
	PAINT_USER,
	PAINT_INLINED,
	PAINT_KERNEL,
	PAINT_JIT,
	PAINT_WAIT,
	PAINT_TRUNCATED,
	PAINT_UNSAMPLED,
	PAINT_MUCH_LESS,
	PAINT_LESS,
	PAINT_SAME,
	PAINT_MORE,
	PAINT_MUCH_MORE,
	PAINT_COUNT
};

/* They differ in lightness too, and no pair relies on telling red from green. */
static const struct {
	const char *meaning, *colour;
} paints[] = {
	[PAINT_THREAD] = { "thread", "#dcdfe4" },
	[PAINT_USER] = { "user", "#f2b04a" },
	[PAINT_INLINED] = { "inlined", "#fbe3a6" },
	[PAINT_KERNEL] = { "kernel", "#7dbbea" },
	[PAINT_JIT] = { "JIT", "#4fbf9f" },
	[PAINT_WAIT] = { "waiting", "#c9a3d9" },
	[PAINT_TRUNCATED] = { "truncated", "#9499a1" },
	[PAINT_UNSAMPLED] = { "unsampled CPU time", "#c4b8a8" },
	[PAINT_MUCH_LESS] = { "much less", "#5fa8e0" },
	[PAINT_LESS] = { "less", "#b9d9f2" },
	[PAINT_SAME] = { "within noise", "#e4e4e4" },
	[PAINT_MORE] = { "more", "#fbcfa3" },
	[PAINT_MUCH_MORE] = { "much more", "#f08a3c" },
};

struct picture {
	const struct flame_graph *graph;
	const struct section *section;
	struct drawing drawing;
	struct tree_walk walk;
	struct spot_on_page {
		uint64_t start; /* in weight */
		uint32_t depth;
	} * spots;
	uint32_t deepest, top; /* the second is where the boxes begin */
	struct name_list warnings;
	uint64_t used_paints;
	struct buffer text;
};

static void picture_deinit(struct picture *picture)
{
	tree_walk_deinit(&picture->walk);
	drawing_deinit(&picture->drawing);
	free(picture->spots);
	name_list_deinit(&picture->warnings);
	buffer_deinit(&picture->text);
}

static uint64_t weight_of(const struct picture *picture, uint32_t node)
{
	return picture->drawing.boxes.items[node].sides[SIDE_NEW].weight;
}

static double pixels(const struct picture *picture, uint64_t weight)
{
	return percent(weight, weight_of(picture, 0)) / 100 * (WIDTH - 2 * MARGIN);
}

static uint32_t next_drawn(const struct picture *picture, uint32_t node)
{
	for (node = tree_walk_next(&picture->walk, node);
	     node != NO_NODE && pixels(picture, weight_of(picture, node)) < NARROWEST;)
		node = tree_walk_skip(&picture->walk, node);
	return node;
}

static enum paint paint_of_change(const struct box *box)
{
	const struct amount *old = &box->sides[SIDE_OLD], *new = &box->sides[SIDE_NEW];
	double change = (double)new->weight - (double)old->weight;
	bool is_large = 3 * fabs(change) >= (double)MAX(old->weight, new->weight);

	if (fabs(change) <= 3 * sqrt(old->squares + new->squares))
		return PAINT_SAME;
	return change > 0 ? PAINT_MORE + is_large : PAINT_LESS - is_large;
}

static enum paint paint_of(const struct picture *picture, const struct box *box)
{
	static const enum paint by_kind[] = { [FUNCTION_USER] = PAINT_USER,
					      [FUNCTION_KERNEL] = PAINT_KERNEL,
					      [FUNCTION_TRUNCATED] = PAINT_TRUNCATED,
					      [FUNCTION_WAIT] = PAINT_WAIT,
					      [FUNCTION_JIT] = PAINT_JIT,
					      [FUNCTION_UNSAMPLED] = PAINT_UNSAMPLED };

	return picture->graph->has_old ? paint_of_change(box)
	       : !box->function	       ? PAINT_THREAD
	       : box->is_inlined       ? PAINT_INLINED
				       : by_kind[box->function->kind];
}

static int compare_names(const void *context, uint32_t a, uint32_t b)
{
	const struct box *boxes = context;

	return strcmp(boxes[a].name, boxes[b].name) ?: COMPARE(a, b);
}

static bool lay_out(struct picture *picture)
{
	const struct tree *tree = &picture->drawing.tree;

	picture->spots = calloc(tree->nodes.count, sizeof(*picture->spots));
	if (!picture->spots ||
	    !tree_walk_init(&picture->walk, tree, compare_names, picture->drawing.boxes.items))
		return false;
	for (uint32_t node = 0; node != NO_NODE; node = next_drawn(picture, node)) {
		struct spot_on_page next = picture->spots[node];

		picture->deepest = MAX(picture->deepest, next.depth);
		next.depth++;
		picture->used_paints |= BIT(paint_of(picture, &picture->drawing.boxes.items[node]));
		for (uint32_t child = picture->walk.first_child[node]; child != NO_NODE;
		     child = picture->walk.next_sibling[child]) {
			picture->spots[child] = next;
			next.start += weight_of(picture, child);
		}
	}
	return true;
}

/* Shortened to `columns`. XML also forbids two characters that UTF-8 allows. */
static void add_name(struct picture *picture, const char *name, size_t columns, struct buffer *out)
{
	picture->text.size = 0;
	columns_add(&picture->text, name, columns);
	for (const char *at = buffer_string(&picture->text); *at;) {
		uint32_t letter = 0;
		size_t length = text_decode(at, &letter) ?: 1;

		if (letter == '<' || letter == '>' || letter == '&')
			buffer_printf(out, "&#%u;", letter);
		else if (letter == 0xfffe || letter == 0xffff)
			buffer_char(out, '?');
		else
			buffer_add(out, at, length);
		at += length;
	}
}

static void add_amount(const struct picture *picture, uint64_t weight, struct buffer *out)
{
	if (section_is_in_nanoseconds(picture->section))
		buffer_text(out, duration_text(weight).text);
	else
		add_counted(out, weight,
			    section_has_periods(picture->section) ? "event" : "sample");
}

/* It may begin with '<'. */
static void add_share(struct picture *picture, uint64_t part, uint64_t whole, struct buffer *out)
{
	add_name(picture, share_text(part, whole).text, SIZE_MAX, out);
}

static void add_box(struct picture *picture, uint32_t node, struct buffer *out)
{
	const struct box *box = &picture->drawing.boxes.items[node];
	uint64_t weight = weight_of(picture, node);
	double x = MARGIN + pixels(picture, picture->spots[node].start),
	       width = pixels(picture, weight);
	uint32_t y = picture->top + ROW * (picture->deepest - picture->spots[node].depth);
	double letters = (width - 5) / LETTER_WIDTH;

	buffer_text(out, "<g><title>");
	add_name(picture, box->name, SIZE_MAX, out);
	if (box->function && picture->drawing.has_namesake[box->function->index] &&
	    *box->function->file) {
		buffer_text(out, " in ");
		add_name(picture, box->function->file, SIZE_MAX, out);
	}
	buffer_text(out, " (");
	add_amount(picture, weight, out);
	buffer_text(out, ", ");
	add_share(picture, weight, picture->section->totals.whole_weight, out);
	if (picture->graph->has_old) {
		buffer_text(out, "; was ");
		add_amount(picture, box->sides[SIDE_OLD].weight, out);
	}
	buffer_printf(
		out,
		")</title><rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>", x,
		y, width > 2 ? width - 0.6 : width, ROW - 1, paints[paint_of(picture, box)].colour);
	if (letters >= FEWEST_LETTERS + 2) {
		buffer_printf(out, "<text x=\"%.1f\" y=\"%u\"%s>", x + 3, y + 12,
			      box->function && function_kind_is_mark(box->function->kind)
				      ? " font-style=\"italic\""
				      : "");
		add_name(picture, box->name, (size_t)letters, out);
		buffer_text(out, "</text>");
	}
	buffer_text(out, "</g>\n");
}

static void add_summary(struct picture *picture, struct buffer *out)
{
	const struct sample_totals *totals = &picture->section->totals;
	uint64_t waiting = picture->section->blocked_time + picture->section->runnable_time;

	buffer_printf(out, "<text x=\"%d\" y=\"42\" fill=\"#555\">", MARGIN);
	add_name(picture, picture->section->event->name, TITLE_COLUMNS / 3, out);
	buffer_text(out, ": ");
	add_counted(out, totals->samples, "sample");
	if (section_has_periods(picture->section)) {
		buffer_text(out, ", ");
		add_amount(picture, totals->weight, out);
	}
	if (waiting) {
		buffer_text(out, ", of which ");
		add_amount(picture, waiting, out);
		buffer_text(out, " waiting");
	}
	if (totals->weight < totals->whole_weight) {
		buffer_text(out, ", filtered to ");
		add_share(picture, totals->weight, totals->whole_weight, out);
	}
	buffer_text(out, "</text>\n");
}

static void add_legend(const struct picture *picture, struct buffer *out)
{
	double x = MARGIN;

	for (size_t paint = 0; paint < PAINT_COUNT; paint++) {
		if (!(picture->used_paints & BIT(paint)))
			continue;
		buffer_printf(out,
			      "<rect x=\"%.0f\" y=\"52\" width=\"12\" height=\"12\" "
			      "fill=\"%s\"/><text x=\"%.0f\" y=\"62\">%s</text>\n",
			      x, paints[paint].colour, x + 16, paints[paint].meaning);
		x += 32 + LETTER_WIDTH * (double)strlen(paints[paint].meaning);
	}
}

static void add_warnings(struct picture *picture, struct buffer *out)
{
	uint32_t y = WARNINGS_TOP;

	array_each(line, &picture->warnings) {
		buffer_printf(out, "<text x=\"%d\" y=\"%u\" fill=\"#8a4200\">", MARGIN,
			      y += WARNING_ROW);
		add_name(picture, *line, WARNING_COLUMNS, out);
		buffer_text(out, "</text>\n");
	}
}

/* SVG does not break lines by itself. */
static bool gather_warnings(struct picture *picture, const struct name_list *notices)
{
	scoped_buffer lines = { 0 };

	warnings_add_limits(picture->graph, picture->section, &lines);
	warnings_add_notices(picture->graph, notices, &lines);
	for (const char *line = buffer_string(&lines), *end; (end = strchr(line, '\n'));
	     line = end + 1) {
		if (end - line > WARNING_COLUMNS)
			end = memrchr(line, ' ', WARNING_COLUMNS) ?: strpbrk(line, " \n");
		if (!name_list_add(&picture->warnings, "%.*s", (int)(end - line), line))
			return false;
	}
	picture->top =
		WARNINGS_TOP + WARNING_ROW * (uint32_t)picture->warnings.count + GAP_ABOVE_BOXES;
	return !lines.failed;
}

static void add_heading(struct picture *picture, const char *title, struct buffer *out)
{
	uint32_t height = picture->top + ROW * (picture->deepest + 1) + MARGIN;

	buffer_printf(out,
		      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg "
		      "xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 "
		      "0 %d %u\" font-family=\"monospace\" font-size=\"11\">\n"
		      "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n<text x=\"%d\" "
		      "y=\"24\" font-size=\"16\" font-weight=\"bold\">",
		      WIDTH, height, WIDTH, height, MARGIN);
	add_name(picture, title, TITLE_COLUMNS, out);
	buffer_text(out, "</text>\n");
	add_summary(picture, out);
	add_legend(picture, out);
	add_warnings(picture, out);
}

struct tacho_error *flame_write_svg(const struct flame_graph *graph, const char *title,
				    const struct name_list *warnings, const struct notices *notices,
				    struct sink *sink)
{
	scoped(picture_deinit) struct picture picture = { .graph = graph };
	size_t events = 0;

	array_each(section, &graph->profiles[SIDE_NEW].sections)
		if (flame_graph_shows(graph, section) && !events++)
			picture.section = section;
	if (!picture.section)
		return error_advise(error_new(ENODATA, "no event has samples on both sides"),
				    "record both with the same -e");
	if (!gather_warnings(&picture, warnings))
		return error_no_memory();
	if (events > 1)
		notice(notices, "drawing %s; --event chooses another event",
		       picture.section->event->name);
	TRY(drawing_init(&picture.drawing, graph, picture.section));
	if (!lay_out(&picture))
		return error_no_memory();
	add_heading(&picture, title, &sink->text);
	for (uint32_t node = 0; node != NO_NODE; node = next_drawn(&picture, node))
		add_box(&picture, node, &sink->text);
	buffer_text(&sink->text, "</svg>\n");
	return buffer_error(&picture.text);
}
