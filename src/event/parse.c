/* perf's event syntax. */
#include "event/event.h"

#include <string.h>

#include "base/scoped.h"
#include "event/generic.h"

static struct tacho_error *apply_modifiers(struct event *event, const char *modifiers)
{
	struct perf_event_attr *attr = &event->attr;
	size_t known = strspn(modifiers, "ukhp");

	if (modifiers[known])
		return error_advise(
			error_new(EINVAL, "unknown modifier '%s' in event '%s'", modifiers + known,
				  event->name),
			"the modifiers are u (user), k (kernel), h (hypervisor) and p (precise)");
	if (strpbrk(modifiers, "ukh")) {
		event->levels_chosen = true;
		attr->exclude_user = !strchr(modifiers, 'u');
		attr->exclude_kernel = !strchr(modifiers, 'k');
		attr->exclude_hv = !strchr(modifiers, 'h');
	}
	for (; *modifiers; modifiers++)
		if (*modifiers == 'p' && attr->precise_ip < 3)
			attr->precise_ip++;
	return NULL;
}

static struct tacho_error *unknown_event(const struct event *event, const char *name)
{
	struct tacho_error *error = error_new(ENOENT, "unknown event '%s'", event->name);
	struct suggestion suggestion = { .typed = name };

	generic_event_suggest(&suggestion);
	if (suggestion.best[0])
		return error_advise(error, "did you mean '%s'?", suggestion.best);
	return error_advise(
		error,
		"name a hardware or software event, such as cycles, cpu-clock or page-faults");
}

static struct tacho_error *add_event(struct tacho_events *list, char *text)
{
	struct event *event = events_append(list, text);

	if (!event)
		return error_no_memory();
	const char *name = strsep(&text, ":");

	if (!generic_event_find(name, &event->attr))
		return unknown_event(event, name);
	return apply_modifiers(event, text ? text : "");
}

struct tacho_error *events_parse(struct tacho_events *list, const char *root, const char *text)
{
	(void)root;
	scoped_memory char *copy = strdup(text);

	if (!copy)
		return error_no_memory();
	for (char *rest = copy; rest;)
		TRY(add_event(list, strsep(&rest, ",")));
	return NULL;
}
