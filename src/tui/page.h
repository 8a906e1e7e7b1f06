/* What the browser's pages have in common. */
#pragma once

#include "tui/browser.h"
#include "tui/canvas.h"
#include "tui/figures.h"
#include "tui/terminal.h"

enum order {
	BY_SELF,
	BY_TOTAL,
	BY_NAME,
	ORDER_COUNT
};

/* What all pages show, and how. */
struct view {
	const struct browser_options *options;
	struct snapshot snapshot;
	const struct section *section; /* NULL while there is none */
	enum order order;
	bool shows_samples;
	size_t width; /* of the screen */
};

/* A function or a thread, remembered beyond its snapshot. The id is 0 for none. */
struct bookmark {
	uint64_t id;
	char name[160];
};

/* Only the page in front has its content. The others keep their place, by ids. */
struct page {
	const struct page_kind *kind;
	struct bookmark thread, function;
	char filter[80];
	uint64_t selected, zoomed; /* 0 until the user chooses */
	size_t cursor, top, left;
	size_t height; /* as it was last drawn */
	bool is_placed;
	void *content;
};

/* What is under the cursor. Either may be 0. */
struct choice {
	const struct function *function;
	uint64_t thread;
	const char *thread_name;
	uint32_t tid;
};

struct page_kind {
	const char *title;
	const char *hints; /* "key action", with commas between them */
	size_t content_size;
	bool takes_filter;
	/* Fills the zeroed content. deinit() follows even if it fails. */
	struct tacho_error *(*build)(struct page *page, const struct view *view);
	void (*deinit)(void *content);
	void (*draw)(struct page *page, const struct view *view, struct area area);
	/* False if it has no use for the key. */
	bool (*press)(struct page *page, int key);
	/* May be NULL. */
	struct choice (*choice)(const struct page *page, const struct view *view);
};

extern const struct page_kind functions_page, threads_page, relatives_page, flame_page;
extern const struct page_kind annotation_page, notices_page, help_page;

static inline struct scope page_scope(const struct page *page, const struct view *view)
{
	return (struct scope){ view->snapshot.profile, view->section, page->thread.id };
}

/* Whether to mention the key with which the text begins. */
static inline bool view_offers_key(const struct view *view, const char *text)
{
	return *text != 'a' || view->snapshot.spots;
}

/* Whether the name contains the filter, in any case unless the filter has a capital. */
bool page_matches(const struct page *page, const char *name);
/* Moves *place among `count` for a key such as Down or End; false for any other. */
bool page_move(const struct page *page, int key, size_t *place, size_t count);
/* Scrolls as little as brings the cursor into `height` lines, of `count`. */
void page_scroll(struct page *page, size_t height, size_t count);
void bookmark_set(struct bookmark *bookmark, uint64_t id, const char *name);
