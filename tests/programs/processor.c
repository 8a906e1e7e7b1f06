/*
 * Preloaded into tacho, it stands in for the kernel's drivers of processors that this machine is
 * not. It refuses what they refuse. Any other hardware event counts page faults, each as several.
 * Of two core types, the first is CPU 0 and the second CPU 1.
 *
 * PROCESSOR      intel, hybrid, amd, amd-filtering (Linux 6.14), or arm (before Linux 6.6)
 * PROCESSOR_PMUS the folder that replaces /sys/bus/event_source/devices
 * PROCESSOR_LOG  gets the descriptor, config and precision of each hardware event of a target
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))
#define DEVICES "/sys/bus/event_source/devices"

enum {
	NO_PMU = 0,
	CORE = PERF_TYPE_RAW,
	ARM_LITTLE = 108,
	ARM_BIG,
	ATOM,
	IBS,
	SLOTS = 0x400,
	ITLB_LOADS = PERF_COUNT_HW_CACHE_ITLB,
	MOST_DESCRIPTORS = 1024,
	MOST_MEMBERS = 16
};

/* Of a leader, also what is known of its group. */
static struct opened {
	bool is_event, reads_group;
	unsigned pmu, members;
	uint64_t configs[MOST_MEMBERS], weights[MOST_MEMBERS];
} opened[MOST_DESCRIPTORS];

__attribute__((constructor)) static void spare_children(void)
{
	unsetenv("LD_PRELOAD");
}

static bool is(const char *processor)
{
	const char *chosen = getenv("PROCESSOR");

	return chosen && strncmp(chosen, processor, strlen(processor)) == 0;
}

static const char *redirect(const char *path, char *room)
{
	if (strncmp(path, DEVICES, strlen(DEVICES)) != 0)
		return path;
	snprintf(room, PATH_MAX, "%s%s", getenv("PROCESSOR_PMUS"), path + strlen(DEVICES));
	return room;
}

int stat(const char *path, struct stat *status)
{
	return NEXT(stat)(redirect(path, (char[PATH_MAX]){ 0 }), status);
}

DIR *opendir(const char *path)
{
	return NEXT(opendir)(redirect(path, (char[PATH_MAX]){ 0 }));
}

int open(const char *path, int flags, ...)
{
	va_list rest;

	va_start(rest, flags);
	mode_t mode = va_arg(rest, mode_t);

	va_end(rest);
	return NEXT(open)(redirect(path, (char[PATH_MAX]){ 0 }), flags, mode);
}

static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

static unsigned pmu_of(const struct perf_event_attr *attr)
{
	if (is("amd") && attr->precise_ip)
		return IBS;
	if (is_generic(attr))
		return attr->config >> 32 ?: CORE;
	return attr->type == CORE || attr->type >= ARM_LITTLE ? attr->type : NO_PMU;
}

static int refusal_of_ibs(const struct perf_event_attr *attr)
{
	bool excludes_mode = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;

	if (attr->precise_ip > 2)
		return EOPNOTSUPP;
	if (attr->type != PERF_TYPE_HARDWARE || attr->config != PERF_COUNT_HW_CPU_CYCLES)
		return ENOENT;
	if (attr->exclude_guest || attr->exclude_host || !attr->sample_period)
		return EINVAL;
	return excludes_mode && !(is("amd-filtering") && attr->config2 == 1) ? EINVAL : 0;
}

static int refusal_of_share(const struct perf_event_attr *attr, const struct opened *group)
{
	if (attr->sample_period || !group || group->configs[0] != SLOTS)
		return EINVAL;
	for (unsigned i = 0; i < group->members; i++)
		if (group->configs[i] == attr->config)
			return EINVAL;
	return 0;
}

static int refusal(const struct perf_event_attr *attr, unsigned pmu, const struct opened *group)
{
	uint32_t config = (uint32_t)attr->config;

	if (pmu == IBS && refusal_of_ibs(attr))
		return refusal_of_ibs(attr);
	if (is("arm") && is_generic(attr))
		return ENOENT;
	if (attr->type == PERF_TYPE_HW_CACHE && config == ITLB_LOADS)
		return EINVAL;
	if (attr->type == PERF_TYPE_HW_CACHE && config == PERF_COUNT_HW_CACHE_L1I)
		return ENOENT;
	if (attr->type == PERF_TYPE_HARDWARE && config == PERF_COUNT_HW_BUS_CYCLES)
		return EINVAL;
	if (attr->type == PERF_TYPE_HARDWARE && config == PERF_COUNT_HW_REF_CPU_CYCLES)
		return EOPNOTSUPP;
	if (attr->type == PERF_TYPE_HW_CACHE && config == PERF_COUNT_HW_CACHE_NODE && pmu == ATOM)
		return EINVAL;
	if (attr->config1 || (attr->precise_ip && !attr->sample_period))
		return EINVAL;
	if (group && ((group->pmu && group->pmu != pmu) || group->members == 8))
		return EINVAL;
	return attr->type == CORE && config >> 8 >= 0x80 ? refusal_of_share(attr, group) : 0;
}

/* The shares are 4, 1, 3 and 2 in 10, and on an Atom 1, 2, 3 and 4. */
static uint64_t weight(const struct perf_event_attr *attr)
{
	static const uint64_t weights[][2] = {
		{ SLOTS, 10 }, { 0x8000, 4 }, { 0x8200, 3 }, { 0x8300, 2 },
		{ 0x73, 2 },   { 0x71, 3 },   { 0x74, 4 },   { 0x08 /* arm's instructions */, 2 },
	};

	if (attr->type == PERF_TYPE_HARDWARE)
		return (uint32_t)attr->config == PERF_COUNT_HW_INSTRUCTIONS ? 2 : 1;
	for (size_t i = 0; i < sizeof(weights) / sizeof(*weights); i++)
		if (weights[i][0] == attr->config)
			return weights[i][1];
	return 1;
}

static void log_event(const struct perf_event_attr *attr, int fd)
{
	FILE *log = fopen(getenv("PROCESSOR_LOG"), "ae");

	if (!log)
		abort();
	fprintf(log, "%d %#llx %d\n", fd, attr->config, (int)attr->precise_ip);
	fclose(log);
}

static long open_event(const struct perf_event_attr *attr, int pid, int cpu, int leader, long flags)
{
	struct opened *group = leader < 0 ? NULL : &opened[leader];
	struct perf_event_attr real = *attr;
	unsigned pmu = pmu_of(attr);
	int own_cpu = pmu == ATOM || pmu == ARM_LITTLE ? 0 : 1;

	if (pmu) {
		bool has_types = is("hybrid") || is("arm");
		int errnum = has_types && cpu >= 0 && cpu != own_cpu ? ENOENT
								     : refusal(attr, pmu, group);

		if (errnum) {
			errno = errnum;
			return -1;
		}
		cpu = has_types ? own_cpu : cpu;
		real.type = PERF_TYPE_SOFTWARE;
		real.config = PERF_COUNT_SW_PAGE_FAULTS;
		real.config2 = real.precise_ip = 0;
	}
	long fd = NEXT(syscall)(SYS_perf_event_open, &real, pid, cpu, leader, flags);

	if (fd < 0)
		return fd;
	if (fd >= MOST_DESCRIPTORS)
		abort();
	opened[fd] = (struct opened){ .is_event = true,
				      .reads_group = attr->read_format & PERF_FORMAT_GROUP };
	group = group ?: &opened[fd];
	group->pmu = group->pmu ?: pmu;
	group->configs[group->members] = attr->config;
	group->weights[group->members++] = pmu && !attr->sample_period ? weight(attr) : 1;
	if (pmu && pid)
		log_event(attr, (int)fd);
	return fd;
}

long syscall(long number, ...)
{
	va_list rest;
	long words[6];

	va_start(rest, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(rest, long);
	va_end(rest);
	if (number == SYS_perf_event_open && words[0])
		return open_event((void *)words[0], (int)words[1], (int)words[2], (int)words[3],
				  words[4]);
	return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

ssize_t read(int fd, void *out, size_t size)
{
	ssize_t got = NEXT(read)(fd, out, size);

	if (got <= 0 || fd >= MOST_DESCRIPTORS || !opened[fd].is_event)
		return got;
	const struct opened *event = &opened[fd];
	/* A group's values follow their number and two times. */
	uint64_t *values = (uint64_t *)out + (event->reads_group ? 3 : 0);

	for (unsigned i = 0; i < (event->reads_group ? event->members : 1); i++)
		values[i] *= event->weights[i];
	return got;
}

int close(int fd)
{
	if (fd >= 0 && fd < MOST_DESCRIPTORS)
		opened[fd].is_event = false;
	return NEXT(close)(fd);
}
