/* Where a sleeping thread has stopped. */
#include "process/sleeper.h"

#include <stdlib.h>
#include <sys/uio.h>

#include "base/numbers.h"
#include "base/text.h"
#include "system/sysfile.h"

#define PAGE (4 * KIB)

enum {
	MOST_PAGES = 64
};

/* Page by page, since a piece that runs into the hole would fail as a whole. */
size_t memory_copy_until_hole(int tid, uint64_t address, void *out, size_t size)
{
	struct iovec ours = { out, size }, theirs[MOST_PAGES];

	for (size_t i = 0; i < MOST_PAGES; address += theirs[i++].iov_len)
		theirs[i] = (struct iovec){ (void *)address, PAGE - address % PAGE };
	ssize_t copied = process_vm_readv(tid, &ours, 1, theirs, MOST_PAGES, 0);

	return (size_t)MAX(copied, 0);
}

static bool copy_stack(int tid, struct sleeper *sleeper)
{
	void *room = buffer_reserve(&sleeper->stack, MOST_PAGES * PAGE);

	sleeper->stack.size =
		room ? memory_copy_until_hole(tid, sleeper->sp, room, MOST_PAGES * PAGE) : 0;
	return sleeper->stack.size;
}

/* The file ends in the stack pointer and the program counter. */
bool sleeper_read(int tid, struct sleeper *out)
{
	scoped_buffer before = { 0 };
	scoped_buffer after = { 0 };
	const char *line = sysfile_text(&before, "", "/proc/%d/syscall", tid);
	const char *pc = line ? strrchr(line, ' ') : NULL;
	const char *sp = pc ? memrchr(line, ' ', (size_t)(pc - line)) : NULL;

	if (!sp)
		return false;
	out->sp = strtoull(sp, NULL, 16);
	out->pc = strtoull(pc, NULL, 16);
	out->stack.size = 0;
	return copy_stack(tid, out) &&
	       same_string(line, sysfile_text(&after, "", "/proc/%d/syscall", tid) ?: "");
}
