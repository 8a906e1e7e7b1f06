/* The hooks through which the agent learns how much CPU time a child has used. */
#include "agent/children.h"

#include <sys/syscall.h>

#include "agent/cpu_time.h"
#include "agent/sandbox.h"
#include "agent/state.h"

struct reaped {
	int pid; /* 0 if it is not known */
	struct rusage usage;
};

static bool keeps_ledger(void)
{
	return agent.pid && agent.channel.is_shared && ledger_is_kept(&agent.channel);
}

static void settle(void *context)
{
	const struct reaped *child = context;
	struct rusage after;

	sandbox_glance_for_unseen_filter();
	if (!agent_is_sampling_here())
		return;
	if (child->pid)
		cpu_time_child_ends(child->pid, &child->usage);
	else if (getrusage(RUSAGE_CHILDREN, &after) == 0)
		cpu_time_some_child_ends(&child->usage, &after);
}

/* A tracer is told of the end of processes that are not its children, and of threads. */
pid_t hooked_wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
	struct reaped child;
	int own_status;

	if (!keeps_ledger() || (options & __WALL))
		return wait4(pid, status, options, usage);
	status = status ?: &own_status;
	child.pid = wait4(pid, status, options, &child.usage);
	if (child.pid > 0 && usage)
		*usage = child.usage;
	if (child.pid > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status)))
		signal_stack_run(0, settle, &child);
	return child.pid;
}

pid_t hooked_wait3(int *status, int options, struct rusage *usage)
{
	return hooked_wait4(-1, status, options, usage);
}

pid_t hooked_waitpid(pid_t pid, int *status, int options)
{
	return hooked_wait4(pid, status, options, NULL);
}

pid_t hooked_wait(int *status)
{
	return hooked_wait4(-1, status, 0, NULL);
}

/* Only the bare call gives the time, and only the C library's can be cancelled. */
int hooked_waitid(idtype_t type, id_t id, siginfo_t *info, int options)
{
	struct reaped child;

	if (!keeps_ledger() || !info || (options & (WNOWAIT | __WALL)))
		return waitid(type, id, info, options);
	do {
		int result = waitid(type, id, info, options | WNOWAIT);

		if (result || !info->si_pid)
			return result;
		child.pid = info->si_pid;
	} while (syscall(SYS_waitid, P_PID, child.pid, info, options | WNOHANG, &child.usage) ||
		 !info->si_pid);
	if (info->si_code == CLD_EXITED || info->si_code == CLD_KILLED ||
	    info->si_code == CLD_DUMPED)
		signal_stack_run(0, settle, &child);
	return 0;
}

#define AROUND_REAPING(call)                                                     \
	({                                                                       \
		struct reaped child_ = { 0 };                                    \
		bool is_known_ = keeps_ledger() && may_call(CALLS_PROCESS) &&    \
				 getrusage(RUSAGE_CHILDREN, &child_.usage) == 0; \
		int result_ = (call);                                            \
		if (is_known_)                                                   \
			signal_stack_run(CALLS_PROCESS, settle, &child_);        \
		result_;                                                         \
	})

int hooked_pclose(FILE *stream)
{
	return AROUND_REAPING(pclose(stream));
}

int children_run_shell(const char *command)
{
	return AROUND_REAPING(system(command)); // NOLINT(cert-env33-c): it is the program's call
}
