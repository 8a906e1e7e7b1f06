/* Made-up machines, and checks of what the event parser makes of them. */
#include "parsing.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

char made_up_root[32];
struct tacho_events parsed;

int parsing_set_up(__attribute__((unused)) void **state)
{
	return !mkdtemp(strcpy(made_up_root, "/tmp/tacho-XXXXXX"));
}

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *status,
			__attribute__((unused)) int kind, __attribute__((unused)) struct FTW *walk)
{
	return remove(path);
}

int parsing_tear_down(__attribute__((unused)) void **state)
{
	events_deinit(&parsed);
	return nftw(made_up_root, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void put_file(const char *path, const char *text)
{
	char whole[PATH_MAX];

	snprintf(whole, sizeof(whole), "%s%s", made_up_root, path);
	for (char *slash = whole + strlen(made_up_root); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(whole, 0755);
		*slash = '/';
	}
	FILE *file = fopen(whole, "w");

	assert_non_null(file);
	fprintf(file, "%s\n", text);
	assert_int_equal(fclose(file), 0);
}

void put_pmu_files(const char *name, const char *const *files)
{
	for (; *files; files++) {
		int length = (int)strcspn(*files, " ");
		char path[256];

		snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%s/%.*s", name, length,
			 *files);
		put_file(path, *files + length + 1);
	}
}

static void put_controller(const char *name, const char *type)
{
	put_pmu(name, type, "cpumask 0,4", "format/event config:0-7", "events/reads event=3",
		"events/writes event=12", "events/stalls event=9");
}

void put_server(void)
{
	put_pmu("cpu", "type 4", "format/event config:0-7,32-35", "format/umask config:8-15",
		"format/edge config:18", "format/ldlat config1:0-15", "format/wide config2:0-63",
		"format/later config3:0-7", "events/mem-loads event=0xcd,umask=0x1,ldlat=3",
		"events/stalls event=0xa3", "events/by-unit event=0x10,umask=?");
	put_pmu("power", "type 11", "cpumask 0", "format/event config:0-7",
		"events/energy-pkg event=0x02",
		"events/energy-pkg.scale 2.3283064365386962890625e-10",
		"events/energy-pkg.unit Joules");
	put_controller("uncore_imc_10", "type 22");
	put_controller("uncore_imc_2", "type 21");
	put_controller("uncore_imc_0", "type 20");
	put_controller("uncore_imc_free_running_0", "type 23");
	put_pmu("kprobe", "type 8", "format/retprobe config:0");
	put_pmu("uprobe", "type 9", "format/retprobe config:0");
	put_file("/proc/kallsyms", "0000 T vfs_read\n0000 D jiffies\n0000 t ext4_sync\t[ext4]");
	put_file("/sys/kernel/tracing/events/enable", "0");
	put_file("/sys/kernel/tracing/events/sched/enable", "0");
	put_file("/sys/kernel/tracing/events/sched/sched_wakeup/id", "301");
	put_file("/sys/kernel/tracing/events/sched/sched_switch/id", "300");
	put_file("/sys/kernel/tracing/events/irq/softirq_entry/id", "100");
}

void put_hybrid(void)
{
	put_pmu("cpu_core", "type 4", "cpus 0-3", "format/event config:0-7", "events/slots event=4",
		"events/retiring event=0x80");
	put_pmu("cpu_atom", "type 10", "cpus 4-5", "format/event config:0-7",
		"events/retiring event=0xc2");
}

const struct event *parse_at(const char *root, const char *text)
{
	events_deinit(&parsed);
	assert_ok(events_parse(&parsed, root, text));
	return parsed.items;
}

const struct event *parse(const char *text)
{
	return parse_at(made_up_root, text);
}

const struct event *assert_event(const char *text, uint32_t type, uint64_t config)
{
	const struct event *event = parse(text);

	assert_int_equal(parsed.count, 1);
	if (event->attr.type != type || event->attr.config != config)
		fail_msg("%s has type %u and config %#llx", text, event->attr.type,
			 event->attr.config);
	return event;
}

void assert_names(const char *text, const char *names)
{
	struct buffer joined = { 0 };

	parse(text);
	for (size_t i = 0; i < parsed.count; i++) {
		bool leads = parsed.items[i].leader == i;

		assert_true(leads || (i && parsed.items[i].leader == parsed.items[i - 1].leader));
		buffer_printf(&joined, "%s%s", !i ? "" : leads ? " " : "|", parsed.items[i].name);
	}
	assert_string_equal(buffer_string(&joined), names);
	buffer_deinit(&joined);
}

void assert_refused(const char *text, const char *cause, const char *remedy)
{
	parse("dummy");
	struct tacho_error *error = events_parse(&parsed, made_up_root, text);

	if (!error)
		fail_msg("'%s' was accepted", text);
	assert_contains(tacho_error_message(error), cause);
	assert_contains(tacho_error_remedy(error), remedy);
	assert_int_equal(parsed.count, 1);
	tacho_error_free(error);
}
