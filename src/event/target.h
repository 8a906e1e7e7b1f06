/* A target, checked and spelled out as threads and CPUs. */
#pragma once

#include <tacho/target.h>

#include "system/cpus.h"
#include "system/threads.h"

#define BARRED_NOTICE \
	"%zu of the target's children are left out; another user's processes need root"

struct target {
	struct thread_ids threads; /* ascending; none for a CPU-wide target */
	struct thread_ids named;   /* those of them that were asked for by id, and so must exist */
	struct thread_ids processes;
	struct thread_ids founders; /* unless empty: the other processes descend from these */
	size_t barred;		    /* descendants that may not be measured */
	bool has_all_threads;
	bool has_user; /* whose processes those are */
	uid_t user;
	bool has_cpus; /* else each thread is followed wherever it runs */
	struct cpus cpus, online;
	const char *root;
	int cgroup_fd; /* or -1 */
	bool inherits, starts_at_exec;
};

/* Call target_deinit() even if it fails. */
struct tacho_error *target_resolve(const char *root, const struct tacho_target *given,
				   struct target *out);
/* Lists the processes' threads again, and says whether there are any that were not there before. */
struct tacho_error *target_refresh(struct target *target, bool *has_new_threads);
/* Turns a CPU-wide target into every thread of the machine, each followed wherever it runs. */
struct tacho_error *target_take_all_threads(struct target *target);
/* Turns it into the threads of all the processes of a user, on its CPUs. */
struct tacho_error *target_take_user(struct target *target, uid_t user);
void target_deinit(struct target *target);
/* The kernel gives no ring to an inherited event unless it is bound to a CPU. */
void target_make_mappable(struct target *target);
bool target_is_caller_alone(const struct target *target);
bool target_names_thread(const struct target *target, int tid);
