/* Which samples a reading keeps. A zeroed filter keeps all. */
#pragma once

#include <regex.h>

#include "base/name_list.h"
#include "profile/input.h"
#include "system/cpus.h"
#include "system/threads.h"

/* Nanoseconds on the recording's clock, or shares of its duration from 0 to 1. */
struct time_range {
	bool is_relative;
	uint64_t from, to;
	double from_share, to_share;
};

struct pattern {
	regex_t compiled;
	bool is_set;
};

struct filter {
	/* These say what the whole is. */
	const char *event, *label;
	bool has_cpus;
	struct cpus cpus;
	ARRAY(struct time_range) times;
	/* These pick a part of it. */
	struct name_list threads, files, functions;
	struct thread_ids pids, tids;
	struct pattern focus, ignore;
	/* Files and functions match any frame of a stack, and not only where the sample hit. */
	bool looks_at_callers;
	/* The part becomes the whole. */
	bool is_relative;
};

void filter_deinit(struct filter *filter);
/* perf's syntax: "START,STOP", "10%/2" or "0%-10%", or several. EINVAL if it is malformed. */
struct tacho_error *filter_add_times(struct filter *filter, const char *text);
struct tacho_error *pattern_set(struct pattern *pattern, const char *text);

/* Whether it can leave out a part of the whole. */
bool filter_picks_part(const struct filter *filter);
bool filter_has_relative_times(const struct filter *filter);
/* Whether it is among the files and the functions, or none are asked for. */
bool filter_has_function(const struct filter *filter, const struct function *function);

/* A filter at work. Zero all but the first to start. */
struct sieve {
	const struct filter *filter;
	uint64_t first_time, last_time; /* of the input, for relative times */
	ARRAY(uint8_t) verdicts;	/* by function */
};

void sieve_deinit(struct sieve *sieve);
bool sieve_is_in_whole(const struct sieve *sieve, const struct named_sample *sample);
struct tacho_error *sieve_is_in_part(struct sieve *sieve, const struct named_sample *sample,
				     bool *out);
