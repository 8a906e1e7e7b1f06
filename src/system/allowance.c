/* What the kernel allows this process to do with perf events. */
#include "system/allowance.h"

#include <linux/capability.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "system/cpus.h"
#include "system/sysfile.h"

#define SYSCTL(name) "/proc/sys/kernel/perf_event_" name

static uint64_t ring_budget(const char *root)
{
	struct cpus online;
	struct rlimit locked = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &locked);
	if (locked.rlim_cur == RLIM_INFINITY)
		return UINT64_MAX;
	tacho_error_free(cpus_read(root, "online", &online));
	uint64_t per_cpu = (uint64_t)sysfile_number(root, SYSCTL("mlock_kb"), 516) * KIB;
	/* The kernel counts whole pages. */
	uint64_t page = (uint64_t)getpagesize();

	return (per_cpu / page * cpus_count(&online) + locked.rlim_cur / page) * page;
}

/* Capabilities held in any other user namespace count for nothing here. */
static bool in_first_user_namespace(const char *root)
{
	scoped_buffer storage = { 0 };
	const char *map = sysfile_text(&storage, root, "/proc/self/uid_map");

	return !map || strstr(map, " 4294967295");
}

struct allowance allowance_read(const char *root)
{
	scoped_buffer storage = { 0 };
	const char *status = sysfile_text(&storage, root, "/proc/self/status");
	const char *effective = sysfile_field(status, "CapEff"),
		   *seccomp = sysfile_field(status, "Seccomp");
	uint64_t capabilities =
		effective && in_first_user_namespace(root) ? strtoull(effective, NULL, 16) : 0;
	int paranoid = (int)sysfile_number(root, SYSCTL("paranoid"), PARANOID_UNKNOWN);

	return (struct allowance){
		.paranoid = paranoid,
		.has_perfmon = capabilities & (BIT(CAP_PERFMON) | BIT(CAP_SYS_ADMIN)),
		.has_sys_admin = capabilities & BIT(CAP_SYS_ADMIN),
		.under_seccomp = seccomp && *seccomp != '0',
		.max_sample_rate =
			(uint64_t)sysfile_number(root, SYSCTL("max_sample_rate"), 100000),
		.max_stack = (uint32_t)sysfile_number(root, SYSCTL("max_stack"), 127),
		.ring_bytes = paranoid == -1 || (capabilities & BIT(CAP_IPC_LOCK))
				      ? UINT64_MAX
				      : ring_budget(root),
	};
}
