/* libpfm4, which knows the vendors' names for events. The first call of any of these loads it. */
#pragma once

#include <linux/perf_event.h>

#include "base/name_list.h"

bool libpfm_is_available(void);
/* Whether it knows an event, given as [pmu::]name. */
bool libpfm_knows(const char *event);
/* For a known event with its unit masks. Gives NULL, or libpfm4's words for what is wrong. */
const char *libpfm_encode(const char *text, struct perf_event_attr *attr);

/* These append to `out`, and list only what this machine has. */
void libpfm_list_events(bool with_pmu, struct name_list *out);
void libpfm_list_masks(const char *event, struct name_list *out);
