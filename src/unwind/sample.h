/* Unwinds the registers and the stack that a sample carries. */
#pragma once

#include "ring/decode.h"
#include "unwind/walker.h"

/* In place of an enum walk_end. */
enum {
	NO_USER_STACK = WALK_END_COUNT
};

/* As walker_walk(), or NO_USER_STACK and no entries if the thread has no user side. `is_live` lets
 * it read generated code from the process. */
static inline int walk_sample(struct walker *walker, const struct code_map *code,
			      const struct tacho_record *record, const struct perf_event_attr *attr,
			      bool is_live, uint64_t *entries, size_t *count)
{
	const struct tacho_sample *sample = &record->sample;
	const struct arch *arch = walker->arch;
	struct registers registers;

	*count = 0;
	if (!sample->user_registers.values)
		return NO_USER_STACK;
	arch_import_registers(arch, attr->sample_regs_user, sample->user_registers.values,
			      &registers);
	if (!(registers.known & BIT(arch->pc)) || !(registers.known & BIT(arch->sp)))
		return NO_USER_STACK;
	uint64_t pc = registers.values[arch->pc];
	struct walk_input input = { code,
				    &registers,
				    { registers.values[arch->sp], sample->user_stack.data,
				      sample->user_stack.size },
				    is_live ? (int)record->pid : 0 };

	/* In exec and exit the kernel works for a thread whose user memory is gone. */
	if (record_in_kernel(record) && !input.stack.size &&
	    (!code_map_find(code, pc) || walker_is_after_syscall(walker, code, pc)))
		return NO_USER_STACK;
	return (int)walker_walk(walker, &input, entries, count);
}
