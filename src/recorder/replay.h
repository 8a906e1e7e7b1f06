/* The side-band records that a file needs if it starts in the midst of a recording. */
#pragma once

#include "base/buffer.h"
#include "process/table.h"
#include "recording/description.h"

/* The MMAP2 record of a binary's region. It borrows from the binary. */
struct tacho_record replay_region(uint32_t pid, const struct code_region *region, uint64_t time);
/* Appends them for all that the table remembers, each with the time at which it came to be. */
void replay_processes(struct process_table *processes, const struct described_event *event,
		      struct buffer *records);
/* The table knows only code, so these come from /proc, for the processes that are still there. */
struct tacho_error *replay_data_mappings(struct process_table *processes,
					 const struct described_event *event,
					 struct buffer *records);
