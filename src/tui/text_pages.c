/* The pages that are text to scroll through: an annotated function, the notices and the keys. */
#include <sys/mman.h>

#include "base/text.h"
#include "export/annotation.h"
#include "export/columns.h"
#include "tui/page.h"

enum {
	SIDESTEP = 16,
	INDENT = 1
};

/* The only control characters in it are line ends and the colours that annotations have. */
struct text {
	struct buffer bytes;
	ARRAY(const char *) lines;
};

static const struct {
	const char *code;
	enum style style;
} colours[] = {
	{ ANSI_RED, STYLE_HOT },   { ANSI_GREEN, STYLE_WARM },	{ ANSI_BOLD, STYLE_STRONG },
	{ ANSI_DIM, STYLE_FAINT }, { ANSI_PLAIN, STYLE_PLAIN },
};

static struct tacho_error *split_lines(struct text *text)
{
	char *rest = (char *)buffer_string(&text->bytes);

	TRY(buffer_error(&text->bytes));
	while (rest && *rest)
		if (!array_add(&text->lines, strsep(&rest, "\n")))
			return error_no_memory();
	return NULL;
}

static void deinit(void *content)
{
	struct text *text = content;

	buffer_deinit(&text->bytes);
	free(text->lines.items);
}

static void draw_line(struct pen pen, const char *line, bool is_selected)
{
	enum style style = STYLE_PLAIN;

	while (*line) {
		size_t length = 1 + strcspn(line + 1, "\033"), skipped = 0;
		scoped_buffer part = { 0 };

		for (size_t i = 0; i < COUNT_OF(colours); i++)
			if (starts_with(line, colours[i].code)) {
				style = colours[i].style;
				skipped = strlen(colours[i].code);
			}
		buffer_add(&part, line + skipped, length - skipped);
		pen_text(&pen, is_selected ? STYLE_SELECTED : style, buffer_string(&part));
		line += length;
	}
	if (is_selected)
		pen_fill(&pen, STYLE_SELECTED);
}

static void draw(struct page *page, const struct view *view, struct area area)
{
	const struct text *text = page->content;
	size_t count = text->lines.count, height = (size_t)area.height;
	bool has_cursor = page->kind == &annotation_page;

	(void)view;
	page->cursor = MIN(page->cursor, minus(count, has_cursor ? 1 : height));
	if (!has_cursor)
		page->top = page->cursor;
	else if (!page->is_placed &&
		 (page->cursor < page->top || page->cursor >= page->top + height))
		page->top = minus(page->cursor, height / 2);
	page->is_placed = true;
	page_scroll(page, height, count);
	for (size_t at = page->top; at < count && area.height; at++) {
		struct pen pen = area_take_first(&area);

		pen.x = INDENT - (int)page->left;
		draw_line(pen, text->lines.items[at], has_cursor && at == page->cursor);
	}
}

static bool press(struct page *page, int key)
{
	const struct text *text = page->content;

	if (key == PRESS_RIGHT)
		page->left = MIN(page->left + SIDESTEP, (size_t)SIDESTEP * 256);
	else if (key == PRESS_LEFT && page->left)
		page->left -= SIDESTEP;
	else
		return page_move(page, key, &page->cursor, text->lines.count);
	return true;
}

/* The shares with which a line of an annotation begins, added up, or 0 if they are too small. */
static double heat_of(const char *line)
{
	double heat = 0;

	for (; (line = strchr(line, '\033')); line++)
		if (starts_with(line, ANSI_RED) || starts_with(line, ANSI_GREEN))
			heat += strtod(line + strlen(ANSI_RED), NULL);
	return heat;
}

static bool press_in_annotation(struct page *page, int key)
{
	const struct text *text = page->content;
	size_t count = text->lines.count;

	if (key != 'n' && key != 'N')
		return press(page, key);
	for (size_t step = 1; step < count; step++) {
		size_t at = (page->cursor + (key == 'n' ? step : count - step)) % count;

		if (heat_of(text->lines.items[at]) > 0) {
			page->cursor = at;
			page->is_placed = false;
			break;
		}
	}
	return true;
}

/* Of the section's events, the first in which the function has samples. */
static const struct spot *find_spot(const struct page *page, const struct view *view)
{
	const struct profile *profile = view->snapshot.profile;
	const struct function *function = NULL;
	const struct spot *spot = NULL;

	if (!view->section || !view->snapshot.spots)
		return NULL;
	array_each(place, &profile->places)
		if (!function && function_id(place->function) == page->function.id)
			function = place->function;
	for (size_t event = 0; function && !spot && event < profile->section_of.count; event++)
		if (profile->section_of.items[event] ==
		    (size_t)(view->section - profile->sections.items))
			spot = hot_spots_of(view->snapshot.spots, event, function);
	return spot;
}

static struct tacho_error *add_annotation(const struct view *view, const struct spot *spot,
					  struct buffer *out)
{
	struct annotation_options options = { .has_colour = true,
					      .shows_counts = view->shows_samples,
					      .search = view->options->search };
	/* A sink passes on what it holds once that is much. */
	scoped_fd spill = memfd_create("annotation", MFD_CLOEXEC);
	scoped(sink_deinit) struct sink sink = { .fd = spill, .name = "memory" };

	if (spill < 0)
		return error_os(errno, "cannot make room for the annotation");
	struct tacho_error *error =
		export_annotation(view->snapshot.profile->source, spot, &options, &sink);
	size_t size = (size_t)lseek(spill, 0, SEEK_CUR);
	void *start = buffer_reserve(out, size);

	if (start && pread(spill, start, size, 0) == (ssize_t)size)
		out->size += size;
	else
		out->failed = true;
	buffer_add(out, sink.text.bytes, sink.text.size);
	out->failed |= sink.text.failed;
	return error;
}

static struct tacho_error *build_annotation(struct page *page, const struct view *view)
{
	struct text *text = page->content;
	const struct spot *spot = find_spot(page, view);
	double hottest = 0;

	if (spot)
		TRY(add_annotation(view, spot, &text->bytes));
	else if (view->options->feed)
		buffer_text(&text->bytes, "A live profile keeps no addresses: use `tacho record`, "
					  "and then `tacho report`.");
	else
		buffer_text(&text->bytes, view->snapshot.spots
						  ? "It has no code with samples of this event."
						  : "This profile has no addresses to annotate.");
	TRY(split_lines(text));
	for (size_t i = 0; !page->is_placed && i < text->lines.count; i++)
		if (heat_of(text->lines.items[i]) > hottest) {
			hottest = heat_of(text->lines.items[i]);
			page->cursor = i;
		}
	return NULL;
}

struct wrapping {
	struct buffer *out;
	size_t width;
};

static void add_notice(void *context, const char *text)
{
	const struct wrapping *wrapping = context;

	buffer_text(wrapping->out, "- ");
	add_wrapped(wrapping->out, text, wrapping->width, "  ");
}

static struct tacho_error *build_notices(struct page *page, const struct view *view)
{
	struct text *text = page->content;
	struct wrapping wrapping = { &text->bytes, minus(view->width, INDENT + 2) };

	if (view->options->log)
		notice_log_replay(view->options->log, &(struct notices){ add_notice, &wrapping });
	if (!text->bytes.size)
		buffer_text(&text->bytes, "There are none.");
	return split_lines(text);
}

static struct tacho_error *build_help(struct page *page, const struct view *view)
{
	static const struct {
		const char *keys, *action;
		bool needs_feed;
	} help[] = {
		{ "Up Down j k", "move; also PgUp, PgDn, Home, End, g and G", false },
		{ "Enter", "a function's callers and callees, or a thread's functions", false },
		{ "Esc Left", "go back; q quits", false },
		{ "t", "threads", false },
		{ "f", "flame graph: the arrows move, Enter zooms, Esc zooms out", false },
		{ "c", "callers and callees, also from the flame graph", false },
		{ "a", "annotated source and instructions: n and N find hot lines", false },
		{ "/", "filter by a part of a name; in the flame graph, search", false },
		{ "s", "sort by self, total or name", false },
		{ "#", "show or hide numbers of samples", false },
		{ "e Tab", "the next event", false },
		{ "m", "notices", false },
		{ "p Space", "pause or resume", true },
		{ "d", "decay: let old samples fade, or keep them all", true },
		{ "z", "zero: forget the samples so far", true },
	};
	struct text *text = page->content;

	for (size_t i = 0; i < COUNT_OF(help); i++)
		if ((!help[i].needs_feed || view->options->feed) &&
		    view_offers_key(view, help[i].keys))
			buffer_printf(&text->bytes, ANSI_BOLD "%-13s" ANSI_PLAIN "%s\n",
				      help[i].keys, help[i].action);
	buffer_text(&text->bytes,
		    "\nSelf is the share spent in a function itself; Total includes its callees.\n"
		    "A caller's or callee's shares are those of that one call.\n"
		    "Flames are orange for programs, blue for the kernel, green for JIT code,\n"
		    "lilac for waits and pink for what matches.");
	return split_lines(text);
}

#define TEXT .content_size = sizeof(struct text), .deinit = deinit, .draw = draw

const struct page_kind annotation_page = {
	.title = "Annotation",
	.hints = "n next hot line,N previous,Right scroll",
	.build = build_annotation,
	.press = press_in_annotation,
	TEXT,
};

const struct page_kind notices_page = {
	.title = "Notices",
	.hints = "",
	.build = build_notices,
	.press = press,
	TEXT,
};

const struct page_kind help_page = {
	.title = "Keys",
	.hints = "",
	.build = build_help,
	.press = press,
	TEXT,
};
