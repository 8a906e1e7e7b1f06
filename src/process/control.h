/* perf's --control protocol: each command is a line, and is answered once it is carried out. */
#pragma once

#include "base/buffer.h"
#include "base/notice.h"

enum control_command {
	CONTROL_NOTHING,
	CONTROL_ENABLE,
	CONTROL_DISABLE,
	CONTROL_STOP,
	CONTROL_PING,
	CONTROL_EVLIST,
	CONTROL_SNAPSHOT,
};

struct control {
	int fd, ack_fd; /* -1 for none; the first also once it has been hung up */
	struct buffer pending;
	const char *argument; /* what follows the latest command, or NULL */
};

/* `spec` is "fd:CTL[,ACK]", "fifo:CTL[,ACK]" or NULL. Close it even if this fails. */
struct tacho_error *control_open(struct control *control, const char *spec);
void control_close(struct control *control);
/* The command in the next line that has arrived, if it has one. It does not wait. */
enum control_command control_next(struct control *control, const struct notices *notices);
void control_acknowledge(struct control *control);
