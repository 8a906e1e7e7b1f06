/* Giving up the capabilities that the broker does not need. */
#include "broker/privilege.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "event/signalled.h"
#include "system/allowance.h"

#define CAPABILITY(name) name, #name

struct need {
	uint64_t capability;
	const char *name, *purpose;
	bool holds;
};

static struct tacho_error *choose(const struct policy *policy, uint64_t held, uint64_t *kept)
{
	/* Before Linux 5.8 there is none. */
	bool has_perfmon = prctl(PR_CAPBSET_READ, CAP_PERFMON) >= 0;
	bool has_uprobe = policy_has_uprobe(policy);
	const struct need needs[] = {
		{ CAPABILITY(CAP_PERFMON), "to open events", has_perfmon },
		{ CAPABILITY(CAP_SYS_ADMIN), "to open events on this kernel", !has_perfmon },
		{ CAPABILITY(CAP_SYS_PTRACE), "to open events on this kernel", !has_perfmon },
		{ CAPABILITY(CAP_SYS_ADMIN), "since kernel.perf_event_paranoid is above 2",
		  allowance_read("").paranoid > 2 },
		{ CAPABILITY(CAP_SYS_ADMIN), "for uprobes", has_uprobe },
		{ CAPABILITY(CAP_IPC_LOCK), "to map its clients' rings", true },
		{ CAPABILITY(CAP_KILL), "for events that send SIGTRAP", sigtrap_is_safe() },
		{ CAPABILITY(CAP_SYSLOG), "to read the kernel's symbols", policy->allows_kernel },
	};

	for (const struct need *need = needs; need < needs + COUNT_OF(needs); need++) {
		if (!need->holds)
			continue;
		if (!(held & BIT(need->capability)))
			return error_advise(error_new(EPERM, "the broker needs %s, %s", need->name,
						      need->purpose),
					    "run it as root, or grant it that capability");
		*kept |= BIT(need->capability);
	}
	return NULL;
}

struct tacho_error *privilege_reduce(const struct policy *policy)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct halves[_LINUX_CAPABILITY_U32S_3] = { 0 };
	uint64_t kept = 0;

	if (syscall(SYS_capget, &header, halves))
		return error_os(errno, "cannot read the broker's capabilities");
	TRY(choose(policy, (uint64_t)halves[1].permitted << 32 | halves[0].permitted, &kept));
	/* This needs CAP_SETPCAP. Without it, no_new_privs keeps the rest out of reach. */
	for (int capability = 0; capability < 64; capability++)
		if (!(kept & BIT(capability)))
			prctl(PR_CAPBSET_DROP, capability);
	for (size_t i = 0; i < COUNT_OF(halves); i++)
		halves[i] = (struct __user_cap_data_struct){ .effective = kept >> 32 * i,
							     .permitted = kept >> 32 * i };
	if (syscall(SYS_capset, &header, halves) || prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L))
		return error_os(errno, "cannot give up the broker's privileges");
	return NULL;
}
