/* Kinds of values that options take. Each reads the value of the option just read. */
#pragma once

#include <time.h>

#include "cli/arguments.h"
#include "system/threads.h"

/* Appends a list of process or thread ids. */
struct tacho_error *value_ids(const struct arguments *arguments, struct thread_ids *ids);
struct tacho_error *value_ids_from(const struct arguments *arguments, uint64_t least,
				   struct thread_ids *ids);
struct tacho_error *value_milliseconds(const struct arguments *arguments, uint64_t *nanoseconds);
/* Milliseconds, or -1, which gives UINT64_MAX. */
struct tacho_error *value_delay(const struct arguments *arguments, uint64_t *nanoseconds);
struct tacho_error *value_percent(const struct arguments *arguments, double *percentage);
struct tacho_error *value_user(const struct arguments *arguments, uid_t *user);
struct tacho_error *value_clock(const struct arguments *arguments, clockid_t *clock);
/* perf's list of kinds of branches, as PERF_SAMPLE_BRANCH_* bits. */
struct tacho_error *value_branches(const struct arguments *arguments, uint64_t *kinds);

bool parse_percent(const char *text, double *percentage);
/* These give 0 for a text that is malformed. A number without a unit is so many of `plain`. */
uint64_t parse_size(const char *text, uint64_t plain);
uint64_t parse_duration(const char *text, uint64_t plain);
