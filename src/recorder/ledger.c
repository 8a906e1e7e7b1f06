/* How much of each process's CPU time is in the recording. */
#include "recorder/ledger.h"

#include "base/clock.h"
#include "base/map.h"
#include "recorder/channel.h"
#include "unwind/callchain.h"
#include "unwind/sample.h"

enum {
	PROBES = 16,
	/* Past this many at once, a sample stands for several periods. */
	MOST_SAMPLES = 10000,
	/* A short thread may get a sample for less than a period, which others then make up for. */
	MOST_PERIODS_AHEAD = 16,
};

static bool counts_kernel(const struct channel *channel)
{
	const struct agent_plan *plan = &channel->header->plan;

	return plan->way == BY_CPU_TIMERS || !plan->timer_period || !plan->attr.exclude_kernel;
}

static uint64_t time_of_period(const struct channel *channel)
{
	const struct agent_plan *plan = &channel->header->plan;

	return plan->timer_period ?: MAX(SECOND / plan->attr.sample_freq, 1);
}

/* Cycles that no sample covers are taken to have come at the rate of the others. */
static uint64_t weight_of_period(const struct channel *channel)
{
	const struct ledger *ledger = channel->ledger;
	uint64_t time = ledger->sampled_time;

	if (channel->header->plan.timer_period || !time)
		return channel->header->plan.timer_period;
	return (uint64_t)((unsigned __int128)time_of_period(channel) * ledger->sampled_weight /
			  time);
}

bool ledger_is_kept(const struct channel *channel)
{
	const struct agent_plan *plan = &channel->header->plan;

	return (plan->timer_period || (plan->attr.freq && event_is_cycles(&plan->attr))) &&
	       plan->way != BY_WALL_TIMERS && plan->cpu < 0 &&
	       (plan->way == BY_CPU_TIMERS || !plan->attr.exclude_user);
}

uint64_t ledger_time_of(const struct channel *channel, const struct rusage *usage)
{
	return timeval_ns(usage->ru_utime) +
	       (counts_kernel(channel) ? timeval_ns(usage->ru_stime) : 0);
}

uint64_t ledger_time_now(const struct channel *channel, int id, bool is_process)
{
	/* How the kernel names CPU clocks: 1 is user time, 2 is all, and 4 means one thread. */
	unsigned clock =
		~(unsigned)id << 3 | (counts_kernel(channel) ? 2 : 1) | (is_process ? 0 : 4);
	struct timespec time;

	return clock_gettime((clockid_t)clock, &time) ? 0 : timespec_ns(time);
}

static uint64_t key_of(const struct channel *channel, int pid)
{
	return channel->writer >> 32 << 32 | (uint32_t)pid;
}

/* Neighbouring pids share a page. */
static struct ledger_entry *place_of(const struct channel *channel, int pid, size_t probe)
{
	return &channel->ledger->entries[((size_t)pid + probe) % (1 << LEDGER_BITS)];
}

struct ledger_entry *ledger_find(const struct channel *channel, int pid)
{
	for (size_t i = 0; i < PROBES; i++)
		if (place_of(channel, pid, i)->key == key_of(channel, pid))
			return place_of(channel, pid, i);
	return NULL;
}

static struct ledger_entry *claim(const struct channel *channel, int pid, bool takes_from_ended)
{
	for (size_t i = 0; i < PROBES; i++) {
		struct ledger_entry *entry = place_of(channel, pid, i);
		uint64_t seen = entry->key;

		if ((!seen || (takes_from_ended && entry->has_ended)) &&
		    atomic_compare_exchange_strong(&entry->key, &seen, key_of(channel, pid)))
			return entry;
	}
	return NULL;
}

void ledger_rename(struct ledger_entry *entry, const char *name)
{
	for (size_t i = 0, length = strnlen(name, TASK_NAME_SIZE - 1); i < TASK_NAME_SIZE; i++)
		entry->name[i] = (char)(i < length ? name[i] : 0);
}

struct ledger_entry *ledger_open(const struct channel *channel, int pid, const char *name)
{
	struct ledger_entry *entry =
		ledger_find(channel, pid) ?: claim(channel, pid, false) ?: claim(channel, pid, true);

	if (!entry)
		return NULL;
	atomic_compare_exchange_strong(&channel->ledger->command, &(int){ 0 }, pid);
	entry->accounted = entry->of_children = 0;
	entry->last_spawned = 0;
	entry->is_in_exec = entry->has_ended = entry->has_listed_children = false;
	entry->pauses = channel->header->pauses;
	ledger_rename(entry, name);
	return entry;
}

static uint64_t take_whole_periods(const struct channel *channel, const char *name, int64_t time)
{
	_Atomic int64_t *carry =
		&channel->ledger->carries[hash_slot(hash_text(0, name), CARRY_BITS)];
	int64_t period = (int64_t)time_of_period(channel), before = *carry, sum, whole;

	do {
		sum = MAX(before + time, -MOST_PERIODS_AHEAD * period);
		whole = weight_of_period(channel) ? MAX(sum, 0) / period : 0;
	} while (!atomic_compare_exchange_weak(carry, &before, sum - whole * period));
	return (uint64_t)whole;
}

static void write_sample(const struct channel *channel, const struct time_used *time,
			 uint64_t periods)
{
	uint64_t entries[] = { PERF_CONTEXT_USER, CALLCHAIN_UNSAMPLED }, room[256];
	struct tacho_record record = { .misc = PERF_RECORD_MISC_USER,
				       .pid = (uint32_t)time->pid,
				       .tid = (uint32_t)time->tid,
				       .sample = { .ip = CALLCHAIN_UNSAMPLED,
						   .period = periods * weight_of_period(channel),
						   .callchain = entries,
						   .callchain_length = COUNT_OF(entries),
						   .weight = NO_USER_STACK } };

	channel_write_sample(channel, &record, room, sizeof(room));
	channel->ledger->made_time += periods * time_of_period(channel);
}

bool ledger_settle(const struct channel *channel, const struct time_used *time)
{
	const struct channel_header *header = channel->header;
	int64_t rest = (int64_t)(time->used - time->accounted);

	if (!ledger_is_kept(channel) || header->is_paused || time->pauses != header->pauses)
		return false;
	/* The kernel tells user time from its own only by its ticks. */
	if (!counts_kernel(channel) && (uint64_t)llabs(rest) < time->accounted / 10)
		return false;
	uint64_t periods = take_whole_periods(channel, time->name, rest);

	if (!periods || !channel_write_name(channel, time->pid, time->tid, time->name, false))
		return false;
	for (uint64_t each = (periods + MOST_SAMPLES - 1) / MOST_SAMPLES; periods;
	     periods = minus(periods, each))
		write_sample(channel, time, MIN(each, periods));
	return true;
}

static void settle_process(const struct channel *channel, const struct ledger_entry *entry,
			   uint64_t used, uint64_t accounted)
{
	struct ledger_entry copy;
	int pid = (int)(uint32_t)entry->key;

	ledger_rename(&copy, entry->name);
	if (ledger_settle(channel, &(struct time_used){ pid, pid, copy.name, used, accounted,
							entry->pauses }))
		channel_write_exit(channel, pid, pid);
}

void ledger_close(const struct channel *channel, struct ledger_entry *entry, uint64_t used)
{
	settle_process(channel, entry, used, entry->accounted + entry->of_children);
	entry->key = 0;
}

void ledger_close_all(const struct channel *channel)
{
	if (!ledger_is_kept(channel))
		return;
	const struct ledger_entry *first = ledger_find(channel, channel->ledger->command),
				  *unsettled = NULL;
	bool is_one_name = true;
	struct rusage usage;

	getrusage(RUSAGE_CHILDREN, &usage);
	uint64_t total = ledger_time_of(channel, &usage) -
			 ledger_time_of(channel, &channel->children_before);

	for (size_t i = 0; i < COUNT_OF(channel->ledger->entries); i++) {
		const struct ledger_entry *entry = &channel->ledger->entries[i];
		int pid = (int)(uint32_t)entry->key;

		if (!pid || entry->key != key_of(channel, pid) || entry->has_ended)
			continue;
		uint64_t used = ledger_time_now(channel, pid, true);

		if (used) {
			settle_process(channel, entry, used, entry->accounted);
			total += used + entry->of_children;
		} else {
			is_one_name &= !unsettled ||
				       memcmp(unsettled->name, entry->name, TASK_NAME_SIZE) == 0;
			unsettled = entry;
		}
	}
	/* The rest is of processes that no hook has reaped. Where in doubt, it is the command's. */
	const struct ledger_entry *owner = unsettled && is_one_name ? unsettled : first;
	uint64_t period = channel->header->plan.timer_period;
	uint64_t accounted = period ? channel->header->weight + channel->header->lost * period
				    : channel->ledger->sampled_time + channel->ledger->made_time;

	for (size_t i = 0; i < COUNT_OF(channel->ledger->carries); i++)
		accounted += (uint64_t)channel->ledger->carries[i];
	if (owner && !channel->header->pauses)
		settle_process(channel, owner, total, accounted);
}
