/* Tells which kind of event an item of a list is, and has it parsed. */
#pragma once

#include "event/parser.h"

/* Takes an item that has only its text, and fills in the rest. Its modifiers are valid. */
struct tacho_error *item_parse(struct parser *parser, struct item *item);
