/* What the browser's pages have in common. */
#include "tui/page.h"

#include <stdio.h>

#include "base/text.h"
#include "export/columns.h"

bool page_matches(const struct page *page, const char *name)
{
	return strpbrk(page->filter, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") ? strstr(name, page->filter)
								   : strcasestr(name, page->filter);
}

bool page_move(const struct page *page, int key, size_t *place, size_t count)
{
	size_t leap = MAX(page->height, 2) - 1;

	switch (key) {
	case PRESS_UP:
	case PRESS_PAGE_UP:
		*place = minus(*place, key == PRESS_UP ? 1 : leap);
		break;
	case PRESS_DOWN:
	case PRESS_PAGE_DOWN:
		*place += key == PRESS_DOWN ? 1 : leap;
		break;
	case PRESS_HOME:
	case PRESS_END:
		*place = key == PRESS_HOME ? 0 : count;
		break;
	default:
		return false;
	}
	*place = MIN(*place, minus(count, 1));
	return true;
}

void page_scroll(struct page *page, size_t height, size_t count)
{
	page->height = height;
	page->top = MIN(MIN(page->top, page->cursor), minus(count, height));
	page->top = MAX(page->top, minus(page->cursor + 1, MAX(height, 1)));
}

void bookmark_set(struct bookmark *bookmark, uint64_t id, const char *name)
{
	scoped_buffer shortened = { 0 };

	columns_add(&shortened, name, sizeof(bookmark->name) / 3);
	bookmark->id = id;
	snprintf(bookmark->name, sizeof(bookmark->name), "%s", buffer_string(&shortened));
}
