/* What an agent that is on its own was asked to do. */
#include "agent/settings.h"

#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/options.h"
#include "base/scoped.h"
#include "base/text.h"
#include "recorder/agent_plan.h"

_Static_assert(sizeof(struct tacho_agent_options) == 72, "no padding");

struct origin_of_run origin_here(void)
{
	return (struct origin_of_run){ getpid(), clock_ns(CLOCK_REALTIME), -1, NULL };
}

void settings_free(struct settings *settings)
{
	if (!settings)
		return;
	events_deinit(&settings->events);
	string_pool_deinit(&settings->strings);
	free(settings->command_line.items);
	if (settings->steering)
		munmap(settings->steering, sizeof(*settings->steering));
	free(settings);
}

/* The program may change its directory. */
static void add_absolute(const struct settings *settings, struct buffer *out, const char *path)
{
	if (*path != '/' && settings->origin.directory)
		buffer_printf(out, "%s/", settings->origin.directory);
	buffer_text(out, path);
}

static const char *keep(struct settings *settings, struct buffer *text)
{
	return text->failed ? NULL : intern(&settings->strings, buffer_string(text));
}

static const char *keep_control(struct settings *settings, const char *control)
{
	scoped_memory char *names = strdup(control);
	scoped_buffer text = { 0 };

	if (!names || !starts_with(control, "fifo:"))
		return intern(&settings->strings, control);
	for (char *rest = names + strlen("fifo:"); rest;) {
		buffer_text(&text, text.size ? "," : "fifo:");
		add_absolute(settings, &text, strsep(&rest, ","));
	}
	return keep(settings, &text);
}

static struct tacho_error *keep_command_line(struct settings *settings)
{
	scoped_buffer text = { 0 };

	file_read_all("/proc/self/cmdline", &text);
	for (const char *word = buffer_string(&text), *end = word + text.size; word < end;
	     word += strlen(word) + 1) {
		const char *kept = intern(&settings->strings, word);

		if (!kept || !array_add(&settings->command_line, (char *)kept))
			return error_no_memory();
	}
	if (!array_add(&settings->command_line, NULL))
		return error_no_memory();
	settings->options.command_line = settings->command_line.items;
	return NULL;
}

/* The number may be another program's by now. */
static struct steering *join_steering(const struct origin_of_run *origin)
{
	struct shmid_ds status;

	if (origin->steering_id < 0 || shmctl(origin->steering_id, IPC_STAT, &status) ||
	    status.shm_segsz != sizeof(struct steering))
		return NULL;
	struct steering *steering = shmat(origin->steering_id, NULL, 0);

	if (steering == MAP_FAILED)
		return NULL;
	if (steering->origin_time == origin->time)
		return steering;
	shmdt(steering);
	return NULL;
}

/* A program that is started later can find this memory, and it goes with its last user. */
static struct steering *make_steering(struct origin_of_run *origin, bool is_for_programs)
{
	int id = origin->steering_id =
		is_for_programs ? shmget(IPC_PRIVATE, sizeof(struct steering), 0600) : -1;
	struct steering *steering = id >= 0 ? shmat(id, NULL, 0)
					    : mmap(NULL, sizeof(*steering), PROT_READ | PROT_WRITE,
						   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (id >= 0)
		shmctl(id, IPC_RMID, NULL);
	if (steering == MAP_FAILED)
		return NULL;
	steering->origin_time = origin->time;
	return steering;
}

static struct tacho_error *keep_origin(struct settings *settings, const struct origin_of_run *given)
{
	scoped_memory char *current = getcwd(NULL, 0);
	struct origin_of_run *origin = &settings->origin;

	*origin = given ? *given : origin_here();
	const char *directory = origin->directory ?: current;

	origin->directory = directory ? intern(&settings->strings, directory) : NULL;
	return directory && !origin->directory ? error_no_memory() : NULL;
}

static struct tacho_error *keep_paths(struct settings *settings,
				      const struct tacho_agent_options *given, bool is_for_programs)
{
	struct record_options *options = &settings->options;
	const char *broker = given->broker ?: secure_getenv(BROKER_VARIABLE);
	scoped_buffer output = { 0 }, socket = { 0 };

	add_absolute(settings, &output, given->output ?: "perf.data");
	add_absolute(settings, &socket, broker ?: "");
	if (!(options->output = keep(settings, &output)) ||
	    (broker && *broker && !(options->broker = keep(settings, &socket))))
		return error_no_memory();
	if (!given->control)
		return NULL;
	settings->steering = join_steering(&settings->origin)
				     ?: make_steering(&settings->origin, is_for_programs);
	options->control = keep_control(settings, given->control);
	return settings->steering && options->control ? NULL : error_no_memory();
}

static struct tacho_error *check(const struct tacho_agent_options *given)
{
	TRY(options_check_flags(given->flags, 2 * TACHO_AGENT_PAUSED - 1, "tacho_agent_options"));
	if (given->engine > TACHO_AGENT_TIMERS)
		return error_advise(error_new(EINVAL, "there is no engine %u", given->engine),
				    "give one of enum tacho_agent_engine");
	if (given->frequency && given->period)
		return error_advise(
			error_new(EINVAL, "a frequency and a period cannot be used together"),
			"give one of them");
	if ((given->flags & TACHO_AGENT_ON_ONE_CPU) && given->cpu >= sysconf(_SC_NPROCESSORS_CONF))
		return error_advise(error_new(EINVAL, "there is no CPU %u", given->cpu),
				    "`lscpu` lists them");
	if (given->output && (!*given->output || same_string(given->output, "-")))
		return error_advise(
			error_new(EINVAL, "the agent cannot write to '%s'", given->output),
			"name a file");
	return NULL;
}

struct tacho_error *settings_new(const struct tacho_agent_options *theirs,
				 const struct origin_of_run *origin, const struct notices *notices,
				 struct settings **out)
{
	static const enum engine engines[] = { [TACHO_AGENT_AUTO] = ENGINE_AUTO,
					       [TACHO_AGENT_EVENTS] = ENGINE_AGENT,
					       [TACHO_AGENT_TIMERS] = ENGINE_TIMER };
	struct settings *settings = *out = calloc(1, sizeof(*settings));
	struct tacho_agent_options given;

	if (!settings)
		return error_no_memory();
	TRY(options_import(&given, sizeof(given), theirs, "tacho_agent_options"));
	TRY(check(&given));
	TRY(keep_origin(settings, origin));
	settings->options = (struct record_options){
		.events = &settings->events,
		.engine = engines[given.engine],
		.inherits = true,
		.clock = CLOCK_MONOTONIC,
		.frequency = given.frequency,
		.period = given.period,
		.stacks = given.flags & TACHO_AGENT_NO_STACKS	     ? STACKS_NONE
			  : given.flags & TACHO_AGENT_FRAME_POINTERS ? STACKS_BY_FRAME_POINTER
								     : STACKS_UNWOUND,
		.user_stacks_only = given.flags & TACHO_AGENT_NO_KERNEL_STACKS,
		.fields = given.flags & TACHO_AGENT_SAMPLE_CPU ? PERF_SAMPLE_CPU : 0,
		.has_agent_cpu = given.flags & TACHO_AGENT_ON_ONE_CPU,
		.agent_cpu = (int)MIN(given.cpu, INT32_MAX),
		.wall = given.flags & TACHO_AGENT_WALL,
		.delay = given.flags & TACHO_AGENT_PAUSED ? DELAY_FOR_EVER : 0,
		.notices = notices,
	};
	TRY(keep_paths(settings, &given, origin));
	TRY(keep_command_line(settings));
	TRY(agent_plan_parse_events(&settings->events, given.event ?: "cycles",
				    settings->options.broker));
	if (given.flags & TACHO_AGENT_USER_ONLY)
		events_keep_to_user(&settings->events);
	return NULL;
}

static bool is_of_this_run(const struct settings *settings, const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && timespec_ns(status.st_mtim) >= settings->origin.time;
}

void settings_choose_output(const struct settings *settings, struct buffer *path)
{
	const char *pattern = settings->options.output;
	struct stat status;

	path->size = 0;
	if (stat(pattern, &status) == 0 && S_ISCHR(status.st_mode)) {
		buffer_text(path, pattern);
		return;
	}
	for (const char *at = pattern; *at; at++) {
		if (starts_with(at, "%p"))
			buffer_printf(path, "%d", getpid());
		else
			buffer_char(path, *at);
		at += starts_with(at, "%p");
	}
	if (!strstr(pattern, "%p") && getpid() != settings->origin.pid)
		buffer_printf(path, ".%d", getpid());
	/* A process keeps its pid through an exec. */
	for (size_t number = 1, size = path->size; is_of_this_run(settings, buffer_string(path));
	     number++) {
		path->size = size;
		buffer_printf(path, ".%zu", number);
	}
}

void settings_complain(const struct settings *settings, struct tacho_error *error)
{
	if (error)
		notice(settings->last_words, "%s; %s", tacho_error_message(error),
		       tacho_error_remedy(error) ?: "the program goes on");
	tacho_error_free(error);
}
