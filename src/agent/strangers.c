/* Threads that no hook has started. */
#include "agent/strangers.h"

#include <sys/resource.h>
#include <sys/syscall.h>

#include "agent/allowed.h"
#include "agent/own_maps.h"
#include "agent/state.h"
#include "base/scoped.h"
#include "base/text.h"
#include "process/sleeper.h"
#include "system/sysfile.h"

/* A frame with AMX registers takes 12 KiB. */
#define ROOM (24 * KIB)

void stack_list_deinit(struct stack_list *list)
{
	free(list->mappings.items);
}

static void note_mapping(void *context, const struct maps_entry *entry)
{
	struct stack_list *list = context;

	if (!entry->readable)
		list->last_guard_end = entry->end;
	else if (!entry->inode)
		(void)array_add(&list->mappings,
				((struct stack_mapping){ entry->start, entry->end,
							 entry->start == list->last_guard_end,
							 same_string(entry->path, "[stack]") }));
}

/* The C library keeps a thread's list of robust locks on top of its stack. */
static const struct stack_mapping *stack_of(const struct stack_list *list, int tid)
{
	uintptr_t top = 0;
	size_t size;

	if (tid != agent.pid && syscall(SYS_get_robust_list, tid, &top, &size))
		return NULL;
	array_each(mapping, &list->mappings)
		if (tid == agent.pid ? mapping->grows : mapping->start <= top && top < mapping->end)
			return mapping;
	return NULL;
}

/* The lowest address with room under it, or 0 if the thread may have been lower than that. */
static uint64_t floor_of(const struct stack_mapping *stack, char *bytes)
{
	uint64_t start = stack->start;
	struct rlimit limit;

	if (stack->grows)
		return getrlimit(RLIMIT_STACK, &limit) == 0 &&
				       stack->end - start + ROOM <= limit.rlim_cur
			       ? start
			       : 0;
	/* Newer C libraries put the guard inside. Without any, nothing says where the stack ends.
	 */
	if (!stack->has_guard_below && memory_copy_until_hole(gettid(), start, bytes, 1))
		return 0;
	start += stack->has_guard_below ? 0 : (uint64_t)getpagesize();
	return stack->end - start >= 2 * ROOM &&
			       memory_copy_until_hole(gettid(), start, bytes, ROOM) == ROOM &&
			       !*bytes && memcmp(bytes, bytes + 1, ROOM - 1) == 0
		       ? start + ROOM
		       : 0;
}

/* Only that of a waiting thread is known, and else it is 0. It is the last number but one. */
static uint64_t stack_pointer_of(int tid)
{
	scoped_buffer storage = { 0 };
	const char *line = sysfile_text(&storage, "", "/proc/self/task/%d/syscall", tid);
	const char *pc = line ? strrchr(line, ' ') : NULL;
	const char *sp = pc ? memrchr(line, ' ', (size_t)(pc - line)) : NULL;

	return sp ? strtoull(sp, NULL, 16) : 0;
}

bool stranger_can_take_signal(struct stack_list *list, int tid, bool has_signal_stack)
{
	scoped_buffer storage = { 0 };
	scoped_memory char *bytes = malloc(MAX(ROOM, OWN_MAPS_ROOM));
	const char *status = sysfile_text(&storage, "", "/proc/self/task/%d/status", tid);

	if (!bytes || !status || !allowed_to_sample_stranger(agent_calls_filters_in(status)))
		return false;
	if (has_signal_stack || !may_call(CALLS_COPY))
		return has_signal_stack;
	if (!list->is_read)
		own_maps_scan(bytes, note_mapping, list);
	list->is_read = true;
	const struct stack_mapping *stack = stack_of(list, tid);
	uint64_t floor = stack ? floor_of(stack, bytes) : 0, sp = stack_pointer_of(tid);

	return floor && (!sp || (floor <= sp && sp < stack->end));
}
