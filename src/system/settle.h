/*
 * A thread that is in the midst of a fork has copied its events, while the copy cannot be seen or
 * reached yet. Nothing says that it is there, so the cure is to let it get past.
 */
#pragma once

#include "system/threads.h"

/* Returns once each has slept, ended or run for longer than a fork takes; or after a while. */
void threads_let_forks_finish(const struct thread_ids *threads);
/*
 * The same for all their threads, after a moment for any others. To enable or disable inherited
 * events of a target that may be forking, do it, call this, and do it again.
 */
void processes_let_forks_finish(const struct thread_ids *processes);
