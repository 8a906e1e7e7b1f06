/* Sets of CPUs. */
#include "system/cpus.h"

#include <ctype.h>
#include <stdlib.h>

#include "system/sysfile.h"

size_t cpus_count(const struct cpus *cpus)
{
	size_t count = 0;

	for (size_t i = 0; i < COUNT_OF(cpus->words); i++)
		count += (size_t)__builtin_popcountll(cpus->words[i]);
	return count;
}

int cpus_next(const struct cpus *cpus, int cpu)
{
	while (++cpu < CPU_LIMIT)
		if (cpus_has(cpus, cpu))
			return cpu;
	return -1;
}

/* Gives -1 if no CPU number is there. */
static int parse_cpu(const char **at)
{
	char *end;

	if (!isdigit((unsigned char)**at))
		return -1;
	unsigned long cpu = strtoul(*at, &end, 10);

	*at = end;
	return cpu < CPU_LIMIT ? (int)cpu : -1;
}

struct tacho_error *cpus_parse(const char *list, struct cpus *out)
{
	*out = (struct cpus){ 0 };
	for (const char *at = list; *at; at += *at == ',') {
		int first = parse_cpu(&at), last = first;

		if (*at == '-') {
			at++;
			last = parse_cpu(&at);
		}
		if (first < 0 || last < first || (*at && *at != ','))
			return error_advise(error_new(EINVAL, "'%s' is not a list of CPUs", list),
					    "write numbers and ranges below %d, as in 0,2-3",
					    CPU_LIMIT);
		while (first <= last)
			cpus_add(out, first++);
	}
	return NULL;
}

void cpus_add_text(struct buffer *out, const struct cpus *cpus)
{
	const char *comma = "";

	for (int first, last = -1; (first = last = cpus_next(cpus, last)) >= 0; comma = ",") {
		while (last + 1 < CPU_LIMIT && cpus_has(cpus, last + 1))
			last++;
		buffer_printf(out, last > first ? "%s%d-%d" : "%s%d", comma, first, last);
	}
}

struct tacho_error *cpus_read(const char *root, const char *kind, struct cpus *out)
{
	scoped_buffer storage = { 0 };
	const char *list = sysfile_text(&storage, root, "/sys/devices/system/cpu/%s", kind);

	*out = (struct cpus){ 0 };
	if (!list)
		return error_advise(
			error_os(errno, "cannot read %s/sys/devices/system/cpu/%s", root, kind),
			"mount sysfs on /sys");
	return cpus_parse(list, out);
}
