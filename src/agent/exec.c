/* The hooks for starting another program. A child of vfork() or a handler may be the caller. */
#include "agent/exec.h"

#include <alloca.h>
#include <fcntl.h>
#include <paths.h>
#include <stdarg.h>
#include <sys/single_threaded.h>

#include "agent/apart.h"
#include "agent/children.h"
#include "agent/cpu_time.h"
#include "agent/environment.h"
#include "agent/lifecycle.h"
#include "agent/sandbox.h"
#include "agent/signals.h"
#include "agent/state.h"
#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"
#include "process/preload.h"

/* What a program's file and the agent's are examined with. */
#define CALLS_TO_EXAMINE (CALLS_READ | CALLS_MEMORY | CALLS_PROCESS)

struct launch {
	int directory; /* which `path` starts from; the program itself if that is empty */
	const char *path;
	bool searches, is_spawned, may_change_directory;
	char *const *environment;
	/* Filled in as it goes. */
	bool exists, takes_agent, has_left;
	pid_t child;
};

/* The actions of posix_spawn() cannot be read back. */
static atomic_bool has_spawn_with_chdir;

static void examine(void *context)
{
	struct launch *launch = context;
	char path[PATH_MAX];

	if (launch->searches && !strchr(launch->path, '/'))
		launch->exists = preload_find_program(launch->path, path);
	else if (*launch->path == '/' || launch->directory == AT_FDCWD)
		launch->exists = snprintf(path, sizeof(path), "%s", launch->path) > 0;
	else
		launch->exists =
			snprintf(path, sizeof(path), "/proc/self/fd/%d%s%s", launch->directory,
				 *launch->path ? "/" : "", launch->path) > 0;
	/* A shell tries each directory of its path, and most tries are bound to fail. */
	if (launch->exists && launch->directory == AT_FDCWD)
		launch->exists = access(path, F_OK) == 0 || errno != ENOENT;
	launch->takes_agent = launch->exists && environment_offers_agent() &&
			      !environment_only_lists_libraries(launch->environment) &&
			      !(launch->may_change_directory && *path != '/') &&
			      lifecycle_may_start_anew() && preload_is_sure(path) &&
			      environment_is_agent_in_reach();
}

static void choose_environment(struct launch *launch)
{
	sandbox_look_for_unseen_filter();
	launch->exists = true;
	if (!may_call(CALLS_TO_EXAMINE))
		return;
	/* A child of vfork() has no other threads. */
	if (signals_are_ours())
		apart_run(examine, launch);
	else
		examine(launch);
	void *room = environment_offers_agent()
			     ? signal_stack_room(environment_size(launch->environment))
			     : NULL;

	launch->takes_agent &= room != NULL;
	if (room)
		launch->environment =
			environment_copy(launch->environment, launch->takes_agent, room);
}

static void prepare(void *context)
{
	struct launch *launch = context;

	choose_environment(launch);
	if (launch->is_spawned || !launch->exists || !may_call(CALLS_CONTROL))
		return;
	launch->has_left = agent_is_sampling_here();
	if (launch->has_left)
		lifecycle_before_exec();
	cpu_time_before_exec(file_base_name(launch->path), launch->takes_agent);
}

static void recover(void *context)
{
	const struct launch *launch = context;

	cpu_time_after_failed_exec();
	if (launch->has_left)
		lifecycle_after_failed_exec();
}

static void before_exec(struct launch *launch)
{
	if (launch->path)
		signal_stack_run(0, prepare, launch);
	if (launch->has_left)
		signals_hand_back();
}

static int after_exec(struct launch *launch, int result)
{
	int errnum = errno;

	if (launch->has_left)
		signals_take_again();
	if (launch->exists)
		signal_stack_run(0, recover, launch);
	errno = errnum;
	return result;
}

int hooked_execve(const char *path, char *const *words, char *const *environment)
{
	struct launch launch = { AT_FDCWD, path, .environment = environment };

	before_exec(&launch);
	return after_exec(&launch, execve(path, words, launch.environment));
}

int hooked_execvpe(const char *name, char *const *words, char *const *environment)
{
	struct launch launch = { AT_FDCWD, name, .searches = true, .environment = environment };

	before_exec(&launch);
	return after_exec(&launch, execvpe(name, words, launch.environment));
}

int hooked_execveat(int directory, const char *name, char *const *words, char *const *environment,
		    int flags)
{
	struct launch launch = { directory, name, .environment = environment };

	before_exec(&launch);
	return after_exec(&launch, execveat(directory, name, words, launch.environment, flags));
}

int hooked_fexecve(int fd, char *const *words, char *const *environment)
{
	struct launch launch = { fd, "", .environment = environment };

	before_exec(&launch);
	return after_exec(&launch, fexecve(fd, words, launch.environment));
}

int hooked_execv(const char *path, char *const *words)
{
	return hooked_execve(path, words, environ);
}

int hooked_execvp(const char *name, char *const *words)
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
	int hook(const char *name, const char *first, ...)                        \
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

static void note_child(void *context)
{
	const struct launch *launch = context;

	if (agent_is_sampling_here())
		cpu_time_child_starts(launch->child, file_base_name(launch->path));
}

static int spawn(bool searches, pid_t *pid, const char *path,
		 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
		 char *const *words, char *const *environment)
{
	struct launch launch = { AT_FDCWD,
				 path,
				 searches,
				 .is_spawned = true,
				 .may_change_directory = actions && has_spawn_with_chdir,
				 .environment = environment };

	signal_stack_run(0, prepare, &launch);
	int errnum = (searches ? posix_spawnp : posix_spawn)(&launch.child, path, actions,
							     attributes, words, launch.environment);

	if (!errnum && pid)
		*pid = launch.child;
	if (!errnum && !launch.takes_agent)
		signal_stack_run(0, note_child, &launch);
	return errnum;
}

int hooked_posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
		       const posix_spawnattr_t *attributes, char *const *words,
		       char *const *environment)
{
	return spawn(false, pid, path, actions, attributes, words, environment);
}

int hooked_posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
			const posix_spawnattr_t *attributes, char *const *words,
			char *const *environment)
{
	return spawn(true, pid, name, actions, attributes, words, environment);
}

int hooked_addchdir(posix_spawn_file_actions_t *actions, const char *path)
{
	has_spawn_with_chdir = true;
	return posix_spawn_file_actions_addchdir_np(actions, path);
}

int hooked_addfchdir(posix_spawn_file_actions_t *actions, int fd)
{
	has_spawn_with_chdir = true;
	return posix_spawn_file_actions_addfchdir_np(actions, fd);
}

/* system() and popen() pass on `environ` by a call that no hook sees. */
struct shell {
	const char *command;
	char **own_environment; /* while `environ` is ours */
	struct buffer longer;
};

static void add_quoted(struct buffer *out, const char *text)
{
	buffer_char(out, '\'');
	for (; *text; text++)
		*text == '\'' ? buffer_text(out, "'\\''") : buffer_char(out, *text);
	buffer_text(out, "' ");
}

static bool is_in_environ(const char *variable)
{
	for (char **at = environ; at && *at; at++)
		if (*at == variable)
			return true;
	return false;
}

/* Other threads may use `environ` meanwhile, so then a first shell sets the variables for a second.
 */
static void prepare_shell(void *context)
{
	enum {
		LONGEST_WORD = 128 * KIB
	};
	struct shell *shell = context;
	struct launch launch = { AT_FDCWD, _PATH_BSHELL, .environment = environ };

	choose_environment(&launch);
	if (!launch.takes_agent)
		return;
	if (__libc_single_threaded) {
		shell->own_environment = environ;
		environ = (char **)launch.environment;
		return;
	}
	buffer_text(&shell->longer, "export ");
	for (char *const *at = launch.environment; *at; at++)
		if (!is_in_environ(*at))
			add_quoted(&shell->longer, *at);
	buffer_text(&shell->longer, "; exec " _PATH_BSHELL " -c ");
	add_quoted(&shell->longer, shell->command);
	buffer_text(&shell->longer, "sh");
	if (launch.environment != environ && !shell->longer.failed &&
	    shell->longer.size < LONGEST_WORD)
		shell->command = buffer_string(&shell->longer);
}

static void shell_deinit(struct shell *shell)
{
	if (shell->own_environment)
		environ = shell->own_environment;
	buffer_deinit(&shell->longer);
}

int hooked_system(const char *command)
{
	scoped(shell_deinit) struct shell shell = { .command = command };

	if (command && environ)
		signal_stack_run(0, prepare_shell, &shell);
	return children_run_shell(shell.command);
}

FILE *hooked_popen(const char *command, const char *mode)
{
	scoped(shell_deinit) struct shell shell = { .command = command };

	if (command && environ)
		signal_stack_run(0, prepare_shell, &shell);
	return popen(shell.command, mode); // NOLINT(cert-env33-c): it is the program's call
}
