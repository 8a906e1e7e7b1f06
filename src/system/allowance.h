/* What the kernel allows this process to do with perf events. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	PARANOID_UNKNOWN = -2
};

struct allowance {
	int paranoid;
	bool has_perfmon; /* CAP_PERFMON or CAP_SYS_ADMIN */
	bool has_sys_admin;
	bool under_seccomp;
	uint64_t max_sample_rate;
	uint32_t max_stack;
	/* Memory for rings, control pages included, if this user's other processes hold none. */
	uint64_t ring_bytes;
};

struct allowance allowance_read(const char *root);

/* Whether `paranoid` does not apply. Debian's levels above 2 ask for more than CAP_PERFMON. */
static inline bool allowance_is_exempt(const struct allowance *allowance)
{
	return allowance->paranoid > 2 ? allowance->has_sys_admin : allowance->has_perfmon;
}
