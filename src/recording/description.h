/* What a recording says of itself: its events, its machine and its command. */
#pragma once

#include <linux/perf_event.h>

#include "base/array.h"
#include "base/error.h"
#include "base/intern.h"
#include "elf/build_id.h"

struct described_event {
	struct perf_event_attr attr;
	const char *name;
	ARRAY(uint64_t) ids;
};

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
	const char *hostname, *os_release, *version, *arch, *cpu;
	uint32_t cpus_present, cpus_online;
	uint64_t memory_kib;
	uint64_t first_sample_time, last_sample_time;
	uint64_t wall_time, monotonic_time; /* one moment on both clocks */
	uint32_t compression_level, compression_ratio;
	struct string_pool strings;
};

void description_deinit(struct description *description);
/* Fills in this machine, this moment and this version of tacho. */
struct tacho_error *description_of_here(struct description *description);
