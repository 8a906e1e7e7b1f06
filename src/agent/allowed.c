/* Which system calls the program's seccomp filters leave to the agent. */
#include "agent/allowed.h"

#include "agent/state.h"

static THREAD_LOCAL struct restrictions own;
static THREAD_LOCAL bool is_own_known;
static _Atomic struct restrictions everywhere;
static _Atomic unsigned forbidden_anywhere;

struct restrictions allowed_here(void)
{
	struct restrictions all = everywhere;

	return (struct restrictions){ MAX(own.filters, all.filters),
				      all.forbidden |
					      (is_own_known ? own.forbidden : forbidden_anywhere) };
}

bool may_call(unsigned groups)
{
	return !(allowed_here().forbidden & groups);
}

void allowed_set_here(struct restrictions restrictions)
{
	own = restrictions;
	is_own_known = true;
	if (restrictions.forbidden)
		forbidden_anywhere |= restrictions.forbidden;
}

struct restrictions allowed_everywhere(void)
{
	return everywhere;
}

void allowed_set_everywhere(struct restrictions restrictions)
{
	everywhere = restrictions;
}

bool allowed_to_sample_stranger(unsigned filters)
{
	return filters == allowed_here().filters &&
	       !(forbidden_anywhere & (CALLS_SAMPLE | CALLS_CONTROL));
}
