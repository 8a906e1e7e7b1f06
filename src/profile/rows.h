/* A section summed into the rows of a table, in time linear in the size of its tree. */
#pragma once

#include "profile/keys.h"

/* In place of a class: its samples are no row's own, or they are its caller's. */
#define PLACE_UNLISTED UINT32_MAX
#define PLACE_AS_CALLER (UINT32_MAX - 1)

struct row {
	uint32_t origin, place;	   /* its classes */
	struct amount self, total; /* a row counts once in a stack, however often it is there */
	/* Of a kernel function's total, the time that programs spent waiting in it. */
	uint64_t parked;
	uint64_t above_main; /* of its total, what it spent in a main() that it led to */
	bool is_called;	     /* somewhere, and so not only inlined */
};

/* As a runtime's start-up does. It is in nearly every stack, and says nothing of the program. */
static inline bool row_leads_to_main(const struct row *row)
{
	return row->above_main > row->total.weight / 2;
}

/* A zeroed list is empty. */
struct rows {
	struct row *items;
	size_t count, capacity;
};

void rows_deinit(struct rows *rows);
/*
 * Gives a row for each pair of classes that is in some stack. The classes may be any numbers, and
 * without `of_origin` all origins are of class 0.
 */
struct tacho_error *profile_weigh(const struct profile *profile, const struct section *section,
				  const struct classes *classes, struct rows *out);
/* If the filter looks for functions among callers, unlists the places that it does not name. */
void classes_follow_filter(struct classes *classes, const struct profile *profile);
