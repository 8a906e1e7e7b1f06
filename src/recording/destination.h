/*
 * The file, directory or pipe that a recording goes to. It starts without a name, so that
 * nothing happens to an earlier recording until this one has really begun.
 */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "base/draft.h"
#include "base/notice.h"
#include "base/safe_path.h"
#include "recording/format.h"

/* One file of a recording that has no name yet. */
struct pending_file {
	struct draft draft;
	char name[24]; /* in the directory form */
};

struct destination {
	enum recording_form form;
	bool is_stream;	  /* a pipe, a device or memory, which has no name to change */
	bool is_finished; /* so it needs no journal */
	int fd;
	int journal_fd;	  /* -1 if there is no journal */
	int directory_fd; /* -1 but for a directory that has a name */
	char *path;
	struct safe_path place;		    /* where it was opened, unless it is a stream */
	ARRAY(struct pending_file) pending; /* none once it has a name, and for a stream */
};

/*
 * The pipe form ignores `path`, and keeps a copy of the descriptor of standard output. A file
 * without a path is in memory, and can be reached only through its descriptor.
 */
struct tacho_error *destination_open(struct destination *destination, const char *path,
				     enum recording_form form);
/* Writes to a copy of `fd`, an empty file that its owner removes. `name` is for messages. */
struct tacho_error *destination_open_descriptor(struct destination *destination, int fd,
						const char *name);
/* Opens a file of the directory form for writing. Gives -1 with errno set on failure. */
int destination_create(struct destination *destination, const char *name);
/* Moves an earlier recording to PATH.old, takes its place and starts the journal. */
struct tacho_error *destination_publish(struct destination *destination);
/*
 * Moves a finished recording, published or not, within its directory. Fails with EEXIST rather than
 * overwrite.
 */
struct tacho_error *destination_rename(struct destination *destination, const char *new_path);
/*
 * For a finished one. Others may have moved or deleted it meanwhile: then it is brought back, or
 * else this fails.
 */
struct tacho_error *destination_secure(struct destination *destination,
				       const struct notices *notices);
void destination_remove_journal(struct destination *destination);
/* Removes the recording unless it was published or renamed. Accepts one that failed to open. */
void destination_close(struct destination *destination);

/* Removes a recording of either form, with its journal, and nothing that is not one. */
void recording_remove(const char *path);

/* These say why writing failed. */
struct tacho_error *write_error(const char *path, int errnum);
struct tacho_error *destination_error(const struct destination *destination, int errnum);
