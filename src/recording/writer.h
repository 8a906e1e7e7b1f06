/*
 * The one writer of perf.data. It links nothing but libc, so compression is plugged in. After each
 * round the file and its journal are valid as they stand.
 */
#pragma once

#include "base/buffer.h"
#include "recording/description.h"
#include "recording/destination.h"

struct compressor {
	/* Both append to `out`: compressed records of one stream, and a frame that stands alone. */
	struct tacho_error *(*pack_records)(struct compressor *, const void *records, size_t size,
					    struct buffer *out);
	struct tacho_error *(*pack_whole)(struct compressor *, const void *bytes, size_t size,
					  struct buffer *out);
	int level;
};

struct feature_table {
	uint64_t bits; /* tacho writes no feature past the first 64 */
	size_t count;
	struct file_section sections[64];
};

/* Points `records` and `size` at their compressed form in `scratch`, if there is a compressor. */
struct tacho_error *compressor_apply(struct compressor *compressor, const void **records,
				     size_t *size, struct buffer *scratch);

/* A zeroed one can be closed. After a failed write, every later one fails too. */
struct writer {
	struct destination destination;
	struct description *description;
	struct compressor *compressor; /* NULL for none */
	struct buffer records;	       /* for the caller to append whole records to */
	struct buffer names;	       /* and the entries of names.h */
	struct buffer scratch;
	uint64_t attrs_offset, data_offset, data_size, plain_size, size_at_round;
	/* Of a directory: see add_stand_in. */
	struct feature_table stand_in_features;
	struct file_section stand_in;
	uint32_t events_checksum;
	int failure;
	uint64_t journal_size;
	size_t names_in_journal;
	uint64_t file_size; /* once finished */
};

struct tacho_error *writer_open(struct writer *writer, const char *path, enum recording_form form,
				struct compressor *compressor);
/* As destination_open_descriptor(). */
struct tacho_error *writer_open_descriptor(struct writer *writer, int fd, const char *name,
					   struct compressor *compressor);
/* The description is fixed from here, but for its binaries and the times of its samples. */
struct tacho_error *writer_begin(struct writer *writer, struct description *description);
/* Appends whole records, and writes them once they are worth a system call. */
struct tacho_error *writer_add(struct writer *writer, const void *records, size_t size);
struct tacho_error *writer_flush(struct writer *writer);

/*
 * Promises that no later record is older than the newest that came before the previous round's
 * end, and makes everything so far survive a crash.
 */
struct tacho_error *writer_end_round(struct writer *writer);
struct tacho_error *writer_finish(struct writer *writer);
/* The bytes so far, without parts. Records that wait to be compressed do not count yet. */
uint64_t writer_size(const struct writer *writer);
void writer_close(struct writer *writer);
