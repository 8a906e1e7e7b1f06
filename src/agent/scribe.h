/*
 * The thread that does a recorder's work for an agent that is on its own. Its descriptors are in a
 * table of its own, out of the program's reach. One thread calls these at a time.
 */
#pragma once

#include "agent/settings.h"

struct scribe;

/* Returns once it is known that the file can be written. */
struct tacho_error *scribe_start(struct settings *settings, bool is_paused, struct scribe **out);
/* Once sampling has begun. Returns when all the threads that there are have been enlisted. */
void scribe_begin(struct scribe *scribe);
void scribe_pause(struct scribe *scribe, bool is_paused);
bool scribe_is_paused(const struct scribe *scribe);
struct tacho_error *scribe_dump(struct scribe *scribe, const char *path,
				const struct notices *notices);
/*
 * Finishes the file and frees it. A process without samples leaves a file only if it is the first
 * and this `is_final`. It gives up waiting after a while, since a signal handler may be the caller.
 */
struct tacho_error *scribe_stop(struct scribe *scribe, bool is_final, const struct notices *notices,
				bool *is_stuck);
