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
/* Interned. An unknown thread is ":TID", as in perf. NULL when out of memory. */
const char *thread_name(struct thread_names *threads, uint32_t tid);
