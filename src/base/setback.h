/*
 * Names are sought in many places, and a failure there just means "not here". One that was for want
 * of memory or descriptors, or a disk's fault, is noted, so that what it cost is not taken for the
 * truth. The note is the whole process's, as those causes are.
 */
#pragma once

#include "base/notice.h"

/* Call it when something has just failed with errno set. Keeps errno. Signal-safe. */
void setback_note(void);

/* Passes on the result of an allocation. */
static inline void *setback_if_null(void *memory)
{
	if (!memory)
		setback_note();
	return memory;
}

/* Tells of those since the last call. */
void setback_mention(const struct notices *notices);
