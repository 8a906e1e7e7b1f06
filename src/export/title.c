/*
 * What a viewer calls a profile. Only the recorder can know which arguments named files. No file is
 * looked for here, or a recording from someone else could ask which ones this machine has.
 */
#include "export/title.h"

#include <fnmatch.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"

static bool is_recorder(const char *name)
{
	return fnmatch("@(perf|tacho|simpleperf)?([-_.]*)", name, FNM_EXTMATCH) == 0;
}

/* One that is missing here has its value taken for the program, which gives nothing away. */
static bool takes_next_word(const char *option)
{
	static const char *const with_value[] = {
		"affinity",
		"branch-filter",
		"broker",
		"call-graph",
		"cgroup",
		"clockid",
		"control",
		"count",
		"cpu",
		"delay",
		"duration",
		"engine",
		"event",
		"filter",
		"freq",
		"max-size",
		"mmap-flush",
		"mmap-pages",
		"output",
		"pid",
		"proc-map-timeout",
		"realtime",
		"save",
		"switch-max-files",
		"synth",
		"switch-output-event",
		"tid",
		"title",
		"uid",
		"vmlinux",
	};

	if (option[1] != '-') {
		/* The last three take a value only if it is attached. */
		const char *letter = strpbrk(option, "cCDefFGjkmoprtuISz");

		return letter && !letter[1] && !strchr("ISz", *letter);
	}
	for (size_t i = 0; i < COUNT_OF(with_value); i++)
		if (same_string(option + 2, with_value[i]))
			return true;
	return false;
}

/* The list of ids that follows -p or -t, if the option is one of those. */
static const char *ids_of(const char *option, const char *next)
{
	const char *value = NULL;

	if (fnmatch("--[pt]id?(=*)", option, FNM_EXTMATCH) == 0)
		value = strchr(option, '=') ? strchr(option, '=') + 1 : next;
	else if (fnmatch("-*([gq])[pt]*", option, FNM_EXTMATCH) == 0)
		value = strpbrk(option, "pt")[1] ? strpbrk(option, "pt") + 1 : next;
	return value && fnmatch("+([0-9,])", value, FNM_EXTMATCH) == 0 ? value : NULL;
}

/*
 * Its index, or 0 if no other program was run. A later "--" may be that program's own. `ids` is set
 * if the recorder attached to something else.
 */
static size_t find_program(const char *const *words, size_t count, const char **ids)
{
	size_t at = 1;

	if (!is_recorder(file_base_name(words[0])))
		return 0;
	while (at < count && !same_string(words[at], "record") && !same_string(words[at], "flame"))
		at++;
	for (at++; at < count && *words[at] == '-'; at += 1 + takes_next_word(words[at])) {
		if (same_string(words[at], "--"))
			return at + 1 < count ? at + 1 : 0;
		*ids = ids_of(words[at], at + 1 < count ? words[at + 1] : NULL) ?: *ids;
	}
	return at < count ? at : 0;
}

/* A program may have put all its arguments into its first word. */
static void add_name(struct buffer *out, const char *word, bool without_directory)
{
	const char *end = word + strcspn(word, " \t\n=");
	const char *slash = without_directory ? memrchr(word, '/', (size_t)(end - word)) : NULL;
	const char *start = slash ? slash + 1 : word;

	buffer_add(out, start, (size_t)(end - start));
}

void title_add(struct buffer *out, const struct sample_source *source, bool full_command)
{
	const struct description *description = sample_source_description(source);
	const char *const *words = description->command_line.items;
	size_t count = description->command_line.count;

	if (!count) {
		buffer_text(out, source->first->path);
		return;
	}
	const uint64_t *stored = description->public_words.items;
	size_t stored_count = description->public_words.count, next = 1;
	const char *ids = NULL;
	size_t found = find_program(words, count, &ids);
	size_t program = stored_count && *stored < count ? *stored : found;

	/* A command beside the ids only says how long to record. */
	if (ids && !full_command) {
		buffer_printf(out, "pid %s", ids);
		return;
	}
	if (full_command || (stored_count && program))
		buffer_text(out, program ? words[program] : file_base_name(words[0]));
	else
		add_name(out, words[program], !program);
	for (size_t i = program + 1; i < count; i++) {
		bool names_file = next < stored_count && stored[next] == i;

		next += names_file;
		if (names_file || full_command)
			buffer_printf(out, " %s", words[i]);
	}
}
