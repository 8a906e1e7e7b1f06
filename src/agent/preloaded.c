/* Starts the agent as it is loaded, if the environment says so. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "agent/lifecycle.h"
#include "agent/variable.h"
#include "base/clock.h"
#include "base/scoped.h"
#include "base/text.h"
#include "recorder/channel.h"

#define OPTIONS_VARIABLE "TACHO_AGENT"
/* The pid and the time at which the first process with these options started. */
#define ORIGIN_VARIABLE "TACHO_AGENT_ORIGIN"

static struct stat first_stderr;

/* The program may have closed it, and have a file of its own under that number. */
static void print_notice(__attribute__((unused)) void *context, const char *text)
{
	scoped_buffer line = { 0 };
	struct stat status;

	buffer_text(&line, "tacho: ");
	text_add_printable(&line, text);
	buffer_char(&line, '\n');
	if (fstat(STDERR_FILENO, &status) == 0 && status.st_dev == first_stderr.st_dev &&
	    status.st_ino == first_stderr.st_ino)
		dprintf(STDERR_FILENO, "%s", buffer_string(&line));
}

static const struct notices on_stderr = { .show = print_notice };

/* Gives whether this is the first. */
static bool find_origin(const char *options, struct settings *settings)
{
	uint64_t mark = hash_text(0, options);
	char *rest = secure_getenv(ORIGIN_VARIABLE), text[64];

	if (rest && strtoull(rest, &rest, 16) == mark) {
		settings->first_pid = (int)strtol(rest, &rest, 10);
		settings->first_time = strtoull(rest, NULL, 10);
		return false;
	}
	/* As coarse as the times of files. */
	settings->first_time = clock_ns(CLOCK_REALTIME_COARSE);
	snprintf(text, sizeof(text), "%" PRIx64 " %d %" PRIu64, mark, settings->first_pid,
		 settings->first_time);
	setenv(ORIGIN_VARIABLE, text, true);
	return true;
}

static struct tacho_error *start(const char *options)
{
	scoped_memory char *text = strdup(options);
	struct variable variable;
	struct settings *settings;

	TRY(text ? variable_parse(text, &variable) : error_no_memory());
	struct tacho_error *error = settings_new(&variable.options, NULL, &settings);

	if (error) {
		settings_free(settings);
		return error;
	}
	settings->last_words = variable.is_quiet ? NULL : &on_stderr;
	settings->options.notices = find_origin(options, settings) ? settings->last_words : NULL;
	settings->options.delay = variable.delay;
	return lifecycle_start(settings);
}

__attribute__((constructor)) static void on_load(void)
{
	const char *channel = secure_getenv(CHANNEL_VARIABLE),
		   *options = secure_getenv(OPTIONS_VARIABLE);
	int kept_errno = errno;

	if (channel) {
		lifecycle_join(channel);
	} else if (options) {
		fstat(STDERR_FILENO, &first_stderr);
		struct tacho_error *error = start(options);

		if (error)
			notice(&on_stderr,
			       OPTIONS_VARIABLE ": %s; %s. The program runs without a profile.",
			       tacho_error_message(error),
			       tacho_error_remedy(error) ?: "try again");
		tacho_error_free(error);
	}
	errno = kept_errno;
}
