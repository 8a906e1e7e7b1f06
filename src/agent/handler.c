/* Taking a sample, in the signal handler. */
#include "agent/handler.h"

#include <sched.h>
#include <sys/prctl.h>

#include "agent/cpu_time.h"
#include "agent/labels.h"
#include "agent/own_stack.h"
#include "agent/state.h"
#include "agent/threads.h"
#include "base/clock.h"
#include "unwind/callchain.h"
#include "unwind/sample.h"

struct visit {
	struct sampled_thread *thread;
	const siginfo_t *info;
	const ucontext_t *context;
	uint64_t ring_end; /* as the handler began */
	bool follows_hook;
	/* Filled in as it goes. */
	struct booth *booth;
	struct code_map code;
	uint64_t pc;
	size_t depth;
	int walk_end;
};

static void announce_new_name(struct sampled_thread *thread)
{
	char name[sizeof(thread->name)] = "";

	if (may_call(CALLS_NAME))
		prctl(PR_GET_NAME, name);
	else
		memcpy(name, thread->name, sizeof(name));
	if ((!thread->is_announced || memcmp(name, thread->name, sizeof(name)) != 0) &&
	    announce_name(thread->tid, name, false)) {
		memcpy(thread->name, name, sizeof(name));
		thread->is_announced = true;
	}
}

static void walk(struct visit *visit)
{
	announce_new_name(visit->thread);
	visit->pc = own_stack_pc(visit->context);
	visit->code = modules_begin_walk(&visit->booth->modules, visit->pc);
	code_map_find(&visit->code, visit->pc);
	visit->walk_end = agent.plan.stacks == STACKS_NONE
				  ? NO_USER_STACK
				  : (int)own_stack_walk(visit->booth, visit->context, &visit->code,
							agent.plan.stacks, &visit->depth);
}

/* Takes a record with its mode, address, period, callchain and how that ends. */
static void emit(const struct visit *visit, struct tacho_record *record)
{
	record->pid = (uint32_t)agent.pid;
	record->tid = (uint32_t)visit->thread->tid;
	/* The thread may have moved between the event and its signal. */
	record->cpu = (uint32_t)(agent.plan.cpu >= 0 ? agent.plan.cpu : sched_getcpu());
	record->sample.transaction = labels_current();
	channel_write_sample(&agent.channel, record, visit->booth->record,
			     sizeof(visit->booth->record));
	cpu_time_add_sample(visit->thread, record->sample.period);
}

static void emit_with_stack(const struct visit *visit, uint16_t mode,
			    const struct tacho_sample *given)
{
	size_t in_kernel = MIN(given->callchain_length, KERNEL_ENTRIES);
	uint64_t *entries = visit->booth->entries + KERNEL_ENTRIES - in_kernel;
	struct tacho_record record = { .misc = mode,
				       .sample = { .ip = given->ip,
						   .period = given->period,
						   .callchain = entries,
						   .callchain_length = in_kernel + visit->depth,
						   .weight = (uint64_t)visit->walk_end } };

	if (in_kernel)
		memcpy(entries, given->callchain, in_kernel * sizeof(*entries));
	emit(visit, &record);
}

/* The signal was held up, so the stack of that moment is gone. */
static void emit_without_stack(const struct visit *visit, const struct tacho_sample *given)
{
	uint64_t entries[] = { PERF_CONTEXT_USER, given->ip, CALLCHAIN_TRUNCATED };
	bool wants_stack = visit->walk_end != NO_USER_STACK;
	struct tacho_record record = {
		.misc = PERF_RECORD_MISC_USER,
		.sample = { .ip = given->ip,
			    .period = given->period,
			    .callchain = entries,
			    .callchain_length = wants_stack ? COUNT_OF(entries) : 0,
			    .weight = wants_stack ? WALK_TOO_LATE : NO_USER_STACK }
	};

	code_map_find(&visit->code, given->ip);
	emit(visit, &record);
}

static bool is_on_counter(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT &&
	       attr->type != PERF_TYPE_BREAKPOINT && !*agent.plan.probe;
}

/* On one CPU, most of the time that it did not run is the thread's time on the others. */
static uint64_t correct_for_multiplexing(uint64_t period, const struct perf_event_mmap_page *page)
{
	uint64_t enabled = page->time_enabled, running = page->time_running;

	if (!is_on_counter(&agent.plan.attr) || agent.plan.cpu >= 0 || !running ||
	    enabled <= running)
		return period;
	return (uint64_t)((unsigned __int128)period * enabled / running);
}

static bool is_own_code(uint64_t address)
{
	extern const char own_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
	extern const char own_end[] __asm__("_etext") __attribute__((visibility("hidden")));

	return (uintptr_t)own_start <= address && address < (uintptr_t)own_end;
}

/* A broker may withhold the address, and then only the latest sample can be placed. */
static void emit_without_address(const struct visit *visit, struct tacho_sample *sample,
				 bool is_latest)
{
	sample->ip = visit->pc;
	if (is_latest)
		emit_with_stack(visit, PERF_RECORD_MISC_USER, sample);
	else
		agent.channel.header->lost++;
}

static void emit_from_ring(struct visit *visit, struct tacho_record *record, bool is_latest)
{
	struct tacho_sample *sample = &record->sample;
	/* Only a clock or a fault stops the thread at the very address that it reports. */
	bool may_skid = agent.plan.attr.type != PERF_TYPE_SOFTWARE;
	bool is_late = sample->ip != visit->pc && !(is_latest && may_skid);

	/* It was taken as a handler began or ended, or in the work of a hook. */
	if (sample->ip != visit->pc &&
	    (is_own_code(sample->ip) || (visit->follows_hook && !record_in_kernel(record))))
		return;
	sample->period = correct_for_multiplexing(sample->period, visit->thread->ring);
	if (agent.plan.way == BY_BROKER && agent.plan.attr.exclude_kernel)
		emit_without_address(visit, sample, is_latest);
	else if (!record_in_kernel(record) && is_late)
		emit_without_stack(visit, sample);
	else
		emit_with_stack(visit, record->misc & PERF_RECORD_MISC_CPUMODE_MASK, sample);
}

/*
 * A long system call has filled the ring. The kernel tells of the loss only with the next sample,
 * when this stack is gone, so the clock says how many there were.
 */
static void emit_rest_of_call(struct visit *visit, uint64_t last_sample)
{
	struct sampled_thread *thread = visit->thread;
	uint64_t period = agent.plan.timer_period;
	uint64_t rest = MIN(minus(clock_ns(CLOCK_THREAD_CPUTIME_ID), thread->accounted),
			    minus(clock_ns(CLOCK_MONOTONIC), last_sample));

	for (; rest >= period; rest -= period)
		emit_with_stack(visit, PERF_RECORD_MISC_USER,
				&(struct tacho_sample){ .ip = visit->pc, .period = period });
}

/* All the samples of one system call have the same user stack. */
static void empty_ring(struct visit *visit)
{
	struct perf_event_mmap_page *page = visit->thread->ring;
	struct ring ring = { .control = page,
			     .data = (uint8_t *)page + page->data_offset,
			     .size = page->data_size,
			     .position = page->data_tail,
			     .end = visit->ring_end,
			     .joined = visit->booth->from_ring };
	bool is_full = ring.end - ring.position > ring.size - ring.size / 32;
	struct tacho_record record = { 0 };
	bool is_timed = cpu_time_is_counted(visit->thread), has_overflowed = false;
	uint64_t last_in_kernel = 0;

	if (ring.position == ring.end)
		return;
	walk(visit);
	for (const struct perf_event_header *header; (header = ring_next(&ring));) {
		if (!record_decode(header, &agent.plan.attr, &record))
			continue;
		/* Where the clock is watched, what the ring has lost is counted by that. */
		if (record.type == PERF_RECORD_LOST && !is_timed)
			agent.channel.header->lost += record.lost.count;
		/* A sample with fewer frames may still fit, long after the first that did not. */
		has_overflowed |= record.type == PERF_RECORD_LOST && last_in_kernel;
		if (record.type != PERF_RECORD_SAMPLE)
			continue;
		if (!has_overflowed)
			last_in_kernel = record_in_kernel(&record) ? record.time : 0;
		emit_from_ring(visit, &record, ring.position == ring.end);
	}
	if (is_full && is_timed && last_in_kernel)
		emit_rest_of_call(visit, last_in_kernel);
}

static void work(struct booth *booth, void *context)
{
	struct visit *visit = context;

	visit->booth = booth;
	if (visit->thread->ring) {
		empty_ring(visit);
	} else if (visit->info->si_code == SI_TIMER &&
		   (agent.plan.cpu < 0 || agent.plan.cpu == sched_getcpu())) {
		walk(visit);
		emit_with_stack(visit, PERF_RECORD_MISC_USER,
				&(struct tacho_sample){
					.ip = visit->pc,
					.period = agent.plan.timer_period *
						  (1 + (uint64_t)visit->info->si_overrun) });
	}
}

static uint64_t ring_head(const struct sampled_thread *thread)
{
	return thread->ring ? __atomic_load_n(&thread->ring->data_head, __ATOMIC_ACQUIRE) : 0;
}

void handler_take_sample(const siginfo_t *info, ucontext_t *context)
{
	struct sampled_thread *thread = threads_hold_own();

	if (!thread)
		return;
	struct visit visit = { .thread = thread,
			       .info = info,
			       .context = context,
			       .ring_end = ring_head(thread),
			       .follows_hook = signal_stack_has_held_up_signal() };

	signal_stack_install_after(thread->stack, context);
	if (!agent.channel.header->is_paused && !booths_visit(work, &visit))
		agent.channel.header->lost++;
	/* What has come since is of our own work, such as its page faults. */
	if (thread->ring)
		__atomic_store_n(&thread->ring->data_tail, ring_head(thread), __ATOMIC_RELEASE);
	threads_let_go(thread);
}
