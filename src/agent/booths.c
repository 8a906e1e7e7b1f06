/* All the memory that taking a sample needs. */
#include "agent/booths.h"

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

/* For threads that are preempted in the handler. */
enum {
	SPARE_BOOTHS = 16
};

static struct booth *booths;
static size_t booth_count;

void call_on_stack(struct booth *booth, void *context, void (*work)(struct booth *, void *),
		   void *top);

#define FUNCTION(name, body)                                            \
	__asm__(".text\n.hidden " name "\n.globl " name "\n.type " name \
		", %function\n.p2align 4\n" name ":\n" body ".size " name ", .-" name "\n")

#if defined(__x86_64__)
FUNCTION("call_on_stack", "push %rbp\nmov %rsp, %rbp\nmov %rcx, %rsp\ncall *%rdx\nleave\nret\n");
#else
FUNCTION("call_on_stack", "stp x29, x30, [sp, -16]!\nmov x29, sp\nmov sp, x3\nblr x2\nmov sp, "
			  "x29\nldp x29, x30, [sp], 16\nret\n");
#endif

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

bool booths_visit(void (*work)(struct booth *booth, void *context), void *context)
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
