/* The functions of the C library through which the agent learns of threads, masks, execs and exits.
 */
#include "agent/hooks.h"

#include <alloca.h>
#include <pthread.h>
#include <stdarg.h>
#include <threads.h>

#include "agent/lifecycle.h"
#include "agent/own_stack.h"
#include "agent/redirect.h"
#include "agent/signals.h"
#include "agent/state.h"

static pthread_key_t end_of_thread;

void hooks_watch_own_end(void)
{
	pthread_setspecific(end_of_thread, &end_of_thread);
}

struct start {
	void *(*run)(void *);
	int (*run_c11)(void *);
	void *argument;
	unsigned believed_blocked;
};

__attribute__((noinline)) static void begin_thread(unsigned believed_blocked)
{
	int kept_errno = errno;

	own_stack_find_bounds();
	signals_unblock_here(believed_blocked);
	hooks_watch_own_end();
	lifecycle_thread_begins();
	errno = kept_errno;
}

/* These two end in a jump, so no frame of ours is in the thread's stacks. */
static void *run_thread(void *pointer)
{
	struct start start = *(struct start *)pointer;

	free(pointer);
	begin_thread(start.believed_blocked);
	return start.run(start.argument);
}

static int run_c11_thread(void *pointer)
{
	struct start start = *(struct start *)pointer;

	free(pointer);
	begin_thread(start.believed_blocked);
	return start.run_c11(start.argument);
}

static struct start *start_new(struct start start)
{
	struct start *copy = malloc(sizeof(*copy));

	start.believed_blocked = signals_believed_blocked();
	if (copy)
		*copy = start;
	return copy;
}

static int hooked_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
				 void *(*run)(void *), void *argument)
{
	struct start *start = start_new((struct start){ .run = run, .argument = argument });
	int errnum = start ? pthread_create(thread, attributes, run_thread, start) : EAGAIN;

	if (errnum)
		free(start);
	return errnum;
}

static int hooked_thrd_create(thrd_t *thread, thrd_start_t run, void *argument)
{
	struct start *start = start_new((struct start){ .run_c11 = run, .argument = argument });
	int result = start ? thrd_create(thread, run_c11_thread, start) : thrd_nomem;

	if (result != thrd_success)
		free(start);
	return result;
}

/* A shell tries each directory of its path, and most tries are bound to fail. */
#define AROUND_EXEC(path, call)                                                                   \
	({                                                                                        \
		bool is_ours_ = agent_is_sampling_here() && (!(path) || access(path, F_OK) == 0); \
		if (is_ours_)                                                                     \
			lifecycle_before_exec();                                                  \
		int result_ = (call), errnum_ = errno;                                            \
		if (is_ours_)                                                                     \
			lifecycle_after_failed_exec();                                            \
		errno = errnum_;                                                                  \
		result_;                                                                          \
	})

static int hooked_execve(const char *path, char *const *words, char *const *environment)
{
	return AROUND_EXEC(path, execve(path, words, environment));
}

static int hooked_execvpe(const char *name, char *const *words, char *const *environment)
{
	const char *path = strchr(name, '/') ? name : NULL;

	return AROUND_EXEC(path, execvpe(name, words, environment));
}

static int hooked_execveat(int directory, const char *name, char *const *words,
			   char *const *environment, int flags)
{
	const char *unknown = NULL;

	return AROUND_EXEC(unknown, execveat(directory, name, words, environment, flags));
}

static int hooked_fexecve(int fd, char *const *words, char *const *environment)
{
	const char *unknown = NULL;

	return AROUND_EXEC(unknown, fexecve(fd, words, environment));
}

static int hooked_execv(const char *path, char *const *words)
{
	return hooked_execve(path, words, environ);
}

static int hooked_execvp(const char *name, char *const *words)
{
	return hooked_execvpe(name, words, environ);
}

/* On the stack, since a child of vfork() may be the caller. */
static int exec_list(int (*exec)(const char *, char *const *, char *const *), const char *name,
		     const char *first, va_list rest, bool has_environment)
{
	size_t count = 1;
	va_list counted;

	va_copy(counted, rest);
	for (const char *word = first; word; word = va_arg(counted, const char *))
		count++;
	va_end(counted);
	const char **words = alloca(count * sizeof(*words));

	for (size_t i = 0; i < count; i++)
		words[i] = i ? va_arg(rest, const char *) : first;
	return exec(name, (char *const *)words,
		    has_environment ? va_arg(rest, char *const *) : environ);
}

#define LIST_HOOK(hook, exec, has_environment)                                    \
	static int hook(const char *name, const char *first, ...)                 \
	{                                                                         \
		va_list rest;                                                     \
		va_start(rest, first);                                            \
		int result = exec_list(exec, name, first, rest, has_environment); \
		va_end(rest);                                                     \
		return result;                                                    \
	}
LIST_HOOK(hooked_execl, hooked_execve, false)
LIST_HOOK(hooked_execle, hooked_execve, true)
LIST_HOOK(hooked_execlp, hooked_execvpe, false)

static void hooked_exit(int status)
{
	lifecycle_process_ends();
	_exit(status);
}

static void on_end_of_thread(__attribute__((unused)) void *value)
{
	lifecycle_thread_ends();
}

bool hooks_install(void)
{
	static const struct redirection table[] = {
		{ "pthread_create", hooked_pthread_create },
		{ "thrd_create", hooked_thrd_create },
		{ "sigaction", hooked_sigaction },
		{ "signal", hooked_signal },
		{ "bsd_signal", hooked_signal },
		{ "ssignal", hooked_signal },
		{ "sysv_signal", hooked_sysv_signal },
		{ "__sysv_signal", hooked_sysv_signal },
		{ "sigprocmask", hooked_sigprocmask },
		{ "pthread_sigmask", hooked_pthread_sigmask },
		{ "sigwait", hooked_sigwait },
		{ "sigtimedwait", hooked_sigtimedwait },
		{ "sigwaitinfo", hooked_sigwaitinfo },
		{ "signalfd", hooked_signalfd },
		{ "execve", hooked_execve },
		{ "execveat", hooked_execveat },
		{ "fexecve", hooked_fexecve },
		{ "execv", hooked_execv },
		{ "execvp", hooked_execvp },
		{ "execvpe", hooked_execvpe },
		{ "execl", hooked_execl },
		{ "execle", hooked_execle },
		{ "execlp", hooked_execlp },
		{ "_exit", hooked_exit },
		{ "_Exit", hooked_exit },
	};
	static bool is_installed, is_whole;

	if (!is_installed) {
		is_installed = true;
		is_whole = pthread_key_create(&end_of_thread, on_end_of_thread) == 0 &&
			   redirect_calls(table, COUNT_OF(table));
	}
	return is_whole;
}
