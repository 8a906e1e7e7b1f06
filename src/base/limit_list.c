/* What makes a profile less than the truth. */
#include "base/limit_list.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/numbers.h"
#include "base/text.h"

static bool is_smaller(const struct limit *a, const struct limit *b)
{
	return (COMPARE(a->time, b->time) ?: COMPARE(a->count, b->count)) < 0;
}

void limit_list_add(struct limit_list *list, const char *kind, const char *text, uint64_t count,
		    uint64_t time)
{
	struct limit added = { .count = count, .time = time }, *smallest = NULL;
	size_t of_its_kind = 0;

	snprintf(added.kind, sizeof(added.kind), "%s", kind);
	snprintf(added.text, sizeof(added.text), "%s", text);
	limit_each(limit, list) {
		if (!same_string(limit->kind, added.kind))
			continue;
		if (same_string(limit->text, added.text)) {
			limit->count += count;
			limit->time += time;
			return;
		}
		of_its_kind++;
		if (!smallest || is_smaller(limit, smallest))
			smallest = limit;
	}
	if (of_its_kind < MOST_LIMITS_OF_A_KIND && list->count < MOST_LIMITS)
		list->items[list->count++] = added;
	else if (smallest && is_smaller(smallest, &added))
		*smallest = added;
}

void limit_list_merge(struct limit_list *list, const struct limit_list *more)
{
	limit_each(limit, more)
		limit_list_add(list, limit->kind, limit->text, limit->count, limit->time);
}

void limit_notice(struct limit_list *list, const struct notices *notices, const char *kind,
		  const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	notice(notices, "%s", text);
	if (list)
		limit_list_add(list, kind, text, 0, 0);
}
