/* Numbers the names of a profile, made printable. A zeroed table is empty; failure is sticky. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/intern.h"

struct string_table {
	ARRAY(const char *) texts;
	struct string_pool pool;
	struct map number_by_text; /* plus 1 */
	struct buffer scratch;
	bool failed;
};

void string_table_deinit(struct string_table *table);
/* Counts from 0. */
uint32_t string_table_add(struct string_table *table, const char *text);
