/* What an agent that is on its own was asked to do. Forked children go on with it. */
#pragma once

#include <stdatomic.h>
#include <tacho/agent.h>

#include "base/intern.h"
#include "recorder/recorder.h"

/* The first process with some settings. The programs that it starts take these over. */
struct origin_of_run {
	int pid;
	uint64_t time;	       /* a file made since then is not replaced */
	int steering_id;       /* of System V shared memory, or -1 */
	const char *directory; /* of relative paths; NULL for the current one */
};

/* What --control has said, in memory that all the processes of a run share. */
struct steering {
	uint64_t origin_time;
	_Atomic int listener; /* the pid of the one that reads the commands */
	_Atomic uint64_t changes, dumps;
	atomic_bool is_paused;
};

struct settings {
	struct record_options options; /* its output is absolute, and may hold %p */
	struct tacho_events events;
	struct string_pool strings;
	ARRAY(char *) command_line;
	struct steering *steering; /* NULL without --control */
	struct origin_of_run origin;
	const struct notices *last_words; /* for what is said when nobody has called; may be NULL */
};

struct origin_of_run origin_here(void);
/* Sets *out even if it fails. Without an `origin`, this process is the first. */
struct tacho_error *settings_new(const struct tacho_agent_options *theirs,
				 const struct origin_of_run *origin, const struct notices *notices,
				 struct settings **out);
void settings_free(struct settings *settings);
/* The path for this process's next file. */
void settings_choose_output(const struct settings *settings, struct buffer *path);
/* Consumes an error that there is no caller for. Accepts NULL. */
void settings_complain(const struct settings *settings, struct tacho_error *error);
