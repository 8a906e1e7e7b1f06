/* What surrounds every page. */
#include "tui/border.h"

#include "base/text.h"
#include "export/columns.h"
#include "export/limits.h"
#include "export/report.h"
#include "export/report_heading.h"

enum {
	/* The lines that a page keeps, while the screen has them. */
	LEAST_FOR_PAGE = 4,
	MOST_FOR_MESSAGE = 3
};

const struct section *view_next_section(const struct view *view)
{
	const struct profile *profile = view->snapshot.profile;
	size_t count = profile ? profile->sections.count : 0;
	size_t first = view->section ? (size_t)(view->section - profile->sections.items) + 1 : 0;

	for (size_t i = 0; i < count; i++)
		if (report_has_section(profile, &profile->sections.items[(first + i) % count]))
			return &profile->sections.items[(first + i) % count];
	return NULL;
}

static void draw_at_right(struct pen *line, enum style style, const char *text)
{
	struct pen pen = *line;

	pen.x = line->end = MAX(line->x, line->end - (int)columns_of(text));
	pen_text(&pen, style, text);
}

static void draw_loss(struct pen *line, struct number_text share, const char *what)
{
	scoped_buffer text = { 0 };

	buffer_printf(&text, " %s %s ", share.text, what);
	draw_at_right(line, STYLE_WARNING, buffer_string(&text));
}

static void draw_title(const struct border *border, const struct view *view, struct pen pen)
{
	const struct snapshot *snapshot = &view->snapshot;

	if (snapshot->profile && snapshot->profile->source->totals.lost)
		draw_loss(&pen, limits_lost_share(snapshot->profile->source), "lost");
	if (view->section && view->section->totals.truncated)
		draw_loss(&pen, limits_truncated_share(&view->section->totals), "truncated");
	if (view->options->feed && (snapshot->has_ended || border->is_paused))
		draw_at_right(&pen, STYLE_WARNING, snapshot->has_ended ? " ended " : " paused ");
	if (view->options->feed)
		draw_at_right(&pen, STYLE_TITLE, border->decays ? " decay on " : " decay off ");
	int status = snapshot->status ? (int)columns_of(snapshot->status) + 3 : 0;
	int kept = MIN(status, pen_room(&pen) * 2 / 3);

	pen_text(&pen, STYLE_TITLE, " ");
	pen.end -= kept;
	pen_name(&pen, STYLE_TITLE, view->options->title ?: "tacho");
	pen.end += kept;
	if (status) {
		pen_text(&pen, STYLE_TITLE, " | ");
		pen_text(&pen, STYLE_TITLE, snapshot->status);
	}
	pen_fill(&pen, STYLE_TITLE);
}

static void draw_heading(const struct view *view, struct area *area)
{
	scoped_buffer text = { 0 };
	scoped_buffer limits = { 0 };

	if (!view->section)
		return;
	struct section section = *view->section;

	/* The title has this. */
	section.totals.truncated = 0;
	report_add_heading(view->snapshot.profile, &section, MAX(view->width, 80), &text);
	limits_add_beside_loss(view->snapshot.profile->source, &limits);
	add_wrapped_lines(&text, &limits, MAX(view->width, 80) - 1);
	char *rest = (char *)buffer_string(&text);

	for (int left = area->height / 4; left && rest && *rest; left--) {
		struct pen pen = area_take_first(area);

		pen_text(&pen, STYLE_PLAIN, " ");
		pen_text(&pen, STYLE_PLAIN, strsep(&rest, "\n"));
	}
}

static void draw_place(const struct page *page, struct pen pen)
{
	bool is_annotation = page->kind == &annotation_page;

	pen_text(&pen, STYLE_PLAIN, " ");
	pen_text(&pen, STYLE_STRONG, page->kind->title);
	if (page->kind == &relatives_page) {
		int most = pen_room(&pen) / (page->thread.id || *page->filter ? 2 : 1);
		struct pen name =
			pen_take(&pen, MIN(most, 4 + (int)columns_of(page->function.name)));

		pen_text(&name, STYLE_PLAIN, " of ");
		pen_name(&name, STYLE_KEY, page->function.name);
	}
	if (page->thread.id && (page->kind->takes_filter || is_annotation)) {
		pen_text(&pen, STYLE_PLAIN, is_annotation ? " of " : " in thread ");
		pen_text(&pen, STYLE_KEY, is_annotation ? "all threads" : page->thread.name);
	}
	if (*page->filter) {
		pen_text(&pen, STYLE_PLAIN, " matching ");
		pen_text(&pen, STYLE_KEY, page->filter);
	}
}

/* Leaves out those that do not fit. */
static void draw_hints(const struct view *view, struct pen *pen, char *hints)
{
	while (hints) {
		char *action = strsep(&hints, ",");

		if (!*action || !view_offers_key(view, action) ||
		    (int)strlen(action) + 1 > pen_room(pen))
			continue;
		pen_text(pen, STYLE_PLAIN, " ");
		pen_text(pen, STYLE_KEY, strsep(&action, " "));
		pen_text(pen, STYLE_PLAIN, " ");
		pen_text(pen, STYLE_PLAIN, action ?: "");
		pen_text(pen, STYLE_PLAIN, " ");
	}
}

static void draw_footer(const struct border *border, const struct view *view,
			const struct page *page, bool can_go_back, struct pen pen)
{
	bool is_live = view->options->feed && !view->snapshot.has_ended;
	scoped_buffer hints = { 0 };

	if (border->is_typing) {
		pen_text(&pen, STYLE_KEY, " /");
		pen_text(&pen, STYLE_PLAIN, page->filter);
		pen_text(&pen, STYLE_TITLE, " ");
		pen_text(&pen, STYLE_PLAIN, "  ");
		buffer_text(&hints, "Enter keep,Esc clear");
	} else {
		buffer_printf(&hints, "? keys,%s,", can_go_back ? "Esc back" : "q quit");
		if (is_live)
			buffer_text(&hints, border->is_paused ? "p resume," : "p pause,");
		if (border->notice_count)
			buffer_text(&hints, "m notices,");
		if (view_next_section(view) != view->section)
			buffer_text(&hints, "e event,");
		buffer_text(&hints, page->kind->hints);
		buffer_text(&hints, is_live ? ",d decay,z zero" : "");
	}
	if (!hints.failed)
		draw_hints(view, &pen, (char *)buffer_string(&hints));
}

static void draw_message(const char *message, struct area *area)
{
	scoped_buffer text = { 0 };
	size_t needed =
		*message ? add_wrapped(&text, message, minus(area->canvas->width, 2), "") : 0;
	int height = MIN((int)needed, MIN(area->height / 2, MOST_FOR_MESSAGE));
	char *rest = (char *)buffer_string(&text);

	area->height -= height;
	for (struct area own = { area->canvas, area->top + area->height, height };
	     own.height && rest && *rest;) {
		struct pen pen = area_take_first(&own);

		pen_text(&pen, STYLE_WARNING, " ");
		pen_text(&pen, STYLE_WARNING, strsep(&rest, "\n"));
		pen_fill(&pen, STYLE_WARNING);
	}
}

struct area border_draw(const struct border *border, const struct view *view,
			const struct page *page, bool can_go_back, struct area area)
{
	if (area.height > 1)
		draw_title(border, view, area_take_first(&area));
	if (area.height > LEAST_FOR_PAGE || border->is_typing)
		draw_footer(border, view, page, can_go_back, area_take_last(&area));
	if (area.height > LEAST_FOR_PAGE && page->kind->takes_filter)
		draw_heading(view, &area);
	if (area.height > LEAST_FOR_PAGE || (area.height > 1 && (page->thread.id || *page->filter)))
		draw_place(page, area_take_first(&area));
	draw_message(border->message, &area);
	return area;
}
