/* What a seccomp filter does to perf_event_open. */
#pragma once

#include <stdbool.h>

/* Asks in a child, as a filter may kill its caller. Opens nothing. False if it cannot tell. */
bool seccomp_forbids_perf_events(void);
