/* The threads that are sampled. */
#include "agent/threads.h"

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

#include "agent/announce.h"
#include "agent/apart.h"
#include "agent/arming.h"
#include "agent/cpu_time.h"
#include "agent/lock.h"
#include "agent/signals.h"
#include "agent/state.h"
#include "agent/strangers.h"
#include "base/map.h"
#include "base/scoped.h"
#include "base/text.h"
#include "system/sysfile.h"
#include "system/threads.h"

static struct {
	struct agent_lock lock;
	_Atomic(struct sampled_thread *) all;
	struct sampled_thread *free;
	struct map by_tid, ending;
	bool is_armed, are_all_off;
	_Atomic unsigned abandoned;
} threads = { .lock.mutex = PTHREAD_MUTEX_INITIALIZER };

static THREAD_LOCAL struct sampled_thread *own;
static THREAD_LOCAL int own_tid;

int threads_own_tid(void)
{
	if (!own_tid && may_call(CALLS_CONTROL))
		own_tid = gettid();
	return own_tid;
}

static struct sampled_thread *find_own(void)
{
	if (!threads_own_tid())
		return NULL;
	if (!own || own->tid != own_tid)
		for (own = threads.all; own && own->tid != own_tid;)
			own = own->next;
	return own;
}

struct signal_stack *threads_own_stack(void)
{
	return find_own() ? own->stack : NULL;
}

struct sampled_thread *threads_hold_own(void)
{
	enum thread_state expected = THREAD_ARMED;

	if (!find_own() ||
	    !atomic_compare_exchange_strong(&own->state, &expected, THREAD_IN_HANDLER))
		return NULL;
	if (own->tid == own_tid)
		return own;
	threads_let_go(own);
	return NULL;
}

void threads_let_go(struct sampled_thread *thread)
{
	thread->state = THREAD_ARMED;
}

static void disarm(struct sampled_thread *thread)
{
	for (enum thread_state seen = THREAD_ARMED;
	     !atomic_compare_exchange_strong(&thread->state, &seen, THREAD_UNARMED);
	     seen = THREAD_ARMED) {
		if (seen == THREAD_UNARMED)
			return;
		usleep(20);
	}
	arming_end(thread);
}

static void arm(struct sampled_thread *thread)
{
	if (threads.is_armed && !threads.are_all_off && !thread->is_off &&
	    thread->state == THREAD_UNARMED)
		arming_begin(thread);
}

static void dismiss(struct sampled_thread *thread)
{
	disarm(thread);
	/* Without its first thread, the recording would take the process for ended. */
	if (thread->is_announced && thread->tid != agent.pid)
		announce_exit(thread->tid);
	map_remove(&threads.by_tid, (uint64_t)thread->tid);
	thread->tid = 0;
	thread->next_free = threads.free;
	threads.free = thread;
}

static struct sampled_thread *spare_thread(void)
{
	struct sampled_thread *thread = threads.free;

	if (thread) {
		threads.free = thread->next_free;
	} else if ((thread = calloc(1, sizeof(*thread)))) {
		thread->next = threads.all;
		threads.all = thread;
	}
	return thread;
}

/* It keeps a place in the map, under the address of its stack. A fork empties the map. */
static bool is_reserved(const struct signal_stack *stack)
{
	return stack && map_get(&threads.by_tid, (uintptr_t)stack).pointer;
}

struct signal_stack *threads_reserve_stack(void)
{
	agent_lock(&threads.lock);
	struct signal_stack *stack = signal_stack_reserve(-1);
	struct sampled_thread *thread = stack && !is_reserved(stack) ? spare_thread() : NULL;

	if (thread)
		map_put(&threads.by_tid, (uintptr_t)stack, thread);
	agent_unlock(&threads.lock);
	return stack;
}

static struct sampled_thread *take_reserved(const struct signal_stack *stack)
{
	struct sampled_thread *thread = map_get(&threads.by_tid, (uintptr_t)stack).pointer;

	map_remove(&threads.by_tid, (uintptr_t)stack);
	return thread ?: spare_thread();
}

static struct sampled_thread *enlist(struct sampled_thread *thread, int tid, uint64_t start)
{
	if (!thread || !map_put(&threads.by_tid, (uint64_t)tid, thread)) {
		channel_miss_thread(&agent.channel, "out of memory");
		return NULL;
	}
	thread->is_announced = false;
	thread->name[0] = '\0';
	thread->tid = tid;
	cpu_time_begin_thread(thread, start);
	return thread;
}

static void enlist_stranger(int tid, struct stack_list *stacks)
{
	struct sampled_thread *thread =
		enlist(spare_thread(), tid, agent.channel.is_shared ? 0 : FROM_NOW);

	if (!thread)
		return;
	thread->stack = signal_stack_reserve(tid);
	thread->is_off = !thread->stack ||
			 !stranger_can_take_signal(stacks, tid, thread->stack->is_taken_up);
	arm(thread);
}

/* One that is there may be of an earlier thread with this id, so it is replaced. */
static void dismiss_by_tid(int tid)
{
	struct sampled_thread *thread = map_get(&threads.by_tid, (uint64_t)tid).pointer;

	if (thread)
		dismiss(thread);
}

static void dismiss_the_abandoned(void)
{
	for (struct sampled_thread *thread = threads.all; thread && threads.abandoned;
	     thread = thread->next) {
		if (thread->tid && tgkill(agent.pid, thread->tid, 0) && errno == ESRCH) {
			dismiss(thread);
			threads.abandoned--;
		}
	}
}

void threads_abandon_own(void)
{
	threads.abandoned++;
}

void threads_enlist_own(uint64_t start)
{
	agent_lock(&threads.lock);
	dismiss_the_abandoned();
	own_tid = gettid();
	map_remove(&threads.ending, (uint64_t)own_tid);
	dismiss_by_tid(own_tid);
	own = agent.pid ? enlist(take_reserved(signal_stack_own()), own_tid, start) : NULL;
	if (own) {
		own->stack = signal_stack_own() ?: signal_stack_reserve(own_tid);
		own->is_off = !own->stack || !may_call(CALLS_SAMPLE);
		if (!own->is_off)
			signal_stack_install(own->stack);
		if (may_call(CALLS_NAME))
			prctl(PR_GET_NAME, own->name);
		arm(own);
	}
	agent_unlock(&threads.lock);
}

static void dismiss_own(void (*settle)(struct sampled_thread *thread), bool remembers)
{
	agent_lock(&threads.lock);
	if (find_own()) {
		disarm(own);
		settle(own);
		dismiss(own);
	}
	if (remembers && may_call(CALLS_MEMORY | CALLS_READ))
		map_put_number(&threads.ending, (uint64_t)gettid(), 1);
	agent_unlock(&threads.lock);
}

void threads_dismiss_own(bool remembers)
{
	dismiss_own(cpu_time_settle, remembers);
}

void threads_dismiss_own_before_exec(void)
{
	dismiss_own(cpu_time_settle_before_exec, false);
}

/* The agent's own threads block every signal. */
static bool is_programs_thread(int tid)
{
	scoped_buffer storage = { 0 };
	const char *status = sysfile_text(&storage, "", "/proc/self/task/%d/status", tid);
	const char *name = sysfile_field(status, "Name"), *state = sysfile_field(status, "State"),
		   *blocked = sysfile_field(status, "SigBlk");

	return name && state && blocked && !strchr("ZX", *state) &&
	       !(starts_with(name, "tacho-") &&
		 (strtoull(blocked, NULL, 16) & BIT(QUIET_SIGNAL - 1)));
}

static void forget_those_gone(const struct map *listed)
{
	struct map ending = { 0 };

	for (struct sampled_thread *thread = threads.all; thread; thread = thread->next)
		if (thread->tid && !map_get(listed, (uint64_t)thread->tid).number)
			dismiss(thread);
	map_each(slot, &threads.ending)
		if (map_get(listed, slot->key).number)
			map_put_number(&ending, slot->key, 1);
	map_deinit(&threads.ending);
	threads.ending = ending;
}

static bool survey(void)
{
	scoped(thread_ids_deinit) struct thread_ids ids = { 0 };
	scoped(map_deinit) struct map listed = { 0 };
	scoped(stack_list_deinit) struct stack_list stacks = { 0 };
	struct tacho_error *error = threads_of_process("", getpid(), &ids);
	bool is_whole = !error, any_alive = !is_whole;

	tacho_error_free(error);
	array_each(tid, &ids) {
		bool is_known = map_get(&threads.by_tid, (uint64_t)*tid).number;

		/* The first thread stays listed after it has ended. */
		if (is_known && *tid == agent.pid && !is_programs_thread(*tid))
			continue;
		is_whole &= map_put_number(&listed, (uint64_t)*tid, 1);
		if (!is_known &&
		    (map_get(&threads.ending, (uint64_t)*tid).number || !is_programs_thread(*tid)))
			continue;
		any_alive = true;
		if (!is_known)
			enlist_stranger(*tid, &stacks);
	}
	/* A listing may skip a live thread while others end. */
	for (struct sampled_thread *thread = threads.all; thread; thread = thread->next)
		if (thread->tid && thread->tid != agent.pid &&
		    !map_get(&listed, (uint64_t)thread->tid).number &&
		    tgkill(agent.pid, thread->tid, 0) == 0)
			is_whole &= any_alive = map_put_number(&listed, (uint64_t)thread->tid, 1);
	if (is_whole)
		forget_those_gone(&listed);
	return any_alive;
}

bool threads_survey(void)
{
	agent_lock(&threads.lock);
	bool any_alive = !agent.pid || survey();

	agent_unlock(&threads.lock);
	return any_alive;
}

void threads_set_armed(bool is_armed)
{
	agent_lock(&threads.lock);
	bool is_change = is_armed != threads.is_armed;

	threads.is_armed = is_armed;
	for (struct sampled_thread *thread = threads.all; thread && is_change;
	     thread = thread->next)
		if (thread->tid)
			(is_armed ? arm : disarm)(thread);
	agent_unlock(&threads.lock);
}

void threads_set_off(bool is_for_all, bool is_off)
{
	agent_lock(&threads.lock);
	if (is_for_all)
		threads.are_all_off = is_off;
	else if (find_own())
		own->is_off = is_off;
	for (struct sampled_thread *thread = threads.all; thread; thread = thread->next)
		if (thread->tid && (is_for_all || thread->tid == own_tid))
			(is_off ? disarm : arm)(thread);
	agent_unlock(&threads.lock);
}

static void settle_all(__attribute__((unused)) void *context)
{
	for (struct sampled_thread *thread = threads.all; thread; thread = thread->next)
		if (thread->tid)
			cpu_time_settle(thread);
}

void threads_settle_all(void)
{
	if (ledger_is_kept(&agent.channel) && threads_own_tid())
		apart_run(settle_all, NULL);
}

void threads_dismiss_all(void)
{
	agent_lock(&threads.lock);
	for (struct sampled_thread *thread = threads.all; thread; thread = thread->next)
		if (thread->tid)
			dismiss(thread);
	threads.is_armed = false;
	agent.pid = 0;
	agent_unlock(&threads.lock);
}

void threads_announce_exit(void)
{
	for (struct sampled_thread *thread = threads.all; thread; thread = thread->next)
		if (thread->tid && thread->tid != agent.pid && thread->is_announced)
			announce_exit(thread->tid);
	announce_exit(agent.pid);
}

void threads_before_fork(void)
{
	agent_lock(&threads.lock);
}

void threads_after_fork(bool in_child)
{
	if (in_child) {
		threads.free = NULL;
		for (struct sampled_thread *thread = threads.all; thread; thread = thread->next) {
			*thread = (struct sampled_thread){ .next = thread->next,
							   .next_free = threads.free };
			threads.free = thread;
		}
		map_deinit(&threads.by_tid);
		map_deinit(&threads.ending);
		threads.is_armed = false;
		threads.abandoned = 0;
		own_tid = 0;
	}
	agent_unlock(&threads.lock);
}
