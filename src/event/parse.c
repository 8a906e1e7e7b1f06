/* perf's event syntax: lists and groups. */
#include "event/event.h"

#include <locale.h>

#include "event/item.h"
#include "event/modifiers.h"
#include "event/scan.h"

/* A list, as the caller gave it and as a copy that is being cut up. */
struct source {
	const char *whole;
	char *at;
};

struct group {
	struct item *items;
	size_t count, capacity;
};

static void group_deinit(struct group *group)
{
	free(group->items);
}

static struct tacho_error *malformed(const struct source *source, const char *problem)
{
	return error_advise(
		error_new(EINVAL, "%s in '%s'", problem, source->whole),
		"write a list such as cpu-clock,page-faults or {cycles,instructions}:u");
}

/* Gives the text up to `end`, moves past it, and says which delimiter was there. */
static char *cut(struct source *source, char *end, char *delimiter)
{
	char *text = source->at;

	*delimiter = *end;
	source->at = end + (*end != '\0');
	*end = '\0';
	return scan_trim(text);
}

static struct tacho_error *take_item(struct source *source, struct item *item, char *delimiter)
{
	char *end = scan_spaces(source->at);

	TRY(scan_item(&end));
	*item = (struct item){ .text = cut(source, end, delimiter) };
	if (*delimiter == '{')
		return malformed(source, *item->text ? "a comma is missing before '{'"
						     : "groups are nested");
	return *item->text ? NULL : malformed(source, "an event is missing");
}

static struct tacho_error *parse_single(struct parser *parser, struct source *source,
					char *delimiter)
{
	struct item item;

	TRY(take_item(source, &item, delimiter));
	if (*delimiter == '}')
		return malformed(source, "a '}' closes no group");
	TRY(item_parse(parser, &item));
	for (size_t i = item.first; i < item.first + item.count; i++)
		TRY(modifiers_apply(&parser->events->items[i], item.modifiers, "", true,
				    !item.is_named));
	return NULL;
}

static struct tacho_error *take_members(struct source *source, struct group *group)
{
	for (char delimiter = ','; delimiter != '}';) {
		struct item item;

		TRY(take_item(source, &item, &delimiter));
		if (!delimiter)
			return malformed(source, "a '{' is not closed");
		if (!array_add(group, item))
			return error_no_memory();
	}
	return NULL;
}

static struct tacho_error *take_group_modifiers(struct source *source, const char **modifiers,
						char *delimiter)
{
	const char *text = cut(source, source->at + strcspn(source->at, ",{}"), delimiter);

	*modifiers = text + (*text == ':');
	if (*delimiter == '}')
		return malformed(source, "a '}' closes no group");
	if (*delimiter == '{' || (*text && *text != ':'))
		return malformed(source, "a comma or a colon is missing after '}'");
	struct tacho_error *error = modifiers_check(*modifiers);

	return error ? error_wrap(error, "in '%s'", source->whole) : NULL;
}

/*
 * The kernel keeps a group on one PMU. So where every member stands for the same several PMUs,
 * as in {uncore_imc/a/,uncore_imc/b/}, each of those gets a group.
 */
static size_t count_instances(const struct event *events, const struct group *group)
{
	const struct item *first = group->items;

	if (!group->count || first->count < 2 ||
	    events[first->first].attr.type == events[first->first + 1].attr.type)
		return 1;
	array_each(item, group) {
		if (item->count != first->count)
			return 1;
		for (size_t i = 0; i < item->count; i++)
			if (events[item->first + i].attr.type != events[first->first + i].attr.type)
				return 1;
	}
	return first->count;
}

/* Deals the events from `first` on into that many groups, each with its members adjacent. */
static struct tacho_error *deal(struct tacho_events *events, size_t first, size_t groups)
{
	size_t count = events->count - first, members = count / groups;

	if (!count)
		return NULL;
	scoped_memory struct event *copy = malloc(count * sizeof(*copy));

	if (!copy)
		return error_no_memory();
	memcpy(copy, &events->items[first], count * sizeof(*copy));
	for (size_t i = 0; i < count; i++) {
		copy[i].leader = first + i % groups * members;
		events->items[copy[i].leader + i / groups] = copy[i];
	}
	return NULL;
}

static struct tacho_error *parse_group(struct parser *parser, struct source *source,
				       char *delimiter)
{
	scoped(group_deinit) struct group group = { 0 };
	struct tacho_events *events = parser->events;
	size_t first = events->count;
	const char *modifiers;

	TRY(take_members(source, &group));
	TRY(take_group_modifiers(source, &modifiers, delimiter));
	array_each(item, &group)
		TRY(item_parse(parser, item));
	size_t groups = count_instances(events->items, &group);

	array_each(item, &group)
		for (size_t i = item->first; i < item->first + item->count; i++)
			TRY(modifiers_apply(&events->items[i], item->modifiers, modifiers,
					    i < first + groups, !item->is_named));
	return deal(events, first, groups);
}

static struct tacho_error *parse_list(struct parser *parser, const char *text)
{
	scoped_memory char *copy = strdup(text);
	struct source source = { .whole = text, .at = copy };

	if (!copy)
		return error_no_memory();
	for (char delimiter = ','; delimiter;) {
		source.at = scan_spaces(source.at);
		bool is_group = *source.at == '{';

		source.at += is_group;
		TRY(is_group ? parse_group(parser, &source, &delimiter)
			     : parse_single(parser, &source, &delimiter));
	}
	return NULL;
}

struct tacho_error *events_parse(struct tacho_events *events, const char *root, const char *text)
{
	struct parser parser = { .events = events, .root = root };
	size_t count = events->count;
	/* For this thread alone: other locales have other decimal points, cases and ranges. */
	locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);

	if (!plain)
		return error_no_memory();
	locale_t callers = uselocale(plain);
	struct tacho_error *error = parse_list(&parser, text);

	uselocale(callers);
	freelocale(plain);
	pmus_deinit(&parser.pmus);
	if (error)
		events_truncate(events, count);
	return error;
}
