/*
 * The file of an agent that is on its own, written by a recorder's pipeline. It is begun with the
 * first sample, so a process that forks only to exec leaves none. The scribe's thread calls these.
 */
#pragma once

#include <sys/resource.h>

#include "agent/settings.h"
#include "recorder/pipeline.h"

struct notebook {
	const struct settings *settings;
	struct record_options options;
	struct buffer path;
	struct rusage usage_before;
	bool is_open, has_failed;
	struct tacho_error *failure; /* that nobody has been told of */
	struct output output;
	struct capture capture;
	struct pipeline pipeline;
	/* Kept for a thread of the program, which has its standard error. */
	pthread_mutex_t notices_lock;
	struct notices notices;
	char unsaid[16 * KIB];
	size_t unsaid_size;
};

struct tacho_error *notebook_init(struct notebook *notebook, const struct settings *settings,
				  bool checks_output);
void notebook_deinit(struct notebook *notebook);
struct tacho_error *notebook_advance(struct notebook *notebook);
/* `path` may be NULL. */
struct tacho_error *notebook_dump(struct notebook *notebook, const char *path);
struct tacho_error *notebook_finish(struct notebook *notebook, bool even_if_empty);
/* Consumes an error, for notebook_finish() to give. Accepts NULL. */
void notebook_keep_failure(struct notebook *notebook, struct tacho_error *error);
/* Any thread may call this one. It does not allocate. */
void notebook_pass_on_notices(struct notebook *notebook, const struct notices *notices);
