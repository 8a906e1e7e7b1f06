/* system:name[:modifiers], with globs in both parts. */
#pragma once

#include "event/parser.h"

/*
 * The item's text has a colon. `*is_tracepoint` says whether tracefs has the system: if not, the
 * item is as it was, and the error is the one to give should it be no other kind of event either.
 */
struct tacho_error *tracepoint_parse(struct parser *parser, struct item *item, bool *is_tracepoint);
