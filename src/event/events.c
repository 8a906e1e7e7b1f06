/* Lists of events. */
#include "event/event.h"

#include <string.h>

#include "base/options.h"
#include "base/scoped.h"
#include "event/topdown.h"

struct event *events_append(struct tacho_events *events, const char *name)
{
	struct event event = { .name = strdup(name),
			       .attr.size = sizeof(event.attr),
			       .leader = events->count,
			       .scale = 1 };

	if (event.name && array_add(events, event))
		return &events->items[events->count - 1];
	free(event.name);
	return NULL;
}

void events_truncate(struct tacho_events *events, size_t count)
{
	while (events->count > count) {
		struct event *event = &events->items[--events->count];

		free(event->name);
		free(event->variants.items);
		free(event->unit);
		free(event->filter);
		free(event->probe);
	}
}

void events_deinit(struct tacho_events *events)
{
	events_truncate(events, 0);
	free(events->items);
	*events = (struct tacho_events){ 0 };
}

static bool own_text(char **text)
{
	return !*text || (*text = strdup(*text));
}

struct tacho_error *events_add_copies(const struct tacho_events *from, struct tacho_events *to)
{
	/* `from` may be a stretch of a list, from any leader on. */
	size_t shift = from->count ? to->count - from->items->leader : 0;

	array_each(original, from) {
		if (!array_add(to, *original))
			return error_no_memory();
		struct event *copy = &to->items[to->count - 1];
		bool ok = own_text(&copy->name);

		copy->leader += shift;
		ok &= own_text(&copy->unit);
		ok &= own_text(&copy->filter);
		ok &= own_text(&copy->probe);
		memset(&copy->variants, 0, sizeof(copy->variants));
		array_each(variant, &original->variants)
			ok = ok && array_add(&copy->variants, *variant);
		if (!ok)
			return error_no_memory();
	}
	return NULL;
}

struct tacho_error *events_copy(const struct tacho_events *from, struct tacho_events *to)
{
	*to = (struct tacho_events){ 0 };
	return events_add_copies(from, to);
}

void events_keep_to_user(struct tacho_events *events)
{
	array_each(event, events) {
		if (!event->levels_chosen)
			event->attr.exclude_kernel = event->attr.exclude_hv = 1;
		event->levels_chosen = true;
	}
}

size_t events_group_size(const struct tacho_events *events, size_t leader)
{
	size_t end = leader + 1;

	while (end < events->count && events->items[end].leader == leader)
		end++;
	return end - leader;
}

struct tacho_error *tacho_events_parse(const char *text, struct tacho_events **out)
{
	*out = calloc(1, sizeof(**out));
	if (!*out)
		return error_no_memory();
	struct tacho_error *error = tacho_events_add(*out, text);

	if (error)
		tacho_events_free(take(*out));
	return error;
}

void tacho_events_free(struct tacho_events *events)
{
	if (events)
		events_deinit(events);
	free(events);
}

struct tacho_error *tacho_events_add(struct tacho_events *events, const char *text)
{
	size_t first = events->count;
	struct tacho_error *error =
		text ? events_parse(events, "", text) ?: topdown_group(events, first, NULL) : NULL;

	if (error)
		events_truncate(events, first);
	return error;
}

struct tacho_error *tacho_events_add_attr(struct tacho_events *events, const char *name,
					  const struct perf_event_attr *attr)
{
	struct perf_event_attr ours;

	TRY(options_import_sized(&ours, sizeof(ours), attr, attr->size, "perf_event_attr"));
	struct event *event = events_append(events, name ?: "unnamed");

	if (!event)
		return error_no_memory();
	ours.size = sizeof(ours);
	event->attr = ours;
	event->levels_chosen = ours.exclude_user || ours.exclude_kernel;
	event->is_on_core_pmu = event_is_generic_hardware(&ours) || ours.type == PERF_TYPE_RAW;
	return NULL;
}

struct tacho_error *tacho_events_set_filter(struct tacho_events *events, size_t event,
					    const char *filter)
{
	if (event >= events->count)
		return error_advise(error_new(EINVAL, "there is no event %zu in a list of %zu",
					      event, events->count),
				    "events are numbered from 0");
	char *copy = filter ? strdup(filter) : NULL;

	if (filter && !copy)
		return error_no_memory();
	free(events->items[event].filter);
	events->items[event].filter = copy;
	return NULL;
}

size_t tacho_events_count(const struct tacho_events *events)
{
	return events->count;
}

const char *tacho_events_name(const struct tacho_events *events, size_t event)
{
	return event < events->count ? events->items[event].name : NULL;
}

const struct perf_event_attr *tacho_events_attr(const struct tacho_events *events, size_t event)
{
	return event < events->count ? &events->items[event].attr : NULL;
}

const char *tacho_events_unit(const struct tacho_events *events, size_t event)
{
	return event < events->count ? events->items[event].unit ?: "" : NULL;
}

double tacho_events_scale(const struct tacho_events *events, size_t event)
{
	return event < events->count ? events->items[event].scale : 0;
}
