/* Records a command: the whole of `tacho record` but its options and its printing. */
#pragma once

#include "base/notice.h"
#include "event/event.h"
#include "unwind/walker.h"

enum stack_mode {
	STACKS_NONE,
	STACKS_UNWOUND,
	STACKS_BY_FRAME_POINTER,
};

struct record_options {
	const struct tacho_events *events;
	uint64_t frequency, period; /* one or both are 0 */
	enum stack_mode stacks;
	size_t stack_copy, ring_size; /* bytes; 0 to choose */
	int compression_level;	      /* 0 for none */
	bool allow_realtime;
	const char *output;
	char *const *command;
	char *const *command_line; /* tacho's own, to store */
	const struct notices *notices;
};

struct sample_counts {
	uint64_t samples, lost, throttles;
	uint64_t stacks[WALK_END_COUNT]; /* of the samples with a user frame, by how they end */
};

/* Programs that the kernel refused to sample, being setuid or unreadable. */
struct escapes {
	uint64_t count;
	char first_name[16];
};

struct record_summary {
	struct sample_counts counts;
	uint64_t sideband_lost;
	struct escapes escapes;
	uint64_t file_size;
	size_t stack_copy;
	/* As a shell gives it. On failure, 127 or 126 if the command could not be run, else 0. */
	int exit_status;
};

/*
 * Takes over SIGINT, SIGTERM, SIGHUP and SIGCHLD for good, so call it once, from the only thread.
 * The command gets the signal settings and limits that the caller had.
 */
struct tacho_error *record_command(const struct record_options *options,
				   struct record_summary *summary);
