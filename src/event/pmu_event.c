/* Events of the PMUs that sysfs describes. */
#include "event/pmu_event.h"

#include <fnmatch.h>

#include "base/text.h"
#include "event/cache.h"
#include "event/generic.h"
#include "event/scan.h"
#include "event/terms.h"

#define UNCORE "uncore_"

static struct tacho_error *append(struct parser *parser, const char *name, const char *terms,
				  struct event **out)
{
	scoped_buffer whole = { 0 };

	buffer_text(&whole, name);
	if (terms)
		buffer_printf(&whole, "/%s/", terms);
	*out = events_append(parser->events, buffer_string(&whole));
	return *out ? buffer_error(&whole) : error_no_memory();
}

static struct tacho_error *encode(struct event *event, struct item *item, const struct pmu *pmu,
				  const char *terms)
{
	struct tacho_error *error = terms_apply(event, pmu, terms, &item->is_named);

	if (error)
		return error_wrap(error, "in the event '%s'", event->name);
	return pmu ? place_on_pmu(event, pmu) : NULL;
}

static struct tacho_error *add_on_pmu(struct parser *parser, struct item *item,
				      const struct pmu *pmu, const char *terms)
{
	struct event *event;

	TRY(append(parser, pmu->name, terms, &event));
	return encode(event, item, pmu, terms);
}

/* Makes the last event a variant of the one before it. */
static struct tacho_error *merge_last(struct tacho_events *events)
{
	struct event *last = &events->items[events->count - 1], *kept = last - 1;

	kept->needs_slots |= last->needs_slots;
	array_each(variant, &last->variants)
		if (!array_add(&kept->variants, *variant))
			return error_no_memory();
	events_truncate(events, events->count - 1);
	return NULL;
}

/* Adds an event for each core PMU, or each other PMU, that has the alias. */
static struct tacho_error *add_where_known(struct parser *parser, struct item *item,
					   const char *alias, const char *terms, bool on_cores)
{
	scoped_buffer all_terms = { 0 };

	buffer_printf(&all_terms, "%s%s%s", alias, terms && *terms ? "," : "", terms ?: "");
	TRY(buffer_error(&all_terms));
	array_each(pmu, &parser->pmus) {
		scoped_names aliases = { 0 };

		if (pmu->is_core != on_cores)
			continue;
		pmu_list_aliases(pmu, &aliases);
		if (!name_list_has(&aliases, alias))
			continue;
		TRY(add_on_pmu(parser, item, pmu, buffer_string(&all_terms)));
		if (on_cores && parser->events->count > item->first + 1)
			TRY(merge_last(parser->events));
	}
	return NULL;
}

/* An event that is the only one of its item needs no PMU in its name. */
static struct tacho_error *name_as_typed(struct parser *parser, const struct item *item,
					 const char *name, const char *terms)
{
	struct event *spare;

	if (item->is_named || parser->events->count != item->first + 1)
		return NULL;
	TRY(append(parser, name, terms, &spare));
	free(spare[-1].name);
	spare[-1].name = take(spare->name);
	events_truncate(parser->events, item->first + 1);
	return NULL;
}

static struct tacho_error *add_alias(struct parser *parser, struct item *item, const char *name,
				     const char *terms)
{
	scoped_names aliases = { 0 };
	const char *alias;

	TRY(pmus_read(&parser->pmus, parser->root));
	array_each(pmu, &parser->pmus)
		pmu_list_aliases(pmu, &aliases);
	TRY(name_list_find(&aliases, name, &alias));
	if (!alias)
		return NULL;
	/* Cache and interconnect PMUs reuse the cores' names for other things. */
	TRY(add_where_known(parser, item, alias, terms, true));
	if (!item_has_events(parser, item))
		TRY(add_where_known(parser, item, alias, terms, false));
	return name_as_typed(parser, item, name, terms);
}

struct tacho_error *named_event_add(struct parser *parser, struct item *item, const char *name,
				    const char *terms)
{
	struct perf_event_attr known = { .type = PERF_TYPE_RAW };
	struct event *event;
	uint64_t raw;

	if (parse_raw(name, &raw)) {
		known.config = raw;
	} else if (!generic_event_find(name, &known)) {
		TRY(cache_event_check(name));
		return add_alias(parser, item, name, terms);
	}
	TRY(append(parser, name, terms, &event));
	event->attr.type = known.type;
	event->attr.config = known.config;
	if (terms)
		TRY(encode(event, item, NULL, terms));
	return place_on_cores(parser, event);
}

void named_event_suggest(const struct parser *parser, struct suggestion *suggestion)
{
	scoped_names aliases = { 0 };

	generic_event_suggest(suggestion);
	array_each(pmu, &parser->pmus)
		pmu_list_aliases(pmu, &aliases);
	name_list_suggest(&aliases, suggestion);
}

/* The length of the name without the number of its instance. */
static size_t family_length(const char *name)
{
	size_t whole = strlen(name), length = whole;

	while (length && name[length - 1] >= '0' && name[length - 1] <= '9')
		length--;
	return length - (length && length < whole && name[length - 1] == '_');
}

static bool stands_for(const char *typed, const char *name)
{
	size_t length = family_length(name);

	return (strlen(typed) == length && strncasecmp(typed, name, length) == 0) ||
	       fnmatch(typed, name, FNM_CASEFOLD) == 0;
}

static struct tacho_error *add_on_instances(struct parser *parser, struct item *item,
					    const char *name, const char *terms)
{
	array_each(pmu, &parser->pmus)
		if (stands_for(name, pmu->name) || (starts_with(pmu->name, UNCORE) &&
						    stands_for(name, pmu->name + strlen(UNCORE))))
			TRY(add_on_pmu(parser, item, pmu, terms));
	return NULL;
}

static struct tacho_error *unknown_pmu(const struct parser *parser, const char *name)
{
	struct tacho_error *error = error_new(ENOENT, "this machine has no PMU '%s'", name);
	struct suggestion suggestion = { .typed = name };
	scoped_names families = { 0 };

	if (parser->pmus.is_hybrid && strcasecmp(name, "cpu") == 0)
		array_each(pmu, &parser->pmus)
			if (pmu->is_core)
				return error_advise(error, "each core type has its own, such as %s",
						    pmu->name);
	array_each(pmu, &parser->pmus)
		name_list_add(&families, "%.*s", (int)family_length(pmu->name), pmu->name);
	name_list_suggest(&families, &suggestion);
	name_list_suggest(&parser->pmus.names, &suggestion);
	named_event_suggest(parser, &suggestion);
	return advise_suggestion(error, &suggestion,
				 "/sys/bus/event_source/devices lists the PMUs; virtual machines "
				 "often lack those of the hardware");
}

struct tacho_error *pmu_event_parse(struct parser *parser, struct item *item)
{
	char *terms = item->text;
	const char *name = strsep(&terms, "/"), *found;
	char *end = scan_unquoted(terms, '/');

	item_cut_modifiers(item, *end ? end : NULL);
	item->modifiers += *item->modifiers == ':';
	TRY(pmus_read(&parser->pmus, parser->root));
	TRY(name_list_find(&parser->pmus.names, name, &found));
	const struct pmu *pmu = found ? pmus_named(&parser->pmus, found) : NULL;

	if (pmu)
		return add_on_pmu(parser, item, pmu, terms);
	TRY(add_on_instances(parser, item, name, terms));
	if (!item_has_events(parser, item))
		TRY(named_event_add(parser, item, name, terms));
	return item_has_events(parser, item) ? NULL : unknown_pmu(parser, name);
}
