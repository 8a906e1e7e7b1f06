/* Zeroed memory for a table that will be used all over. */
#include "base/dense.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/numbers.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

void *calloc_dense(size_t count, size_t size)
{
	char *memory = calloc(count, size);

	if (!memory || count * size < 128 * KIB)
		return memory;
	size_t lead = (uintptr_t)memory % (size_t)getpagesize();
	int errnum = errno;

	/* Before Linux 5.14 it fails, and the pages come one by one. */
	madvise(memory - lead, lead + count * size, MADV_POPULATE_WRITE);
	errno = errnum;
	return memory;
}
