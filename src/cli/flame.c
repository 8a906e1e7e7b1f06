/* tacho flame */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <strings.h>

#include "base/draft.h"
#include "base/safe_path.h"
#include "base/scoped.h"
#include "base/text.h"
#include "cli/messages.h"
#include "cli/output_file.h"
#include "cli/progress.h"
#include "cli/record.h"
#include "cli/record_summary.h"
#include "cli/record_table.h"
#include "cli/target_or_input.h"
#include "export/columns.h"
#include "export/title.h"
#include "flame/page.h"
#include "flame/svg.h"

enum {
	OPTION_PAGE = FIRST_OWN_OPTION,
	OPTION_OPEN,
	OPTION_DIFF,
	OPTION_SAVE,
	OPTION_TITLE,
	OPTION_FULL_COMMAND,
	OPTION_NO_SOURCE,
	OPTION_SOURCE_PATH,
	OPTION_SILENT,
};

struct settings {
	const char *output, *old, *saved, *title;
	bool opens, full_command, without_source, is_quiet;
	struct source_search search;
	struct output_file file;
	struct name_list notices;		  /* for the page to repeat */
	int scratch;				  /* a recording that is not to be kept, or -1 */
	struct buffer scratch_name, scratch_path; /* for messages, and for reading it */
};

static void settings_deinit(struct settings *settings)
{
	fd_release(&settings->scratch);
	output_file_deinit(&settings->file);
	name_list_deinit(&settings->notices);
	buffer_deinit(&settings->scratch_name);
	buffer_deinit(&settings->scratch_path);
}

static struct tacho_error *apply(const struct arguments *arguments, void *context)
{
	struct settings *settings = context;
	int id = arguments->option->id;

	settings->opens |= id == OPTION_OPEN;
	settings->full_command |= id == OPTION_FULL_COMMAND;
	settings->without_source |= id == OPTION_NO_SOURCE;
	settings->is_quiet |= id == OPTION_SILENT;
	if (id == OPTION_PAGE)
		settings->output = arguments->value;
	else if (id == OPTION_DIFF)
		settings->old = arguments->value;
	else if (id == OPTION_SAVE)
		settings->saved = arguments->value;
	else if (id == OPTION_TITLE)
		settings->title = arguments->value;
	else if (id == OPTION_SOURCE_PATH)
		settings->search.directory = arguments->value;
	return NULL;
}

static void keep_notice(void *context, const char *text)
{
	struct settings *settings = context;

	name_list_add(&settings->notices, "%s", text);
	if (!settings->is_quiet)
		notice(&terminal_notices, "%s", text);
}

static bool wants_picture(const struct settings *settings)
{
	const char *dot = strrchr(settings->output, '.');

	return dot && strcasecmp(dot, ".svg") == 0;
}

static bool writes_file(const struct settings *settings)
{
	return !same_string(settings->output, "-");
}

static struct tacho_error *check_combination(const struct settings *settings, bool records)
{
	const struct conflict conflicts[] = {
		{ settings->saved && !records, "--save has no recording to keep",
		  "give -p, -a or `-- COMMAND` without -i" },
		{ settings->saved && (same_string(settings->saved, settings->output) ||
				      same_string(settings->saved, "-")),
		  "--save needs a file of its own", "write --save perf.data" },
		{ settings->saved && settings->old && same_string(settings->saved, settings->old),
		  "--save would replace the recording that --diff names",
		  "save it under another name" },
		{ settings->opens && !writes_file(settings), "--open needs a file",
		  "give -o a name" },
	};

	return arguments_first_conflict(conflicts, COUNT_OF(conflicts));
}

/* It has no name, so nothing is left however tacho ends. On disk, as it may grow large. */
static struct tacho_error *open_scratch(struct settings *settings, struct record_options *options)
{
	const char *parent = getenv("TMPDIR");

	parent = parent && *parent ? parent : "/tmp";
	scoped_fd at = safe_path_open_directory(AT_FDCWD, parent);

	settings->scratch = at < 0 ? -1 : draft_open_scratch(at);
	if (settings->scratch < 0)
		return safe_path_error(errno, "record into", parent,
				       "set TMPDIR, or name a file with --save");
	buffer_printf(&settings->scratch_name, "the recording in %s", parent);
	buffer_printf(&settings->scratch_path, "/proc/self/fd/%d", settings->scratch);
	options->output = buffer_string(&settings->scratch_name);
	options->output_fd = &settings->scratch;
	options->fills_cache = false;
	return buffer_error(&settings->scratch_name) ?: buffer_error(&settings->scratch_path);
}

static struct tacho_error *record(struct settings *settings, struct target_or_input *choice)
{
	struct record_options *options = &choice->recording.options;
	struct record_summary summary;

	options->output = settings->saved;
	TRY(settings->saved ? NULL : open_scratch(settings, options));
	TRY(record_with_status(options, !settings->is_quiet, &summary));
	/* The page has these from the recording, weighed as its table is. */
	struct record_options on_terminal = *options;

	on_terminal.notices = &terminal_notices;
	if (!settings->is_quiet)
		record_summary_warn(&on_terminal, &summary);
	if (summary.exit_status && records_command(options))
		notice(options->notices, "the command ended with status %d", summary.exit_status);
	if (!array_add(&choice->request.inputs,
		       settings->saved ?: buffer_string(&settings->scratch_path)))
		return error_no_memory();
	return reading_request_finish(&choice->request);
}

static void open_in_browser(const char *path)
{
	const char *program = getenv("BROWSER");
	scoped_memory char *absolute = realpath(path, NULL);
	posix_spawnattr_t attributes;
	sigset_t none, all;
	pid_t child;

	program = program && *program ? program : "xdg-open";
	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
						      POSIX_SPAWN_SETSID);
	int errnum = absolute ? posix_spawnp(&child, program, NULL, &attributes,
					     (char *[]){ (char *)program, absolute, NULL }, environ)
			      : errno;

	posix_spawnattr_destroy(&attributes);
	if (errnum)
		notice(&terminal_notices, "cannot run %s: %s; open %s yourself, or set BROWSER",
		       program, strerror(errnum), path);
}

static struct tacho_error *finish(struct settings *settings, const struct sample_source *source)
{
	TRY(output_file_finish(&settings->file));
	if (!settings->is_quiet)
		notice(&terminal_notices, "%s sample%s drawn in %s",
		       grouped(source->totals.all.samples).text,
		       source->totals.all.samples == 1 ? "" : "s", settings->output);
	if (settings->opens)
		open_in_browser(settings->output);
	return NULL;
}

static struct tacho_error *draw(const struct reading_request *request, void *context,
				struct sink *standard_output)
{
	struct settings *settings = context;
	struct sink *sink = writes_file(settings) ? &settings->file.sink : standard_output;
	struct source_options options = request->source;
	scoped(sample_source_release) struct sample_source *source = NULL;
	scoped(sample_source_release) struct sample_source *old = NULL;
	scoped(flame_graph_deinit) struct flame_graph graph = { 0 };
	scoped_buffer title = { 0 };

	options.wants_lines = !wants_picture(settings);
	TRY(sample_source_open(&options, &source));
	options.paths = &settings->old;
	options.path_count = 1;
	options.wants_lines = false;
	TRY(settings->old ? sample_source_open(&options, &old) : NULL);
	TRY(flame_graph_load(&graph, source, old, !wants_picture(settings)));
	if (settings->title)
		buffer_text(&title, settings->title);
	else
		title_add(&title, source, settings->full_command);
	TRY(buffer_error(&title));
	if (wants_picture(settings))
		TRY(flame_write_svg(&graph, buffer_string(&title), &settings->notices,
				    options.notices, sink));
	else
		TRY(flame_write_page(&graph,
				     &(struct page_options){
					     buffer_string(&title), &settings->notices,
					     settings->without_source ? NULL : &settings->search },
				     sink));
	return writes_file(settings) ? finish(settings, source) : NULL;
}

/* What can fail is tried before a long run is recorded. */
static struct tacho_error *get_ready(struct settings *settings, struct target_or_input *choice)
{
	if (settings->old && !same_string(settings->old, "-") && access(settings->old, R_OK))
		return source_open_error(settings->old, errno);
	TRY(writes_file(settings) ? output_file_open(&settings->file, settings->output) : NULL);
	return choice->records ? record(settings, choice) : NULL;
}

static int run(struct arguments *arguments)
{
	scoped(settings_deinit) struct settings settings = { .output = "flame.html",
							     .scratch = -1 };
	scoped(target_or_input_deinit) struct target_or_input choice = { 0 };
	struct notices notices = { keep_notice, &settings };
	struct reading_command reading = { .apply = apply,
					   .open_and_print = draw,
					   .settings = &settings };
	struct tacho_error *error = target_or_input_read(&choice, arguments, &reading, &notices)
					    ?: check_combination(&settings, choice.records);

	if (error)
		return arguments_fail(arguments, error);
	columns_set_locale();
	return fail(get_ready(&settings, &choice) ?: reading_execute(&choice.request, &reading),
		    EXIT_FAILURE);
}

static const struct option options[] = {
	{ OPTION_INPUT, 'i', "input", VALUE_REQUIRED, "FILE",
	  .help = "draw a recording or a text profile; several are merged (default: perf.data)" },
	{ OPTION_PAGE, 'o', "output", VALUE_REQUIRED, "FILE",
	  .help = "the page (default: flame.html), a picture if it ends in .svg, or - for standard "
		  "output" },
	{ OPTION_OPEN, 0, "open", .help = "open it with BROWSER, or else xdg-open" },
	{ OPTION_DIFF, 0, "diff", VALUE_REQUIRED, "OLD",
	  .help = "colour by the change since this recording" },
	{ OPTION_SAVE, 0, "save", VALUE_REQUIRED, "FILE", .help = "keep the recording too" },
	{ OPTION_TITLE, 0, "title", VALUE_REQUIRED, "TEXT",
	  .help = "the heading (default: the program, and the files among its arguments)" },
	{ OPTION_FULL_COMMAND, 0, "full-command",
	  .help = "put all arguments into the heading, though they may hold secrets" },
	{ OPTION_NO_SOURCE, 0, "no-source", .help = "put no source text into the page" },
	{ OPTION_SOURCE_PATH, 0, "source-path", VALUE_REQUIRED, "DIR",
	  .help = "take source files from under here, by any ending of their paths" },
	{ OPTION_SILENT, 'q', "quiet", .help = "print nothing but errors" },
	{ 0 },
};

const struct command command_flame = {
	.name = "flame",
	.summary = "draw a flame graph of a command, a process or a recording",
	.usage = "[OPTIONS] [-- COMMAND [ARGUMENTS] | -p PID | -i FILE]",
	.description =
		"Writes one HTML file that needs no network: a flame graph, a timeline of the\n"
		"threads, and each function's callers, callees and hot lines. With a command or a\n"
		"target it records first, as `tacho record` does. When it reads a file, --event,\n"
		"--pid, --tid and --cpu are filters, and -c is --comms.\n",
	.examples = "  tacho flame --open -- ./program input.txt\n"
		    "  tacho flame -p 1234 --duration 10 --off-cpu\n"
		    "  tacho flame -i new.data --diff old.data -o change.html\n"
		    "  tacho flame --focus parse -o parse.svg\n",
	.options = options,
	.shared_options = sampling_options,
	.more_options = reading_options,
	.run = run,
};
