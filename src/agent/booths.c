/* All the memory that taking a sample needs. */
#include "agent/booths.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/signal_stack.h"
#include "base/clock.h"

enum {
	/* For threads that are preempted in the handler. */
	SPARE_BOOTHS = 16,
	MOST_WAITS = 200,
};

static struct booth *booths;
static size_t booth_count;

struct tacho_error *booths_prepare(void)
{
	if (booths)
		return NULL;
	size_t count = (size_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1) + SPARE_BOOTHS,
	       size = count * sizeof(*booths);
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		return error_no_memory();
	madvise(memory, size, MADV_NOHUGEPAGE);
	madvise(memory, size, MADV_DONTDUMP);
	booths = memory;
	booth_count = count;
	return NULL;
}

void booths_reclaim(void)
{
	for (size_t i = 0; i < booth_count; i++)
		if (booths[i].is_taken)
			memset(&booths[i], 0, sizeof(*booths));
}

static bool visit_free_booth(void (*work)(struct booth *booth, void *context), void *context)
{
	size_t first = (unsigned)sched_getcpu();

	for (size_t i = 0; i < booth_count; i++) {
		struct booth *booth = &booths[(first + i) % booth_count];

		if (atomic_exchange(&booth->is_taken, true))
			continue;
		if (!booth->walker.cache)
			booth->walker = (struct walker){ ARCH_NATIVE, ARCH_NATIVE->address_mask(),
							 &booth->rules, AGENT_MOST_FRAMES };
		call_on_stack(booth, context, work, booth->stack + sizeof(booth->stack));
		booth->is_taken = false;
		return true;
	}
	return false;
}

/* All are taken only while many more threads want to run than can, so a wait costs nothing. */
bool booths_visit(void (*work)(struct booth *booth, void *context), void *context)
{
	for (int waits = 0; !visit_free_booth(work, context); waits++) {
		if (waits == MOST_WAITS || !may_call(CALLS_CONTROL))
			return false;
		syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0,
			&(struct timespec){ 0, MILLISECOND }, NULL);
	}
	return true;
}
