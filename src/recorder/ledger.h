/*
 * How much of each process's CPU time is in the recording, kept in the channel. Whoever learns the
 * true time, as a parent does, writes the rest as samples of [unsampled]. All is signal-safe.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

enum {
	LEDGER_BITS = 12,
	CARRY_BITS = 8,
	TASK_NAME_SIZE = 16,
};

struct ledger_entry {
	_Atomic uint64_t key; /* as channel.writer; 0 if it is free */
	/* In nanoseconds: of its own threads, and of the children that it has reaped. */
	_Atomic uint64_t accounted, of_children;
	uint32_t pauses;	  /* the channel's count when it began */
	_Atomic int last_spawned; /* a child that no hook has started */
	atomic_bool is_in_exec, has_ended, has_listed_children;
	char name[TASK_NAME_SIZE];
};

struct ledger {
	_Atomic int command; /* the pid of the first entry */
	/* Unless the event is a clock: the weight of the real samples, and the time they cover. */
	_Atomic uint64_t sampled_weight, sampled_time, made_time;
	/* What is left of a period, by the hash of a name. */
	_Atomic int64_t carries[1 << CARRY_BITS];
	struct ledger_entry entries[1 << LEDGER_BITS];
};

/* Some CPU time of one thread. */
struct time_used {
	int pid, tid;
	const char *name;
	uint64_t used, accounted;
	uint32_t pauses; /* the channel's count when that time began */
};

struct channel;

/* Only the samples of a clock or of cycles, on all CPUs, can be compared with CPU time. */
bool ledger_is_kept(const struct channel *channel);
/* The part of a time that is sampled. */
uint64_t ledger_time_of(const struct channel *channel, const struct rusage *usage);
/* That of a living thread, or with `is_process` of all its threads; 0 if it is gone. */
uint64_t ledger_time_now(const struct channel *channel, int id, bool is_process);

/* These two may give NULL. The first replaces the entry of an earlier process with that pid. */
struct ledger_entry *ledger_open(const struct channel *channel, int pid, const char *name);
struct ledger_entry *ledger_find(const struct channel *channel, int pid);
void ledger_rename(struct ledger_entry *entry, const char *name);

/* Writes what is not accounted for. Gives whether that announced the thread. */
bool ledger_settle(const struct channel *channel, const struct time_used *time);
/* For a process that has been reaped, with its children's time. Frees its entry. */
void ledger_close(const struct channel *channel, struct ledger_entry *entry, uint64_t used);
/* For the recorder, at the end: the processes that still run, and whatever nobody has settled. */
void ledger_close_all(const struct channel *channel);
