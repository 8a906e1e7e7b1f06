/* Events, as written in perf's syntax and as the kernel takes them. */
#pragma once

#include <stdint.h>
#include <tacho/events.h>

#include "base/array.h"
#include "base/error.h"
#include "system/cpus.h"

/* PERF_FORMAT_LOST, which headers before Linux 6.0 lack. */
enum {
	READ_FORMAT_LOST = 1U << 4
};

enum {
	NO_CORE_TYPE = -1
};

/* How to ask one PMU for the event, where that PMU serves only some CPUs. */
struct event_variant {
	uint32_t type;
	uint64_t config, config1, config2;
	/* Its number among the core types of a hybrid machine; NO_CORE_TYPE outside the cores. */
	int core_type;
	struct cpus cpus;
};

struct event {
	char *name;
	/* With variants, what they have in common, and the type and config to show for them all. */
	struct perf_event_attr attr;
	/* None if it opens anywhere; else one for each core type that has it, or one outside the
	 * cores. */
	ARRAY(struct event_variant) variants;
	size_t leader; /* the index of its group's first event, or its own; members are adjacent */
	double scale;
	char *unit, *filter; /* may be NULL */
	char *probe; /* a kprobe's function or a uprobe's path: opening points config1 at it */
	bool is_on_core_pmu;
	bool reads_group;	   /* S */
	bool wants_most_precise;   /* P: opening lowers precise_ip until the kernel agrees */
	bool levels_chosen;	   /* by u, k or h, so they are not ours to narrow */
	bool asks_for_user_access; /* which arm64 gives only on request */
	bool narrowed_to_user;	   /* by opening, for lack of privilege */
	bool needs_slots;	   /* as its leader: see topdown.h */
	/* We chose its group, so a core type that lacks it still counts the other members. */
	bool is_gathered;
};

/* A zeroed one is empty. */
struct tacho_events {
	struct event *items;
	size_t count, capacity;
};

/*
 * Appends the events of a comma-separated list, or none if it fails. `root` is where /sys is: ""
 * for this machine.
 */
struct tacho_error *events_parse(struct tacho_events *events, const char *root, const char *text);

/* Appends an event in a group of its own, and gives it; NULL when out of memory. */
struct event *events_append(struct tacho_events *events, const char *name);
/* Frees all but the first `count`. */
void events_truncate(struct tacho_events *events, size_t count);
struct tacho_error *events_copy(const struct tacho_events *from, struct tacho_events *to);
struct tacho_error *events_add_copies(const struct tacho_events *from, struct tacho_events *to);
void events_deinit(struct tacho_events *events);
/* As the modifier u does, for those that have no levels of their own. */
void events_keep_to_user(struct tacho_events *events);
/* How many events the group of this leader has. */
size_t events_group_size(const struct tacho_events *events, size_t leader);

static inline bool event_is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* A hardware or cache event, which the kernel translates for each processor. */
static inline bool event_is_generic_hardware(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

/* A bit for each thing that it excludes. */
static inline unsigned event_modes(const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	return attr->exclude_user | attr->exclude_kernel << 1 | attr->exclude_hv << 2 |
	       attr->exclude_host << 3 | attr->exclude_idle << 4;
}

static inline bool event_is_cycles(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE &&
	       (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;
}
