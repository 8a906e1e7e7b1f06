/* The name of each thread. */
#include "process/thread_names.h"

#include <stdio.h>

void thread_names_deinit(struct thread_names *threads)
{
	map_deinit(&threads->by_tid);
}

static const char *set_name(struct thread_names *threads, uint32_t tid, const char *text)
{
	const char *name = intern(threads->names, text);

	return name && map_put(&threads->by_tid, tid, (void *)name) ? name : NULL;
}

struct tacho_error *thread_names_follow(struct thread_names *threads,
					const struct tacho_record *record)
{
	bool ok = true;

	if (record->type == PERF_RECORD_COMM) {
		ok = set_name(threads, record->comm.tid, record->comm.name);
	} else if (record->type == PERF_RECORD_FORK) {
		const char *inherited = map_get(&threads->by_tid, record->task.parent_tid).pointer;

		map_remove(&threads->by_tid, record->task.tid);
		ok = !inherited || set_name(threads, record->task.tid, inherited);
	}
	return ok ? NULL : error_no_memory();
}

const char *thread_name_by_number(struct thread_names *threads, uint32_t tid)
{
	char number[16];

	snprintf(number, sizeof(number), ":%d", (int)tid);
	return set_name(threads, tid, tid ? number : "swapper");
}
