/* A table of numbers and names, fitted to a width. */
#include "export/table.h"

#include "base/numbers.h"
#include "export/columns.h"
#include "export/separated.h"

enum {
	GAP = 2,
	NARROWEST_NAME = 12,
	PERCENT_FOR_LESSER_NAME = 20,
};

void text_table_deinit(struct text_table *table)
{
	free(table->columns.items);
	buffer_deinit(&table->cells);
}

void text_table_add_column(struct text_table *table, const char *title, enum column_kind kind,
			   size_t least_width)
{
	table->cells.failed |=
		!array_add(&table->columns,
			   (struct table_column){ title, kind, MAX(strlen(title), least_width) });
}

void text_table_end_cell(struct text_table *table)
{
	buffer_char(&table->cells, '\0');
	if (table->cells.failed)
		return;
	struct table_column *column =
		&table->columns.items[table->cell_count++ % table->columns.count];
	size_t width = columns_of((const char *)table->cells.bytes + table->cell_start);

	column->width = MAX(column->width, width);
	table->cell_start = table->cells.size;
}

void text_table_add_cell(struct text_table *table, const char *text)
{
	buffer_text(&table->cells, text);
	text_table_end_cell(table);
}

static size_t excess(const struct text_table *table, size_t width)
{
	size_t used = 0;

	array_each(column, &table->columns)
		used += column->width + GAP;
	return minus(used, width + GAP);
}

static void fit(struct text_table *table, size_t width)
{
	size_t lesser = MAX(PERCENT_FOR_LESSER_NAME * width / 100, NARROWEST_NAME);

	if (!excess(table, width))
		return;
	array_each(column, &table->columns)
		if (column->kind == COLUMN_NAME)
			column->width = MIN(column->width, lesser);
	array_each(column, &table->columns)
		if (column->kind == COLUMN_MAIN_NAME && column->width > NARROWEST_NAME)
			column->width =
				MAX(minus(column->width, excess(table, width)), NARROWEST_NAME);
}

/* `owed` is the padding that is due if anything follows. */
static void add_cell(const struct text_table *table, const struct table_style *style, size_t index,
		     const char *text, size_t *owed, struct buffer *out)
{
	const struct table_column *column = &table->columns.items[index];

	if (style->separator) {
		buffer_text(out, index ? style->separator : "");
		separated_add_cell(out, text, style->separator);
	} else if (*text) {
		size_t before =
			column->kind == COLUMN_NUMBER ? column->width - columns_of(text) : 0;

		buffer_fill(out, ' ', *owed + before);
		*owed = column->width - before - columns_add(out, text, column->width) + GAP;
	} else {
		*owed += column->width + GAP;
	}
	if (index + 1 == table->columns.count) {
		buffer_char(out, '\n');
		*owed = 0;
	}
}

struct tacho_error *text_table_print(struct text_table *table, const struct table_style *style,
				     struct sink *sink)
{
	const char *text = (const char *)table->cells.bytes;
	size_t owed = 0;

	TRY(buffer_error(&table->cells));
	fit(table, style->width);
	for (size_t i = 0; i < table->columns.count && !style->without_titles; i++)
		add_cell(table, style, i, table->columns.items[i].title, &owed, &sink->text);
	for (size_t i = 0; table->columns.count && i < table->cell_count;
	     i++, text += strlen(text) + 1) {
		add_cell(table, style, i % table->columns.count, text, &owed, &sink->text);
		TRY(sink_flush_if_full(sink));
	}
	return NULL;
}
