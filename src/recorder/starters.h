/*
 * Threads that keep starting short ones. On a switch between relatives the kernel trades their
 * events, so such a thread would hand each its unfinished period, and never be sampled itself. An
 * event that is not inherited prevents the trade. That makes switches dearer, so only these get
 * one.
 */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "ring/decode.h"

struct starter {
	uint32_t tid;
	int fd;
};

/* A zeroed one is empty. */
struct starters {
	struct map creators; /* of each living thread */
	struct map
		ends; /* by creator: the latest second, and how many of its threads ended in it */
	ARRAY(struct starter) known;
};

void starters_deinit(struct starters *starters);
/* Keeps no descriptor at or above the limit. False if out of memory. */
bool starters_follow(struct starters *starters, const struct tacho_record *record,
		     int descriptor_limit);
