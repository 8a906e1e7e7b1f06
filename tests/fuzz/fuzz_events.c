/* The syntax of events, on a made-up machine. Nothing is opened. */
#include "base/numbers.h"
#include "base/scoped.h"
#include "base/text.h"
#include "event/event.h"
#include "event/libpfm.h"
#include "scratch.h"
#include "target.h"

#define VENDOR_EVENT "L2_LINES"
#define VENDOR_MASK "S"
#define PMU "sys/bus/event_source/devices/"
#define TRACEPOINT "sys/kernel/tracing/events/"

static const char *const machine[][2] = {
	{ PMU "cpu_core/type", "4" },
	{ PMU "cpu_core/cpus", "0-3" },
	{ PMU "cpu_core/format/event", "config:0-7,32-35" },
	{ PMU "cpu_core/format/umask", "config:8-15" },
	{ PMU "cpu_core/format/wide", "config2:0-63" },
	{ PMU "cpu_core/events/by-unit", "event=0x10,umask=?" },
	{ PMU "cpu_core/events/retiring", "event=0x80" },
	{ PMU "cpu_atom/type", "10" },
	{ PMU "cpu_atom/cpus", "4-5" },
	{ PMU "cpu_atom/format/event", "config:0-7" },
	{ PMU "cpu_atom/events/retiring", "event=0xc2" },
	{ PMU "uncore_imc_0/type", "20" },
	{ PMU "uncore_imc_0/cpumask", "0,4" },
	{ PMU "uncore_imc_0/format/event", "config:0-7" },
	{ PMU "uncore_imc_0/events/reads", "event=3" },
	{ PMU "uncore_imc_0/events/reads.scale", "6.1e-5" },
	{ PMU "uncore_imc_0/events/reads.unit", "MiB" },
	{ PMU "kprobe/type", "8" },
	{ PMU "kprobe/format/retprobe", "config:0" },
	{ TRACEPOINT "sched/sched_switch/id", "300" },
	{ TRACEPOINT "sched/sched_wakeup/id", "301" },
	{ TRACEPOINT "irq/softirq_entry/id", "100" },
	{ "proc/kallsyms", "0000 T vfs_read\n0000 D jiffies\n0000 t ext4_sync\t[ext4]" },
};

/* These take the place of event/libpfm.c, which would look at the real machine. */
bool libpfm_is_available(void)
{
	return true;
}

bool libpfm_knows(const char *event)
{
	return same_string(event, VENDOR_EVENT) || same_string(event, "core::" VENDOR_EVENT);
}

const char *libpfm_encode(const char *text, struct perf_event_attr *attr)
{
	*attr = (struct perf_event_attr){ .type = PERF_TYPE_RAW, .config = 1 };
	attr->exclude_kernel = strstr(text, ":u=1") != NULL;
	return strstr(text, ":" VENDOR_MASK) ? NULL : "it lacks a unit mask";
}

void libpfm_list_events(bool with_pmu, struct name_list *out)
{
	name_list_add(out, "%s" VENDOR_EVENT, with_pmu ? "core::" : "");
}

void libpfm_list_masks(__attribute__((unused)) const char *event, struct name_list *out)
{
	name_list_add(out, VENDOR_MASK);
}

static void make_machine(void)
{
	static bool is_made;

	for (size_t i = 0; !is_made && i < COUNT_OF(machine); i++)
		scratch_put(machine[i][0], cursor_over(machine[i][1], strlen(machine[i][1])));
	is_made = true;
}

void fuzz_events(struct cursor input)
{
	scoped(events_deinit) struct tacho_events events = { 0 }, copy = { 0 };
	scoped_memory char *text = text_of(input);

	make_machine();
	bool is_accepted = succeeds(events_parse(&events, scratch_root(), text));

	require(is_accepted == (events.count > 0));
	for (size_t i = 0; i < events.count; i++) {
		size_t leader = events.items[i].leader;

		require(*events.items[i].name);
		require(leader == i || (i && leader == events.items[i - 1].leader));
	}
	require(succeeds(events_copy(&events, &copy)));
}
