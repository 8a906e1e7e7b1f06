/* This process's part of the ledger: CPU time that its samples do not cover. Signal-safe. */
#pragma once

#include "agent/threads.h"

#define FROM_NOW UINT64_MAX

/* Once the process has joined the channel. Gives its time that is accounted for from before. */
uint64_t cpu_time_begin_process(const char *name, bool is_forked);
/* The thread's time counts from `start` on its clock, which may be FROM_NOW. */
void cpu_time_begin_thread(struct sampled_thread *thread, uint64_t start);
/* Whether its samples are of a clock, and what they miss will be found. */
bool cpu_time_is_counted(const struct sampled_thread *thread);
void cpu_time_add_sample(struct sampled_thread *thread, uint64_t period);
/* Writes a living thread's time that has no sample so far. */
void cpu_time_settle(struct sampled_thread *thread);
void cpu_time_settle_before_exec(struct sampled_thread *thread);
void cpu_time_end_process(void);

/* These are for children too, and do nothing for an agent that is on its own. */
void cpu_time_before_exec(const char *name, bool takes_agent);
void cpu_time_after_failed_exec(void);
/* For a child that will not have the agent. */
void cpu_time_child_starts(int pid, const char *name);
void cpu_time_child_ends(int pid, const struct rusage *usage);
/* Where the C library has reaped a child between two readings of RUSAGE_CHILDREN. */
void cpu_time_some_child_ends(const struct rusage *before, const struct rusage *after);
