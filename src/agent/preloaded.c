/* Starts the agent as it is loaded, if the environment says so. */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>

#include "agent/allowed.h"
#include "agent/environment.h"
#include "agent/lifecycle.h"
#include "agent/variable.h"
#include "base/clock.h"
#include "base/scoped.h"
#include "base/text.h"
#include "recorder/channel.h"

static struct stat first_stderr;

/*
 * The program may have closed it, and have a file of its own under that number. A pipe that nobody
 * reads would kill it.
 */
static bool is_stderr_usable(void)
{
	struct pollfd trouble = { .fd = STDERR_FILENO };
	struct stat status;

	return fstat(STDERR_FILENO, &status) == 0 && status.st_dev == first_stderr.st_dev &&
	       status.st_ino == first_stderr.st_ino && poll(&trouble, 1, 0) == 0;
}

/* It does not allocate, since a signal handler may be ending the process. */
static void print_notice(__attribute__((unused)) void *context, const char *text)
{
	char line[1024] = "tacho: ";
	size_t size = strlen(line);

	for (; *text && size < sizeof(line) - 1; text++)
		line[size++] = (char)((unsigned char)*text < ' ' ? '?' : *text);
	line[size++] = '\n';
	if (is_stderr_usable())
		TEMP_FAILURE_RETRY(write(STDERR_FILENO, line, size));
}

static const struct notices on_stderr = { .show = print_notice };

/* False if this is the first process with these options. */
static bool inherit_origin(const char *options, char *rest, struct origin_of_run *origin)
{
	if (!rest || strtoull(rest, &rest, 16) != hash_text(0, options))
		return false;
	origin->pid = (int)strtol(rest, &rest, 10);
	origin->time = strtoull(rest, &rest, 10);
	origin->steering_id = (int)strtol(rest, &rest, 10);
	origin->directory = strchr(rest, '/');
	return true;
}

static void bequeath_origin(const char *options, const struct origin_of_run *origin)
{
	scoped_buffer text = { 0 };

	buffer_printf(&text, "%" PRIx64 " %d %" PRIu64 " %d %s", hash_text(0, options), origin->pid,
		      origin->time, origin->steering_id, origin->directory ?: "");
	environment_bequeath(ORIGIN_VARIABLE, buffer_string(&text));
}

/* A program that starts later in the run goes by what has happened since. */
static uint64_t delay_now(const struct settings *settings, uint64_t delay)
{
	if (settings->steering && settings->steering->changes)
		return settings->steering->is_paused ? DELAY_FOR_EVER : 0;
	return minus(clock_ns(CLOCK_REALTIME), settings->origin.time) < delay ? delay : 0;
}

static struct tacho_error *start(const char *options, char *inherited)
{
	scoped_memory char *text = strdup(options);
	struct origin_of_run origin = origin_here();
	bool is_first = !inherit_origin(options, inherited, &origin);
	struct variable variable = { 0 };
	struct settings *settings;

	TRY(text ? variable_parse(text, &variable) : error_no_memory());
	struct tacho_error *error = settings_new(&variable.options, &origin, NULL, &settings);

	if (error) {
		settings_free(settings);
		return error;
	}
	settings->last_words = variable.is_quiet ? NULL : &on_stderr;
	settings->options.notices = is_first ? settings->last_words : NULL;
	settings->options.delay = delay_now(settings, variable.delay);
	bequeath_origin(options, &settings->origin);
	environment_offer_agent();
	return lifecycle_start(settings);
}

/* False under a filter that nobody has told of, which could forbid any call. */
static bool inherit_restrictions(char *text)
{
	struct restrictions told = { 0 };

	if (text) {
		told.filters = (unsigned)strtoul(text, &text, 10);
		told.forbidden = (unsigned)strtoul(text, NULL, 10);
		if (agent_calls_count_filters() > told.filters)
			return false;
	}
	allowed_set_everywhere(told);
	allowed_set_here(told);
	return true;
}

__attribute__((constructor)) static void on_load(void)
{
	const char *channel = secure_getenv(CHANNEL_VARIABLE),
		   *options = secure_getenv(OPTIONS_VARIABLE);
	char *origin = secure_getenv(ORIGIN_VARIABLE),
	     *restrictions = secure_getenv(RESTRICTIONS_VARIABLE);
	int kept_errno = errno;

	if (!channel && !options)
		return;
	environment_hide();
	bool is_safe = inherit_restrictions(restrictions);

	if (is_safe && channel) {
		lifecycle_join(channel);
	} else if (is_safe) {
		fstat(STDERR_FILENO, &first_stderr);
		struct tacho_error *error = start(options, origin);

		if (error)
			notice(&on_stderr,
			       OPTIONS_VARIABLE ": %s; %s. The program runs without a profile.",
			       tacho_error_message(error),
			       tacho_error_remedy(error) ?: "try again");
		tacho_error_free(error);
	}
	errno = kept_errno;
}
