/* From what the kernel says to a labelled count. */
#pragma once

#include <tacho/counters.h>

#include "count/user_read.h"

struct tacho_count count_from(struct reading reading, bool is_partial);
/*
 * Adds a reading of the same thread on another CPU or core type. All of them were enabled for the
 * whole time, and each ran for its own part of it.
 */
void reading_merge(struct reading *merged, struct reading other, bool is_first);
/* Once all are merged: they were not taken at one instant, which must not look like multiplexing.
 */
void reading_settle(struct reading *merged);
/* Adds the count of another thread or CPU. A total starts zeroed. */
void count_add(struct tacho_count *total, const struct tacho_count *part);
/* What happened between two counts of one event. */
struct tacho_count count_between(const struct tacho_count *start, const struct tacho_count *end);
