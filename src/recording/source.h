/* A file or a pipe that holds records. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/notice.h"
#include "recording/format.h"

struct gzip_reader;
struct recording_file;

/* A gzipped one is a pipe of the inflated bytes. */
struct record_source {
	char *path; /* NULL if it was never opened */
	int fd;
	uint64_t size;
	struct file_section data; /* as far as it is there */
	bool is_pipe;		  /* so it is read once, in order, and its size is not known */
	bool is_cut;		  /* or unfinished, so its last record may not be whole */
	uint8_t start[8];	  /* its first bytes, which source_read() still gives */
	size_t start_size;
	struct gzip_reader *gzip; /* NULL unless it is gzipped */
	/* NULL unless it has the other byte order: then the file that knows its layouts. */
	const struct recording_file *swapped;
};

/* In bytes as they are stored. The size of a pipe is 0. */
struct source_position {
	uint64_t done, size;
};

/* `name` is that of a file in the directory `path`, or NULL. Close it even if this fails. */
struct tacho_error *source_open(struct record_source *source, const char *path, const char *name);
/* Opens what a user named, "-" for standard input, and looks at its start. Leaves a directory
 * unopened. */
struct tacho_error *source_open_input(struct record_source *source, const char *path);
/* Takes the size of a file again, as opening it did. */
struct tacho_error *source_measure(struct record_source *source);
/* Whether an input that is open starts otherwise than a recording, however little of one. */
bool source_is_text(const struct record_source *source);
void source_close(struct record_source *source);

/*
 * Gives how much it read, which is 0 only at the end, or -1 with errno set. EBADMSG means that
 * gzipped data is damaged or cut off from there on: all before that has been given.
 */
ssize_t source_read(const struct record_source *source, void *out, size_t size, uint64_t offset);
/* The error for a read that failed with `errnum`. */
struct tacho_error *source_read_error(const struct record_source *source, int errnum);
/* For showing progress, once source_read() has given `offset` bytes. */
struct source_position source_position(const struct record_source *source, uint64_t offset);
/* Turns a pipe into a temporary file. `seen` is all that has been read from it. */
struct tacho_error *source_spool(struct record_source *source, const void *seen, size_t size,
				 const struct notices *notices);

struct tacho_error *source_open_error(const char *path, int errnum);
struct tacho_error *not_a_recording(const char *why);
