/* An opened perf.data: all of it but the records. */
#pragma once

#include "base/notice.h"
#include "recording/description.h"
#include "recording/names.h"
#include "recording/source.h"

struct recording_file {
	const char *path;
	enum recording_form form;
	bool is_stdin;
	uint64_t size;		   /* with the parts; of a pipe, known only at its end */
	struct record_source head; /* the file, or a directory's `data` */
	ARRAY(struct record_source) parts;
	struct file_header header;
	struct description description;
	struct map event_by_id; /* the index, plus 1 */
	size_t events_named;
	bool has_hardware_trace;
	struct names names;
	bool has_names; /* even if they are none */
};

/*
 * The path "-" is standard input. Damage that leaves something to read is a notice, not an error.
 * It takes over `head`, from source_open_input(); with NULL it opens the path itself.
 * Close it either way. The pipe form's description is among its records: see preamble_load.h.
 */
struct tacho_error *recording_file_open(struct recording_file *file, const char *path,
					struct record_source *head, const struct notices *notices);
void recording_file_close(struct recording_file *file);

struct tacho_error *recording_file_add_event(struct recording_file *file, struct cursor attr,
					     struct cursor ids);
/* Names those that the recording does not. */
struct tacho_error *recording_file_name_events(struct recording_file *file);

/* Replaces the contents of `out`. False if the section is not all there. */
bool recording_file_read(const struct recording_file *file, struct file_section section,
			 struct buffer *out);
/* The same for a feature's section, in this machine's byte order. False if there is none. */
bool recording_file_read_feature(const struct recording_file *file, unsigned feature,
				 struct buffer *out);

size_t event_among_several(const struct recording_file *file, const void *record,
			   const struct perf_event_header *header);

/* Gives SIZE_MAX for a sample of no known event. Other records fall to the first event. */
static inline size_t event_of(const struct recording_file *file, const void *record,
			      const struct perf_event_header *header)
{
	return file->description.events.count == 1 ? 0 : event_among_several(file, record, header);
}
