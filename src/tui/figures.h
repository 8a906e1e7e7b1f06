/* What the browser asks of a profile: functions, threads, merged stacks, callers and callees. */
#pragma once

#include "profile/rows.h"

/* Ids are hashes of names, so they hold from one snapshot to the next. None is 0. */
uint64_t function_id(const struct function *function);

/* The samples of a section, or of one thread in it. */
struct scope {
	const struct profile *profile;
	const struct section *section;
	uint64_t thread; /* 0 for all */
};

enum role {
	ROLE_NONE,
	ROLE_CALLER,
	ROLE_SUBJECT,
	ROLE_CALLEE
};

struct entry {
	uint64_t id;
	const struct function *function; /* of a thread, its hottest; then it may be NULL */
	const struct origin *thread;	 /* only of a thread */
	struct amount self, total;
	enum role role;
	bool is_inlined; /* everywhere */
};

/* A zeroed list is empty. */
struct entries {
	struct entry *items;
	size_t count, capacity;
};

/* These add to the list, in any order. */
struct tacho_error *list_functions(const struct scope *scope, struct entries *out);
struct tacho_error *list_threads(const struct scope *scope, struct entries *out);
/*
 * Adds the function, if it has samples, and its callers and callees. Each of those has the samples
 * in which that call is made, and as its self those that end in the function that is called.
 */
struct tacho_error *list_relatives(const struct scope *scope, uint64_t function,
				   struct entries *out);
const char *origin_name(const struct profile *profile, const struct origin *thread);

/* The stacks of all threads in the scope, merged by function. A zeroed one is empty. */
struct stacks {
	const struct profile *profile;
	struct tree tree;    /* node 0 is the only root; any other's label is a place */
	struct amount *sums; /* by node */
};

/* Call stacks_deinit() even if it fails. */
struct tacho_error *stacks_init(struct stacks *stacks, const struct scope *scope);
void stacks_deinit(struct stacks *stacks);

/* NULL for the root. */
static inline const struct function *stacks_function(const struct stacks *stacks, uint32_t node)
{
	return node ? profile_place(stacks->profile, &stacks->tree.nodes.items[node])->function
		    : NULL;
}
