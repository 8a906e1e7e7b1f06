/* The broker's socket in the file system. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

struct listener {
	int fd; /* or -1 */
	const char *name;
	struct stat file;
};

/* Makes the socket's directory the current one. `path` must outlive the listener. */
struct tacho_error *listener_open(struct listener *listener, const char *path);
/* Removes the socket, unless something else has taken its place. */
struct tacho_error *listener_close(struct listener *listener);
