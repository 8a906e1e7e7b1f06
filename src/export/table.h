/* A table of numbers and names, fitted to a width. */
#pragma once

#include "base/array.h"
#include "export/sink.h"

enum column_kind {
	COLUMN_NUMBER, /* aligned to the right, and never shortened */
	COLUMN_WHOLE_NAME,
	COLUMN_NAME,
	COLUMN_MAIN_NAME, /* gets what room the others leave */
};

struct table_column {
	const char *title;
	enum column_kind kind;
	size_t width; /* so far */
};

/* A zeroed one is empty. Failure to allocate is sticky. */
struct text_table {
	ARRAY(struct table_column) columns;
	struct buffer cells; /* terminated, row by row */
	size_t cell_count, cell_start;
};

struct table_style {
	size_t width;
	const char *separator; /* unless NULL: between the cells, which are whole and not padded */
	bool without_titles;
};

void text_table_deinit(struct text_table *table);
void text_table_add_column(struct text_table *table, const char *title, enum column_kind kind,
			   size_t least_width);
/* Ends the cell whose text was added to `cells`. It need not be safe to print. */
void text_table_end_cell(struct text_table *table);
void text_table_add_cell(struct text_table *table, const char *text);
struct tacho_error *text_table_print(struct text_table *table, const struct table_style *style,
				     struct sink *sink);
