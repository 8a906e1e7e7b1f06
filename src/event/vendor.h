/* The vendors' names: [pmu::]EVENT[:MASK...][:modifiers], or with dots before the masks. */
#pragma once

#include "event/parser.h"

/* Appends nothing, and leaves the item alone, if libpfm4 is absent or does not know the event. */
struct tacho_error *vendor_event_add(struct parser *parser, struct item *item);
/* Offers a vendor's event if `suggestion` has none yet, and `text` starts with nearly its name. */
void vendor_event_suggest(const char *text, struct suggestion *suggestion);
