/* The one decoder of the kernel's records, for rings and files alike. It never allocates. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <tacho/record.h>

/* Types from here up are written by tools, and have no trailing sample id. */
enum {
	RECORD_FIRST_OF_TOOLS = 64
};

/* From Linux 6.19. The record's frames are decoded as a sample's callchain. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
enum {
	RECORD_CALLCHAIN_DEFERRED = 22
};

static inline uint64_t deferred_cookie(const struct tacho_record *record)
{
	return *(const uint64_t *)(record->header + 1);
}

enum {
	SAMPLE_ID_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
			   PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
	/* Of branch_sample_type. Older headers lack them. */
	BRANCH_HARDWARE_INDEX = 1U << 17,
	BRANCH_COUNTERS = 1U << 19,
};

/*
 * `header` is 8-aligned and has header->size bytes. A record of an unknown type gets its common
 * fields only. False if the record is too short for its contents.
 */
bool record_decode(const struct perf_event_header *header, const struct perf_event_attr *attr,
		   struct tacho_record *out);

/* The record's event id, if events like `attr` put one at a fixed place; else 0. Needs no
 * alignment. */
uint64_t record_peek_id(const void *record, const struct perf_event_attr *attr);
/* Likewise its time. */
uint64_t record_peek_time(const void *record, const struct perf_event_attr *attr);

/* Where the samples of such an event have their time; 0 if they have none. */
static inline size_t sample_time_offset(const struct perf_event_attr *attr)
{
	uint64_t fields = attr->sample_type;

	return fields & PERF_SAMPLE_TIME
		       ? 8 * (size_t)(1 + !!(fields & PERF_SAMPLE_IDENTIFIER) +
				      !!(fields & PERF_SAMPLE_IP) + !!(fields & PERF_SAMPLE_TID))
		       : 0;
}

static inline bool record_in_kernel(const struct tacho_record *record)
{
	return (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}
