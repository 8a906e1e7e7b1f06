/* What surrounds every page: the title and heading above it, a notice and the keys below. */
#pragma once

#include "tui/page.h"

struct border {
	bool is_paused, decays;
	bool is_typing;	     /* the page's filter */
	size_t notice_count; /* ever */
	char message[512];   /* shown until the next key */
};

/* Gives what is left for the page. */
struct area border_draw(const struct border *border, const struct view *view,
			const struct page *page, bool can_go_back, struct area area);
/* The event after the view's, or its own if there is no other; NULL if there is none at all. */
const struct section *view_next_section(const struct view *view);
