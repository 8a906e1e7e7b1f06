/*
 * The file that a recording goes to. It starts under a temporary name, so that nothing happens to
 * an earlier recording until this one has really begun.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct destination {
	int fd;
	int journal_fd; /* -1 if there is no journal */
	char *path;
	char *temporary_path; /* NULL once published, and for a device */
};

struct tacho_error *destination_open(struct destination *destination, const char *path);
/* Moves an earlier recording to PATH.old, takes its place and starts the journal. */
struct tacho_error *destination_publish(struct destination *destination);
void destination_remove_journal(struct destination *destination);
/* Removes the file unless it was published. Accepts one that failed to open. */
void destination_close(struct destination *destination);

/* Says why writing failed. */
struct tacho_error *destination_error(const struct destination *destination, int errnum);
