/* Tells which kind of event an item of a list is, and has it parsed. */
#include "event/item.h"

#include "event/breakpoint.h"
#include "event/libpfm.h"
#include "event/modifiers.h"
#include "event/pmu_event.h"
#include "event/probe.h"
#include "event/scan.h"
#include "event/tracepoint.h"
#include "event/vendor.h"

static struct tacho_error *unknown_event(const struct parser *parser, const struct item *item,
					 const char *name)
{
	struct tacho_error *error = error_new(ENOENT, "unknown event '%s'", item->text);
	struct suggestion suggestion = { .typed = name };
	bool has_pmu = strstr(item->text, "::");

	if (!has_pmu)
		named_event_suggest(parser, &suggestion);
	vendor_event_suggest(item->text, &suggestion);
	if ((has_pmu || strpbrk(name, "._")) && !libpfm_is_available())
		return advise_suggestion(error, &suggestion,
					 "vendors' names need libpfm4: install it");
	return advise_suggestion(
		error, &suggestion,
		has_pmu ? "libpfm4 knows no such PMU on this machine, or no such event in it"
			: "name a hardware or software event, such as cycles, cpu-clock or "
			  "page-faults");
}

/* What may be a tracepoint is most likely one if no vendor's event has nearly its name. */
static bool resembles_vendor_event(const struct item *item, const char *name)
{
	struct suggestion suggestion = { .typed = name };

	vendor_event_suggest(item->text, &suggestion);
	return suggestion.best[0] && strchr(suggestion.best, '_');
}

/* name:word, where the word is no modifiers: a tracepoint, or a vendor's event with a mask. */
static struct tacho_error *parse_pair(struct parser *parser, struct item *item, const char *name)
{
	bool is_tracepoint;
	struct tacho_error *no_tracepoint = tracepoint_parse(parser, item, &is_tracepoint);

	if (is_tracepoint)
		return no_tracepoint;
	/* After a name that we know, the word is a mistake for the caller to report. */
	struct tacho_error *error = named_event_add(parser, item, name, NULL);

	if (!error && item_has_events(parser, item))
		item_cut_modifiers(item, strchr(item->text, ':'));
	else if (!error)
		error = vendor_event_add(parser, item);
	if (!error && !item_has_events(parser, item)) {
		if (!resembles_vendor_event(item, name))
			return no_tracepoint;
		error = unknown_event(parser, item, name);
	}
	tacho_error_free(no_tracepoint);
	return error;
}

static struct tacho_error *parse_name(struct parser *parser, struct item *item)
{
	char *colon = strchr(item->text, ':');
	scoped_memory char *name = strndup(item->text, strcspn(item->text, ":"));

	if (!name)
		return error_no_memory();
	if (!colon || colon[1] != ':') {
		if (colon && colon[1] && !are_modifiers(colon + 1))
			return parse_pair(parser, item, name);
		TRY(named_event_add(parser, item, name, NULL));
	}
	if (item_has_events(parser, item))
		item_cut_modifiers(item, colon);
	else
		TRY(vendor_event_add(parser, item));
	return item_has_events(parser, item) ? NULL : unknown_event(parser, item, name);
}

static struct tacho_error *parse_by_kind(struct parser *parser, struct item *item)
{
	switch (scan_kind(item->text)) {
	case ITEM_BREAKPOINT:
		return breakpoint_parse(parser, item);
	case ITEM_UPROBE:
		return uprobe_parse(parser, item);
	case ITEM_KPROBE:
		return kprobe_parse(parser, item);
	default:
		return strchr(item->text, '/') ? pmu_event_parse(parser, item)
					       : parse_name(parser, item);
	}
}

static struct tacho_error *give_clock_unit(struct event *event)
{
	if (!event_is_clock(&event->attr) || event->unit)
		return NULL;
	event->scale = 1e-6;
	event->unit = strdup("msec");
	return event->unit ? NULL : error_no_memory();
}

struct tacho_error *item_parse(struct parser *parser, struct item *item)
{
	item->first = parser->events->count;
	item->modifiers = "";
	TRY(parse_by_kind(parser, item));
	item->count = parser->events->count - item->first;
	struct event *events = &parser->events->items[item->first];
	struct tacho_error *error = modifiers_check(item->modifiers);

	if (error)
		return error_wrap(error, "in the event '%s'", events->name);
	for (size_t i = 0; i < item->count; i++)
		TRY(give_clock_unit(&events[i]));
	return NULL;
}
