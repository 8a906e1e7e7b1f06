/* Why the kernel refused an event, and what would change its mind. */
#pragma once

#include "event/open.h"
#include "system/allowance.h"

/* The highest kernel.perf_event_paranoid at which an ordinary user may open it as it is. */
int paranoid_needed(const struct event *event, struct event_place place);
struct tacho_error *explain_refusal(const struct event *event, struct event_place place, int errnum,
				    const struct allowance *allowance);
