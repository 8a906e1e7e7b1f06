/* The letters after an event or a group. */
#include "event/modifiers.h"

#include <stdio.h>

#include "base/buffer.h"

#define MODIFIERS "ukhGHIpPDeS"
#define FOR_LEADERS "De"

enum {
	MOST_PRECISE = 3
};

bool are_modifiers(const char *text)
{
	return *text && !text[strspn(text, MODIFIERS)];
}

struct tacho_error *modifiers_check(const char *modifiers)
{
	const char *unknown = modifiers + strspn(modifiers, MODIFIERS);

	if (!*unknown)
		return NULL;
	return error_advise(error_new(EINVAL, "unknown modifier '%s'", unknown),
			    "the modifiers are u (user), k (kernel), h (hypervisor), G (guest), "
			    "H (host), I (not idle), p (precise), P (most precise), D (pinned), "
			    "e (exclusive) and S (read in samples)");
}

static void set_exclusions(struct event *event, const char *modifiers)
{
	struct perf_event_attr *attr = &event->attr;

	if (strpbrk(modifiers, "ukh")) {
		event->levels_chosen = true;
		attr->exclude_user = !strchr(modifiers, 'u');
		attr->exclude_kernel = !strchr(modifiers, 'k');
		attr->exclude_hv = !strchr(modifiers, 'h');
	}
	if (strpbrk(modifiers, "GH")) {
		attr->exclude_guest = !strchr(modifiers, 'G');
		attr->exclude_host = !strchr(modifiers, 'H');
	}
	attr->exclude_idle = !!strchr(modifiers, 'I');
}

static struct tacho_error *set_precision(struct event *event, const char *modifiers)
{
	size_t level = 0;

	for (const char *at = modifiers; *at; at++)
		level += *at == 'p';
	if (level > MOST_PRECISE)
		return error_advise(error_new(EINVAL, "'%s' has p %zu times", event->name, level),
				    "use at most ppp, or P for the most that the machine has");
	event->wants_most_precise = strchr(modifiers, 'P');
	event->attr.precise_ip = event->wants_most_precise ? MOST_PRECISE : level;
	return NULL;
}

static struct tacho_error *extend_name(struct event *event, const char *modifiers)
{
	size_t length = strlen(event->name);
	bool has_terms = length && event->name[length - 1] == '/';
	char *name;

	if (asprintf(&name, "%s%s%s", event->name, has_terms ? "" : ":", modifiers) < 0)
		return error_no_memory();
	free(event->name);
	event->name = name;
	return NULL;
}

struct tacho_error *modifiers_apply(struct event *event, const char *own, const char *of_group,
				    bool is_leader, bool extends_name)
{
	scoped_buffer merged = { 0 };

	if (!is_leader && strpbrk(own, FOR_LEADERS))
		return error_advise(error_new(EINVAL,
					      "'%s' has D or e, but does not lead its group",
					      event->name),
				    "put them after the group, as in {cycles,instructions}:D");
	buffer_text(&merged, own);
	for (const char *at = of_group; *at; at++)
		if ((*at == 'p' || !strchr(own, *at)) && (is_leader || !strchr(FOR_LEADERS, *at)))
			buffer_char(&merged, *at);
	const char *modifiers = buffer_string(&merged);

	TRY(buffer_error(&merged));
	set_exclusions(event, modifiers);
	TRY(set_precision(event, modifiers));
	event->attr.pinned = !!strchr(modifiers, 'D');
	event->attr.exclusive = !!strchr(modifiers, 'e');
	event->reads_group = strchr(modifiers, 'S');
	return extends_name && *modifiers ? extend_name(event, modifiers) : NULL;
}
