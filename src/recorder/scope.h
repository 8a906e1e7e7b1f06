/* Where the events of a recording are opened. `command` is the held command's pid. */
#pragma once

#include "event/target.h"
#include "recorder/recorder.h"

/* `cgroup` may be NULL. Call target_deinit() even if these fail. */
struct tacho_error *scope_of_samples(const struct record_options *options, int command,
				     const char *cgroup, struct target *out);
/*
 * It is wider than that of the samples: any thread of a process may map code, on any CPU, and
 * before the process enters a cgroup.
 */
struct tacho_error *scope_of_sideband(const struct record_options *options, int command,
				      struct target *out);
/* events_explain_denial(), at the first place of a target. */
struct tacho_error *scope_explain_denial(struct tacho_error *error, struct tacho_events *events,
					 const struct target *target);
/* The processes of the side-band's target that are running already. */
struct tacho_error *scope_list_processes(const struct target *sideband, struct thread_ids *out);
