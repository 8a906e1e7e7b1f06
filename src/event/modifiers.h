/* The letters after an event or a group. */
#pragma once

#include "event/event.h"

/* What may follow the name of an event in a recording: more than tacho itself takes. */
#define MODIFIERS_OF_PERF "ukhpPGHSDIWebR"

/* Whether the text has modifiers and nothing else. */
bool are_modifiers(const char *text);
struct tacho_error *modifiers_check(const char *modifiers);
/* Applies an event's own modifiers with its group's, and adds them to its name if asked to. */
struct tacho_error *modifiers_apply(struct event *event, const char *own, const char *of_group,
				    bool is_leader, bool extends_name);
