/* Numbers the names of a profile. */
#include "export/string_table.h"

#include "base/text.h"

void string_table_deinit(struct string_table *table)
{
	free(table->texts.items);
	string_pool_deinit(&table->pool);
	map_deinit(&table->number_by_text);
	buffer_deinit(&table->scratch);
}

uint32_t string_table_add(struct string_table *table, const char *text)
{
	table->scratch.size = 0;
	text_add_printable(&table->scratch, text);
	const char *kept = intern(&table->pool, buffer_string(&table->scratch));
	uint64_t known = map_get(&table->number_by_text, (uintptr_t)kept).number;

	table->failed |= !kept || table->scratch.failed;
	if (known)
		return (uint32_t)known - 1;
	table->failed |=
		!array_add(&table->texts, kept) ||
		!map_put_number(&table->number_by_text, (uintptr_t)kept, table->texts.count);
	return (uint32_t)table->texts.count - 1;
}
