/*
 * One thread's copies of the address spaces that it looked at lately. Finding one takes the table's
 * lock only if that process has changed since the last time.
 */
#pragma once

#include "process/table.h"

enum {
	VIEW_BITS = 8
};

struct view {
	struct code_map code;
	/* Equal stamps mean equal mappings, so answers can be cached under stamp and address. */
	uint64_t stamp;
	uint32_t pid;
	uint64_t from, until; /* the times for which it holds */
	uint64_t generation, version;
	ARRAY(struct code_region) storage;
};

struct views {
	struct process_table *table;
	struct view slots[1 << VIEW_BITS];
};

void views_deinit(struct views *views);
/* The slow part of views_find(). */
const struct view *views_renew(struct views *views, struct view *view, uint32_t pid, uint64_t time);

static inline bool view_covers(const struct view *view, uint32_t pid, uint64_t time)
{
	return view->pid == pid && view->from <= time && time < view->until;
}

/* Valid until the next call. Empty for an unknown process; NULL when out of memory. */
static inline const struct view *views_find(struct views *views, uint32_t pid, uint64_t time)
{
	struct view *view = &views->slots[hash_slot(pid, VIEW_BITS)];

	return view_covers(view, pid, time) &&
			       view->generation == *process_generation(views->table, pid)
		       ? view
		       : views_renew(views, view, pid, time);
}
