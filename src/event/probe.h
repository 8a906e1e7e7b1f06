/* Probes that exist only while their event is open. */
#pragma once

#include "event/parser.h"

/* u[ret]probe:PATH:FUNCTION[+OFFSET][:modifiers], or with a file offset for the function. */
struct tacho_error *uprobe_parse(struct parser *parser, struct item *item);
/* k[ret]probe:FUNCTION[+OFFSET][:modifiers] */
struct tacho_error *kprobe_parse(struct parser *parser, struct item *item);
/* The error for a kernel without the PMU "uprobe" or "kprobe". */
NEVER_NULL struct tacho_error *probe_pmu_missing(const char *name);
