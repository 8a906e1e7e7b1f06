/* Release at the end of a scope. Initialize at the declaration, and never mix with goto. */
#pragma once

#include <stdlib.h>
#include <unistd.h>

#define scoped(release) __attribute__((cleanup(release)))

static inline void fd_release(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static inline int fd_take(int *fd)
{
	int kept = *fd;

	*fd = -1;
	return kept;
}

static inline void memory_release(void *pointer)
{
	free(*(void **)pointer);
}

#define scoped_fd scoped(fd_release) int
#define scoped_memory scoped(memory_release)

/* Moves a pointer out of its variable. */
#define take(pointer)                           \
	({                                      \
		__auto_type taken_ = (pointer); \
		(pointer) = NULL;               \
		taken_;                         \
	})
