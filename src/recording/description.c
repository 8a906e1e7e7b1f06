/* What a recording says of itself. */
#include "recording/description.h"

#include <sys/utsname.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "system/cpus.h"
#include "system/sysfile.h"

void description_deinit(struct description *description)
{
	array_each(event, &description->events)
		free(event->ids.items);
	free(description->events.items);
	free(description->binaries.items);
	buffer_deinit(&description->tracing_data);
	free(description->command_line.items);
	free(description->public_words.items);
	string_pool_deinit(&description->strings);
}

static uint32_t count_cpus(const char *kind)
{
	struct cpus cpus;

	tacho_error_free(cpus_read("", kind, &cpus));
	return (uint32_t)cpus_count(&cpus);
}

static const char *cpu_model(struct string_pool *strings)
{
	scoped_buffer storage = { 0 };
	const char *model =
		sysfile_field(sysfile_text(&storage, "", "/proc/cpuinfo"), "model name");
	scoped_memory char *line = model ? strndup(model, strcspn(model, "\n")) : NULL;

	return line ? intern(strings, line) : NULL;
}

struct tacho_error *description_of_here(struct description *description, clockid_t clock)
{
	struct string_pool *strings = &description->strings;
	struct utsname system;

	if (uname(&system))
		return error_os(errno, "cannot identify this machine");
	description->hostname = intern(strings, system.nodename);
	description->os_release = intern(strings, system.release);
	description->arch = intern(strings, system.machine);
	description->version = "tacho " TACHO_VERSION;
	description->cpu = cpu_model(strings);
	description->cpus_present = count_cpus("present");
	description->cpus_online = count_cpus("online");
	description->memory_kib =
		(uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / KIB;
	description->wall_time = clock_ns(CLOCK_REALTIME);
	description->clock = clock;
	description->clock_time = clock_ns(clock);
	return description->hostname && description->os_release && description->arch
		       ? NULL
		       : error_no_memory();
}
