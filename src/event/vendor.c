/* The vendors' names for events. */
#include "event/vendor.h"

#include "event/libpfm.h"
#include "event/modifiers.h"

/* The length of [pmu::]EVENT. */
static size_t event_length(const char *text)
{
	const char *colons = strstr(text, "::");
	size_t start = colons ? (size_t)(colons - text) + 2 : 0;

	return start + strcspn(text + start, ":.");
}

/* `rest` is what follows the event's name, which this cuts up. */
static struct tacho_error *advise_masks(struct tacho_error *error, const struct name_list *masks,
					char *rest)
{
	scoped_buffer known = { 0 };

	array_each(mask, masks)
		buffer_printf(&known, "%s%s", known.size ? ", " : "its unit masks are ", *mask);
	while (rest) {
		struct suggestion suggestion = { .typed = strsep(&rest, ":") };

		name_list_suggest(masks, &suggestion);
		if (suggestion.best[0] && suggestion.distance)
			return advise_suggestion(error, &suggestion, "");
	}
	return error_advise(error, "%s",
			    known.size ? buffer_string(&known) : "it has no unit masks");
}

static struct tacho_error *adopt(struct parser *parser, struct event *event,
				 const struct perf_event_attr *encoded)
{
	struct perf_event_attr *attr = &event->attr;

	attr->type = encoded->type;
	attr->config = encoded->config;
	attr->config1 = encoded->config1;
	attr->config2 = encoded->config2;
	/* libpfm4 has its own way to choose levels, as in :u=1. */
	if (encoded->exclude_user || encoded->exclude_kernel) {
		event->levels_chosen = true;
		attr->exclude_user = encoded->exclude_user;
		attr->exclude_kernel = encoded->exclude_kernel;
		attr->exclude_hv = encoded->exclude_hv;
	}
	TRY(pmus_read(&parser->pmus, parser->root));
	const struct pmu *pmu = pmus_of_type(&parser->pmus, attr->type);

	return pmu ? place_on_pmu(event, pmu) : place_on_cores(parser, event);
}

struct tacho_error *vendor_event_add(struct parser *parser, struct item *item)
{
	size_t length = event_length(item->text);
	scoped_memory char *name = strndup(item->text, length);
	scoped_names masks = { 0 };
	struct perf_event_attr encoded;

	if (!name)
		return error_no_memory();
	if (!libpfm_knows(name))
		return NULL;
	libpfm_list_masks(name, &masks);
	char *rest = item->text + length, *last = strrchr(rest, ':');

	/* Some unit masks, such as S and I for the states of a line, look like modifiers. */
	if (last && are_modifiers(last + 1) && !name_list_has(&masks, last + 1))
		item_cut_modifiers(item, last);
	struct event *event = events_append(parser->events, item->text);

	if (!event)
		return error_no_memory();
	for (char *dot = rest; (dot = strchr(dot, '.'));)
		*dot = ':';
	const char *problem = libpfm_encode(item->text, &encoded);

	if (problem)
		return advise_masks(
			error_new(EINVAL, "libpfm4 refuses '%s': %s", event->name, problem), &masks,
			rest);
	return adopt(parser, event, &encoded);
}

void vendor_event_suggest(const char *text, struct suggestion *suggestion)
{
	scoped_memory char *name = strndup(text, event_length(text));
	struct suggestion nearest = { .typed = name };
	scoped_names events = { 0 };

	if (!name || suggestion->best[0])
		return;
	libpfm_list_events(strstr(name, "::"), &events);
	name_list_suggest(&events, &nearest);
	memcpy(suggestion->best, nearest.best, sizeof(nearest.best));
}
