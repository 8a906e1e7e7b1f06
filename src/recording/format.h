/* The layout of perf.data. docs/file-format.md describes what tacho puts in it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define FILE_MAGIC "PERFILE2"
/* From a machine of the other byte order. */
#define SWAPPED_FILE_MAGIC "2ELIFREP"
#define TRACING_MAGIC "\x17\x08\x44tracing"
/* Its tracepoints come first in the tracing data, without its name. */
#define TRACER_SYSTEM "ftrace"

enum recording_form {
	FORM_FILE,
	FORM_DIRECTORY,
	FORM_PIPE
};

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
	struct file_section attrs, data;
	/* perf ignores it. It marks a directory as unfinished, and is where its records are. */
	struct file_section data_so_far;
	uint64_t features[FEATURE_LIMIT / 64];
};
_Static_assert(sizeof(struct file_header) == 104, "perf's layout");

static inline bool header_has_feature(const struct file_header *header, unsigned feature)
{
	return header->features[feature / 64] >> feature % 64 & 1;
}

enum {
	PIPE_HEADER_SIZE = 16,
	DIRECTORY_VERSION = 1,
	/* perf 6.1 refuses a longer attr, even if the rest is zero. */
	WRITTEN_ATTR_SIZE = 128,
};

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID,
	FEATURE_HOSTNAME,
	FEATURE_OS_RELEASE,
	FEATURE_VERSION,
	FEATURE_ARCH,
	FEATURE_CPU_COUNTS,
	FEATURE_CPU_DESCRIPTION,
	FEATURE_TOTAL_MEMORY = 10,
	FEATURE_COMMAND_LINE,
	FEATURE_EVENT_DESCRIPTIONS,
	FEATURE_BRANCH_STACK = 15,
	FEATURE_GROUPS = 17,
	FEATURE_SAMPLE_TIMES = 21,
	FEATURE_CLOCK_RESOLUTION = 23,
	FEATURE_DIRECTORY,
	FEATURE_COMPRESSED = 27,
	FEATURE_CLOCK_DATA = 29,
};

enum tool_record_type {
	RECORD_ATTR = 64,
	RECORD_EVENT_TYPE,
	RECORD_TRACING_DATA,
	RECORD_BUILD_ID,
	RECORD_FINISHED_ROUND,
	RECORD_ID_INDEX,
	RECORD_AUXTRACE_INFO,
	RECORD_AUXTRACE,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
	RECORD_SIMPLEPERF_EVENT_IDS = 32774,
};

enum {
	EVENT_UPDATE_NAME = 2
};

/* The most that one compressed record expands to. perf sizes its buffers by it. */
enum {
	COMPRESSED_RECORD_EXPANSION = 1 << 20
};
