/* What a recording says of itself: its events, its machine and its command. */
#pragma once

#include <linux/perf_event.h>
#include <time.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/intern.h"
#include "elf/build_id.h"

struct described_event {
	struct perf_event_attr attr;
	const char *name;
	ARRAY(uint64_t) ids;
	uint32_t group_size; /* of a group's leader, with itself; else 0 or 1 */
};

/* A clock of this name runs while threads sleep, too. */
#define WALL_CLOCK_NAME "wall-clock"

/* Time off the CPU is stored as dummy events, with one of these in config1. */
enum wait_kind {
	WAIT_NONE,
	WAIT_BLOCKED = 0x74610001,
	WAIT_RUNNABLE,
};

static inline enum wait_kind wait_kind_of(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY &&
			       (attr->config1 == WAIT_BLOCKED || attr->config1 == WAIT_RUNNABLE)
		       ? (enum wait_kind)attr->config1
		       : WAIT_NONE;
}

struct described_binary {
	const char *path;
	struct build_id build_id;
	bool in_kernel;
};

/* A zeroed one is empty. What is unknown is NULL or 0. */
struct description {
	ARRAY(struct described_event) events;
	ARRAY(struct described_binary) binaries;
	ARRAY(const char *) command_line;
	/* Indices into it: the profiled program, then those of its arguments that named files. */
	ARRAY(uint64_t) public_words;
	const char *hostname, *os_release, *version, *arch, *cpu;
	uint32_t cpus_present, cpus_online;
	uint64_t memory_kib;
	uint64_t first_sample_time, last_sample_time;
	uint64_t start_time, end_time;	/* of sampling, as far as this file covers it */
	clockid_t clock;		/* of the records */
	uint64_t wall_time, clock_time; /* one moment on both clocks */
	struct buffer tracing_data;	/* the formats of the tracepoints */
	uint32_t compression_level, compression_ratio;
	uint64_t directory_version;
	struct string_pool strings;
};

void description_deinit(struct description *description);
/* Fills in this machine, this moment and this version of tacho. */
struct tacho_error *description_of_here(struct description *description, clockid_t clock);
