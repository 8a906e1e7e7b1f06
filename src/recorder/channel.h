/*
 * The memory through which agents hand over their records: rings laid out as the kernel's are, so
 * that the same threads read them. A recorder shares it with every process that it starts, and so
 * keeps what a killed one had written.
 */
#pragma once

#include <stdatomic.h>

#include "base/buffer.h"
#include "base/limit_list.h"
#include "recorder/agent_plan.h"
#include "recorder/ledger.h"
#include "ring/decode.h"
#include "ring/ring_set.h"

/* Holds the path at which a process finds the channel. */
#define CHANNEL_VARIABLE "TACHO_CHANNEL"

enum {
	MOST_CHANNEL_RINGS = 32,
	/* A label's number, then its text. */
	CHANNEL_RECORD_LABEL = 63,
};

enum channel_lane {
	CHANNEL_SAMPLES,
	CHANNEL_SIDEBAND,
	CHANNEL_LANE_COUNT
};

/* A sample's weight is how its stack ends, and its transaction is its label. */
#define CHANNEL_SAMPLE_FIELDS                                                    \
	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | \
	 PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_WEIGHT |       \
	 PERF_SAMPLE_TRANSACTION)

struct channel_header {
	char version[32];
	uint32_t ring_count;
	struct agent_plan plan;
	atomic_bool is_paused;
	_Atomic uint32_t pauses; /* how often that has changed */
	_Atomic uint64_t lost, weight, processes, missed_threads;
	char why_missed[256]; /* of the first */
};

/* A zeroed one can be closed. */
struct channel {
	struct channel_header *header;
	struct ledger *ledger;
	size_t size;
	uint32_t ring_count;
	int fd;		 /* -1 unless it is shared */
	uint64_t writer; /* this process: its pid namespace, then its pid */
	bool is_shared;
	bool sends_no_signals;	       /* so it cannot ask whether a writer has died */
	struct rusage children_before; /* the creator's */
};

/* Unless `is_shared`, a forked child does not get it. */
struct tacho_error *channel_create(struct channel *channel, const struct agent_plan *plan,
				   bool is_shared);
/* False if there is none of this version at the path. */
bool channel_attach(struct channel *channel, const char *path);
void channel_close(struct channel *channel);

/* Each process calls this before it writes. Unless it `may_look`, it has its parent's namespace. */
void channel_join(struct channel *channel, bool may_look);
/* Takes whole records, and never waits. False if there is no room. Signal-safe. */
bool channel_write(const struct channel *channel, enum channel_lane lane,
		   const struct buffer *records);
/* These too are signal-safe, and set the time. `room` must be enough for the record. */
bool channel_write_sideband(const struct channel *channel, struct tacho_record *record, void *room,
			    size_t size);
bool channel_write_name(const struct channel *channel, int pid, int tid, const char *name,
			bool is_new_program);
bool channel_write_exit(const struct channel *channel, int pid, int tid);
/* It is counted, as weight or as lost. */
void channel_write_sample(const struct channel *channel, struct tacho_record *record, void *room,
			  size_t size);
void channel_miss_thread(const struct channel *channel, const char *why);
void channel_set_paused(const struct channel *channel, bool is_paused);

/* The reading ends, numbered as if they were CPUs. */
struct tacho_error *channel_open_rings(const struct channel *channel, enum channel_lane lane,
				       struct ring_set *out);
bool channel_has_samples(const struct channel *channel);
/* Adds what a file of its samples lacks. */
void channel_describe_limits(const struct channel *channel, struct limit_list *out);
/* Says if the samples fall well short of the CPU time that the target used. */
void channel_explain_gaps(const struct channel *channel, uint64_t user_time, uint64_t system_time,
			  const struct notices *notices);
