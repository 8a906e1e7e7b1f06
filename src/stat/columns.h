/* What is counted, in the order in which it is shown: events, and times that the tool measures. */
#pragma once

#include "base/intern.h"
#include "base/notice.h"
#include "event/event.h"

/* The four shares of level 1. */
#define TOPDOWN_RETIRING "topdown-retiring"
#define TOPDOWN_BAD_SPECULATION "topdown-bad-spec"
#define TOPDOWN_FRONTEND "topdown-fe-bound"
#define TOPDOWN_BACKEND "topdown-be-bound"

enum column_source {
	FROM_EVENT,
	FROM_DURATION,
	FROM_USER_TIME,
	FROM_SYSTEM_TIME
};

struct stat_column {
	enum column_source source;
	bool is_denied;
	size_t event;
	const char *name, *unit;
	double scale;
	const char *generic_name; /* "" if it is no generic or top-down event */
	unsigned modes;		  /* what it excludes: only events that agree make a ratio */
	uint64_t core_types;	  /* likewise */
	const char *cgroup;	  /* NULL if none was given, "" for none */
};

/* A zeroed one is empty. */
struct stat_columns {
	struct stat_column *items;
	size_t count, capacity;
	struct tacho_events events;
	struct string_pool strings;
};

void stat_columns_deinit(struct stat_columns *columns);
struct tacho_error *stat_columns_add(struct stat_columns *columns, const char *list);
struct tacho_error *stat_columns_add_topdown(struct stat_columns *columns);
/* perf's default events if there are none yet, and those of `detail` times -d. */
struct tacho_error *stat_columns_complete(struct stat_columns *columns, unsigned detail);
/* Once all are added, makes the groups that the kernel needs. The columns keep their order. */
struct tacho_error *stat_columns_group(struct stat_columns *columns);
/* As perf's -G: one name for all the columns that have none yet, or one for each. */
struct tacho_error *stat_columns_assign_cgroups(struct stat_columns *columns, const char *list);
/* Keeps events that need the kernel from failing the rest: they will show as not counted. */
void stat_columns_set_aside_denied(struct stat_columns *columns, const struct notices *notices);
/* Takes the names and modes of the events as they were opened. */
struct tacho_error *stat_columns_follow(struct stat_columns *columns,
					const struct tacho_events *opened);

/* The cgroup that it is counted in, or NULL. */
static inline const char *stat_column_cgroup(const struct stat_column *column)
{
	return column->cgroup && *column->cgroup ? column->cgroup : NULL;
}
