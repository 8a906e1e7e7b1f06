/* The memory of a running process, as a file. Reading it neither stops nor changes the process. */
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>

#include "system/threads.h"

/* -1 if it has ended, or is not ours to debug. */
static inline int process_memory_open(uint32_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/mem", thread_still_running((int)pid));
	return open(path, O_RDONLY | O_CLOEXEC);
}
