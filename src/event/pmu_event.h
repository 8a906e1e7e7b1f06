/* Events of the PMUs that sysfs describes. */
#pragma once

#include "event/parser.h"

/* name/terms/modifiers, where the name is that of a PMU, of several, or of an event. */
struct tacho_error *pmu_event_parse(struct parser *parser, struct item *item);
/*
 * Appends what a generic name, a raw one or an alias of any PMU stands for, with these terms, or
 * nothing if the name is none of them. `terms` is NULL if the item has no slashes.
 */
struct tacho_error *named_event_add(struct parser *parser, struct item *item, const char *name,
				    const char *terms);
void named_event_suggest(const struct parser *parser, struct suggestion *suggestion);
