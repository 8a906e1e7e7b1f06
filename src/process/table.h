/*
 * The address spaces of all processes through time. Changes must come in order of time; any thread
 * may look at any time that has not been forgotten, through views of its own.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <tacho/record.h>

#include "base/error.h"
#include "base/map.h"
#include "unwind/code.h"

struct mapping {
	struct code_region region;
	uint64_t from, until; /* times */
};

/* One thread under one name. */
struct thread_life {
	uint32_t tid;
	char name[16];
	uint64_t from, until;
};

struct process {
	ARRAY(struct mapping) mappings;
	ARRAY(struct thread_life) threads;
	uint64_t version; /* the table's count of changes when it last changed */
	uint64_t ends_at; /* FOREVER while it has threads */
	bool has_past;	  /* something in it has ended */
};

enum {
	GENERATION_BITS = 10
};

struct process_table {
	pthread_mutex_t lock;
	struct map processes;	   /* by pid; the kernel's is KERNEL_PID */
	ARRAY(uint32_t) with_past; /* pids */
	uint64_t changes;
	/* By hash of the pid, so that one process's changes do not disturb who looks at another. */
	_Atomic uint64_t generations[1 << GENERATION_BITS];
};

#define FOREVER UINT64_MAX
#define KERNEL_PID UINT32_MAX

void process_table_init(struct process_table *table);
void process_table_deinit(struct process_table *table);

/* Follows an MMAP or MMAP2 record. `code` must live until the mapping is forgotten. */
struct tacho_error *process_table_map(struct process_table *table,
				      const struct tacho_record *record, const struct code *code);
/* Follows forks, execs, names and exits, and ignores other records. */
struct tacho_error *process_table_follow(struct process_table *table,
					 const struct tacho_record *record);
/* Frees what had ended by `time`. */
void process_table_forget(struct process_table *table, uint64_t time);

/* Under the table's lock. NULL if there is none, or `process` is NULL. */
struct thread_life *living_thread(const struct process *process, uint32_t tid);

static inline _Atomic uint64_t *process_generation(struct process_table *table, uint32_t pid)
{
	return &table->generations[hash_slot(pid, GENERATION_BITS)];
}
