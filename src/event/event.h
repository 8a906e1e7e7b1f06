/* Events, as written in perf's syntax and as the kernel takes them. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#include "base/array.h"
#include "base/error.h"

/* PERF_FORMAT_LOST, which headers before Linux 6.0 lack. */
enum {
	READ_FORMAT_LOST = 1U << 4
};

struct event {
	char *name;
	struct perf_event_attr attr;
	bool levels_chosen;    /* by u, k or h, so they are not ours to narrow */
	bool narrowed_to_user; /* by opening, for lack of privilege */
};

struct event_list {
	struct event *items;
	size_t count, capacity;
};

/* Appends the events of a comma-separated list. */
struct tacho_error *event_list_parse(struct event_list *list, const char *text);
void event_list_deinit(struct event_list *list);

static inline bool event_is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

static inline bool event_is_cycles(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE &&
	       (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;
}
