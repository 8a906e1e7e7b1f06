/* Threads that keep starting short ones. */
#include "recorder/starters.h"

#include "base/clock.h"
#include "base/scoped.h"
#include "event/open.h"

enum {
	/* Each end costs the creator less than a period. */
	MANY_ENDS_A_SECOND = 16,
	MOST_STARTERS = 64,
};

void starters_deinit(struct starters *starters)
{
	array_each(starter, &starters->known)
		close(starter->fd);
	free(starters->known.items);
	map_deinit(&starters->creators);
	map_deinit(&starters->ends);
}

static struct starter *find(const struct starters *starters, uint32_t tid)
{
	array_each(starter, &starters->known)
		if (starter->tid == tid)
			return starter;
	return NULL;
}

static void forget(struct starters *starters, uint32_t tid)
{
	struct starter *starter = find(starters, tid);

	map_remove(&starters->ends, tid);
	if (!starter)
		return;
	close(starter->fd);
	*starter = starters->known.items[--starters->known.count];
}

static void add(struct starters *starters, uint32_t tid, int descriptor_limit)
{
	struct perf_event_attr attr = { .remove_on_exec = 1 };

	if (starters->known.count == MOST_STARTERS || find(starters, tid))
		return;
	scoped_fd fd = event_open_idle(attr, tid, -1);

	if (fd >= 0 && fd < descriptor_limit &&
	    array_add(&starters->known, (struct starter){ tid, fd }))
		fd_take(&fd);
}

static bool count_end(struct starters *starters, const struct tacho_record *exit,
		      int descriptor_limit)
{
	uint32_t creator = (uint32_t)map_get(&starters->creators, exit->task.tid).number;
	uint64_t before = map_get(&starters->ends, creator).number;
	uint64_t second = (exit->time / SECOND) << 32;

	map_remove(&starters->creators, exit->task.tid);
	forget(starters, exit->task.tid);
	/* The creator has ended, or started another program. */
	if (!before)
		return true;
	uint64_t ends = MAX(before, second) + 1;

	if ((uint32_t)ends == MANY_ENDS_A_SECOND)
		add(starters, creator, descriptor_limit);
	return map_put_number(&starters->ends, creator, ends);
}

bool starters_follow(struct starters *starters, const struct tacho_record *record,
		     int descriptor_limit)
{
	if (record->type == PERF_RECORD_EXIT)
		return count_end(starters, record, descriptor_limit);
	if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
		forget(starters, record->comm.tid);
	if (record->type != PERF_RECORD_FORK)
		return true;
	uint32_t creator = record->task.parent_tid;

	return !creator || (map_put_number(&starters->creators, record->task.tid, creator) &&
			    map_put_number(&starters->ends, creator,
					   MAX(map_get(&starters->ends, creator).number, 1)));
}
