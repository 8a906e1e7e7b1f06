/* What makes a profile less than the truth. docs/file-format.md lists the kinds. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/notice.h"

/* The kinds that readers know something about. */
#define LIMIT_TRUNCATION "truncation"
#define LIMIT_USER_MODE "user-mode"

/* Less is not worth a line of advice. */
#define NOTABLE_LIMIT_PERCENT 0.5

enum {
	MOST_LIMITS = 32,
	MOST_LIMITS_OF_A_KIND = 8
};

struct limit {
	char kind[24];
	char text[360];	      /* as a notice is worded, and without the amounts */
	uint64_t count, time; /* what it affects; 0 if that is not known */
};

/* A zeroed one is empty. */
struct limit_list {
	size_t count;
	struct limit items[MOST_LIMITS];
};

/* Adds to the one that has the same words. Of too many of a kind, the smallest is dropped. */
void limit_list_add(struct limit_list *list, const char *kind, const char *text, uint64_t count,
		    uint64_t time);
void limit_list_merge(struct limit_list *list, const struct limit_list *more);
/* Shows a notice and, unless `list` is NULL, adds it. */
PRINTF_LIKE(4)
void limit_notice(struct limit_list *list, const struct notices *notices, const char *kind,
		  const char *format, ...);

#define limit_each(limit, list) \
	for (__auto_type limit = (list)->items; limit < (list)->items + (list)->count; limit++)
