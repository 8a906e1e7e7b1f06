/* Makes samples of the CPU time that ends with a thread. */
#include "recorder/unsampled.h"

#include "base/clock.h"
#include "base/text.h"
#include "process/history.h"
#include "recording/encode.h"

/* For time that cannot be told to be one name's. No real thread has this id. */
static const struct ended_thread any_thread = { INT32_MAX, INT32_MAX, .name = "[ended threads]" };

enum {
	MOST_UNTIMED_NAMES = 16,
	/* Below this many periods, what is missing is as likely to be in a thread that lives. */
	FEWEST_UNTIMED_PERIODS = 10,
	/* In user mode, more than this is rather time in the kernel. */
	MOST_USER_PERIODS = 4,
};

void unsampled_deinit(struct unsampled *unsampled)
{
	packer_deinit(&unsampled->packer);
	map_deinit(&unsampled->sampled_by_tid);
	map_deinit(&unsampled->run_time_by_tid);
	free(unsampled->ended.items);
	free(unsampled->untimed.items);
}

struct tacho_error *unsampled_take(struct unsampled *unsampled, struct parcel *parcel)
{
	struct map *by_tid = &unsampled->sampled_by_tid;

	array_each(part, &parcel->weights) {
		unsampled->sampled += part->weight;
		if (part->weight &&
		    !map_put_number(by_tid, part->tid,
				    map_get(by_tid, part->tid).number + part->weight))
			return error_no_memory();
	}
	array_each(thread, &parcel->ended)
		if (!array_add(&unsampled->ended, *thread))
			return error_no_memory();
	return run_times_collect(&unsampled->capture->run_times, &unsampled->run_time_by_tid)
		       ? NULL
		       : error_no_memory();
}

static const struct perf_event_attr *attr_of(const struct unsampled *unsampled)
{
	return &unsampled->capture->completed->attr;
}

static bool is_clock(const struct unsampled *unsampled)
{
	return event_is_clock(attr_of(unsampled));
}

/* A clock counts in the kernel too where it may not sample there. */
static bool counts_more_than_it_samples(const struct unsampled *unsampled)
{
	return is_clock(unsampled) && attr_of(unsampled)->exclude_kernel;
}

/* Cycles are taken at the average rate of the whole recording. */
static uint64_t weight_of_time(const struct unsampled *unsampled, uint64_t time)
{
	const struct event_total *total = &unsampled->total;

	if (is_clock(unsampled))
		return time;
	return total->time_running ? (uint64_t)((double)time * (double)total->count /
						(double)total->time_running)
				   : 0;
}

static uint64_t period_of(const struct unsampled *unsampled)
{
	const struct perf_event_attr *attr = attr_of(unsampled);

	return attr->freq ? weight_of_time(unsampled, SECOND / attr->sample_freq)
			  : attr->sample_period;
}

/* Its event on each CPU holds back less than a period. */
static uint64_t most_for_a_thread(const struct unsampled *unsampled)
{
	uint64_t cpus = unsampled->capture->rings.samples.count;

	return period_of(unsampled) *
	       (counts_more_than_it_samples(unsampled) ? MIN(cpus, MOST_USER_PERIODS) : cpus);
}

/* It takes a system call for each thread and CPU, which is kept to a hundredth of the time. */
static bool read_total_if_due(struct unsampled *unsampled, uint64_t time)
{
	const struct event_set *set = &unsampled->capture->sources.items->set;

	if (time < unsampled->next_reading)
		return false;
	unsampled->total = event_set_total(set);
	unsampled->next_reading = time + set->groups.count * (MILLISECOND / 10);
	return true;
}

static bool has_enough_untimed(const struct unsampled *unsampled)
{
	return unsampled->most_of_untimed > FEWEST_UNTIMED_PERIODS * period_of(unsampled);
}

void unsampled_begin_round(struct unsampled *unsampled, uint64_t time)
{
	unsampled->has_fresh_total =
		has_enough_untimed(unsampled) && read_total_if_due(unsampled, time);
}

/* Whole periods, so that samples keep one weight. Each goes to the thread that completes it. */
static struct tacho_error *pack(struct unsampled *unsampled, const struct ended_thread *thread,
				int64_t weight, int64_t *carry)
{
	static const uint64_t stack[] = { PERF_CONTEXT_USER, CALLCHAIN_UNSAMPLED };
	uint64_t period = period_of(unsampled);
	const struct tacho_record record = {
		.misc = PERF_RECORD_MISC_USER,
		.pid = thread->pid,
		.tid = thread->tid,
		.cpu = thread->cpu,
		.time = thread->until - 1,
		.sample = { .ip = CALLCHAIN_UNSAMPLED,
			    .period = period,
			    .callchain = stack,
			    .callchain_length = COUNT_OF(stack) },
	};

	*carry = MAX(*carry + weight, -(int64_t)most_for_a_thread(unsampled));
	for (; period && *carry >= (int64_t)period; *carry -= (int64_t)period) {
		const struct view *view =
			views_find(&unsampled->packer.views, record.pid, record.time);

		if (!view)
			return error_no_memory();
		TRY(packer_add_sample(&unsampled->packer, view, &record,
				      unsampled->capture->completed, NO_USER_STACK));
		unsampled->made += period;
	}
	return NULL;
}

/*
 * With one carry for all, kinds of threads that take turns could have the same kind complete every
 * period. They start at points spread over the period, so that rare names get their share too.
 */
static int64_t *carry_of_name(struct unsampled *unsampled, const char *name)
{
	struct name_carry *carry =
		&unsampled->carries[hash_slot(hash_text(0, name), NAME_CARRY_BITS)];

	if (!carry->is_used)
		*carry = (struct name_carry){
			true, (int64_t)(period_of(unsampled) *
					(unsampled->carries_used++ * 382 % 1000) / 1000)
		};
	return &carry->weight;
}

static struct tacho_error *add_untimed(struct unsampled *unsampled,
				       const struct ended_thread *thread, uint64_t most)
{
	unsampled->most_of_untimed += most;
	array_each(alike, &unsampled->untimed) {
		if (same_string(alike->last.name, thread->name)) {
			*alike = (struct untimed_threads){ *thread, alike->most + most };
			return NULL;
		}
	}
	return unsampled->untimed.count == MOST_UNTIMED_NAMES ||
			       array_add(&unsampled->untimed,
					 (struct untimed_threads){ *thread, most })
		       ? NULL
		       : error_no_memory();
}

static struct tacho_error *settle_thread(struct unsampled *unsampled,
					 const struct ended_thread *thread)
{
	uint64_t sampled = map_get(&unsampled->sampled_by_tid, thread->tid).number;
	uint64_t run_time = thread->until - thread->from;
	bool is_timed = run_times_take(&unsampled->capture->run_times, &unsampled->run_time_by_tid,
				       thread->tid, &run_time);
	int64_t most = (int64_t)most_for_a_thread(unsampled);
	/* It is below zero if the thread completed a period that another had begun. */
	int64_t rest = (int64_t)(weight_of_time(unsampled, run_time) - sampled);

	map_remove(&unsampled->sampled_by_tid, thread->tid);
	/* The rest of a long thread's cycles would be no more than the error of the rate. */
	if ((int)thread->tid == unsampled->capture->command ||
	    (!is_clock(unsampled) && (int64_t)sampled > most))
		return NULL;
	if (is_timed)
		return pack(unsampled, thread, MIN(rest, most),
			    carry_of_name(unsampled, thread->name));
	return rest > 0 ? add_untimed(unsampled, thread, (uint64_t)MIN(rest, most)) : NULL;
}

/* They ended too long ago for their own times, and their ids may have other names by now. */
static struct tacho_error *pack_untimed(struct unsampled *unsampled, struct ended_thread thread,
					uint64_t weight, uint64_t time)
{
	const struct described_event *event = unsampled->capture->completed;
	bool is_gone =
		!history_living_thread(unsampled->packer.views.table, thread.pid, thread.tid).tid;

	thread = is_gone ? thread : any_thread;
	thread.until = time;
	if (unsampled->carry + (int64_t)weight >= (int64_t)period_of(unsampled))
		encode_record(
			&unsampled->packer.parcel.records,
			&(struct tacho_record){ .type = PERF_RECORD_COMM,
						.pid = thread.pid,
						.tid = thread.tid,
						.time = time - 2,
						.comm = { thread.pid, thread.tid, thread.name } },
			&event->attr, event->ids.items[0]);
	return pack(unsampled, &thread, (int64_t)weight, &unsampled->carry);
}

static uint64_t uncovered(const struct unsampled *unsampled, uint64_t lost)
{
	return minus(unsampled->total.count,
		     unsampled->sampled + unsampled->made + lost * period_of(unsampled));
}

/* Only their sum is known. A name gets what all the others together cannot have had. */
static struct tacho_error *settle_untimed(struct unsampled *unsampled, uint64_t time, uint64_t lost)
{
	uint64_t most = unsampled->most_of_untimed;
	uint64_t all = MIN(minus(uncovered(unsampled, lost), (uint64_t)MAX(unsampled->carry, 0)),
			   most),
		 left = all;

	for (size_t i = 0; i < unsampled->untimed.count && !counts_more_than_it_samples(unsampled);
	     i++) {
		const struct untimed_threads *alike = &unsampled->untimed.items[i];
		uint64_t sure = minus(all, most - alike->most);

		left -= sure;
		TRY(pack_untimed(unsampled, alike->last, sure, time));
	}
	unsampled->untimed.count = unsampled->most_of_untimed = 0;
	return pack_untimed(unsampled, any_thread, left, time);
}

struct tacho_error *unsampled_settle(struct unsampled *unsampled, uint64_t time, uint64_t lost,
				     bool is_last)
{
	size_t kept = 0;

	TRY(unsampled_take(unsampled, &(struct parcel){ 0 }));
	if (!is_clock(unsampled) && unsampled->ended.count && !unsampled->has_fresh_total)
		read_total_if_due(unsampled, time);
	array_each(thread, &unsampled->ended) {
		if (is_last || thread->until < time)
			TRY(settle_thread(unsampled, thread));
		else
			unsampled->ended.items[kept++] = *thread;
	}
	unsampled->ended.count = kept;
	if (!has_enough_untimed(unsampled))
		return NULL;
	if (is_last)
		unsampled->total = event_set_total(&unsampled->capture->sources.items->set);
	return is_last || unsampled->has_fresh_total ? settle_untimed(unsampled, time, lost) : NULL;
}

void unsampled_measure(struct unsampled *unsampled, uint64_t lost, uint64_t *all, uint64_t *missing)
{
	unsampled->total = event_set_total(&unsampled->capture->sources.items->set);
	*all = unsampled->total.count;
	*missing = uncovered(unsampled, lost);
}
