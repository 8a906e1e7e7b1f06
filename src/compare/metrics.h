/* Chooses what a comparison measures. Call these in order, once it has its commands and events. */
#pragma once

#include "base/notice.h"
#include "compare/comparison.h"

/* Adds the default events that this user can count here. */
struct tacho_error *metrics_add_defaults(struct comparison *comparison,
					 const struct notices *notices);
/* Lets the named metric decide. An event is added if it is not there. */
struct tacho_error *metrics_judge_by(struct comparison *comparison, const char *name);
/* Tries the events, and makes room for the results. The deciding one must be countable. */
struct tacho_error *metrics_settle(struct comparison *comparison);
