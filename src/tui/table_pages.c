/* The pages that are tables: of functions, of threads, and of callers and callees. */
#include <stdio.h>

#include "export/columns.h"
#include "tui/page.h"

enum {
	SHARE_WIDTH = 8,
	SAMPLES_WIDTH = 12,
	ID_WIDTH = 9,
	NARROWEST_NAME = 24
};

#define INLINED " (inlined)"

struct table {
	struct entries entries;
	size_t widest_name, widest_aside;
};

/* An entry's texts. */
struct cells {
	const char *name, *aside;
};

static struct cells cells_of(const struct entry *entry, const struct profile *profile)
{
	if (entry->thread)
		return (struct cells){ origin_name(profile, entry->thread),
				       entry->function ? entry->function->name : "" };
	return (struct cells){ entry->function->name, function_file(entry->function) };
}

static int compare_entries(const void *left, const void *right, void *context)
{
	const struct view *view = context;
	const struct entry *a = left, *b = right;
	int by_self = COMPARE(b->self.weight, a->self.weight);
	int by_total = COMPARE(b->total.weight, a->total.weight);
	int order = view->order == BY_NAME && !a->role			? 0
		    : view->order == BY_SELF && !a->role && !a->thread ? by_self ?: by_total
								       : by_total ?: by_self;

	if (a->role != b->role)
		return COMPARE(a->role, b->role);
	if (!order) {
		struct cells x = cells_of(a, view->snapshot.profile);
		struct cells y = cells_of(b, view->snapshot.profile);

		order = strcmp(x.name, y.name) ?: strcmp(x.aside, y.aside) ?: COMPARE(a->id, b->id);
	}
	/* The heaviest stand next to the function. */
	return a->role == ROLE_CALLER ? -order : order;
}

/* A recursive function is its own caller and callee. */
static uint64_t row_id(const struct entry *entry)
{
	return entry->id + entry->role;
}

static bool is_listed(const struct page *page, const struct view *view, const struct entry *entry)
{
	struct cells cells = cells_of(entry, view->snapshot.profile);
	double share = percent(entry->total.weight, view->section->totals.whole_weight);
	char id[16];

	if (entry->role == ROLE_SUBJECT)
		return true;
	if (!entry->thread)
		return share >= view->options->limit &&
		       (page_matches(page, cells.name) || page_matches(page, cells.aside));
	snprintf(id, sizeof(id), "%u", entry->thread->tid);
	return page_matches(page, cells.name) || page_matches(page, id);
}

static void find_cursor(struct page *page, const struct entries *entries)
{
	page->cursor = page->selected ? MIN(page->cursor, minus(entries->count, 1)) : 0;
	for (size_t i = 0; i < entries->count; i++)
		if (page->selected ? row_id(&entries->items[i]) == page->selected
				   : entries->items[i].role == ROLE_SUBJECT)
			page->cursor = i;
}

static struct tacho_error *build(struct page *page, const struct view *view)
{
	struct table *table = page->content;
	struct entries *entries = &table->entries;
	struct scope scope = page_scope(page, view);
	size_t kept = 0;

	if (!scope.section)
		return NULL;
	TRY(page->kind == &functions_page ? list_functions(&scope, entries)
	    : page->kind == &threads_page ? list_threads(&scope, entries)
					  : list_relatives(&scope, page->function.id, entries));
	array_each(entry, entries)
		if (is_listed(page, view, entry))
			entries->items[kept++] = *entry;
	entries->count = kept;
	if (kept)
		qsort_r(entries->items, kept, sizeof(*entries->items), compare_entries,
			(void *)view);
	/* Bytes are near enough to columns for sharing out the room. */
	array_each(entry, entries) {
		struct cells cells = cells_of(entry, scope.profile);

		table->widest_name = MAX(table->widest_name,
					 strlen(cells.name) + entry->is_inlined * strlen(INLINED));
		table->widest_aside = MAX(table->widest_aside, strlen(cells.aside));
	}
	find_cursor(page, entries);
	return NULL;
}

static void deinit(void *content)
{
	free(((struct table *)content)->entries.items);
}

/* Splits what is left of a line: gives the name's part, and leaves that of the text beside it. */
static struct pen take_name(struct pen *pen, const struct table *table, enum style style)
{
	int room = pen_room(pen);
	int aside = room < NARROWEST_NAME * 3 / 2 || !table->widest_aside
			    ? 0
			    : (int)MIN(table->widest_aside + 2, (size_t)room * 3 / 10);
	int wanted = (int)MIN(MAX(table->widest_name, NARROWEST_NAME), (size_t)room);
	struct pen name = pen_take(pen, aside ? MIN(wanted, room - aside) : room);

	pen_text(pen, style, "  ");
	return name;
}

static void blank(struct pen pen, enum style style)
{
	pen_fill(&pen, style);
}

static void draw_titles(struct pen pen, const struct page *page, const struct view *view)
{
	const struct table *table = page->content;
	const enum style style = STYLE_COLUMN_TITLE;
	bool of_threads = page->kind == &threads_page;
	enum order order = page->kind == &relatives_page	  ? BY_TOTAL
			   : of_threads && view->order == BY_SELF ? BY_TOTAL
								  : view->order;

	blank(pen, style);
	if (!of_threads)
		pen_number(&pen, style, SHARE_WIDTH, order == BY_SELF ? "*Self" : "Self");
	pen_number(&pen, style, SHARE_WIDTH, order == BY_TOTAL ? "*Total" : "Total");
	if (view->shows_samples)
		pen_number(&pen, style, SAMPLES_WIDTH, "Samples");
	if (of_threads && table->entries.count && table->entries.items->thread->tid) {
		pen_number(&pen, style, ID_WIDTH, "PID");
		pen_number(&pen, style, ID_WIDTH, "TID");
	}
	pen_text(&pen, style, page->kind == &relatives_page ? "         " : "");
	pen_text(&pen, style, order == BY_NAME ? " *" : "  ");
	struct pen name = take_name(&pen, table, style);

	pen_text(&name, style, of_threads ? "Thread" : "Function");
	pen_text(&pen, style, of_threads ? "Hottest function" : table->widest_aside ? "File" : "");
}

static void draw_share(struct pen *pen, enum style style, uint64_t weight, const struct view *view)
{
	double share = percent(weight, view->section->totals.whole_weight);
	char text[32];

	if (style != STYLE_SELECTED)
		style = share >= 5 ? STYLE_HOT : share >= 0.5 ? STYLE_WARM : STYLE_FAINT;
	snprintf(text, sizeof(text), "%.2f%%", share);
	pen_number(pen, style, SHARE_WIDTH, text);
}

static void draw_id(struct pen *pen, enum style style, uint32_t id)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", (int32_t)id);
	pen_number(pen, style, ID_WIDTH, text);
}

static void draw_entry(struct pen pen, const struct page *page, const struct view *view, size_t at)
{
	static const char *const roles[] = { "  ", "  caller   ", "           ", "  callee   " };
	const struct table *table = page->content;
	const struct entry *entry = &table->entries.items[at];
	struct cells cells = cells_of(entry, view->snapshot.profile);
	bool is_selected = at == page->cursor;
	enum style style = is_selected			 ? STYLE_SELECTED
			   : entry->role == ROLE_SUBJECT ? STYLE_STRONG
							 : STYLE_PLAIN;
	enum style faint = is_selected ? STYLE_SELECTED : STYLE_FAINT;

	blank(pen, style);
	if (!entry->thread)
		draw_share(&pen, style, entry->self.weight, view);
	draw_share(&pen, style, entry->total.weight, view);
	if (view->shows_samples)
		pen_number(&pen, style, SAMPLES_WIDTH,
			   grouped((entry->thread ? entry->total : entry->self).samples).text);
	if (entry->thread && table->entries.items->thread->tid) {
		draw_id(&pen, style, entry->thread->pid);
		draw_id(&pen, style, entry->thread->tid);
	}
	pen_text(&pen, faint, roles[entry->role]);
	struct pen name = take_name(&pen, table, style);
	int mark = entry->is_inlined && pen_room(&name) >= NARROWEST_NAME ? strlen(INLINED) : 0;

	name.end -= mark;
	pen_name(&name, style, cells.name);
	name.end += mark;
	pen_text(&name, faint, mark ? INLINED : "");
	pen_name(&pen, entry->thread ? style : faint, cells.aside);
}

static void draw(struct page *page, const struct view *view, struct area area)
{
	const struct table *table = page->content;
	size_t count = table->entries.count;

	if (area.height > 1)
		draw_titles(area_take_first(&area), page, view);
	if (!page->selected)
		page->top = minus(page->cursor, (size_t)area.height / 2);
	page_scroll(page, (size_t)area.height, count);
	for (size_t at = page->top; at < count && area.height; at++)
		draw_entry(area_take_first(&area), page, view, at);
	if (!count) {
		struct pen pen = area_take_first(&area);

		pen_text(&pen, STYLE_FAINT, *page->filter ? " Nothing matches." : " No samples.");
	}
}

static bool press(struct page *page, int key)
{
	const struct entries *entries = &((struct table *)page->content)->entries;

	if (!entries->count || !page_move(page, key, &page->cursor, entries->count))
		return false;
	/* At the top of a list, the cursor stays there while the rows change places. */
	page->selected = page->cursor || page->kind == &relatives_page
				 ? row_id(&entries->items[page->cursor])
				 : 0;
	return true;
}

static struct choice choice(const struct page *page, const struct view *view)
{
	const struct entries *entries = &((struct table *)page->content)->entries;

	if (!entries->count)
		return (struct choice){ 0 };
	const struct entry *entry = &entries->items[page->cursor];

	if (!entry->thread)
		return (struct choice){ .function = entry->function };
	return (struct choice){ .thread = entry->id,
				.thread_name = origin_name(view->snapshot.profile, entry->thread),
				.tid = entry->thread->tid };
}

#define TABLE                                                                       \
	.content_size = sizeof(struct table), .takes_filter = true, .build = build, \
	.deinit = deinit, .draw = draw, .press = press, .choice = choice

const struct page_kind functions_page = {
	.title = "Functions",
	.hints = "Enter calls,a annotate,f flame,t threads,/ filter,s sort",
	TABLE,
};

const struct page_kind threads_page = {
	.title = "Threads",
	.hints = "Enter functions,f flame,/ filter,s sort",
	TABLE,
};

const struct page_kind relatives_page = {
	.title = "Callers and callees",
	.hints = "Enter follow,a annotate,f flame,/ filter",
	TABLE,
};
