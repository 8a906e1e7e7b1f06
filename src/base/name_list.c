/* Names to choose from. */
#include "base/name_list.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

void name_list_deinit(struct name_list *list)
{
	array_each(name, list)
		free(*name);
	free(list->items);
	*list = (struct name_list){ 0 };
}

const char *name_list_add(struct name_list *list, const char *format, ...)
{
	va_list args;
	char *name;

	va_start(args, format);
	if (vasprintf(&name, format, args) < 0)
		name = NULL;
	va_end(args);
	if (name && array_add(list, name))
		return name;
	free(name);
	list->failed = true;
	return NULL;
}

static const char *exact_match(const struct name_list *list, const char *typed)
{
	array_each(name, list)
		if (same_string(*name, typed))
			return *name;
	return NULL;
}

bool name_list_has(const struct name_list *list, const char *name)
{
	return exact_match(list, name);
}

static struct tacho_error *ambiguous(const struct name_list *list, const char *typed)
{
	scoped_names listed = { 0 };
	scoped_buffer text = { 0 };

	array_each(name, list) {
		if (strcasecmp(*name, typed) != 0 || name_list_has(&listed, *name))
			continue;
		buffer_printf(&text, "%s'%s'", text.size ? " or " : "", *name);
		name_list_add(&listed, "%s", *name);
	}
	return error_advise(error_new(EINVAL, "'%s' could be %s", typed, buffer_string(&text)),
			    "write it in the exact case");
}

struct tacho_error *name_list_find(const struct name_list *list, const char *typed,
				   const char **found)
{
	*found = exact_match(list, typed);
	if (list->failed)
		return error_no_memory();
	if (*found)
		return NULL;
	array_each(name, list) {
		if (strcasecmp(*name, typed) != 0)
			continue;
		if (*found && !same_string(*found, *name))
			return ambiguous(list, typed);
		*found = *name;
	}
	return NULL;
}

void name_list_suggest(const struct name_list *list, struct suggestion *suggestion)
{
	array_each(name, list)
		suggestion_offer(suggestion, *name);
}

struct tacho_error *advise_suggestion(struct tacho_error *error,
				      const struct suggestion *suggestion, const char *otherwise)
{
	if (suggestion->best[0])
		return error_advise(error, "did you mean '%s'?", suggestion->best);
	return error_advise(error, "%s", otherwise);
}

struct tacho_error *advise_nearest(struct tacho_error *error, const struct name_list *list,
				   const char *typed, const char *otherwise)
{
	struct suggestion suggestion = { .typed = typed };

	name_list_suggest(list, &suggestion);
	return advise_suggestion(error, &suggestion, otherwise);
}
