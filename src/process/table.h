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

struct process {
	ARRAY(struct mapping) mappings;
	uint64_t version; /* the table's generation when it last changed */
	uint32_t threads;
	uint64_t ends_at; /* once it has no threads */
	bool has_past;	  /* some mappings have ended */
};

struct process_table {
	pthread_mutex_t lock;
	struct map processes;	   /* by pid; the kernel's is KERNEL_PID */
	ARRAY(uint32_t) with_past; /* pids */
	_Atomic uint64_t generation;
};

#define KERNEL_PID UINT32_MAX

void process_table_init(struct process_table *table);
void process_table_deinit(struct process_table *table);

/* Follows an MMAP or MMAP2 record. `code` must outlive the table. */
struct tacho_error *process_table_map(struct process_table *table,
				      const struct tacho_record *record, const struct code *code);
/* Follows forks, execs and exits, and ignores other records. */
struct tacho_error *process_table_follow(struct process_table *table,
					 const struct tacho_record *record);
/* Frees what had ended by `time`. */
void process_table_forget(struct process_table *table, uint64_t time);
