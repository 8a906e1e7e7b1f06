/* Decides when to look for compiled code in a process's own executable memory. */
#include "recorder/copy_probe.h"

#include <unistd.h>

#include "base/clock.h"
#include "system/threads.h"

/* A process gets one look in this time, and some in advance. */
#define COST_OF_LOOK (100 * MILLISECOND)
#define MOST_DEBT (16 * COST_OF_LOOK)
#define MOST_DEBT_FOR_RETRIES (4 * COST_OF_LOOK)

/* The readers hold their samples meanwhile, so that even the first have whole stacks. */
#define LONGEST_WAIT (20 * MILLISECOND)
#define FIRST_PAUSE (MILLISECOND / 2)
#define LAST_PAUSE (2 * SECOND)

void copy_probe_deinit(struct copy_probe *probe)
{
	map_deinit(&probe->debts);
	maps_deinit(&probe->maps);
	free(probe->retries.items);
}

static bool has_maps(const struct copy_probe *probe, uint32_t pid, uint64_t since)
{
	return probe->maps_pid == pid && probe->maps_time >= since;
}

static bool look(struct copy_probe *probe, const struct tacho_mmap *mmap, uint64_t since,
		 struct copied_code *out)
{
	copied_code_deinit(out);
	if (!has_maps(probe, mmap->pid, since)) {
		maps_deinit(&probe->maps);
		probe->maps_time = clock_ns(probe->clock);
		probe->maps_pid = mmap->pid;
		maps_read("", thread_still_running((int)mmap->pid), &probe->maps);
	}
	return copied_code_find(mmap, &probe->maps, out);
}

static bool retry_later(struct copy_probe *probe, const struct tacho_mmap *mmap, uint64_t pause)
{
	struct probe_retry retry = { { .pid = mmap->pid, .start = mmap->start, .size = mmap->size },
				     clock_ns(probe->clock) + pause,
				     pause };

	return pause > LAST_PAUSE || array_add(&probe->retries, retry);
}

/* A `mmap` of NULL stands for all the process's memory. */
static void cancel_retries(struct copy_probe *probe, uint32_t pid, const struct tacho_mmap *mmap)
{
	for (size_t i = probe->retries.count; i--;) {
		const struct tacho_mmap *old = &probe->retries.items[i].mmap;

		if (old->pid == pid && (!mmap || old->start - mmap->start < mmap->size))
			probe->retries.items[i] = probe->retries.items[--probe->retries.count];
	}
}

bool copy_probe_mapping(struct copy_probe *probe, const struct tacho_record *record,
			bool replaces_file, struct copied_code *out)
{
	const struct tacho_mmap *mmap = &record->mmap;
	uint64_t now = clock_ns(probe->clock);
	uint64_t debt = minus(map_get(&probe->debts, mmap->pid).number, now);

	if (debt >= MOST_DEBT && !replaces_file && !has_maps(probe, mmap->pid, record->time))
		return true;
	cancel_retries(probe, mmap->pid, mmap);
	if (!map_put_number(&probe->debts, mmap->pid, now + MIN(debt, MOST_DEBT) + COST_OF_LOOK) ||
	    !look(probe, mmap, record->time, out))
		return false;
	while (out->is_under_way && debt < MOST_DEBT &&
	       clock_ns(probe->clock) < now + LONGEST_WAIT) {
		usleep(FIRST_PAUSE / 1000);
		if (!look(probe, mmap, UINT64_MAX, out))
			return false;
	}
	bool may_come = out->is_under_way
				? debt < MOST_DEBT
				: out->is_writable && !out->elf && debt < MOST_DEBT_FOR_RETRIES;

	return !may_come || retry_later(probe, mmap, FIRST_PAUSE);
}

bool copy_probe_again(struct copy_probe *probe, uint32_t *pid, struct copied_code *out)
{
	uint64_t now = clock_ns(probe->clock);

	*pid = 0;
	array_each(each, &probe->retries) {
		struct probe_retry retry = *each;

		if (retry.due > now)
			continue;
		*each = probe->retries.items[--probe->retries.count];
		*pid = retry.mmap.pid;
		if (!look(probe, &retry.mmap, retry.due, out))
			return false;
		if (out->is_under_way)
			return retry_later(probe, &retry.mmap, retry.pause + retry.pause / 4);
		return out->elf || !out->is_writable ||
		       retry_later(probe, &retry.mmap, 4 * retry.pause);
	}
	return true;
}

uint64_t copy_probe_pause(const struct copy_probe *probe)
{
	uint64_t pause = UINT64_MAX;

	array_each(retry, &probe->retries)
		pause = MIN(pause, minus(retry->due, clock_ns(probe->clock)));
	return pause;
}

void copy_probe_forget(struct copy_probe *probe, uint32_t pid)
{
	map_remove(&probe->debts, pid);
	cancel_retries(probe, pid, NULL);
}
