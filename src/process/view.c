/* One thread's copies of address spaces. */
#include "process/view.h"

void views_deinit(struct views *views)
{
	for (size_t i = 0; i < COUNT_OF(views->slots); i++)
		free(views->slots[i].storage.items);
}

static int compare_regions(const void *a, const void *b)
{
	return COMPARE(((const struct code_region *)a)->start,
		       ((const struct code_region *)b)->start);
}

static void stop_at_change(struct view *view, uint64_t change, uint64_t time)
{
	if (change <= time)
		view->from = MAX(view->from, change);
	else
		view->until = MIN(view->until, change);
}

static bool rebuild(struct view *view, const struct process *process, uint64_t time)
{
	view->from = view->stamp = view->storage.count = view->code.count = 0;
	view->until = UINT64_MAX;
	for (size_t i = 0; process && i < process->mappings.count; i++) {
		const struct mapping *mapping = &process->mappings.items[i];

		stop_at_change(view, mapping->from, time);
		stop_at_change(view, mapping->until, time);
		if (mapping->from <= time && time < mapping->until &&
		    !array_add(&view->storage, mapping->region)) {
			view->until = 0;
			return false;
		}
	}
	array_sort(&view->storage, compare_regions);
	view->code =
		(struct code_map){ .regions = view->storage.items, .count = view->storage.count };
	/* By content, so that a forked child shares all that is cached for its parent. */
	array_each(region, &view->storage)
		view->stamp = hash_mix(
			hash_mix(hash_mix(hash_mix(view->stamp, region->start), region->end),
				 region->file_offset),
			region->code->id);
	return true;
}

const struct view *views_renew(struct views *views, struct view *view, uint32_t pid, uint64_t time)
{
	struct process_table *table = views->table;
	bool covers = view_covers(view, pid, time);

	pthread_mutex_lock(&table->lock);
	const struct process *process = map_get(&table->processes, pid).pointer;
	uint64_t version = process ? process->version : 0;
	bool ok = (covers && view->version == version) || rebuild(view, process, time);

	view->pid = pid;
	view->version = version;
	view->generation = *process_generation(table, pid);
	pthread_mutex_unlock(&table->lock);
	return ok ? view : NULL;
}
