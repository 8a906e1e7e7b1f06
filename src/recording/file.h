/* An opened perf.data: all of it but the records. */
#pragma once

#include "base/notice.h"
#include "recording/description.h"
#include "recording/format.h"
#include "recording/names.h"

struct recording_file {
	const char *path;
	int fd;
	uint64_t size;
	struct file_header header;
	struct file_section data; /* as far as it is there */
	struct description description;
	struct map event_by_id; /* the index, plus 1 */
	struct names names;
	bool has_names; /* even if they are none */
	bool is_cut;	/* or unfinished, so its last record may not be whole */
};

/* Damage that leaves something to read is a notice, not an error. Close it either way. */
struct tacho_error *recording_file_open(struct recording_file *file, const char *path,
					const struct notices *notices);
void recording_file_close(struct recording_file *file);

/* Replaces the contents of `out`. False if the section is not all there. */
bool recording_file_read(const struct recording_file *file, struct file_section section,
			 struct buffer *out);
