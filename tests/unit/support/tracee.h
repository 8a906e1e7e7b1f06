/* A child under ptrace, whose stack can be walked whenever it is stopped. */
#pragma once

#include "symbol/store.h"
#include "unwind/callchain.h"
#include "unwind/walker.h"

struct tracee {
	int pid;
	struct registers registers;
	uint64_t stack_end;
	struct binary_store binaries;
	ARRAY(struct code_region) regions;
	struct walker walker;
};

/* Innermost first. A frame that is in a call has the address of the last byte of that call. */
struct backtrace {
	uint64_t frames[WALK_MOST_FRAMES];
	size_t depth;
	bool is_whole;
};

/* Leaves the child stopped at its very first instruction, with an empty environment. */
void tracee_start(struct tracee *tracee, const char *const argv[]);
/* Kills the child if it still runs. */
void tracee_end(struct tracee *tracee);
/* Runs the dynamic loader, up to the program's own first instruction. */
void tracee_run_to_entry(struct tracee *tracee);
/* These two give the signal that stopped the child, or 0 once it has exited with success. */
int tracee_step(struct tracee *tracee, int signal_to_deliver);
int tracee_run_for(struct tracee *tracee, unsigned microseconds);

void tracee_read_mappings(struct tracee *tracee);
uint64_t tracee_peek(const struct tracee *tracee, uint64_t address);
void tracee_walk(struct tracee *tracee, struct backtrace *out);
/* NULL outside all code. */
struct binary *tracee_binary_at(const struct tracee *tracee, uint64_t address);
/* "" if it has no name. */
const char *tracee_function_at(const struct tracee *tracee, uint64_t address);

void tracee_print_stack(const struct tracee *tracee, const char *title,
			const struct backtrace *stack);
/* Fails unless `walked` is `expected` or, marked as cut, its innermost frames. */
void tracee_check_stack(const struct tracee *tracee, const struct backtrace *walked,
			const struct backtrace *expected);
