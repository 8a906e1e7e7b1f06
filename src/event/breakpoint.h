/* mem:ADDRESS[/length][:access][:modifiers] */
#pragma once

#include "event/parser.h"

struct tacho_error *breakpoint_parse(struct parser *parser, struct item *item);
