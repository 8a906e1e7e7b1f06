/* What differs between architectures. Every build has them all, to read each other's files. */
#pragma once

#include "unwind/cfi_row.h"
#include "unwind/leaf.h"

enum {
	NO_REGISTER = REGISTER_COUNT,
	CALL_WINDOW = 8
};

struct instruction;

/* The instructions that return from a signal handler. */
struct signal_return {
	const char *code;
	uint8_t size;
	uint16_t context_offset; /* of the saved registers, from the stack pointer */
	uint8_t popped;		 /* bytes, by the first instruction */
};

struct arch {
	uint16_t elf_machine;
	uint8_t word_size;
	uint8_t pc, sp, fp, link;     /* DWARF numbers */
	uint64_t preserved_registers; /* by a callee */
	uint8_t syscall_register, clone_syscall;
	const struct arch *narrow; /* of the 32-bit programs that run beside it. May be NULL. */

	uint64_t perf_register_mask;
	const uint8_t *dwarf_by_perf_number;

	const struct signal_return *signal_returns;
	size_t signal_return_count;
	const uint8_t *signal_context_order;
	size_t signal_context_count;
	/* Sets the stack pointer there from the frame pointer, if it can. May be NULL. */
	void (*find_signal_frame)(struct registers *registers, const struct stack *stack);

	void (*describe)(const uint8_t *code, struct instruction *out);
	/* How many bytes the stub of a lazy PLT has pushed at this instruction; 0 elsewhere. */
	unsigned (*pushed_by_plt)(const struct elf_image *elf, uint64_t file_offset);
	/* `before` is the code that ends at some address. `distance` is 0 if the call is indirect.
	 */
	bool (*ends_in_call)(const uint8_t before[CALL_WINDOW], int64_t *distance);
	bool (*ends_in_syscall)(const uint8_t before[CALL_WINDOW]);
	/*
	 * If the function has not linked its frame into the chain of frame pointers, or has
	 * unlinked it again, sets the registers to its caller's. May be NULL.
	 */
	enum leaf_step (*step_unlinked)(const struct bare_leaf *leaf);
	/* For a caller: steps if the code shows that it has called without a frame. May be NULL. */
	bool (*step_frameless)(const struct bare_leaf *frame);
	/* Whether the code shows that the frame pointer is this function's own. May be NULL. */
	bool (*owns_frame)(const struct bare_leaf *frame);
	/* Whether the thread has just come out of clone(), on a stack with no frames. */
	bool (*is_new_thread)(const struct bare_leaf *leaf, uint64_t pc);
	/* The bits of a return address that are not a signature. */
	uint64_t (*address_mask)(void);
	/* Corrects a row where common code is known to be described wrongly. May be NULL. */
	void (*mend_row)(const struct cfi_entry *entry, uint64_t elf_address, struct cfi_row *row);
};

extern const struct arch arch_x86_64, arch_i386, arch_arm64;

#if defined(__x86_64__)
#define ARCH_NATIVE (&arch_x86_64)
#elif defined(__aarch64__)
#define ARCH_NATIVE (&arch_arm64)
#else
#error "tacho runs on x86-64 and arm64"
#endif

static inline bool arch_runs(const struct arch *arch, const struct elf_image *elf)
{
	return elf->is_64_bit == (arch->word_size == 8) && elf->machine == arch->elf_machine;
}

static inline bool arch_row_at(const struct arch *arch, const struct cfi_entry *entry,
			       uint64_t elf_address, struct cfi_row *row)
{
	if (!cfi_row_at(entry, elf_address, row))
		return false;
	if (arch->mend_row)
		arch->mend_row(entry, elf_address, row);
	return true;
}

/* Imports the registers of a sample, which has one value for each bit of `mask`. */
static inline void arch_import_registers(const struct arch *arch, uint64_t mask,
					 const uint64_t *values, struct registers *out)
{
	out->known = 0;
	for (; mask; mask &= mask - 1, values++) {
		int number = __builtin_ctzll(mask);

		if (arch->perf_register_mask & BIT(number))
			registers_set(out, arch->dwarf_by_perf_number[number], *values);
	}
}
