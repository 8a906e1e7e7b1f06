/* What the parsers of the kinds of event share. They run in the C locale. */
#pragma once

#include "event/event.h"
#include "system/pmu.h"

struct parser {
	struct tacho_events *events;
	const char *root;
	struct pmus pmus; /* read on first need */
};

/*
 * One item of a list. Its parser may cut up `text`. It appends an event for each that the item
 * stands for, named without modifiers, and leaves those for the caller to apply.
 */
struct item {
	char *text;
	const char *modifiers; /* "" if it has none */
	bool is_named;	       /* by a name= term, so that the name is final */
	size_t first, count;   /* of its events */
};

/* While it is being parsed, whether any have been appended. */
static inline bool item_has_events(const struct parser *parser, const struct item *item)
{
	return parser->events->count > item->first;
}

/* Ends the item's text at `separator`, and takes what follows as modifiers. Accepts NULL. */
void item_cut_modifiers(struct item *item, char *separator);

/* Decimal, or hexadecimal after 0x. */
bool parse_number(const char *text, uint64_t *out);
/* r1a8 or r0x1a8. */
bool parse_raw(const char *text, uint64_t *config);

/* Makes it an event of that PMU. Call it once the attr has its type and configs. */
struct tacho_error *place_on_pmu(struct event *event, const struct pmu *pmu);
/* Does the same with every core PMU for a hardware, cache or raw event; leaves others alone. */
struct tacho_error *place_on_cores(struct parser *parser, struct event *event);
