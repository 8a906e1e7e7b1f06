/* system:name[:modifiers], with globs in both parts. */
#include "event/tracepoint.h"

#include <fnmatch.h>

#include "system/tracefs.h"

static bool is_glob(const char *text)
{
	return strpbrk(text, "*?[");
}

/* Case is ignored only where nothing matches otherwise. */
static struct tacho_error *select_names(const struct name_list *all, const char *pattern,
					struct name_list *out)
{
	static const int passes[] = { 0, FNM_CASEFOLD };
	const char *found = NULL;

	if (!is_glob(pattern))
		TRY(name_list_find(all, pattern, &found));
	if (found)
		name_list_add(out, "%s", found);
	for (size_t i = 0; is_glob(pattern) && !out->count && i < COUNT_OF(passes); i++)
		array_each(name, all)
			if (fnmatch(pattern, *name, passes[i]) == 0)
				name_list_add(out, "%s", *name);
	return name_list_error(out);
}

static struct tacho_error *add_one(struct parser *parser, const struct tracefs *tracefs,
				   const char *system, const char *name)
{
	scoped_buffer whole = { 0 };
	long id;

	TRY(tracefs_read_id(tracefs, system, name, &id));
	if (id < 0)
		return NULL;
	buffer_printf(&whole, "%s:%s", system, name);
	struct event *event = events_append(parser->events, buffer_string(&whole));

	if (!event)
		return error_no_memory();
	event->attr.type = PERF_TYPE_TRACEPOINT;
	event->attr.config = (uint64_t)id;
	return buffer_error(&whole);
}

static struct tacho_error *add_matches(struct parser *parser, const struct tracefs *tracefs,
				       const char *system, const char *pattern)
{
	scoped_names all = { 0 };
	scoped_names chosen = { 0 };

	TRY(tracefs_list(tracefs, system, &all));
	TRY(select_names(&all, pattern, &chosen));
	array_each(name, &chosen)
		TRY(add_one(parser, tracefs, system, *name));
	return NULL;
}

static struct tacho_error *no_match(const struct tracefs *tracefs, const struct name_list *systems,
				    const char *typed, const char *pattern)
{
	scoped_names names = { 0 };

	array_each(system, systems)
		TRY(tracefs_list(tracefs, *system, &names));
	struct suggestion suggestion = { .typed = pattern };

	array_each(name, &names)
		if (strcasecmp(*name, pattern) != 0)
			suggestion_offer(&suggestion, *name);
	return advise_suggestion(error_new(ENOENT, "no tracepoint matches '%s'", typed),
				 &suggestion, "the file available_events of tracefs lists them");
}

struct tacho_error *tracepoint_parse(struct parser *parser, struct item *item, bool *is_tracepoint)
{
	scoped(tracefs_deinit) struct tracefs tracefs = { 0 };
	scoped_names systems = { 0 };
	char *pattern = strchr(item->text, ':') + 1;
	scoped_memory char *system = strndup(item->text, (size_t)(pattern - 1 - item->text));

	*is_tracepoint = false;
	if (!system)
		return error_no_memory();
	struct tacho_error *error = tracefs_open(parser->root, &tracefs);

	if (error)
		return error_wrap(error, "cannot look up '%s'", item->text);
	TRY(select_names(&tracefs.systems, system, &systems));
	if (!systems.count)
		return advise_nearest(error_new(ENOENT,
						"unknown event '%s': no tracepoints are under '%s'",
						item->text, system),
				      &tracefs.systems, system,
				      "the file available_events of tracefs lists them");
	*is_tracepoint = true;
	item_cut_modifiers(item, strchr(pattern, ':'));
	array_each(name, &systems)
		TRY(add_matches(parser, &tracefs, *name, pattern));
	if (!item_has_events(parser, item))
		return no_match(&tracefs, &systems, item->text, pattern);
	return NULL;
}
