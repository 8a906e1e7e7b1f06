/* Drawing text on the open terminal. All of it is made printable and clipped here. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_FAINT,
	STYLE_HOT,
	STYLE_WARM,
	STYLE_WARNING,
	STYLE_KEY,
	STYLE_TITLE,
	STYLE_COLUMN_TITLE,
	STYLE_SELECTED,
	/* The boxes of a flame graph. */
	STYLE_BOX_SELECTED,
	STYLE_BOX_MATCH,
	STYLE_BOX_MARK,
	STYLE_BOX_KERNEL,
	STYLE_BOX_JIT,
	STYLE_BOX_WAIT,
	STYLE_BOX_USER,
	STYLE_BOX_USER_LAST = STYLE_BOX_USER + 3,
	STYLE_COUNT
};

struct canvas {
	int width, height;
	bool has_utf8;
	unsigned looks[STYLE_COUNT];
};

/* Whole lines of a canvas. */
struct area {
	const struct canvas *canvas;
	int top, height;
};

/* Writes along a line, from `x` up to `end`. What lies left of the screen is passed over. */
struct pen {
	const struct canvas *canvas;
	int y, x, end;
};

void canvas_init(struct canvas *canvas);
/* Gives all of it, blank and at the terminal's present size. */
struct area canvas_begin(struct canvas *canvas);
void canvas_show(void);

/* These take a line off the area. If it has none, the pen has no room. */
struct pen area_take_first(struct area *area);
struct pen area_take_last(struct area *area);

static inline int pen_room(const struct pen *pen)
{
	return pen->end > pen->x ? pen->end - pen->x : 0;
}

/* Takes the next `width` columns, or those that are left, for a pen of their own. */
struct pen pen_take(struct pen *pen, int width);
void pen_text(struct pen *pen, enum style style, const char *text);
/* Shortens it to fit, as a report does. */
void pen_name(struct pen *pen, enum style style, const char *name);
/* Pads it on the left to `width`. Leaves it out if it does not fit, since a part would mislead. */
void pen_number(struct pen *pen, enum style style, int width, const char *text);
/* Blanks the rest. */
void pen_fill(struct pen *pen, enum style style);
