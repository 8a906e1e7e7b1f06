/* Side-band records that take privilege, or a change to the whole system, to bring about. */
#include <errno.h>
#include <linux/bpf.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cases.h"

enum {
	CPUS = 8,
	MOST_RECORDS = 16
};

/* The layouts of perf_event_open(2). */
union body {
	struct {
		uint64_t id;
		char path[64];
	} cgroup;
	struct {
		uint32_t pid, tid;
		uint64_t count;
		struct perf_ns_link_info links[NR_NAMESPACES];
	} namespaces;
	struct {
		uint64_t address;
		uint32_t size;
		uint16_t type, flags;
		char name[64];
	} ksymbol;
	struct {
		uint16_t type, flags;
		uint32_t id;
	} bpf;
};

/* The records of one type. */
struct log {
	uint32_t type;
	size_t count;
	uint32_t cpus[MOST_RECORDS];
	union body bodies[MOST_RECORDS];
};

static void keep(void *context, const struct tacho_record *record)
{
	struct log *log = context;

	if (record->type != log->type || log->count == MOST_RECORDS)
		return;
	log->cpus[log->count] = record->cpu;
	memcpy(&log->bodies[log->count++], record->header + 1,
	       MIN(record->size - sizeof(*record->header), sizeof(union body)));
}

static void watch_during(void (*action)(void), uint64_t kinds, struct log *log)
{
	struct tacho_target everything = { .size = sizeof(everything), .cpus = "all" };
	struct tacho_watch watch = { .size = sizeof(watch),
				     .kinds = kinds,
				     .target = &everything,
				     .callback = keep,
				     .context = log };
	struct tacho_sideband *sideband;

	assert_ok(tacho_sideband_new(&sideband));
	assert_ok(tacho_sideband_add(sideband, &watch));
	assert_ok(tacho_sideband_start(sideband));
	action();
	assert_ok(tacho_sideband_stop(sideband));
	assert_int_equal(tacho_sideband_unmatched(sideband), 0);
	tacho_sideband_free(sideband);
}

static uint64_t inode_of(const char *path)
{
	struct stat status;

	assert_return_code(stat(path, &status), errno);
	return status.st_ino;
}

#define CGROUP "/sys/fs/cgroup/watched"

static uint64_t cgroup_ids[CPUS];

/* Downwards, so that the order of time is not that of the rings. */
static void make_a_cgroup_on_each_cpu(void)
{
	for (int cpu = CPUS - 1; cpu >= 0; cpu--) {
		cpu_set_t cpus;

		CPU_ZERO(&cpus);
		CPU_SET(cpu, &cpus);
		assert_return_code(sched_setaffinity(0, sizeof(cpus), &cpus), errno);
		assert_return_code(mkdir(CGROUP, 0755), errno);
		cgroup_ids[cpu] = inode_of(CGROUP);
		assert_return_code(rmdir(CGROUP), errno);
	}
}

TEST(cgroups_from_every_cpu_in_order)
{
	struct log log = { .type = PERF_RECORD_CGROUP };

	watch_during(make_a_cgroup_on_each_cpu, TACHO_WATCH_CGROUPS, &log);
	assert_int_equal(log.count, CPUS);
	for (size_t i = 0; i < CPUS; i++) {
		assert_int_equal(log.cpus[i], CPUS - 1 - i);
		assert_int_equal(log.bodies[i].cgroup.id, cgroup_ids[CPUS - 1 - i]);
		assert_string_equal(log.bodies[i].cgroup.path, "/watched");
	}
}

static void enter_a_namespace(void)
{
	assert_return_code(unshare(CLONE_NEWUTS), errno);
}

TEST(namespaces)
{
	struct log log = { .type = PERF_RECORD_NAMESPACES };
	uint64_t before = inode_of("/proc/self/ns/uts");

	watch_during(enter_a_namespace, TACHO_WATCH_NAMESPACES, &log);
	size_t changes = 0;

	/* Each new thread is reported too. */
	for (size_t i = 0; i < log.count; i++) {
		uint64_t now = log.bodies[i].namespaces.links[UTS_NS_INDEX].ino;

		if (now == before)
			continue;
		assert_int_equal(log.bodies[i].namespaces.tid, gettid());
		assert_int_equal(now, inode_of("/proc/self/ns/uts"));
		changes++;
	}
	assert_int_equal(changes, 1);
}

static void load_and_unload_a_program(void)
{
	const struct bpf_insn return_zero[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						{ .code = BPF_JMP | BPF_EXIT } };
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	attr.insns = (uintptr_t)return_zero;
	attr.insn_cnt = COUNT_OF(return_zero);
	attr.license = (uintptr_t) "MIT";
	snprintf(attr.prog_name, sizeof(attr.prog_name), "watched");
	int fd = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));

	assert_return_code(fd, errno);
	close(fd);
}

TEST(kernel_symbols)
{
	struct log log = { .type = PERF_RECORD_KSYMBOL };

	watch_during(load_and_unload_a_program, TACHO_WATCH_KSYMBOLS, &log);
	assert_int_equal(log.count, 2);
	assert_contains(log.bodies[0].ksymbol.name, "_watched");
	assert_int_equal(log.bodies[0].ksymbol.flags, 0);
	assert_int_equal(log.bodies[1].ksymbol.flags, PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
	assert_int_equal(log.bodies[1].ksymbol.address, log.bodies[0].ksymbol.address);
}

TEST(bpf_programs)
{
	struct log log = { .type = PERF_RECORD_BPF_EVENT };

	watch_during(load_and_unload_a_program, TACHO_WATCH_BPF, &log);
	assert_int_equal(log.count, 2);
	assert_int_equal(log.bodies[0].bpf.type, PERF_BPF_EVENT_PROG_LOAD);
	assert_int_equal(log.bodies[1].bpf.type, PERF_BPF_EVENT_PROG_UNLOAD);
	assert_int_not_equal(log.bodies[0].bpf.id, 0);
}

int main(__attribute__((unused)) int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cgroups_from_every_cpu_in_order),
		cmocka_unit_test(namespaces),
		cmocka_unit_test(kernel_symbols),
		cmocka_unit_test(bpf_programs),
	};

	return run_tests_named(argv, tests);
}
