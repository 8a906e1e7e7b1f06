/* perf's --control protocol. */
#include "process/control.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/numbers.h"
#include "base/safe_path.h"
#include "base/scoped.h"
#include "base/text.h"

enum {
	LONGEST_LINE = 4096
};

static struct tacho_error *open_end(const char *name, bool is_fifo, int *fd)
{
	struct stat status;
	char *end;

	if (is_fifo && stat(name, &status) == 0 && !S_ISFIFO(status.st_mode))
		return error_advise(error_new(EINVAL, "%s is no FIFO", name),
				    "make one with mkfifo");
	if (is_fifo) {
		/* For writing too, so that it is not hung up between one writer and the next. */
		*fd = safe_path_open(name, O_RDWR | O_NONBLOCK);
		return *fd < 0 ? safe_path_error(errno, "use the FIFO", name,
						 "make it with mkfifo, for --control")
			       : NULL;
	}
	long number = strtol(name, &end, 10);

	*fd = fcntl(*end || end == name || number != (int)number ? -1 : (int)number,
		    F_DUPFD_CLOEXEC, 3);
	if (*fd < 0)
		return error_advise(error_os(errno, "cannot use '%s' for --control", name),
				    "give a descriptor that is open");
	return NULL;
}

struct tacho_error *control_open(struct control *control, const char *spec)
{
	*control = (struct control){ .fd = -1, .ack_fd = -1 };
	if (!spec)
		return NULL;
	bool is_fifo = starts_with(spec, "fifo:");

	if (!is_fifo && !starts_with(spec, "fd:"))
		return error_advise(error_new(EINVAL, "--control cannot be '%s'", spec),
				    "give fifo:CONTROL[,ACK] or fd:CONTROL[,ACK]");
	scoped_memory char *names = strdup(strchr(spec, ':') + 1);
	char *rest = names;

	if (!names)
		return error_no_memory();
	TRY(open_end(strsep(&rest, ","), is_fifo, &control->fd));
	return rest ? open_end(rest, is_fifo, &control->ack_fd) : NULL;
}

void control_close(struct control *control)
{
	fd_release(&control->fd);
	fd_release(&control->ack_fd);
	buffer_deinit(&control->pending);
}

/* A byte at a time, so that nothing is left waiting where poll() cannot see it. */
static bool read_line(struct control *control)
{
	char byte;

	while (poll(&(struct pollfd){ control->fd, POLLIN, 0 }, 1, 0) > 0) {
		if (read(control->fd, &byte, 1) != 1) {
			fd_release(&control->fd);
			break;
		}
		if (byte == '\n' || byte == '\0' || control->pending.size == LONGEST_LINE)
			return true;
		if (byte != '\r')
			buffer_char(&control->pending, byte);
	}
	/* As in perf, a command that comes by itself needs no line break. */
	return control->pending.size;
}

enum control_command control_next(struct control *control, const struct notices *notices)
{
	static const char *const names[] = {
		[CONTROL_ENABLE] = "enable", [CONTROL_DISABLE] = "disable",
		[CONTROL_STOP] = "stop",     [CONTROL_PING] = "ping",
		[CONTROL_EVLIST] = "evlist", [CONTROL_SNAPSHOT] = "snapshot"
	};

	if (!read_line(control) || !*buffer_string(&control->pending))
		return CONTROL_NOTHING;
	char *rest = (char *)control->pending.bytes;
	const char *word = strsep(&rest, " ");

	control->pending.size = 0;
	control->argument = rest && *rest ? rest : NULL;
	for (enum control_command command = CONTROL_ENABLE; command < COUNT_OF(names); command++)
		if (same_string(word, names[command]))
			return command;
	notice(notices,
	       "unknown control command '%s'; there are enable, disable, stop, ping, evlist and "
	       "snapshot",
	       word);
	return CONTROL_NOTHING;
}

void control_acknowledge(struct control *control)
{
	/* With its terminator, as perf sends it. Nobody need be listening. */
	static const char ack[] = "ack\n";

	if (control->ack_fd >= 0 && write(control->ack_fd, ack, sizeof(ack)) < 0 && errno != EAGAIN)
		fd_release(&control->ack_fd);
}
