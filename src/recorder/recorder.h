/* The whole of `tacho record` but its options and its printing. */
#pragma once

#include <time.h>

#include "base/limit_list.h"
#include "event/event.h"
#include "system/threads.h"
#include "unwind/walker.h"

enum stack_mode {
	STACKS_NONE,
	STACKS_UNWOUND,
	STACKS_BY_FRAME_POINTER,
};

enum engine {
	ENGINE_AUTO,
	ENGINE_KERNEL,
	ENGINE_AGENT,
	ENGINE_TIMER,
};

#define BROKER_VARIABLE "TACHO_BROKER"

enum {
	/* With the kernel's frames, about what fits in a record. */
	AGENT_MOST_FRAMES = 7000
};

/* What is recorded. With none of these, it is the command. */
struct record_scope {
	struct thread_ids processes, threads;
	bool has_user;
	uid_t user;
	const char *cpus;
	ARRAY(const char *) cgroups; /* by event, as far as they go; "" for none */
};

/* When one file ends and the next begins. Zero for never. */
struct rotation {
	bool on_signal;
	uint64_t size, period;
	uint64_t first_period; /* if it differs from the others */
	struct tacho_events triggers;
	uint64_t most_files;
};

struct sample_counts {
	uint64_t samples, lost, throttles;
	uint64_t stacks[WALK_END_COUNT]; /* of the samples with a user frame, by how they end */
	uint64_t time, truncated_time;	 /* the weights of clocks and waits */
	uint64_t first_time, last_time;
};

struct record_progress {
	uint64_t elapsed, samples, lost, size;
	bool is_paused;
};

struct finished_file {
	int fd;
	uint64_t size;
	bool is_last;
};

/* Takes each finished file, which is then only in memory. It is called on record_run()'s thread. */
struct consumer {
	/* Once sampling has begun and the command runs. From then on it may have threads. */
	struct tacho_error *(*begin)(void *context);
	/* The descriptor stays the recorder's. While this waits, samples queue, then are lost. */
	struct tacho_error *(*take_file)(void *context, struct finished_file file);
	void *context;
	int stop;     /* a descriptor that ends the recording when it is readable */
	int end_file; /* a doorbell that ends the present file */
};

#define DELAY_FOR_EVER UINT64_MAX

struct record_options {
	const struct tacho_events *events;
	struct record_scope scope;
	uint64_t frequency, period;   /* one or both are 0 */
	size_t stack_copy, ring_size; /* bytes; 0 to choose */
	uint64_t fields, branches;    /* further PERF_SAMPLE_*, and PERF_SAMPLE_BRANCH_* */
	enum stack_mode stacks;
	clockid_t clock;
	enum engine engine;
	int agent_cpu; /* the only one on which the agent samples */
	bool has_agent_cpu, wall, inherits, off_cpu, stores_switches, user_stacks_only,
		keeps_stacks;
	bool allow_realtime, fills_cache, keeps_kernel_symbols, is_verbose, overwrites;
	int compression_level; /* 0 for none */
	const char *broker;    /* its socket, or NULL */
	const char *threads;   /* the layout of readers that write files of their own, or NULL */
	const char *output;    /* NULL for standard output, or for the consumer */
	const int *output_fd;  /* unless NULL: an empty file, and `output` is only for messages */
	const struct consumer *consumer;
	bool tethers_command, keeps_terminal; /* from the command: see struct workload */
	struct rotation rotation;
	uint64_t delay, duration, most_bytes; /* 0 for none */
	const char *control;
	char *const *command;
	char *const *command_line;		 /* tacho's own, to store */
	const struct notices *notices, *answers; /* the second is for what --control asks */
	struct limit_list *limits; /* for every file to store; record_run() sets it. May be NULL. */
	void (*show_progress)(void *context, const struct record_progress *); /* may be NULL */
	void *progress_context;
};

static inline bool records_command(const struct record_options *options)
{
	const struct record_scope *scope = &options->scope;

	return !scope->processes.count && !scope->threads.count && !scope->has_user && !scope->cpus;
}

/* perf needs them to explain data addresses, and to unwind raw stacks. */
static inline bool records_data_mappings(const struct record_options *options)
{
	return options->keeps_stacks || (options->fields & PERF_SAMPLE_ADDR);
}

/* The kernel allows the others only for events that cannot happen in an NMI. */
static inline bool clock_suits_any_event(clockid_t clock)
{
	return clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW;
}

static inline bool records_in_pieces(const struct record_options *options)
{
	const struct rotation *rotation = &options->rotation;

	return rotation->on_signal || rotation->size || rotation->period ||
	       rotation->triggers.count;
}

/* Programs that the kernel refused to sample, being setuid or unreadable. */
struct escapes {
	uint64_t count;
	char first_name[16];
};

/* Those that ended. Where the wake-up was not seen, a sleep lasts until the thread runs again. */
struct sleeps {
	uint64_t with_wakeup, without_wakeup;
};

struct record_summary {
	struct sample_counts counts; /* of all that was written */
	uint64_t overwritten, sideband_lost;
	struct escapes escapes;
	struct sleeps sleeps;
	struct limit_list cuts; /* why stacks are truncated */
	uint64_t files, size;
	bool by_agent, was_interrupted;
	/* As a shell gives it. On failure, 127 or 126 if the command could not be run, else 0. */
	int exit_status;
};

/*
 * Takes over SIGINT, SIGTERM, SIGHUP, SIGUSR2 and SIGCHLD for good, so call it once, from the only
 * thread. The command gets the signal settings and limits that the caller had.
 */
struct tacho_error *record_run(const struct record_options *given, struct record_summary *summary);
