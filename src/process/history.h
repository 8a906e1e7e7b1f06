/* Questions about all that a process table still remembers. Any thread may ask. */
#pragma once

#include "process/table.h"

/* They run under the table's lock. Either may be NULL. */
struct history_visitor {
	void (*on_thread)(void *context, uint32_t pid, const struct thread_life *life);
	void (*on_mapping)(void *context, uint32_t pid, const struct mapping *mapping);
	void *context;
};

/* Each process's threads and then its mappings, in the order in which they began. */
void history_visit(struct process_table *table, struct history_visitor visitor);
/* As it is now. Zeroed if it has ended or is unknown. */
struct thread_life history_living_thread(struct process_table *table, uint32_t pid, uint32_t tid);
bool history_has_thread(struct process_table *table, uint32_t pid, uint32_t tid, uint64_t time);
/* Whether code that is not generated is now mapped in the range. */
bool history_has_file_in(struct process_table *table, uint32_t pid, uint64_t start, uint64_t end);
