/* What a recording tells of the machine and the files that it was made from. */
#pragma once

#include "recording/file.h"

/* From the mapping or the recording's list. Its size is 0 if neither settles it. */
struct build_id provenance_build_id(const struct recording_file *file,
				    const struct identity *identity);
/*
 * A moment on CLOCK_REALTIME that a record of this time is not after, and as little before as can
 * be told. 0 if the recording is not from this host.
 */
uint64_t provenance_latest_moment(const struct recording_file *file, uint64_t time);
/* When the process that now has the pid started, on CLOCK_REALTIME; 0 if there is none. */
uint64_t provenance_process_start(uint32_t pid);
