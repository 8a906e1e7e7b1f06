/* The events that this machine has names for, and whether this user can open each. */
#pragma once

#include "doctor/trial.h"

enum event_kind {
	KIND_HARDWARE,
	KIND_SOFTWARE,
	KIND_CACHE,
	KIND_PMU,
	KIND_VENDOR,
	KIND_TRACEPOINT,
	KIND_TOOL,
	KIND_RAW,
	KIND_BREAKPOINT,
	KIND_PROBE,
	KIND_COUNT
};

struct kind_names {
	const char *name, *short_name, *title;
};

extern const struct kind_names kind_names[KIND_COUNT];

struct catalog_entry {
	enum event_kind kind;
	const char *name, *alias; /* the alias may be NULL */
	bool is_form;		  /* its name has parts to fill in */
	struct verdict verdict;
};

/* The entries are in the order of their kinds, and their texts belong to the trials. */
struct catalog {
	ARRAY(struct catalog_entry) entries;
	struct trials *trials;
	const char *pattern;
	enum event_kind kind; /* that is being read */
};

/* `pattern` is a kind, a glob or a part of a name, in any case; "" for all. */
struct tacho_error *catalog_read(struct catalog *catalog, struct trials *trials,
				 const char *pattern);
void catalog_deinit(struct catalog *catalog);
