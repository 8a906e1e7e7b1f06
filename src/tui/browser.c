/* The terminal browser: its stack of pages, its keys and its feed. */
#include "tui/browser.h"

#include <stdio.h>

#include "base/clock.h"
#include "export/columns.h"
#include "tui/border.h"

struct browser {
	struct view view;
	struct canvas canvas;
	struct border border;
	ARRAY(struct page) pages;
	uint64_t event;	 /* the hash of its name; 0 until the user chooses */
	uint64_t due_at; /* the next snapshot */
	bool is_leaving;
};

static struct page *front(const struct browser *browser)
{
	return &browser->pages.items[browser->pages.count - 1];
}

static void drop_content(struct browser *browser)
{
	struct page *page = browser->pages.count ? front(browser) : NULL;

	if (page && page->content) {
		page->kind->deinit(page->content);
		free(take(page->content));
	}
}

static void browser_deinit(struct browser *browser)
{
	drop_content(browser);
	free(browser->pages.items);
}

static struct tacho_error *need_content(struct browser *browser)
{
	struct page *page = front(browser);

	if (page->content)
		return NULL;
	page->content = calloc(1, page->kind->content_size);
	return page->content ? page->kind->build(page, &browser->view) : error_no_memory();
}

static void say(struct browser *browser, const char *message)
{
	snprintf(browser->border.message, sizeof(browser->border.message), "%s", message);
}

static uint64_t event_id(const struct section *section)
{
	return hash_text(0, section->event->name) | 1;
}

/* The one that was chosen, else the first with samples, else the first. */
static void find_section(struct browser *browser)
{
	struct view *view = &browser->view;
	const struct section *sampled = NULL;

	view->section = NULL;
	if (!view->snapshot.profile)
		return;
	array_each(section, &view->snapshot.profile->sections) {
		if (event_id(section) == browser->event)
			view->section = section;
		if (!sampled && section->totals.samples)
			sampled = section;
	}
	view->section = view->section ?: sampled ?: view_next_section(view);
}

static bool is_fed(const struct browser *browser)
{
	return browser->view.options->feed && !browser->view.snapshot.has_ended &&
	       !browser->border.is_paused;
}

static struct tacho_error *take_snapshot(struct browser *browser)
{
	const struct browser_feed *feed = browser->view.options->feed;

	drop_content(browser);
	TRY(feed->next(feed->context, &browser->view.snapshot));
	browser->due_at = clock_ns(CLOCK_MONOTONIC) + feed->interval;
	find_section(browser);
	return NULL;
}

static struct tacho_error *steer_feed(struct browser *browser, int key)
{
	const struct browser_feed *feed = browser->view.options->feed;
	struct border *border = &browser->border;

	if (!feed || browser->view.snapshot.has_ended) {
		say(browser, "That key is for a profile that is still being taken.");
		return NULL;
	}
	border->is_paused = key == 'p' ? !border->is_paused : key == 'd' && border->is_paused;
	if (key == 'd') {
		border->decays = !border->decays;
		feed->set_decay(feed->context, border->decays);
	} else if (key == 'z') {
		drop_content(browser);
		feed->zero(feed->context);
		return take_snapshot(browser);
	}
	return NULL;
}

static void go_back(struct browser *browser)
{
	struct page *page = front(browser);

	if (!*page->filter && browser->pages.count == 1)
		return;
	drop_content(browser);
	if (*page->filter)
		*page->filter = '\0';
	else
		browser->pages.count--;
}

/* The new page is about what is under the cursor, and stays in the present page's thread. */
static struct tacho_error *open_page(struct browser *browser, const struct page_kind *kind)
{
	const struct page *from = front(browser);
	struct choice choice = from->kind->choice ? from->kind->choice(from, &browser->view)
						  : (struct choice){ 0 };
	struct page page = { .kind = kind, .thread = from->thread, .function = from->function };

	if (choice.function)
		bookmark_set(&page.function, function_id(choice.function), choice.function->name);
	else if (from->kind != &annotation_page)
		page.function.id = 0;
	if (choice.thread) {
		scoped_buffer name = { 0 };

		buffer_printf(&name, "%.0u%s%s", choice.tid, choice.tid ? ":" : "",
			      choice.thread_name);
		bookmark_set(&page.thread, choice.thread, buffer_string(&name));
	}
	if (kind == &threads_page)
		page.thread.id = 0;
	/* Unless the user has picked a function, a flame graph begins at its root. */
	if (kind == &flame_page && from->kind == &functions_page && !from->selected &&
	    !*from->filter)
		page.function.id = 0;
	if (kind == &relatives_page && from->kind == kind && page.function.id == from->function.id)
		page.kind = &annotation_page;
	if (kind == &functions_page && !choice.thread)
		return NULL;
	if ((kind == &relatives_page || kind == &annotation_page) && !page.function.id) {
		say(browser, "No function is selected.");
		return NULL;
	}
	drop_content(browser);
	return array_add(&browser->pages, page) ? NULL : error_no_memory();
}

/* The key that opens a page also closes it. */
static struct tacho_error *toggle_page(struct browser *browser, const struct page_kind *kind)
{
	if (front(browser)->kind != kind)
		return open_page(browser, kind);
	*front(browser)->filter = '\0';
	go_back(browser);
	return NULL;
}

static void type_filter(struct browser *browser, int key)
{
	struct page *page = front(browser);
	size_t length = strlen(page->filter);

	if (key == PRESS_ESCAPE || key == CONTROL('U')) {
		length = 0;
	} else if (key == PRESS_BACKSPACE) {
		while (length && (page->filter[--length] & 0xc0) == 0x80)
			;
	} else if (key >= ' ' && key <= UINT8_MAX && length + 1 < sizeof(page->filter)) {
		page->filter[length++] = (char)key;
	}
	page->filter[length] = '\0';
	if (page->kind != &flame_page && key != PRESS_ENTER)
		page->selected = 0;
	browser->border.is_typing = key != PRESS_ESCAPE && key != PRESS_ENTER;
	drop_content(browser);
}

static void change_view(struct browser *browser, int key)
{
	struct view *view = &browser->view;
	const struct section *next = view_next_section(view);

	if (key == '#') {
		view->shows_samples = !view->shows_samples;
	} else if (key == 's') {
		view->order = (view->order + 1) % ORDER_COUNT;
	} else if (next == view->section || !next) {
		say(browser, "There is no other event.");
	} else {
		view->section = next;
		browser->event = event_id(next);
	}
	drop_content(browser);
}

static int usual_key(int key)
{
	static const int aliases[][2] = {
		{ 'j', PRESS_DOWN },
		{ 'k', PRESS_UP },
		{ 'h', PRESS_LEFT },
		{ 'l', PRESS_RIGHT },
		{ 'g', PRESS_HOME },
		{ 'G', PRESS_END },
		{ CONTROL('F'), PRESS_PAGE_DOWN },
		{ CONTROL('B'), PRESS_PAGE_UP },
		{ PRESS_BACKSPACE, PRESS_ESCAPE },
		{ '\t', 'e' },
		{ ' ', 'p' },
	};

	for (size_t i = 0; i < COUNT_OF(aliases); i++)
		if (aliases[i][0] == key)
			return aliases[i][1];
	return key;
}

static struct tacho_error *command(struct browser *browser, int key)
{
	const struct page_kind *kind = front(browser)->kind;

	switch (key) {
	case 'q':
		browser->is_leaving = true;
		return NULL;
	case PRESS_ESCAPE:
	case PRESS_LEFT:
		go_back(browser);
		return NULL;
	case PRESS_ENTER:
	case PRESS_RIGHT:
		return kind->choice ? open_page(browser, kind == &threads_page ? &functions_page
									       : &relatives_page)
				    : NULL;
	case 'c':
		return open_page(browser, &relatives_page);
	case 'a':
		return toggle_page(browser, &annotation_page);
	case 'f':
		return toggle_page(browser, &flame_page);
	case 't':
		return toggle_page(browser, &threads_page);
	case 'm':
		return toggle_page(browser, &notices_page);
	case '?':
		return toggle_page(browser, &help_page);
	case '/':
		browser->border.is_typing = kind->takes_filter;
		return NULL;
	case '#':
	case 's':
	case 'e':
		change_view(browser, key);
		return NULL;
	case 'p':
	case 'd':
	case 'z':
		return steer_feed(browser, key);
	default:
		return NULL;
	}
}

static struct tacho_error *press(struct browser *browser, int key)
{
	say(browser, "");
	/* An arrow or the like ends the typing, and then acts as usual. */
	if (browser->border.is_typing && key <= PRESS_BACKSPACE) {
		type_filter(browser, key);
		return NULL;
	}
	browser->border.is_typing = false;
	key = usual_key(key);
	TRY(need_content(browser));
	return front(browser)->kind->press(front(browser), key) ? NULL : command(browser, key);
}

static void look_for_notices(struct browser *browser)
{
	struct notice_log *log = browser->view.options->log;
	scoped_buffer latest = { 0 };
	size_t count = log ? notice_log_latest(log, &latest) : 0;

	if (count != browser->border.notice_count)
		say(browser, buffer_string(&latest));
	browser->border.notice_count = count;
}

static struct tacho_error *draw(struct browser *browser)
{
	struct area area = canvas_begin(&browser->canvas);
	struct page *page = front(browser);

	browser->view.width = (size_t)browser->canvas.width;
	/* They are wrapped to the screen, and more may have come. */
	if (page->kind == &notices_page)
		drop_content(browser);
	TRY(need_content(browser));
	look_for_notices(browser);
	area = border_draw(&browser->border, &browser->view, page,
			   browser->pages.count > 1 || *page->filter, area);
	page->kind->draw(page, &browser->view, area);
	canvas_show();
	return NULL;
}

static struct tacho_error *browse(const struct browser_options *options)
{
	const struct browser_feed *feed = options->feed;
	scoped(browser_deinit) struct browser browser = {
		.view = { .options = options,
			  .snapshot = feed ? (struct snapshot){ 0 } : options->snapshot,
			  .order = options->orders_by_total ? BY_TOTAL : BY_SELF,
			  .shows_samples = options->shows_samples },
		.border.decays = feed && feed->decays,
	};

	if (!array_add(&browser.pages, (struct page){ .kind = &functions_page }))
		return error_no_memory();
	canvas_init(&browser.canvas);
	find_section(&browser);
	for (bool is_ready = true; !browser.is_leaving && !terminal_end_signal();) {
		if (is_fed(&browser) && (is_ready || clock_ns(CLOCK_MONOTONIC) >= browser.due_at))
			TRY(take_snapshot(&browser));
		TRY(draw(&browser));
		is_ready = feed && is_fed(&browser) ? terminal_wait(feed->fd, browser.due_at)
						    : terminal_wait(-1, NO_DEADLINE);
		/* Keys come before the next snapshot, so they act on what the user saw. */
		for (int key; !browser.is_leaving && (key = terminal_next_key()) != PRESS_NONE;)
			TRY(press(&browser, key));
	}
	return NULL;
}

struct tacho_error *browser_check(void)
{
	return terminal_check();
}

struct tacho_error *browser_run(const struct browser_options *options, int *end_signal)
{
	*end_signal = 0;
	columns_set_locale();
	TRY(terminal_open());
	struct tacho_error *error = browse(options);

	terminal_close();
	*end_signal = terminal_end_signal();
	return error;
}
