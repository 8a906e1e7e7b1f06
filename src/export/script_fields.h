/* Which fields `script` prints for an event: perf's defaults, and the changes of -F. */
#pragma once

#include "recording/description.h"

enum script_field {
	SHOW_COMM = 1 << 0,
	SHOW_PID = 1 << 1,
	SHOW_TID = 1 << 2,
	SHOW_CPU = 1 << 3,
	SHOW_MISC = 1 << 4,
	SHOW_TIME = 1 << 5,
	SHOW_PERIOD = 1 << 6,
	SHOW_EVENT = 1 << 7,
	SHOW_LABEL = 1 << 8,
	SHOW_TRACE = 1 << 9,
	SHOW_ADDR = 1 << 10,
	SHOW_DATA_SRC = 1 << 11,
	SHOW_WEIGHT = 1 << 12,
	SHOW_INS_LAT = 1 << 13,
	SHOW_IP = 1 << 14,
	SHOW_SYM = 1 << 15,
	SHOW_SYMOFF = 1 << 16,
	SHOW_DSO = 1 << 17,
	SHOW_SRCLINE = 1 << 18,
	SHOW_IREGS = 1 << 19,
	SHOW_UREGS = 1 << 20,
	SHOW_BRSTACK = 1 << 21,
	SHOW_BRSTACKSYM = 1 << 22,
	SHOW_PHYS_ADDR = 1 << 23,
	SHOW_DATA_PAGE_SIZE = 1 << 24,
	SHOW_CODE_PAGE_SIZE = 1 << 25,
};

enum event_family {
	FAMILY_HARDWARE,
	FAMILY_SOFTWARE,
	FAMILY_TRACEPOINT,
	FAMILY_RAW,
	FAMILY_BREAKPOINT,
	FAMILY_OTHER,
	FAMILY_COUNT
};

struct field_choice {
	uint32_t named, removed;
	bool replaces_default;
};

/* Zeroed, they give perf's default layout, but for `max_stack`. */
struct script_options {
	struct field_choice fields[FAMILY_COUNT];
	enum {
		TIME_AS_RECORDED,
		TIME_FROM_FIRST,
		TIME_FROM_PREVIOUS
	} time_base;
	uint64_t max_stack; /* not counting inlined functions */
	bool in_nanoseconds, hides_stacks, as_json;
};

/* NULL after the last. */
const char *script_field_name(size_t index);
/* Takes one value of -F. */
struct tacho_error *script_choose_fields(struct script_options *options, const char *list);
/* After the last one. */
struct tacho_error *script_check_fields(const struct script_options *options);
bool script_wants_lines(const struct script_options *options);

bool script_shows_stack(const struct script_options *options, const struct described_event *event);
/* Fails if a field was named that the event does not sample. */
struct tacho_error *script_fields_of(const struct script_options *options,
				     const struct described_event *event, uint32_t *out);
