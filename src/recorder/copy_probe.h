/*
 * Decides when to look for compiled code in a process's own executable memory. A JIT compiler maps
 * such memory all the time, and a loader may fill it only after mapping it.
 */
#pragma once

#include "base/map.h"
#include "process/copied_code.h"

struct probe_retry {
	struct tacho_mmap mmap; /* without its texts */
	uint64_t due, pause;
};

/* Zero all but the clock to start. One thread uses it at a time. */
struct copy_probe {
	clockid_t clock;   /* of the records */
	struct map debts;  /* by pid, until when its allowance of looks is spent */
	struct maps maps;  /* the last that were read */
	uint32_t maps_pid; /* 0 if there are none */
	uint64_t maps_time;
	ARRAY(struct probe_retry) retries;
};

void copy_probe_deinit(struct copy_probe *probe);
/*
 * For an MMAP2 record that has just arrived. Memory that takes the place of a file's is always
 * looked at. These give false when out of memory.
 */
bool copy_probe_mapping(struct copy_probe *probe, const struct tacho_record *record,
			bool replaces_file, struct copied_code *out);
/* Takes one more look that is due, if any is, and gives its process; else 0. */
bool copy_probe_again(struct copy_probe *probe, uint32_t *pid, struct copied_code *out);
/* In how many nanoseconds the next is due; UINT64_MAX if there is none. */
uint64_t copy_probe_pause(const struct copy_probe *probe);
/* For a process that ends or starts another program. */
void copy_probe_forget(struct copy_probe *probe, uint32_t pid);
