/* The threads that are asleep already when sampling starts. */
#pragma once

#include "process/table.h"
#include "recorder/capture.h"

/*
 * Appends notes as if they had fallen asleep at `time`, which is just before the events were
 * enabled. A CPU-wide recording gets none: it would be swamped by the machine's idle threads.
 */
struct tacho_error *sleepers_note(const struct capture *capture, struct process_table *processes,
				  uint64_t time, struct buffer *notes);
