/* Names to choose from, where case matters only if it must. A zeroed list is empty. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/scoped.h"
#include "base/suggest.h"

/* Failure to allocate is sticky, and name_list_find and name_list_error report it. */
struct name_list {
	char **items;
	size_t count, capacity;
	bool failed;
};

void name_list_deinit(struct name_list *list);
#define scoped_names scoped(name_list_deinit) struct name_list

/* Gives the list's copy, or NULL when out of memory. */
PRINTF_LIKE(2) const char *name_list_add(struct name_list *list, const char *format, ...);
bool name_list_has(const struct name_list *list, const char *name);
/* An exact match, else the only one in another case, else NULL. Several are an error. */
struct tacho_error *name_list_find(const struct name_list *list, const char *typed,
				   const char **found);
void name_list_suggest(const struct name_list *list, struct suggestion *suggestion);

static inline struct tacho_error *name_list_error(const struct name_list *list)
{
	return list->failed ? error_no_memory() : NULL;
}

/* Consumes the error, and gives it the suggestion as its remedy, if there is one. */
NEVER_NULL struct tacho_error *advise_suggestion(struct tacho_error *error,
						 const struct suggestion *suggestion,
						 const char *otherwise);
/* The same with the name in the list that is nearest to `typed`. */
NEVER_NULL struct tacho_error *advise_nearest(struct tacho_error *error,
					      const struct name_list *list, const char *typed,
					      const char *otherwise);
