/* The terminal: taking it over, waiting for its keys, and handing it back whatever happens. */
#include "tui/terminal.h"

#include <curses.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/scoped.h"
#include "base/thread.h"

enum {
	ESCAPE_DELAY_MS = 50,
	/* So often readable with nothing to read, it has ended without saying so. */
	MOST_EMPTY_READS = 100
};

enum response {
	ENDS,
	IS_NOTED,
	CRASHES,
	KILLS, /* unless the program has a use for it */
};

static const struct {
	int number;
	enum response response;
} signals[] = {
	{ SIGINT, ENDS },      { SIGTERM, ENDS },     { SIGHUP, ENDS },	    { SIGWINCH, IS_NOTED },
	{ SIGTSTP, IS_NOTED }, { SIGCONT, IS_NOTED }, { SIGSEGV, CRASHES }, { SIGBUS, CRASHES },
	{ SIGABRT, CRASHES },  { SIGFPE, CRASHES },   { SIGILL, CRASHES },  { SIGQUIT, CRASHES },
	{ SIGTRAP, KILLS },    { SIGSYS, KILLS },     { SIGPIPE, KILLS },   { SIGALRM, KILLS },
	{ SIGUSR1, KILLS },    { SIGUSR2, KILLS },    { SIGXCPU, KILLS },   { SIGXFSZ, KILLS },
};

/* Signal handlers must reach it. */
static struct {
	SCREEN *screen;
	FILE *keys;
	int doorbell;
	unsigned empty_reads;
	struct sigaction old_actions[COUNT_OF(signals)];
	sigset_t old_mask;
	struct termios old_modes;
	char farewell[256]; /* what endwin() would send, which no handler may call */
	size_t farewell_size;
	atomic_int end_signal;
	atomic_bool is_taken, must_stop, must_repaint;
} tty;

static const char *capability(const char *name)
{
	const char *text = tigetstr(name);

	return (intptr_t)text == -1 ? NULL : text;
}

static FILE *open_keys(void)
{
	scoped_fd fd = isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
					    : open("/dev/tty", O_RDONLY | O_CLOEXEC);
	FILE *keys = fd < 0 ? NULL : fdopen(fd, "r");

	if (keys)
		fd_take(&fd);
	return keys;
}

static struct tacho_error *unfit(struct tacho_error *error)
{
	return error_advise(error, "--stdio prints plain text");
}

struct tacho_error *terminal_check(void)
{
	pid_t foreground = tcgetpgrp(STDOUT_FILENO);
	int status;

	if (!isatty(STDOUT_FILENO))
		return unfit(error_new(ENOTTY, "standard output is not a terminal"));
	if (foreground > 0 && foreground != getpgrp())
		return unfit(error_new(ENOTTY, "a job in the background cannot read keys"));
	bool is_known = setupterm(NULL, STDOUT_FILENO, &status) == OK;
	bool is_able = is_known && capability("cup") && capability("clear");

	if (is_known)
		del_curterm(cur_term);
	if (!is_able)
		return error_advise(error_new(ENOTSUP, "TERM='%s' names no full-screen terminal",
					      getenv("TERM") ?: ""),
				    "try TERM=xterm; --stdio prints plain text");
	FILE *keys = open_keys();

	if (!keys)
		return unfit(error_os(errno, "cannot read keys from /dev/tty"));
	fclose(keys);
	return NULL;
}

static void note_signal(int number)
{
	int errnum = errno;

	if (number == SIGTSTP)
		tty.must_stop = true;
	else if (number == SIGWINCH || number == SIGCONT)
		tty.must_repaint = true;
	else
		tty.end_signal = number;
	doorbell_ring(tty.doorbell);
	errno = errnum;
}

static void restore_and_die(int number)
{
	if (atomic_exchange(&tty.is_taken, false)) {
		tcsetattr(STDOUT_FILENO, TCSANOW, &tty.old_modes);
		(void)!write(STDOUT_FILENO, tty.farewell, tty.farewell_size);
	}
	for (size_t i = 0; i < COUNT_OF(signals); i++)
		if (signals[i].number == number)
			sigaction(number, &tty.old_actions[i], NULL);
	raise(number);
}

static void take_signals(void)
{
	sigset_t heard;

	sigemptyset(&heard);
	for (size_t i = 0; i < COUNT_OF(signals); i++) {
		enum response response = signals[i].response;
		struct sigaction *old = &tty.old_actions[i];
		struct sigaction action = {
			.sa_handler = response >= CRASHES ? restore_and_die : note_signal,
			.sa_flags = response == IS_NOTED ? SA_RESTART : SA_ONSTACK,
		};

		sigaction(signals[i].number, NULL, old);
		if ((response == KILLS && old->sa_handler != SIG_DFL) ||
		    (old->sa_handler == SIG_IGN &&
		     (response == CRASHES || signals[i].number == SIGTSTP)))
			continue;
		sigaction(signals[i].number, &action, NULL);
		if (response != KILLS)
			sigaddset(&heard, signals[i].number);
	}
	pthread_sigmask(SIG_UNBLOCK, &heard, &tty.old_mask);
}

static void release(void)
{
	pthread_sigmask(SIG_SETMASK, &tty.old_mask, NULL);
	for (size_t i = 0; i < COUNT_OF(signals); i++)
		sigaction(signals[i].number, &tty.old_actions[i], NULL);
	fd_release(&tty.doorbell);
	if (tty.keys)
		fclose(take(tty.keys));
}

static int add_to_farewell(int byte)
{
	if (tty.farewell_size < sizeof(tty.farewell))
		tty.farewell[tty.farewell_size++] = (char)byte;
	return byte;
}

static void compose_farewell(void)
{
	static const char *const names[] = { "sgr0", "op", "cnorm", "rmkx", "rmcup" };

	tty.farewell_size = 0;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (capability(names[i]))
			tputs(capability(names[i]), 1, add_to_farewell);
}

struct tacho_error *terminal_open(void)
{
	TRY(terminal_check());
	TRY(doorbell_open(&tty.doorbell));
	tty.end_signal = 0;
	tty.keys = open_keys();
	tcgetattr(STDOUT_FILENO, &tty.old_modes);
	/* First, or curses would install handlers of its own. */
	take_signals();
	/* The window's size counts, and not LINES and COLUMNS. */
	use_env(false);
	use_tioctl(true);
	tty.screen = tty.keys ? newterm(NULL, stdout, tty.keys) : NULL;
	if (!tty.screen) {
		release();
		return unfit(error_new(ENOTTY, "cannot set up the terminal"));
	}
	compose_farewell();
	tty.is_taken = true;
	cbreak();
	noecho();
	nonl();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	typeahead(-1);
	set_escdelay(ESCAPE_DELAY_MS);
	return NULL;
}

static void hand_back(void)
{
	if (tty.is_taken)
		endwin();
	tty.is_taken = false;
}

void terminal_close(void)
{
	hand_back();
	delscreen(take(tty.screen));
	release();
}

static void stop(void)
{
	struct sigaction ours;

	hand_back();
	sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_DFL }, &ours);
	raise(SIGTSTP);
	sigaction(SIGTSTP, &ours, NULL);
	/* After `bg` this stops it again, until it is in the foreground or told to end. */
	if (!tty.end_signal && tcdrain(STDOUT_FILENO) && errno == EIO)
		tty.end_signal = SIGHUP;
	if (tty.end_signal)
		return;
	tcgetattr(STDOUT_FILENO, &tty.old_modes);
	def_shell_mode();
	tty.is_taken = tty.must_repaint = true;
}

static void repaint(void)
{
	struct winsize size;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	/* SIGSTOP gives no warning, and the shell may have changed the modes since. */
	reset_prog_mode();
	clearok(curscr, true);
}

bool terminal_wait(int fd, uint64_t deadline)
{
	struct pollfd fds[] = { { .fd = fileno(tty.keys), .events = POLLIN },
				{ .fd = tty.doorbell, .events = POLLIN },
				{ .fd = fd, .events = POLLIN } };
	struct timespec left = timespec_of(minus(deadline, clock_ns(CLOCK_MONOTONIC)));

	ppoll(fds, COUNT_OF(fds), deadline == NO_DEADLINE ? NULL : &left, NULL);
	doorbell_clear(tty.doorbell);
	tty.empty_reads += fds[0].revents != 0;
	if ((fds[0].revents & ~POLLIN) || tty.empty_reads > MOST_EMPTY_READS)
		tty.end_signal = tty.end_signal ?: SIGHUP;
	if (!tty.end_signal && atomic_exchange(&tty.must_stop, false))
		stop();
	if (!tty.end_signal && atomic_exchange(&tty.must_repaint, false))
		repaint();
	return fds[2].revents;
}

/* Escape itself, or a sequence that TERM does not list, whose bytes must not act as keys. */
static int read_after_escape(void)
{
	static const int arrows[] = { PRESS_UP, PRESS_DOWN, PRESS_RIGHT, PRESS_LEFT };
	int key = getch();

	if (key != '[') {
		if (key != ERR)
			ungetch(key);
		return PRESS_ESCAPE;
	}
	do
		key = getch();
	while (key >= ' ' && key < '@');
	return key >= 'A' && key <= 'D' ? arrows[key - 'A'] : PRESS_OTHER;
}

int terminal_next_key(void)
{
	static const int names[][2] = {
		{ '\r', PRESS_ENTER },	      { '\n', PRESS_ENTER },
		{ KEY_ENTER, PRESS_ENTER },   { KEY_BACKSPACE, PRESS_BACKSPACE },
		{ '\b', PRESS_BACKSPACE },    { 0x7f, PRESS_BACKSPACE },
		{ KEY_UP, PRESS_UP },	      { KEY_DOWN, PRESS_DOWN },
		{ KEY_LEFT, PRESS_LEFT },     { KEY_RIGHT, PRESS_RIGHT },
		{ KEY_PPAGE, PRESS_PAGE_UP }, { KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },     { KEY_END, PRESS_END },
	};
	int key = tty.end_signal ? ERR : getch();

	if (key == ERR)
		return PRESS_NONE;
	tty.empty_reads = 0;
	if (key == CONTROL('L'))
		clearok(curscr, true);
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (names[i][0] == key)
			return names[i][1];
	return key == '\033' ? read_after_escape() : key > UINT8_MAX ? PRESS_OTHER : key;
}

int terminal_end_signal(void)
{
	return tty.end_signal;
}
