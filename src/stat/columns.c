/* What is counted, in the order in which it is shown. */
#include "stat/columns.h"

#include "base/scoped.h"
#include "base/text.h"
#include "event/generic.h"
#include "event/layout.h"
#include "event/open.h"
#include "event/topdown.h"
#include "system/allowance.h"
#include "system/cgroup.h"

static const char *const tool_names[] = { [FROM_DURATION] = "duration_time",
					  [FROM_USER_TIME] = "user_time",
					  [FROM_SYSTEM_TIME] = "system_time" };

void stat_columns_deinit(struct stat_columns *columns)
{
	free(columns->items);
	events_deinit(&columns->events);
	string_pool_deinit(&columns->strings);
}

/* A top-down event keeps its meaning whichever PMU it is named with. */
static const char *meaning_of(const struct event *event)
{
	static const char *const shares[] = { TOPDOWN_RETIRING, TOPDOWN_BAD_SPECULATION,
					      TOPDOWN_FRONTEND, TOPDOWN_BACKEND };

	for (size_t i = 0; event->is_on_core_pmu && i < COUNT_OF(shares); i++)
		if (strcasestr(event->name, shares[i]))
			return shares[i];
	return generic_event_name(&event->attr) ?: "";
}

static bool describe(struct stat_columns *columns, struct stat_column *column,
		     const struct event *event)
{
	column->name = intern(&columns->strings, event->name);
	column->unit = intern(&columns->strings, event->unit ?: "");
	column->generic_name = intern(&columns->strings, meaning_of(event));
	column->scale = event->scale;
	column->modes = event_modes(event);
	column->core_types = event_core_types(event);
	return column->name && column->unit && column->generic_name;
}

/* Empties `list`. */
static struct tacho_error *add_events(struct stat_columns *columns, struct buffer *list)
{
	size_t first = columns->events.count;

	TRY(list->size ? events_parse(&columns->events, "", buffer_string(list) + 1) : NULL);
	list->size = 0;
	for (size_t event = first; event < columns->events.count; event++) {
		struct stat_column column = { .event = event };

		if (!describe(columns, &column, &columns->events.items[event]) ||
		    !array_add(columns, column))
			return error_no_memory();
	}
	return NULL;
}

static enum column_source source_named(const char *item)
{
	item += strspn(item, " ");
	size_t length = strcspn(item, ": ");

	/* Modifiers mean nothing here, and scripts for perf may have them. */
	for (enum column_source source = FROM_DURATION; source < COUNT_OF(tool_names); source++)
		if (length == strlen(tool_names[source]) &&
		    strncasecmp(item, tool_names[source], length) == 0)
			return source;
	return FROM_EVENT;
}

struct tacho_error *stat_columns_add(struct stat_columns *columns, const char *list)
{
	scoped_memory char *copy = strdup(list);
	scoped_buffer events = { 0 };

	for (char *rest = copy; rest;) {
		const char *item = strsep(&rest, ",");
		enum column_source source = source_named(item);
		struct stat_column tool = { .source = source,
					    .name = tool_names[source],
					    .unit = "ns",
					    .scale = 1,
					    .generic_name = "" };

		if (source == FROM_EVENT) {
			buffer_printf(&events, ",%s", item);
			continue;
		}
		TRY(add_events(columns, &events));
		if (!array_add(columns, tool))
			return error_no_memory();
	}
	return copy ? add_events(columns, &events) : error_no_memory();
}

struct tacho_error *stat_columns_add_topdown(struct stat_columns *columns)
{
	struct tacho_error *error =
		stat_columns_add(columns, "{" TOPDOWN_RETIRING "," TOPDOWN_BAD_SPECULATION
					  "," TOPDOWN_FRONTEND "," TOPDOWN_BACKEND "}");

	if (!error || tacho_error_errno(error) != ENOENT)
		return error;
	tacho_error_free(error);
	return error_advise(
		error_new(ENOENT, "this machine has no top-down events"),
		"they need an Intel processor from Ice Lake on, and most virtual "
		"machines hide them; try -e stalled-cycles-frontend,stalled-cycles-backend,cycles");
}

struct tacho_error *stat_columns_group(struct stat_columns *columns)
{
	scoped_memory size_t *places = NULL;

	TRY(topdown_group(&columns->events, 0, &places));
	array_each(column, columns)
		if (places && column->source == FROM_EVENT)
			column->event = places[column->event];
	return NULL;
}

struct tacho_error *stat_columns_complete(struct stat_columns *columns, unsigned detail)
{
	static const char *const by_detail[] = {
		"task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,"
		"branches,branch-misses",
		"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
		"L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-"
		"load-misses",
		"L1-dcache-prefetches,L1-dcache-prefetch-misses",
	};

	for (size_t level = columns->count != 0; level <= detail && level < COUNT_OF(by_detail);
	     level++)
		TRY(stat_columns_add(columns, by_detail[level]));
	/* Times alone still need something to open. */
	return columns->events.count ? NULL : events_parse(&columns->events, "", "dummy:u");
}

struct tacho_error *stat_columns_assign_cgroups(struct stat_columns *columns, const char *list)
{
	size_t events = 0, given = 0;

	array_each(column, columns)
		events += !column->cgroup;
	TRY(cgroup_list_fit(list, &events));
	array_each(column, columns) {
		if (column->cgroup || given == events)
			continue;
		column->cgroup = cgroup_list_name(list, given++, &columns->strings);
		if (!column->cgroup)
			return error_no_memory();
	}
	return NULL;
}

void stat_columns_set_aside_denied(struct stat_columns *columns, const struct notices *notices)
{
	struct allowance allowance = allowance_read("");
	bool mentioned = false;

	array_each(column, columns) {
		struct event *event = &columns->events.items[column->event];

		if (allowance.paranoid != 2 || allowance.has_perfmon ||
		    column->source != FROM_EVENT || event->attr.type != PERF_TYPE_SOFTWARE ||
		    event->levels_chosen || !event_happens_only_in_kernel(event))
			continue;
		if (!mentioned)
			notice(notices,
			       "events of the kernel, such as %s, need root or "
			       "kernel.perf_event_paranoid=1",
			       event->name);
		mentioned = column->is_denied = true;
		event->attr.config = PERF_COUNT_SW_DUMMY;
	}
}

struct tacho_error *stat_columns_follow(struct stat_columns *columns,
					const struct tacho_events *opened)
{
	array_each(column, columns)
		if (column->source == FROM_EVENT &&
		    !describe(columns, column, &opened->items[column->event]))
			return error_no_memory();
	return NULL;
}
