/* What the agent does as the process and its threads begin, fork, exec and end. */
#pragma once

#include "agent/settings.h"

/* Under `tacho record`, which reads the channel at that path. It stays out if there is none. */
void lifecycle_join(const char *channel_path);
/* On its own, with a file of its own. Consumes the settings. */
struct tacho_error *lifecycle_start(struct settings *settings);
/* These three are for an agent that is on its own. What they have to say goes to `notices`. */
struct tacho_error *lifecycle_pause(bool is_paused);
struct tacho_error *lifecycle_dump(const char *path, const struct notices *notices);
struct tacho_error *lifecycle_stop(const struct notices *notices);

/* What was given up for a seccomp filter. */
struct retreat {
	bool is_for_all, has_disarmed, has_finished_file;
};

/* Before a filter that forbids those calls (enum call_group), and after it has been refused. */
struct retreat lifecycle_retreat(unsigned forbidden, bool is_for_all);
void lifecycle_return(struct retreat retreat);
/* Whether the calling thread's filters would let an agent start in the next program. */
bool lifecycle_may_start_anew(void);

/* For the hooks. */
void lifecycle_thread_begins(void);
void lifecycle_thread_ends(void);
void lifecycle_before_exec(void);
void lifecycle_after_failed_exec(void);
void lifecycle_process_ends(void);
