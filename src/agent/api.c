/* The public face of libtacho-agent. */
#include <pthread.h>
#include <tacho/agent.h>

#include "agent/labels.h"
#include "agent/lifecycle.h"
#include "base/buffer.h"
#include "base/scoped.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t message_key;

static void make_key(void)
{
	pthread_key_create(&message_key, free);
}

static void keep_line(void *lines, const char *text)
{
	buffer_printf(lines, "%s\n", text);
}

/* Consumes both. */
static int conclude(struct tacho_error *error, struct buffer *lines)
{
	int errnum = error ? tacho_error_errno(error) ?: EINVAL : 0;

	if (error)
		keep_line(lines, tacho_error_message(error));
	if (error && tacho_error_remedy(error))
		keep_line(lines, tacho_error_remedy(error));
	tacho_error_free(error);
	pthread_once(&once, make_key);
	free(pthread_getspecific(message_key));
	pthread_setspecific(message_key, strdup(buffer_string(lines)));
	buffer_deinit(lines);
	return errnum;
}

const char *tacho_agent_message(void)
{
	pthread_once(&once, make_key);
	return pthread_getspecific(message_key) ?: "";
}

int tacho_agent_start(const struct tacho_agent_options *options)
{
	struct buffer lines = { 0 };
	struct settings *settings;
	struct tacho_error *error =
		settings_new(options, NULL, &(struct notices){ keep_line, &lines }, &settings);

	return conclude(error ? (settings_free(settings), error) : lifecycle_start(settings),
			&lines);
}

int tacho_agent_pause(void)
{
	return conclude(lifecycle_pause(true), &(struct buffer){ 0 });
}

int tacho_agent_resume(void)
{
	return conclude(lifecycle_pause(false), &(struct buffer){ 0 });
}

int tacho_agent_dump(const char *path)
{
	struct buffer lines = { 0 };

	return conclude(lifecycle_dump(path, &(struct notices){ keep_line, &lines }), &lines);
}

int tacho_agent_stop(void)
{
	struct buffer lines = { 0 };

	return conclude(lifecycle_stop(&(struct notices){ keep_line, &lines }), &lines);
}

void tacho_agent_set_label(const char *label)
{
	labels_set(label);
}
