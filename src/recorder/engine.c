/* Chooses between the kernel's sampling and the agent's. */
#include "recorder/engine.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/scoped.h"
#include "event/obstacle.h"
#include "process/preload.h"
#include "recorder/agent_calls.h"

#define AGENT_NAME "libtacho-agent.so.0"

/* NULL if the agent can do all that is asked. */
static const char *beyond_the_agent(const struct record_options *options)
{
	const struct {
		bool is_asked;
		const char *name;
	} features[] = {
		{ options->off_cpu, "--off-cpu" },
		{ options->keeps_stacks, "--keep-stacks" },
		{ options->stores_switches, "--switch-events" },
		{ options->branches, "-b or -j" },
		{ options->fields & PERF_SAMPLE_ADDR, "-d" },
		{ options->clock != CLOCK_MONOTONIC, "-k" },
		{ options->threads, "--threads" },
		{ options->rotation.triggers.count, "--switch-output-event" },
		{ !options->inherits, "--no-inherit" },
	};

	for (size_t i = 0; i < COUNT_OF(features); i++)
		if (features[i].is_asked)
			return features[i].name;
	return NULL;
}

static struct tacho_error *check_request(const struct record_options *options)
{
	const char *feature = beyond_the_agent(options);

	if (!records_command(options))
		return error_advise(
			error_new(ENOTSUP, "the agent enters only a program that starts with it"),
			"run the program under `tacho record`, or start it with "
			"LD_PRELOAD=libtacho-agent.so and TACHO_AGENT='-D -1 --control fifo:PATH'");
	if (feature)
		return error_advise(error_new(ENOTSUP, "the agent cannot do %s", feature),
				    "%s, as only the kernel engine can",
				    options->off_cpu ? "use --wall instead" : "drop it");
	struct tacho_error *error = preload_check(options->command[0]);

	return error ? error_advise(error, "use an unprivileged program that is linked dynamically "
					   "with glibc; the kernel engine takes any")
		     : NULL;
}

__attribute__((weak)) const void *engine_embedded_agent(size_t *size)
{
	*size = 0;
	return NULL;
}

/* Its descriptor stays open, for every program that the command starts. */
static struct tacho_error *unpack_agent(const void *bytes, size_t size, struct buffer *path)
{
	scoped_fd fd = memfd_create(AGENT_NAME, MFD_CLOEXEC);

	if (fd < 0 || !file_write_at(fd, bytes, size, 0))
		return error_advise(error_os(errno, "cannot unpack the agent"),
				    "use an installed tacho, which has it in a file");
	buffer_printf(path, "/proc/%d/fd/%d", getpid(), fd_take(&fd));
	return buffer_error(path);
}

/* Beside the program in its build directory, and else where installing puts it. */
static struct tacho_error *find_agent(struct buffer *path)
{
	size_t size;
	const void *embedded = engine_embedded_agent(&size);

	if (embedded)
		return unpack_agent(embedded, size, path);
	static const char *const places[] = { ".", TACHO_LIBRARIES_FROM_PROGRAM };
	char program[PATH_MAX] = "";
	bool is_known = readlink("/proc/self/exe", program, sizeof(program) - 1) > 0;
	int length = (int)(file_base_name(program) - program);

	for (size_t i = 0; is_known && i < COUNT_OF(places); i++) {
		path->size = 0;
		buffer_printf(path, "%.*s%s/" AGENT_NAME, length, program, places[i]);
		if (access(buffer_string(path), R_OK) == 0)
			return NULL;
	}
	return error_advise(error_new(ENOENT, "cannot find " AGENT_NAME " beside %s", program),
			    "copy it there, or use `make install`");
}

static struct tacho_error *prepare_agent(const struct record_options *options, bool is_fallback,
					 struct channel *channel)
{
	scoped_memory struct agent_plan *plan = malloc(sizeof(*plan));
	scoped_buffer library = { 0 };
	char path[64], filters[32];

	if (!plan)
		return error_no_memory();
	struct tacho_error *error = check_request(options) ?: find_agent(&library);

	if (error)
		return is_fallback ? agent_plan_blame_refusal(options, error) : error;
	TRY(agent_plan_make(options, plan));
	TRY(channel_create(channel, plan, true));
	channel_set_paused(channel, options->delay);
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), channel->fd);
	struct restrictions restrictions = agent_calls_try_out();

	snprintf(filters, sizeof(filters), "%u %u", restrictions.filters, restrictions.forbidden);
	return setenv(CHANNEL_VARIABLE, path, true) || setenv(RESTRICTIONS_VARIABLE, filters, true)
		       ? error_no_memory()
		       : preload_add(buffer_string(&library));
}

static bool timers_can_sample(const struct record_options *options)
{
	struct record_options quietly = *options;
	struct agent_plan plan;

	quietly.engine = ENGINE_TIMER;
	quietly.notices = NULL;
	struct tacho_error *error = agent_plan_make(&quietly, &plan);
	bool can = !error;

	tacho_error_free(error);
	return can;
}

struct tacho_error *engine_prepare(const struct record_options *options, struct channel *channel)
{
	bool may_fall_back = options->engine == ENGINE_AUTO && !options->wall;

	/* The agent is no help with a whole machine, nor are timers with most events. Opening the
	 * events says best what would be. */
	if (options->engine == ENGINE_KERNEL ||
	    (may_fall_back && (options->scope.cpus || !obstacle_to_any_event() ||
			       (!options->broker && !timers_can_sample(options)))))
		return NULL;
	return prepare_agent(options, may_fall_back, channel);
}
