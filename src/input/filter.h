/* Which samples a reading keeps. A zeroed filter keeps all. */
#pragma once

#include <regex.h>

#include "base/name_list.h"
#include "input/input.h"
#include "input/time_range.h"
#include "system/cpus.h"
#include "system/threads.h"

struct pattern {
	regex_t compiled;
	bool is_set;
};

struct filter {
	/* These say what the whole is. */
	const char *event, *label;
	bool has_cpus;
	struct cpus cpus;
	struct time_ranges times;
	/* These pick a part of it. */
	struct name_list threads, files, functions;
	struct thread_ids pids, tids;
	struct pattern focus, ignore;
	bool hides_kernel, hides_user; /* their functions */
	/* Files and functions match any frame of a stack, and not only where the sample hit. */
	bool looks_at_callers;
	/* The part becomes the whole. */
	bool is_relative;
};

void filter_deinit(struct filter *filter);
struct tacho_error *pattern_set(struct pattern *pattern, const char *text);

bool filter_is_set(const struct filter *filter);
/* Whether it can leave out a part of the whole. */
bool filter_picks_part(const struct filter *filter);
/* Whether it is among the files and the functions, or none are asked for. */
bool filter_has_function(const struct filter *filter, const struct function *function);

/* A filter at work. Zero all but the first to start. */
struct sieve {
	const struct filter *filter;
	struct time_span span;	 /* of the input, for relative times */
	ARRAY(uint8_t) verdicts; /* by function */
};

void sieve_deinit(struct sieve *sieve);

enum belonging {
	NOT_IN_WHOLE,
	IN_WHOLE_ONLY,
	IN_PART
};

/* Fails if the sample lacks a field that the filter asks about, since no answer would be right. */
struct tacho_error *sieve_sift(struct sieve *sieve, const struct named_sample *sample,
			       enum belonging *out);
