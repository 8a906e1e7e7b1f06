/* What works on this machine for this user. */
#include "doctor/checks.h"

#include <tacho/counters.h>

#include "doctor/budgets.h"
#include "event/planted.h"
#include "symbol/kernel.h"
#include "system/sysfile.h"

static struct finding finding_of(struct verdict verdict, const char *if_good)
{
	if (verdict.access == ACCESS_NONE)
		return (struct finding){ HEALTH_MISSING, verdict.reason, verdict.remedy };
	if (verdict.access == ACCESS_USER_MODE)
		return (struct finding){ HEALTH_LIMITED, verdict.reason, verdict.remedy };
	return (struct finding){ HEALTH_GOOD, if_good, NULL };
}

static struct finding check_seccomp(struct trials *trials)
{
	if (trials->is_filtered)
		return finding_of(try_counting(trials, "dummy"), "");
	return (struct finding){ HEALTH_GOOD,
				 trials->allowance.under_seccomp
					 ? "the filter allows perf_event_open"
					 : "no filter",
				 NULL };
}

static struct finding check_clock_sampling(struct trials *trials)
{
	struct finding finding =
		finding_of(try_sampling(trials, "cpu-clock:u"), "cpu-clock can be sampled");

	if (finding.health != HEALTH_MISSING)
		return finding;
	return (struct finding){
		HEALTH_LIMITED,
		trials_text(trials,
			    "%s; `tacho record -- COMMAND` still works, with the timer engine",
			    finding.detail),
		trials_text(trials, "for the full rate, record through `tacho broker`, or %s",
			    finding.remedy ?: "allow perf_event_open")
	};
}

static struct finding check_pmu_counting(struct trials *trials)
{
	return finding_of(try_counting(trials, "cycles"), "cycles can be counted");
}

static struct finding check_pmu_sampling(struct trials *trials)
{
	return finding_of(try_sampling(trials, "cycles"), "cycles can be sampled");
}

static struct tacho_error *start_cycles(struct tacho_counters **counters)
{
	scoped(events_deinit) struct tacho_events events = { 0 };

	TRY(events_parse(&events, "", "cycles:u"));
	TRY(tacho_counters_open(&events, NULL, NULL, counters));
	TRY(tacho_counters_map(*counters, 0));
	return tacho_counters_enable(*counters);
}

static struct finding explain_slow_reads(struct trials *trials)
{
	if (sysfile_number("", "/proc/sys/kernel/perf_user_access", 1) == 0)
		return (struct finding){ HEALTH_MISSING, "kernel.perf_user_access is 0",
					 "run `sudo sysctl kernel.perf_user_access=1`" };
	array_each(pmu, &trials->pmus) {
		const char *path =
			trials_text(trials, "/sys/bus/event_source/devices/%s/rdpmc", pmu->name);

		if (sysfile_number("", path, 1) == 0)
			return (struct finding){
				HEALTH_MISSING, "the rdpmc instruction is switched off",
				trials_text(trials, "run `echo 1 | sudo tee %s`", path)
			};
	}
	return (struct finding){ HEALTH_MISSING,
				 "the kernel does not offer them, or every counter is taken",
				 "stop other profilers; on arm64, use Linux 5.17 or later" };
}

static struct finding check_user_reads(struct trials *trials)
{
	struct tacho_counters *counters = NULL;
	struct verdict verdict = try_counting(trials, "cycles:u");

	if (verdict.access != ACCESS_NONE)
		verdict = verdict_of(trials, start_cycles(&counters));
	bool is_slow =
		verdict.access != ACCESS_NONE && !tacho_counters_has_user_access(counters, 0);

	tacho_counters_close(counters);
	return is_slow ? explain_slow_reads(trials)
		       : finding_of(verdict, "libtacho reads counters without a system call");
}

static struct finding check_kernel_stacks(struct trials *trials)
{
	return finding_of(try_sampling(trials, "cpu-clock:k"), "samples include kernel frames");
}

static struct finding check_kernel_names(struct trials *trials)
{
	scoped(kernel_symbols_deinit) struct kernel_symbols symbols = { .root = "" };
	long restriction = sysfile_number("", "/proc/sys/kernel/kptr_restrict", 0);
	bool is_paranoid = trials->allowance.paranoid > 1;

	if (kernel_text_start(&symbols))
		return (struct finding){ HEALTH_GOOD, "/proc/kallsyms shows addresses", NULL };
	struct finding finding = { HEALTH_MISSING, "/proc/kallsyms shows this user no addresses",
				   "mount /proc unmasked, on a kernel built with CONFIG_KALLSYMS" };

	if (restriction || is_paranoid)
		finding.remedy = trials_text(trials, "run `sudo sysctl%s%s`",
					     restriction ? " kernel.kptr_restrict=0" : "",
					     is_paranoid ? " kernel.perf_event_paranoid=1" : "");
	return finding;
}

static struct finding check_tracepoints(struct trials *trials)
{
	return finding_of(try_counting(trials, "sched:sched_switch"), "they can be opened");
}

/* Without tracefs, a probe can still be opened on threads that exist and on CPUs. */
static struct finding check_probes(struct trials *trials, const char *pmu, enum probe_kind kind,
				   const char *if_good)
{
	struct finding finding = finding_of(try_probes(trials, pmu), if_good);

	if (finding.health != HEALTH_GOOD)
		return finding;
	finding = finding_of(verdict_of(trials, probes_check_access(kind)), if_good);
	finding.health = MAX(finding.health, HEALTH_LIMITED);
	return finding;
}

static struct finding check_uprobes(struct trials *trials)
{
	return check_probes(trials, "uprobe", PROBE_USER, "programs' functions can be probed");
}

static struct finding check_kprobes(struct trials *trials)
{
	return check_probes(trials, "kprobe", PROBE_KERNEL, "the kernel's functions can be probed");
}

static struct finding check_cpu_wide(struct trials *trials)
{
	return finding_of(judge_cpu_wide(trials), "this user has the privilege for -a, -C and -G");
}

const struct check checks[] = {
	{ "Seccomp", check_seccomp },
	{ "Timer sampling", check_clock_sampling },
	{ "PMU counting", check_pmu_counting },
	{ "PMU sampling", check_pmu_sampling },
	{ "User-space reads", check_user_reads },
	{ "Kernel stacks", check_kernel_stacks },
	{ "Kernel names", check_kernel_names },
	{ "Tracepoints", check_tracepoints },
	{ "Uprobes", check_uprobes },
	{ "Kprobes", check_kprobes },
	{ "CPU-wide events", check_cpu_wide },
	{ "Locked memory", check_locked_memory },
	{ "Descriptors", check_descriptors },
	{ 0 },
};
