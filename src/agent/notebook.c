/* The file of an agent that is on its own. */
#include "agent/notebook.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "agent/state.h"
#include "base/clock.h"
#include "base/safe_path.h"
#include "base/scoped.h"
#include "recorder/capture_agent.h"

static void keep_notice(void *context, const char *text)
{
	struct notebook *notebook = context;
	size_t size = strlen(text) + 1;

	pthread_mutex_lock(&notebook->notices_lock);
	if (size <= sizeof(notebook->unsaid) - notebook->unsaid_size) {
		memcpy(notebook->unsaid + notebook->unsaid_size, text, size);
		notebook->unsaid_size += size;
	}
	pthread_mutex_unlock(&notebook->notices_lock);
}

void notebook_pass_on_notices(struct notebook *notebook, const struct notices *notices)
{
	pthread_mutex_lock(&notebook->notices_lock);
	for (size_t at = 0; at < notebook->unsaid_size; at += strlen(notebook->unsaid + at) + 1)
		notice(notices, "%s", notebook->unsaid + at);
	notebook->unsaid_size = 0;
	pthread_mutex_unlock(&notebook->notices_lock);
}

static struct tacho_error *open_output(struct notebook *notebook)
{
	settings_choose_output(notebook->settings, &notebook->path);
	notebook->options.output = buffer_string(&notebook->path);
	TRY(buffer_error(&notebook->path));
	return output_open(&notebook->output, &notebook->options);
}

static void close_all(struct notebook *notebook)
{
	pipeline_deinit(&notebook->pipeline);
	output_close(&notebook->output);
	capture_close(&notebook->capture);
	notebook->pipeline.capture = NULL;
	notebook->capture.options = NULL;
	notebook->output = (struct output){ 0 };
}

struct tacho_error *notebook_init(struct notebook *notebook, const struct settings *settings,
				  bool checks_output)
{
	notebook->settings = settings;
	notebook->notices = (struct notices){ keep_notice, notebook };
	notebook->options = settings->options;
	notebook->options.notices = &notebook->notices;
	pthread_mutex_init(&notebook->notices_lock, NULL);
	getrusage(RUSAGE_SELF, &notebook->usage_before);
	struct tacho_error *error = checks_output ? open_output(notebook) : NULL;

	close_all(notebook);
	return error;
}

void notebook_deinit(struct notebook *notebook)
{
	buffer_deinit(&notebook->path);
}

void notebook_keep_failure(struct notebook *notebook, struct tacho_error *error)
{
	notebook->failure = error_first(notebook->failure, error);
}

/* After a failure the program goes on, and what was written stays. */
static struct tacho_error *give_up_if(struct notebook *notebook, struct tacho_error *error)
{
	if (!error)
		return NULL;
	notebook->has_failed = true;
	channel_set_paused(&agent.channel, true);
	close_all(notebook);
	return error;
}

static struct tacho_error *open_if_need_be(struct notebook *notebook)
{
	if (notebook->is_open)
		return NULL;
	notebook->is_open = true;
	TRY(open_output(notebook));
	TRY(capture_open_channel(&notebook->capture, &notebook->options, &agent.channel));
	TRY(pipeline_start(&notebook->pipeline, &notebook->capture, &notebook->output));
	return output_publish(&notebook->output);
}

struct tacho_error *notebook_advance(struct notebook *notebook)
{
	if (notebook->has_failed || !channel_has_samples(&agent.channel))
		return NULL;
	return give_up_if(notebook,
			  open_if_need_be(notebook) ?: pipeline_advance(&notebook->pipeline));
}

static struct tacho_error *switch_files(struct notebook *notebook)
{
	TRY(open_if_need_be(notebook));
	notebook->pipeline.wants_switch = true;
	return pipeline_await_switch(&notebook->pipeline);
}

static bool is_same_file(const char *one, const char *other)
{
	struct stat first, second;

	return stat(one, &first) == 0 && stat(other, &second) == 0 &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static struct tacho_error *move_dump(struct notebook *notebook, const char *path)
{
	const char *stamped = buffer_string(&notebook->output.last_path);
	scoped_safe_path from = { 0 };
	scoped_safe_path to = { 0 };

	if (is_same_file(path, notebook->options.output))
		return error_advise(
			error_new(EINVAL, "cannot move the samples to %s, where sampling goes on",
				  path),
			"they are in %s", stamped);
	if (!safe_path_find(&from, stamped) || !safe_path_find(&to, path) ||
	    renameat(from.directory, from.name, to.directory, to.name))
		return error_advise(safe_path_error(errno, "move the samples to", path, ""),
				    "they are in %s", stamped);
	notice(&notebook->notices, "moved it to %s", path);
	return NULL;
}

struct tacho_error *notebook_dump(struct notebook *notebook, const char *path)
{
	if (notebook->has_failed)
		return take(notebook->failure)
			       ?: error_advise(error_new(EIO, "writing has failed before"),
					       "stop the agent, and start it again");
	TRY(give_up_if(notebook, switch_files(notebook)));
	return path ? move_dump(notebook, path) : NULL;
}

/* The kernel's own time for it may be from before the run began, and the next program would replace
 * it. */
static void date_exactly(const char *path)
{
	struct timespec times[] = { { .tv_nsec = UTIME_OMIT },
				    timespec_of(clock_ns(CLOCK_REALTIME)) };
	scoped_safe_path place = { 0 };

	if (safe_path_find_target(&place, path))
		utimensat(place.directory, place.name, times, AT_SYMLINK_NOFOLLOW);
}

static void mention_totals(struct notebook *notebook, const struct record_summary *summary)
{
	const struct rusage *before = &notebook->usage_before;
	struct rusage after;

	getrusage(RUSAGE_SELF, &after);
	channel_explain_gaps(
		&agent.channel, timeval_ns(after.ru_utime) - timeval_ns(before->ru_utime),
		timeval_ns(after.ru_stime) - timeval_ns(before->ru_stime), &notebook->notices);
	notice(&notebook->notices, "%lu samples, %lu lost, in %s", summary->counts.samples,
	       summary->counts.lost,
	       summary->files > 1 ? "several files" : notebook->options.output);
}

struct tacho_error *notebook_finish(struct notebook *notebook, bool even_if_empty)
{
	struct record_summary summary = { 0 };

	if (notebook->has_failed ||
	    !(notebook->is_open || even_if_empty || channel_has_samples(&agent.channel)))
		return take(notebook->failure);
	struct tacho_error *error =
		open_if_need_be(notebook) ?: pipeline_finish(&notebook->pipeline, &summary);

	close_all(notebook);
	if (!error) {
		date_exactly(notebook->options.output);
		mention_totals(notebook, &summary);
	}
	return error_first(take(notebook->failure), error);
}
