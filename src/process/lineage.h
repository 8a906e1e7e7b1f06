/* Where a running process came from, as far as /proc still shows it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Zeroed for a process that is gone. */
struct lineage {
	uint64_t started; /* on CLOCK_BOOTTIME, rounded down to a tick */
	uint32_t parent;
	bool is_forked; /* and has not started another program since */
	uint64_t stack; /* where that began; 0 if it is not ours to see */
};

struct lineage lineage_read(uint32_t pid);
/* The process whose memory this one got in a fork; 0 if none, or that has ended or moved on. */
uint32_t lineage_forked_from(uint32_t pid);
