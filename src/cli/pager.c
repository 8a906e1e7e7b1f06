/* The user's pager. */
#include "cli/pager.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "base/name_list.h"
#include "base/text.h"
#include "cli/messages.h"

#define USUAL_PAGER "command -v less >/dev/null && exec less; exec cat"

static pid_t pager;
static struct name_list held_notices;

static bool would_scroll(const struct sink *sink)
{
	struct winsize terminal = { 0 };
	size_t lines = 0;

	if (ioctl(sink->fd, TIOCGWINSZ, &terminal) || !terminal.ws_row)
		return false;
	for (size_t i = 0; i < sink->text.size; i++)
		lines += sink->text.bytes[i] == '\n';
	return lines >= terminal.ws_row;
}

static bool spawn(const char *command, int input)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t ignored_here;

	sigemptyset(&ignored_here);
	sigaddset(&ignored_here, SIGPIPE);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &ignored_here);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
	posix_spawn_file_actions_init(&actions);
	bool ok = !posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) &&
		  !posix_spawn(&pager, "/bin/sh", &actions, &attributes,
			       (char *[]){ "sh", "-c", (char *)command, NULL }, environ);

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return ok;
}

void pager_start_if_long(struct sink *sink)
{
	const char *command = getenv("TACHO_PAGER") ?: getenv("PAGER") ?: USUAL_PAGER;
	int ends[2];

	if (!*command || same_string(getenv("TERM") ?: "", "dumb") || !would_scroll(sink) ||
	    pipe2(ends, O_CLOEXEC))
		return;
	/* Keep long lines whole, and leave the text on the screen. */
	setenv("LESS", "FRSX", 0);
	if (spawn(command, ends[0])) {
		/* Ctrl-C is the pager's now. If it ends by it, so does the output. */
		signal(SIGINT, SIG_IGN);
		sink->fd = ends[1];
		sink->name = "the pager";
	} else {
		close(ends[1]);
	}
	close(ends[0]);
}

bool pager_hold_notice(const char *text)
{
	return pager && name_list_add(&held_notices, "%s", text);
}

void pager_wait(void)
{
	if (pager)
		TEMP_FAILURE_RETRY(waitpid(pager, NULL, 0));
	pager = 0;
	array_each(text, &held_notices)
		notice(&stderr_notices, "%s", *text);
	name_list_deinit(&held_notices);
}
