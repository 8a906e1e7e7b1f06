/* The options that every reading command has. */
#include "cli/reading_options.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/values.h"
#include "recording/trailer.h"

enum {
	OPTION_EVENT = OPTION_DSOS + 1,
	OPTION_PID,
	OPTION_TID,
	OPTION_SYMBOLS,
	OPTION_FOCUS,
	OPTION_IGNORE,
	OPTION_TIME,
	OPTION_LABEL,
	OPTION_PERCENTAGE,
	OPTION_INLINE,
	OPTION_NO_INLINE,
	OPTION_SYMFS,
	OPTION_KALLSYMS,
	OPTION_NO_PAGER,
};

#define LIST_IN_FILE "file://"
#define REPEAT_REMEDY "name each input once, or its samples would count double"

const struct option reading_options[] = {
	{ OPTION_INPUT, 'i', "input", VALUE_REQUIRED, "FILE",
	  .help = "a recording, folded stacks or `perf script` text; - for stdin; several are "
		  "merged (default: perf.data)" },
	{ OPTION_EVENT, 0, "event", VALUE_REQUIRED, "NAME", .help = "only this event" },
	{ OPTION_COMMS, 'c', "comms", VALUE_REQUIRED, "NAMES",
	  .help = "only threads of these names" },
	{ OPTION_PID, 0, "pid", VALUE_REQUIRED, "PIDS", .help = "only these processes" },
	{ OPTION_TID, 0, "tid", VALUE_REQUIRED, "TIDS", .help = "only these threads" },
	{ OPTION_DSOS, 'd', "dsos", VALUE_REQUIRED, "FILES", .help = "only these binaries" },
	{ OPTION_SYMBOLS, 'S', "symbols", VALUE_REQUIRED, "NAMES", .help = "only these functions" },
	{ OPTION_FOCUS, 0, "focus", VALUE_REQUIRED, "REGEX",
	  .help = "only stacks with a function that matches" },
	{ OPTION_IGNORE, 0, "ignore", VALUE_REQUIRED, "REGEX",
	  .help = "no stacks with a function that matches" },
	{ OPTION_CPU, 'C', "cpu", VALUE_REQUIRED, "CPUS", .help = "only these CPUs, as 0,2-3" },
	{ OPTION_TIME, 0, "time", VALUE_REQUIRED, "RANGE",
	  .help = "only this time: START,STOP in seconds, 20%-50%, or 10%/2 for the second tenth" },
	{ OPTION_LABEL, 0, "label", VALUE_REQUIRED, "TEXT",
	  .help = "only the samples that the program gave this label" },
	{ OPTION_PERCENTAGE, 0, "percentage", VALUE_REQUIRED, "OF",
	  "absolute (the default): shares count what was filtered out; or relative",
	  CHOICES("absolute", "relative") },
	{ OPTION_INLINE, 0, "inline", .help = "show inlined functions (the default)" },
	{ OPTION_NO_INLINE, 0, "no-inline", .help = "count inlined functions as their callers" },
	{ OPTION_SYMFS, 0, "symfs", VALUE_REQUIRED, "DIR",
	  .help = "look for binaries and debug files under this root" },
	{ OPTION_KALLSYMS, 0, "kallsyms", VALUE_REQUIRED, "FILE",
	  .help = "the recorded kernel's /proc/kallsyms" },
	{ OPTION_NO_PAGER, 0, "no-pager", .help = "send long output to no pager" },
	{ 0 },
};

void reading_request_init(struct reading_request *request, const struct notices *notices)
{
	*request = (struct reading_request){
		.source = { .filter = &request->filter, .wants_inlined = true, .notices = notices }
	};
}

void reading_request_deinit(struct reading_request *request)
{
	filter_deinit(&request->filter);
	free(request->inputs.items);
	free(request->operands.items);
}

/* As an editor may have saved it: with a BOM, CRLF or blank lines. */
static struct tacho_error *add_names_in_file(const char *path, struct name_list *names)
{
	FILE *file = fopen(path, "re");
	scoped_memory char *line = NULL;

	if (!file)
		return error_advise(error_os(errno, "cannot open %s", path),
				    "after " LIST_IN_FILE " comes a file with a name on each line");
	for (size_t size = 0; getline(&line, &size, file) > 0;) {
		const char *start =
			line + (starts_with(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
		size_t length = strlen(start += strspn(start, " \t"));

		while (length && isspace((unsigned char)start[length - 1]))
			length--;
		if (length)
			name_list_add(names, "%.*s", (int)length, start);
	}
	fclose(file);
	return NULL;
}

/* A comma inside brackets belongs to the name, as in pair<int, int>::swap. */
static size_t length_of_item(const char *list)
{
	size_t length = 0;
	int depth = 0;

	for (; list[length] && (list[length] != ',' || depth > 0); length++)
		depth += !!strchr("<(", list[length]) - !!strchr(">)", list[length]);
	/* That of operator< is never closed. */
	return depth > 0 ? strcspn(list, ",") : length;
}

static struct tacho_error *add_names(const struct arguments *arguments, struct name_list *names)
{
	size_t before = names->count;

	for (const char *at = arguments->value; *at; at += *at == ',') {
		size_t length = length_of_item(at);
		scoped_memory char *item = strndup(at, length);

		if (!item)
			return error_no_memory();
		if (starts_with(item, LIST_IN_FILE))
			TRY(add_names_in_file(item + strlen(LIST_IN_FILE), names));
		else if (length)
			name_list_add(names, "%s", item);
		at += length;
	}
	if (names->failed)
		return error_no_memory();
	return names->count > before ? NULL : arguments_bad_value(arguments, "at least one name");
}

static struct tacho_error *check_path(const struct arguments *arguments, bool wants_directory,
				      const char **out)
{
	struct stat status;

	*out = arguments->value;
	if (stat(*out, &status) == 0 && S_ISDIR(status.st_mode) == wants_directory)
		return NULL;
	return arguments_bad_value(arguments, "a %s that exists",
				   wants_directory ? "directory" : "file");
}

static struct tacho_error *apply_filter(struct filter *filter, const struct arguments *arguments)
{
	int choice;

	switch (arguments->option->id) {
	case OPTION_COMMS:
		return add_names(arguments, &filter->threads);
	case OPTION_DSOS:
		return add_names(arguments, &filter->files);
	case OPTION_SYMBOLS:
		return add_names(arguments, &filter->functions);
	case OPTION_PID:
		return value_ids_from(arguments, 0, &filter->pids);
	case OPTION_TID:
		return value_ids_from(arguments, 0, &filter->tids);
	case OPTION_FOCUS:
		return pattern_set(&filter->focus, arguments->value);
	case OPTION_IGNORE:
		return pattern_set(&filter->ignore, arguments->value);
	case OPTION_TIME:
		return time_ranges_add(&filter->times, arguments->value);
	case OPTION_CPU:
		filter->has_cpus = true;
		return cpus_parse(arguments->value, &filter->cpus);
	case OPTION_PERCENTAGE:
		TRY(arguments_choice(arguments, &choice));
		filter->is_relative = same_string(arguments->value, "relative");
		return NULL;
	case OPTION_EVENT:
		filter->event = arguments->value;
		return NULL;
	default:
		filter->label = arguments->value;
		return NULL;
	}
}

struct tacho_error *reading_request_apply(struct reading_request *request,
					  const struct arguments *arguments)
{
	switch (arguments->option->id) {
	case OPTION_INPUT:
		return array_add(&request->inputs, arguments->value) ? NULL : error_no_memory();
	case OPTION_INLINE:
	case OPTION_NO_INLINE:
		request->source.wants_inlined = arguments->option->id == OPTION_INLINE;
		return NULL;
	case OPTION_SYMFS:
		return check_path(arguments, true, &request->source.finder.symfs);
	case OPTION_KALLSYMS:
		return check_path(arguments, false, &request->source.finder.kallsyms);
	case OPTION_NO_PAGER:
		request->without_pager = true;
		return NULL;
	default:
		return apply_filter(&request->filter, arguments);
	}
}

struct tacho_error *reading_request_add_further(struct reading_request *request, const char *path)
{
	const char *suffix = strrchr(path, '.') ?: "";

	if (same_string(suffix, OLD_SUFFIX))
		notice(request->source.notices,
		       "%s is left out as an earlier recording; its own -i adds it", path);
	else if (!same_string(suffix, JOURNAL_SUFFIX) && !array_add(&request->inputs, path))
		return error_no_memory();
	return NULL;
}

static struct tacho_error *refuse_repeats(const struct word_list *inputs)
{
	struct stat status;
	scoped_memory struct {
		dev_t device;
		ino_t inode; /* 0 if not known */
	} *files = calloc(inputs->count + 1, sizeof(*files));

	if (!files)
		return error_no_memory();
	for (size_t i = 0; i < inputs->count; i++) {
		const char *path = inputs->items[i];

		if ((same_string(path, "-") ? fstat(STDIN_FILENO, &status) : stat(path, &status)) ==
		    0)
			files[i] = (typeof(*files)){ status.st_dev, status.st_ino };
		for (size_t earlier = 0; earlier < i; earlier++) {
			const char *other = inputs->items[earlier];

			if (same_string(other, path))
				return error_advise(error_new(EINVAL, "%s is given twice", path),
						    REPEAT_REMEDY);
			if (files[i].inode && files[i].inode == files[earlier].inode &&
			    files[i].device == files[earlier].device)
				return error_advise(error_new(EINVAL, "%s and %s are the same file",
							      other, path),
						    REPEAT_REMEDY);
		}
	}
	return NULL;
}

struct tacho_error *reading_request_finish(struct reading_request *request)
{
	static const char *const usual[] = { "perf.data" };
	const struct word_list *inputs = &request->inputs;

	TRY(refuse_repeats(inputs));
	request->source.paths = inputs->count ? inputs->items : usual;
	request->source.path_count = MAX(inputs->count, 1U);
	return NULL;
}
