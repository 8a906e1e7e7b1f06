/* The command being measured. */
#include "process/workload.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/numbers.h"
#include "base/scoped.h"

enum {
	STATUS_NOT_RUNNABLE = 126,
	STATUS_NOT_FOUND,
	STATUS_SIGNALLED
};

/* If the first were ignored, a child's status would be lost. The others are errors to report. */
static const struct {
	int number;
	sighandler_t handler;
} our_actions[] = { { SIGCHLD, SIG_DFL }, { SIGPIPE, SIG_IGN }, { SIGXFSZ, SIG_IGN } };

static void leave_terminal(void)
{
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (isatty(fd))
			dup2(nothing, fd);
}

/*
 * When one end of this pipe is closed, as it is however we end, the kernel signals the owner of the
 * other. Unlike kill(), that cannot hit a later group with the same number.
 */
static struct tacho_error *tie_tether(struct workload *workload)
{
	int *ends = workload->tether;
	bool is_tied = pipe2(ends, O_CLOEXEC) == 0;

	for (int i = 0; is_tied && i < 2; i++)
		is_tied = !fcntl(ends[i], F_SETOWN, -workload->pid) &&
			  !fcntl(ends[i], F_SETSIG, SIGTERM) && !fcntl(ends[i], F_SETFL, O_ASYNC);
	return is_tied ? NULL
		       : error_advise(error_os(errno, "cannot prepare to run %s", workload->name),
				      "raise `ulimit -n`");
}

static void send_signal(const struct workload *workload, int number)
{
	kill(workload->is_tethered ? -workload->pid : workload->pid, number);
}

static void redirect_streams(const struct workload *workload)
{
	int nothing = workload->is_silenced ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;

	for (int fd = STDIN_FILENO; nothing >= 0 && fd <= STDERR_FILENO; fd++)
		dup2(nothing, fd);
	if (workload->prints_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (workload->avoids_terminal)
		leave_terminal();
}

static void restore_settings(const struct original_settings *original)
{
	setrlimit(RLIMIT_NOFILE, &original->descriptors);
	for (size_t i = 0; i < COUNT_OF(our_actions); i++)
		sigaction(our_actions[i].number, &original->actions[i], NULL);
}

static void run_when_released(const struct workload *workload, int gate, char *const *command)
{
	char go;

	redirect_streams(workload);
	if (workload->is_tethered)
		setsid();
	restore_settings(&workload->original);
	if (send(gate, "", 1, MSG_NOSIGNAL) == 1 && TEMP_FAILURE_RETRY(read(gate, &go, 1)) == 1) {
		sigprocmask(SIG_SETMASK, &workload->original.mask, NULL);
		execvp(command[0], command);
		int errnum = errno;

		send(gate, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	}
	_exit(STATUS_NOT_FOUND);
}

struct tacho_error *workload_init(struct workload *workload)
{
	struct original_settings *original = &workload->original;
	struct sigaction hangup;
	sigset_t taken;

	*workload = (struct workload){ .is_initialized = true, .gate = -1, .tether = { -1, -1 } };
	sigemptyset(&taken);
	sigaddset(&taken, SIGCHLD);
	sigaddset(&taken, SIGINT);
	sigaddset(&taken, SIGTERM);
	/* Under nohup it is meant to go unnoticed. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&taken, SIGHUP);
	sigprocmask(SIG_BLOCK, &taken, &original->mask);
	for (size_t i = 0; i < COUNT_OF(our_actions); i++)
		sigaction(our_actions[i].number,
			  &(struct sigaction){ .sa_handler = our_actions[i].handler },
			  &original->actions[i]);
	getrlimit(RLIMIT_NOFILE, &original->descriptors);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ original->descriptors.rlim_max,
						   original->descriptors.rlim_max });
	workload->taken = taken;
	workload->signals = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
	if (workload->signals < 0)
		return error_advise(error_os(errno, "cannot listen for signals"),
				    "raise `ulimit -n`");
	return NULL;
}

void workload_take_usr2(struct workload *workload)
{
	sigaddset(&workload->taken, SIGUSR2);
	sigprocmask(SIG_BLOCK, &workload->taken, NULL);
	signalfd(workload->signals, &workload->taken, 0);
}

void workload_deinit(struct workload *workload, const struct notices *notices)
{
	if (!workload->is_initialized)
		return;
	workload_finish(workload, notices);
	fd_release(&workload->tether[0]);
	fd_release(&workload->tether[1]);
	fd_release(&workload->signals);
}

struct tacho_error *workload_prepare(struct workload *workload, char *const *command)
{
	int ends[2];

	workload->name = command[0];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_advise(error_os(errno, "cannot prepare to run %s", command[0]),
				    "raise `ulimit -n`");
	scoped_fd childs_end = ends[1];

	workload->gate = ends[0];
	pid_t pid = fork();

	if (pid < 0)
		return error_advise(error_os(errno, "cannot start %s", command[0]),
				    "raise `ulimit -u`");
	if (pid == 0) {
		close(workload->gate);
		run_when_released(workload, childs_end, command);
	}
	workload->pid = pid;
	close(fd_take(&childs_end));
	/*
	 * Until it is at the gate the child runs the fork handlers of whatever is loaded into
	 * tacho. A thread that one starts must not inherit events that are half open.
	 */
	TEMP_FAILURE_RETRY(read(workload->gate, &(char){ 0 }, 1));
	return workload->is_tethered ? tie_tether(workload) : NULL;
}

static void reap(struct workload *workload, int options)
{
	int status;

	if (!workload->pid || TEMP_FAILURE_RETRY(wait4(workload->pid, &status, options,
						       &workload->usage)) != workload->pid)
		return;
	workload->pid = 0;
	workload->exit_status =
		WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

struct tacho_error *workload_start(struct workload *workload)
{
	scoped_fd gate = fd_take(&workload->gate);
	int errnum;

	/* If it was killed at the gate, its status tells. */
	if (send(gate, "", 1, MSG_NOSIGNAL) != 1 && errno != EPIPE) {
		errnum = errno;
		fd_release(&gate);
		reap(workload, 0);
		workload->exit_status = 0;
		return error_advise(error_os(errnum, "cannot start %s", workload->name),
				    "try again");
	}
	/* A successful exec closes the other end. */
	if (TEMP_FAILURE_RETRY(read(gate, &errnum, sizeof(errnum))) != sizeof(errnum))
		return NULL;
	reap(workload, 0);
	workload->exit_status = errnum == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE;
	if (errnum == ENOENT && !strchr(workload->name, '/'))
		return error_advise(
			error_new(errnum, "cannot run %s: command not found", workload->name),
			"check its spelling; a program in this directory is ./%s", workload->name);
	return error_advise(
		error_os(errnum, "cannot run %s", workload->name),
		errnum == ENOENT
			? "check the path, and the interpreter if it is a script"
			: "check that it is a program, and that you may execute it (chmod +x)");
}

void workload_adopt_orphans(struct workload *workload)
{
	workload->adopts_orphans = prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

bool workload_has_orphans(void)
{
	return waitid(P_ALL, 0, &(siginfo_t){ 0 }, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static void reap_orphans(struct workload *workload)
{
	for (siginfo_t ended = { 0 };
	     waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid;
	     ended.si_pid = 0) {
		if (ended.si_pid == workload->pid)
			reap(workload, 0);
		else
			waitpid(ended.si_pid, NULL, 0);
	}
}

/* Gives whether a request to stop came. */
static bool handle_signals(struct workload *workload, bool pass_on)
{
	struct signalfd_siginfo received;
	bool interrupted = false;

	while (read(workload->signals, &received, sizeof(received)) == sizeof(received)) {
		workload->got_usr2 |= received.ssi_signo == SIGUSR2;
		if (received.ssi_signo == SIGCHLD || received.ssi_signo == SIGUSR2)
			continue;
		interrupted = true;
		/* What the terminal sends reaches the child by itself. */
		if (pass_on && workload->pid &&
		    (workload->is_tethered || received.ssi_code != SI_KERNEL))
			send_signal(workload, (int)received.ssi_signo);
	}
	reap(workload, WNOHANG);
	if (workload->adopts_orphans)
		reap_orphans(workload);
	return interrupted;
}

void workload_poll(struct workload *workload)
{
	workload->was_interrupted |= handle_signals(workload, true);
}

void workload_wait(struct workload *workload)
{
	while (workload->pid && !workload->was_interrupted) {
		poll(&(struct pollfd){ .fd = workload->signals, .events = POLLIN }, 1, -1);
		workload_poll(workload);
	}
}

void workload_outlast(struct workload *workload, const struct tacho_error *failure,
		      uint64_t deadline, const struct notices *notices)
{
	uint64_t say_at = clock_ns(CLOCK_MONOTONIC) + SECOND;

	for (uint64_t now;
	     workload->pid && workload->gate < 0 && (now = clock_ns(CLOCK_MONOTONIC)) < deadline;) {
		if (now >= say_at) {
			notice(notices, "%s; %s runs on unmeasured", tacho_error_message(failure),
			       workload->name);
			say_at = UINT64_MAX;
		}
		poll(&(struct pollfd){ .fd = workload->signals, .events = POLLIN }, 1, 100);
		workload_poll(workload);
		if (workload->was_interrupted)
			deadline = MIN(deadline, now + INTERRUPT_GRACE);
	}
}

void workload_finish(struct workload *workload, const struct notices *notices)
{
	if (workload->gate >= 0) {
		fd_release(&workload->gate);
		reap(workload, 0);
	}
	if (workload->pid)
		send_signal(workload, SIGTERM);
	/* One that shrugs that off is waited for, until we are asked to stop once more. */
	for (int patience_ms = 1000; workload->pid;) {
		if (poll(&(struct pollfd){ .fd = workload->signals, .events = POLLIN }, 1,
			 patience_ms) == 0) {
			notice(notices,
			       "measuring has stopped; waiting for %s to end, or for Ctrl-C to "
			       "kill it",
			       workload->name);
			patience_ms = -1;
		}
		if (handle_signals(workload, false) && workload->pid)
			send_signal(workload, SIGKILL);
	}
}

void workload_dismiss(struct workload *workload, const struct notices *notices)
{
	bool is_our_doing = workload->pid && !workload->was_interrupted;

	workload_finish(workload, notices);
	if (is_our_doing && workload->exit_status == STATUS_SIGNALLED + SIGTERM)
		workload->exit_status = 0;
}
