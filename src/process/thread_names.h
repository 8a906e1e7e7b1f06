/* The name of each thread, for records that come in order of time. */
#pragma once

#include <tacho/record.h>

#include "base/error.h"
#include "base/intern.h"

/* Zero all but `names` to start. */
struct thread_names {
	struct map by_tid;
	struct string_pool *names; /* borrowed */
};

void thread_names_deinit(struct thread_names *threads);
/* Follows COMM and FORK records, and ignores the others. */
struct tacho_error *thread_names_follow(struct thread_names *threads,
					const struct tacho_record *record);
/* Names it ":TID", as in perf. */
const char *thread_name_by_number(struct thread_names *threads, uint32_t tid);

/* Interned. NULL when out of memory. */
static inline const char *thread_name(struct thread_names *threads, uint32_t tid)
{
	return map_get(&threads->by_tid, tid).pointer ?: thread_name_by_number(threads, tid);
}
