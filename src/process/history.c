/* Questions about all that a process table still remembers. */
#include "process/history.h"

void history_visit(struct process_table *table, struct history_visitor visitor)
{
	pthread_mutex_lock(&table->lock);
	map_each(slot, &table->processes) {
		const struct process *process = slot->value.pointer;

		for (size_t i = 0; visitor.on_thread && i < process->threads.count; i++)
			visitor.on_thread(visitor.context, (uint32_t)slot->key,
					  &process->threads.items[i]);
		for (size_t i = 0; visitor.on_mapping && i < process->mappings.count; i++)
			visitor.on_mapping(visitor.context, (uint32_t)slot->key,
					   &process->mappings.items[i]);
	}
	pthread_mutex_unlock(&table->lock);
}

struct thread_life history_living_thread(struct process_table *table, uint32_t pid, uint32_t tid)
{
	pthread_mutex_lock(&table->lock);
	const struct thread_life *life =
		living_thread(map_get(&table->processes, pid).pointer, tid);
	struct thread_life copy = life ? *life : (struct thread_life){ 0 };

	pthread_mutex_unlock(&table->lock);
	return copy;
}

bool history_has_thread(struct process_table *table, uint32_t pid, uint32_t tid, uint64_t time)
{
	bool found = false;

	pthread_mutex_lock(&table->lock);
	const struct process *process = map_get(&table->processes, pid).pointer;

	for (size_t i = 0; process && !found && i < process->threads.count; i++) {
		const struct thread_life *life = &process->threads.items[i];

		found = life->tid == tid && life->from <= time && time < life->until;
	}
	pthread_mutex_unlock(&table->lock);
	return found;
}

bool history_has_file_in(struct process_table *table, uint32_t pid, uint64_t start, uint64_t end)
{
	bool found = false;

	pthread_mutex_lock(&table->lock);
	const struct process *process = map_get(&table->processes, pid).pointer;

	for (size_t i = 0; process && !found && i < process->mappings.count; i++) {
		const struct mapping *mapping = &process->mappings.items[i];

		found = mapping->until == FOREVER && mapping->region.start < end &&
			start < mapping->region.end && !mapping->region.code->is_generated;
	}
	pthread_mutex_unlock(&table->lock);
	return found;
}
