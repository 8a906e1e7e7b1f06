/* This process's part of the ledger. */
#include "agent/cpu_time.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>

#include "agent/state.h"
#include "base/clock.h"

#define LONGEST_TICK (10 * MILLISECOND)

/* NULL for an agent that is on its own, whose children have files of their own. */
static struct ledger_entry *own;
static bool is_fork;

static struct ledger_entry *open_as_child(int pid, const char *name, bool is_spawned)
{
	struct ledger_entry *parent =
		may_call(CALLS_PROCESS) ? ledger_find(&agent.channel, getppid()) : NULL;

	if (parent)
		parent->has_listed_children = true;
	if (parent && is_spawned)
		parent->last_spawned = pid;
	return ledger_open(&agent.channel, pid, name);
}

uint64_t cpu_time_begin_process(const char *name, bool is_forked)
{
	own = NULL;
	is_fork = is_forked;
	if (!agent.channel.is_shared || !ledger_is_kept(&agent.channel))
		return 0;
	own = is_forked ? NULL : ledger_find(&agent.channel, agent.pid);
	if (own && atomic_exchange(&own->is_in_exec, false))
		ledger_rename(own, name);
	else
		own = open_as_child(agent.pid, name, !is_forked);
	return own ? own->accounted : 0;
}

void cpu_time_begin_thread(struct sampled_thread *thread, uint64_t start)
{
	thread->pauses = agent.channel.header->pauses;
	thread->accounted =
		start && ledger_is_kept(&agent.channel)
			? MIN(start, ledger_time_now(&agent.channel, thread->tid, false))
			: 0;
	thread->start = thread->accounted;
}

bool cpu_time_is_counted(const struct sampled_thread *thread)
{
	return agent.plan.timer_period && ledger_is_kept(&agent.channel) &&
	       thread->pauses == agent.channel.header->pauses;
}

/* The ring says for how long the event had been counting at its latest sample. */
static uint64_t time_of_cycles(struct sampled_thread *thread, uint64_t cycles)
{
	uint64_t enabled = thread->ring->time_enabled, time = minus(enabled, thread->enabled_seen);

	thread->enabled_seen = enabled;
	agent.channel.ledger->sampled_weight += cycles;
	agent.channel.ledger->sampled_time += time;
	return time;
}

void cpu_time_add_sample(struct sampled_thread *thread, uint64_t period)
{
	if (!ledger_is_kept(&agent.channel))
		return;
	uint64_t time = agent.plan.timer_period ? period : time_of_cycles(thread, period);

	atomic_fetch_add_explicit(&thread->accounted, time, memory_order_relaxed);
	if (own)
		atomic_fetch_add_explicit(&own->accounted, time, memory_order_relaxed);
}

struct naming {
	int tid;
	char name[TASK_NAME_SIZE + 1];
};

static void read_name(struct naming *naming)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/task/%d/comm", naming->tid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, naming->name, TASK_NAME_SIZE);

	if (size > 0)
		naming->name[size - 1] = '\0';
	if (fd >= 0)
		close(fd);
}

void cpu_time_settle(struct sampled_thread *thread)
{
	struct naming naming = { .tid = thread->tid };
	uint64_t used = ledger_is_kept(&agent.channel) && naming.tid
				? ledger_time_now(&agent.channel, naming.tid, false)
				: thread->accounted;
	bool is_own = naming.tid == threads_own_tid();

	/* The clock of a thread that has just ended cannot be read. */
	if (used == thread->accounted || (!used && !is_own))
		return;
	memcpy(naming.name, thread->name, sizeof(thread->name));
	if (is_own && may_call(CALLS_NAME))
		prctl(PR_GET_NAME, naming.name);
	else if (!is_own && may_call(CALLS_READ))
		read_name(&naming);
	uint64_t accounted = atomic_exchange(&thread->accounted, used);

	if (ledger_settle(&agent.channel,
			  &(struct time_used){ agent.pid, naming.tid, naming.name,
					       used - thread->start, accounted - thread->start,
					       thread->pauses }))
		thread->is_announced = true;
	thread->start = used;
	if (own)
		own->accounted += used - accounted;
	if (own && naming.tid == agent.pid)
		ledger_rename(own, naming.name);
}

/* What a process does between fork and exec is for the next program, as `times` has it too. */
void cpu_time_settle_before_exec(struct sampled_thread *thread)
{
	if (!own || !is_fork || thread->tid != agent.pid ||
	    ledger_time_now(&agent.channel, agent.pid, false) > thread->accounted + LONGEST_TICK)
		cpu_time_settle(thread);
}

/* Children that no hook has reaped must not count twice, if they have samples of their own. */
void cpu_time_end_process(void)
{
	struct rusage usage;

	if (!own)
		return;
	if (own->has_listed_children && may_call(CALLS_PROCESS) &&
	    getrusage(RUSAGE_CHILDREN, &usage) == 0)
		own->of_children = ledger_time_of(&agent.channel, &usage);
	own->has_ended = true;
}

void cpu_time_before_exec(const char *name, bool takes_agent)
{
	struct ledger_entry *entry = own;

	if (own && getpid() != agent.pid)
		entry = open_as_child(getpid(), name, false);
	if (!entry)
		return;
	ledger_rename(entry, name);
	entry->is_in_exec = takes_agent;
}

void cpu_time_after_failed_exec(void)
{
	struct ledger_entry *entry = own ? ledger_find(&agent.channel, getpid()) : NULL;
	char name[TASK_NAME_SIZE] = "";

	if (!entry)
		return;
	entry->is_in_exec = false;
	if (may_call(CALLS_NAME) && prctl(PR_GET_NAME, name) == 0)
		ledger_rename(entry, name);
}

void cpu_time_child_starts(int pid, const char *name)
{
	if (own)
		ledger_open(&agent.channel, pid, name);
}

/* What a child without an entry has left unsampled is for the recorder to find, at the end. */
static void close_child(int pid, uint64_t used)
{
	struct ledger_entry *child = pid ? ledger_find(&agent.channel, pid) : NULL;

	own->of_children += used;
	if (child)
		ledger_close(&agent.channel, child, used);
}

void cpu_time_child_ends(int pid, const struct rusage *usage)
{
	if (own)
		close_child(pid, ledger_time_of(&agent.channel, usage));
}

/* With other threads, the difference may be of several children. */
void cpu_time_some_child_ends(const struct rusage *before, const struct rusage *after)
{
	if (!own || !__libc_single_threaded)
		return;
	int pid = own->last_spawned;

	close_child(pid && !ledger_time_now(&agent.channel, pid, true) ? pid : 0,
		    ledger_time_of(&agent.channel, after) - ledger_time_of(&agent.channel, before));
}
