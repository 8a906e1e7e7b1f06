/* The stack of the thread that a signal has interrupted. */
#include "agent/own_stack.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include "agent/actions.h"
#include "agent/sandbox.h"
#include "agent/state.h"
#include "agent/threads.h"
#include "process/sleeper.h"
#include "unwind/callchain.h"

/* From any stack pointer within, all is mapped up to the end. */
struct bounds {
	uint64_t start, end;
	bool is_known;
};

static THREAD_LOCAL struct bounds bounds;
static struct rlimit growth;

void own_stack_keep_limit(void)
{
	if (may_call(CALLS_READ))
		getrlimit(RLIMIT_STACK, &growth);
}

size_t own_stack_size_of(const pthread_attr_t *attributes)
{
	pthread_attr_t defaults;
	size_t size = 0;

	pthread_attr_init(&defaults);
	pthread_attr_getstacksize(attributes ?: &defaults, &size);
	pthread_attr_destroy(&defaults);
	return size;
}

/* The C library's thread lies on top, and is part of that size. */
void own_stack_set_size(size_t size)
{
	uint64_t top = (uint64_t)pthread_self();

	if (size)
		bounds = (struct bounds){ top - minus(size, 4 * KIB), top, true };
}

static void take_if_it_holds(void *context, const struct maps_entry *entry)
{
	uint64_t address = *(const uint64_t *)context;

	if (entry->start <= address && address < entry->end)
		bounds = (struct bounds){ entry->start, address, true };
}

/* The kernel leaves its random bytes on top of the first stack, and the C library its thread on any
 * other. */
static void search_for_bounds(struct booth *booth)
{
	bool is_first = threads_own_tid() == agent.pid;
	uint64_t top = is_first ? getauxval(AT_RANDOM) : (uint64_t)pthread_self();

	own_maps_scan(booth->modules.text, take_if_it_holds, &top);
	if (!is_first || !bounds.is_known)
		return;
	own_stack_keep_limit();
	bounds.start = MIN(bounds.start, top - MIN(growth.rlim_cur, 120 * MIB));
}

/* Nothing says where a coroutine's or a handler's stack ends, so there the kernel does the reading.
 */
static struct stack stack_from(struct booth *booth, uint64_t sp)
{
	if (!bounds.is_known)
		search_for_bounds(booth);
	if (bounds.start <= sp && sp < bounds.end)
		return (struct stack){ sp, (const void *)sp, bounds.end - sp };
	sandbox_glance_for_unseen_filter();
	if (!may_call(CALLS_COPY))
		return (struct stack){ sp, booth->stack_copy, 0 };
	return (struct stack){ sp, booth->stack_copy,
			       memory_copy_until_hole(threads_own_tid(), sp, booth->stack_copy,
						      sizeof(booth->stack_copy)) };
}

static void import_registers(const ucontext_t *context, struct registers *out)
{
	const struct arch *arch = ARCH_NATIVE;
#if defined(__x86_64__)
	const uint8_t *saved = (const void *)context->uc_mcontext.gregs;
#else
	const uint8_t *saved = (const uint8_t *)&context->uc_mcontext + offsetof(mcontext_t, regs);
#endif

	out->known = 0;
	for (size_t i = 0; i < arch->signal_context_count; i++) {
		uint64_t value;

		memcpy(&value, saved + i * sizeof(value), sizeof(value));
		registers_set(out, arch->signal_context_order[i], value);
	}
}

uint64_t own_stack_pc(const ucontext_t *context)
{
#if defined(__x86_64__)
	return (uint64_t)context->uc_mcontext.gregs[REG_RIP];
#else
	return context->uc_mcontext.pc;
#endif
}

/* As the kernel does, which cannot tell the end of a stack from code without frame pointers either.
 */
static enum walk_end follow_frame_pointers(const struct walker *walker,
					   const struct walk_input *input, uint64_t *entries,
					   size_t *count)
{
	uint64_t fp = input->registers->values[walker->arch->fp], outer_fp, address;

	*count = 0;
	entries[(*count)++] = PERF_CONTEXT_USER;
	entries[(*count)++] = input->registers->values[walker->arch->pc];
	while (stack_read(&input->stack, fp, &outer_fp) &&
	       stack_read(&input->stack, fp + 8, &address) &&
	       code_map_find(input->code, (address &= walker->address_mask) - 1)) {
		if (*count > walker->most_frames) {
			entries[(*count)++] = CALLCHAIN_TRUNCATED;
			return WALK_TOO_DEEP;
		}
		entries[(*count)++] = address - 1;
		fp = outer_fp > fp ? outer_fp : 0;
	}
	return WALK_WHOLE;
}

static enum walk_end walk_from(struct booth *booth, const ucontext_t *context,
			       const struct code_map *code, enum stack_mode mode, uint64_t *entries,
			       size_t *count)
{
	struct registers registers;

	import_registers(context, &registers);
	struct walk_input input = { code, &registers,
				    stack_from(booth, registers.values[ARCH_NATIVE->sp]),
				    may_call(CALLS_COPY) ? agent.pid : 0 };

	return mode == STACKS_BY_FRAME_POINTER
		       ? follow_frame_pointers(&booth->walker, &input, entries, count)
		       : walker_walk(&booth->walker, &input, entries, count);
}

/* Where a walk has ended in the function that a signal interrupted, or 0. */
static size_t find_interruption(const uint64_t *entries, size_t count, const ucontext_t *context)
{
	for (size_t i = MAX(minus(count, 4), 2); context && i + 1 < count; i++)
		if (entries[i] == PERF_CONTEXT_USER && entries[i + 1] == own_stack_pc(context))
			return i;
	return 0;
}

enum walk_end own_stack_walk(struct booth *booth, const ucontext_t *context,
			     const struct code_map *code, enum stack_mode mode, size_t *count)
{
	uint64_t *entries = booth->entries + KERNEL_ENTRIES;
	enum walk_end end = walk_from(booth, context, code, mode, entries, count);
	const ucontext_t *outer = end == WALK_WHOLE || end == WALK_TOO_DEEP
					  ? NULL
					  : actions_context_under(signal_frame_sp(context));
	size_t inner = find_interruption(entries, *count, outer);

	/* From a handler on the alternate stack, it goes on with the thread's own. */
	if (inner && inner < AGENT_MOST_FRAMES) {
		booth->walker.most_frames = AGENT_MOST_FRAMES - inner;
		end = walk_from(booth, outer, code, mode, entries + inner, count);
		booth->walker.most_frames = AGENT_MOST_FRAMES;
		*count += inner;
	}
	if (*count <= AGENT_MOST_ENTRIES)
		return end;
	*count = AGENT_MOST_ENTRIES;
	entries[*count - 1] = CALLCHAIN_TRUNCATED;
	return WALK_TOO_DEEP;
}
