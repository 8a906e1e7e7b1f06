/* The event names that mean the same on every machine. */
#include "event/generic.h"

#include <strings.h>

#include "base/numbers.h"
#include "event/cache.h"

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

static const struct {
	const char *name, *alias;
	uint32_t type, config;
} generic_events[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS) },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES) },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES) },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES) },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK) },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK) },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS) },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS) },
	{ "dummy", NULL, SOFTWARE(DUMMY) },
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES) },
};

bool generic_event_find(const char *name, struct perf_event_attr *attr)
{
	for (size_t i = 0; i < COUNT_OF(generic_events); i++) {
		const char *alias = generic_events[i].alias;

		if (strcasecmp(name, generic_events[i].name) == 0 ||
		    (alias && strcasecmp(name, alias) == 0)) {
			attr->type = generic_events[i].type;
			attr->config = generic_events[i].config;
			return true;
		}
	}
	return cache_event_find(name, attr);
}

const char *generic_event_name(const struct perf_event_attr *attr)
{
	for (size_t i = 0; i < COUNT_OF(generic_events); i++)
		if (generic_events[i].type == attr->type &&
		    generic_events[i].config == attr->config)
			return generic_events[i].name;
	return attr->type == PERF_TYPE_HW_CACHE ? cache_event_name(attr->config) : NULL;
}

void generic_event_suggest(struct suggestion *suggestion)
{
	scoped_names caches = { 0 };

	for (size_t i = 0; i < COUNT_OF(generic_events); i++) {
		suggestion_offer(suggestion, generic_events[i].name);
		if (generic_events[i].alias)
			suggestion_offer(suggestion, generic_events[i].alias);
	}
	cache_event_list(&caches);
	name_list_suggest(&caches, suggestion);
}

void generic_event_list(uint32_t type, struct name_list *out)
{
	for (size_t i = 0; i < COUNT_OF(generic_events); i++)
		if (generic_events[i].type == type)
			name_list_add(out, "%s", generic_events[i].name);
}

const char *generic_event_alias(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(generic_events); i++)
		if (strcasecmp(name, generic_events[i].name) == 0)
			return generic_events[i].alias;
	return NULL;
}
