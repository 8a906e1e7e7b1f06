/* Drawing text on the open terminal. */
#include "tui/canvas.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <stdlib.h>
#include <wchar.h>

#include "base/numbers.h"
#include "base/text.h"
#include "export/columns.h"

enum {
	USUAL = -1, /* the terminal's own colour */
	NARROWEST_SHORTENED = 24
};

static const struct {
	attr_t without_colour, with_colour;
	short text, ground, ground_of_256;
} styles[STYLE_COUNT] = {
	[STYLE_PLAIN] = { 0, 0, USUAL, USUAL, USUAL },
	[STYLE_STRONG] = { A_BOLD, A_BOLD, USUAL, USUAL, USUAL },
	[STYLE_FAINT] = { A_DIM, A_DIM, USUAL, USUAL, USUAL },
	[STYLE_HOT] = { A_BOLD, 0, COLOR_RED, USUAL, USUAL },
	[STYLE_WARM] = { 0, 0, COLOR_GREEN, USUAL, USUAL },
	[STYLE_WARNING] = { A_BOLD, 0, COLOR_BLACK, COLOR_YELLOW, 222 },
	[STYLE_KEY] = { A_BOLD, A_BOLD, COLOR_CYAN, USUAL, USUAL },
	[STYLE_TITLE] = { A_REVERSE, A_REVERSE, USUAL, USUAL, USUAL },
	[STYLE_COLUMN_TITLE] = { A_UNDERLINE, A_UNDERLINE, USUAL, USUAL, USUAL },
	[STYLE_SELECTED] = { A_REVERSE, 0, COLOR_BLACK, COLOR_CYAN, 116 },
	[STYLE_BOX_SELECTED] = { A_REVERSE | A_BOLD, A_BOLD, COLOR_WHITE, COLOR_BLUE, 19 },
	[STYLE_BOX_MATCH] = { A_BOLD, A_BOLD, COLOR_BLACK, COLOR_MAGENTA, 213 },
	[STYLE_BOX_MARK] = { A_UNDERLINE, 0, COLOR_BLACK, COLOR_WHITE, 250 },
	[STYLE_BOX_KERNEL] = { A_UNDERLINE, 0, COLOR_BLACK, COLOR_CYAN, 110 },
	[STYLE_BOX_JIT] = { A_UNDERLINE, 0, COLOR_BLACK, COLOR_GREEN, 114 },
	[STYLE_BOX_WAIT] = { A_UNDERLINE, 0, COLOR_BLACK, COLOR_WHITE, 146 },
	[STYLE_BOX_USER] = { A_UNDERLINE, 0, COLOR_BLACK, COLOR_YELLOW, 215 },
	[STYLE_BOX_USER + 1] = { A_UNDERLINE, 0, COLOR_BLACK, COLOR_YELLOW, 216 },
	[STYLE_BOX_USER + 2] = { A_UNDERLINE, 0, COLOR_BLACK, COLOR_YELLOW, 221 },
	[STYLE_BOX_USER + 3] = { A_UNDERLINE, 0, COLOR_BLACK, COLOR_YELLOW, 222 },
};

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

void canvas_init(struct canvas *canvas)
{
	/* By its name, since the locale of a remote terminal is often not installed. */
	const char *locale = variable("LC_ALL") ?: variable("LC_CTYPE") ?: variable("LANG") ?: "C";
	bool has_colour = !variable("NO_COLOR") && has_colors() && start_color() == OK &&
			  use_default_colors() == OK;

	canvas->has_utf8 = strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
	for (int i = 0; i < STYLE_COUNT; i++) {
		const short *ground = COLORS >= 256 ? &styles[i].ground_of_256 : &styles[i].ground;

		canvas->looks[i] =
			has_colour && init_pair((short)(i + 1), styles[i].text, *ground) == OK
				? styles[i].with_colour | COLOR_PAIR(i + 1)
				: styles[i].without_colour;
	}
}

struct area canvas_begin(struct canvas *canvas)
{
	erase();
	getmaxyx(stdscr, canvas->height, canvas->width);
	return (struct area){ canvas, 0, canvas->height };
}

void canvas_show(void)
{
	refresh();
}

struct pen area_take_first(struct area *area)
{
	if (!area->height)
		return (struct pen){ .canvas = area->canvas };
	area->height--;
	return (struct pen){ area->canvas, area->top++, 0, area->canvas->width };
}

struct pen area_take_last(struct area *area)
{
	if (!area->height)
		return (struct pen){ .canvas = area->canvas };
	return (struct pen){ area->canvas, area->top + --area->height, 0, area->canvas->width };
}

struct pen pen_take(struct pen *pen, int width)
{
	struct pen part = *pen;

	pen->x = part.end = pen->x + MIN(MAX(width, 0), pen_room(pen));
	return part;
}

static void put_bytes(struct pen *pen, char byte, int count)
{
	for (; count > 0 && pen_room(pen); count--, pen->x++)
		if (pen->x >= 0)
			mvaddch(pen->y, pen->x, (chtype)byte);
}

/* Puts a character with the marks that combine with it, and gives what follows them. */
static const char *put_character(struct pen *pen, const char *text)
{
	wchar_t cluster[CCHARW_MAX + 1] = { 0 };
	uint32_t c;
	cchar_t cell;

	text += text_decode(text, &c) ?: 1;
	cluster[0] = (wchar_t)c;
	for (size_t count = 1, length; (length = text_decode(text, &c)) > 1 && !wcwidth((wchar_t)c);
	     text += length)
		if (count < CCHARW_MAX)
			cluster[count++] = (wchar_t)c;
	int width = wcwidth(cluster[0]);
	bool is_plain = cluster[0] < 0x80 && (!cluster[1] || !pen->canvas->has_utf8);

	if (is_plain) {
		put_bytes(pen, (char)cluster[0], 1);
	} else if (pen->x < 0 || width > pen_room(pen)) {
		put_bytes(pen, ' ', width);
	} else if (width <= 0 || !pen->canvas->has_utf8) {
		/* As many columns as columns_of() counts. */
		put_bytes(pen, '?', width < 0 ? 2 : width);
	} else {
		setcchar(&cell, cluster, 0, 0, NULL);
		mvadd_wch(pen->y, pen->x, &cell);
		pen->x += width;
	}
	return text;
}

void pen_text(struct pen *pen, enum style style, const char *text)
{
	scoped_buffer printable = { 0 };

	text_add_printable(&printable, text);
	attrset(pen->canvas->looks[style]);
	for (const char *at = buffer_string(&printable); *at && pen_room(pen);)
		at = put_character(pen, at);
}

void pen_name(struct pen *pen, enum style style, const char *name)
{
	scoped_buffer shortened = { 0 };
	int room = pen_room(pen);

	if (room >= NARROWEST_SHORTENED) {
		columns_add(&shortened, name, (size_t)room);
		pen_text(pen, style, buffer_string(&shortened));
	} else if (room > 1 && columns_of(name) > (size_t)room) {
		struct pen start = pen_take(pen, room - 1);

		pen_text(&start, style, name);
		pen_text(pen, style, "~");
	} else {
		pen_text(pen, style, name);
	}
}

void pen_number(struct pen *pen, enum style style, int width, const char *text)
{
	int length = (int)strlen(text);

	if (MAX(width, length) > pen_room(pen)) {
		pen_fill(pen, style);
		return;
	}
	attrset(pen->canvas->looks[style]);
	put_bytes(pen, ' ', width - length);
	pen_text(pen, style, text);
}

void pen_fill(struct pen *pen, enum style style)
{
	attrset(pen->canvas->looks[style]);
	put_bytes(pen, ' ', pen_room(pen));
}
