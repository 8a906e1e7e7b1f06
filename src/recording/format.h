/* The layout of perf.data. docs/file-format.md describes what tacho puts in it. */
#pragma once

#include <stdint.h>

#define FILE_MAGIC "PERFILE2"

struct file_section {
	uint64_t offset, size;
};

enum {
	FEATURE_LIMIT = 256
};

struct file_header {
	char magic[8];
	uint64_t size;
	uint64_t attr_stride; /* an attr, then the section of its ids */
	struct file_section attrs, data, unused;
	uint64_t features[FEATURE_LIMIT / 64];
};
_Static_assert(sizeof(struct file_header) == 104, "perf's layout");

enum {
	PIPE_HEADER_SIZE = 16,
	/* perf 6.1 refuses a longer attr, even if the rest is zero. */
	WRITTEN_ATTR_SIZE = 128,
};

enum feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME,
	FEATURE_OS_RELEASE,
	FEATURE_VERSION,
	FEATURE_ARCH,
	FEATURE_CPU_COUNTS,
	FEATURE_CPU_DESCRIPTION,
	FEATURE_TOTAL_MEMORY = 10,
	FEATURE_COMMAND_LINE,
	FEATURE_EVENT_DESCRIPTIONS,
	FEATURE_SAMPLE_TIMES = 21,
	FEATURE_CLOCK_RESOLUTION = 23,
	FEATURE_DIRECTORY,
	FEATURE_COMPRESSED = 27,
	FEATURE_CLOCK_DATA = 29,
};

enum tool_record_type {
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

/* The most that one compressed record expands to. perf sizes its buffers by it. */
enum {
	COMPRESSED_RECORD_EXPANSION = 1 << 20
};
