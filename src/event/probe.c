/* Probes that exist only while their event is open. */
#include "event/probe.h"

#include <inttypes.h>

#include "base/file.h"
#include "elf/lookup.h"
#include "event/modifiers.h"
#include "event/terms.h"
#include "system/sysfile.h"

static bool is_return_probe(const struct item *item)
{
	return strncasecmp(item->text + 1, "ret", 3) == 0;
}

struct tacho_error *probe_pmu_missing(const char *name)
{
	return error_advise(error_new(ENOENT, "this kernel has no %s PMU", name),
			    "use Linux 4.17 or later, built with CONFIG_%cPROBE_EVENTS",
			    *name == 'u' ? 'U' : 'K');
}

static struct tacho_error *set_pmu(struct parser *parser, struct event *event, const char *name,
				   bool on_return)
{
	TRY(pmus_read(&parser->pmus, parser->root));
	const struct pmu *pmu = pmus_named(&parser->pmus, name);

	if (!pmu)
		return probe_pmu_missing(name);
	event->attr.type = pmu->type;
	return on_return ? term_set(&event->attr, pmu, "retprobe", 1) : NULL;
}

/* Cuts +OFFSET from the function. */
static struct tacho_error *take_offset(char *function, bool on_return, uint64_t *offset)
{
	char *number = function;

	*offset = 0;
	if (!*strsep(&number, "+") || (number && !parse_number(number, offset)))
		return error_advise(error_new(EINVAL, "the function or its offset is malformed"),
				    "write FUNCTION or FUNCTION+OFFSET, as in main+0x10");
	if (on_return && *offset)
		return error_advise(
			error_new(EINVAL, "a return probe must be at its function's start"),
			"leave out the offset");
	return NULL;
}

static struct tacho_error *locate_in_file(const char *path, char *function, bool on_return,
					  uint64_t *file_offset)
{
	int fd = file_open_regular(path);

	if (fd < 0)
		return error_advise(error_os(errno, "cannot read %s", path),
				    "name a program or a library that you may read");
	scoped(elf_release) struct elf_image *elf = elf_open(fd);
	struct elf_function found = { 0 };
	uint64_t offset;

	if (!elf)
		return error_advise(error_new(ENOEXEC, "%s is not an ELF file", path),
				    "name a compiled program or a library");
	TRY(take_offset(function, on_return, &offset));
	if (strncasecmp(function, "0x", 2) != 0 || !parse_number(function, &found.file_offset))
		TRY(elf_lookup_function(elf, function, &found));
	if (found.size && offset >= found.size)
		return error_advise(error_new(ERANGE, "the offset is past the end of the function"),
				    "'%s' has %" PRIu64 " bytes", function, found.size);
	if (__builtin_add_overflow(found.file_offset, offset, file_offset) ||
	    *file_offset >= elf->size)
		return error_advise(error_new(ERANGE, "the offset is past the end of the file"),
				    "give an offset in the file, not an address");
	return NULL;
}

/* Paths may hold colons, so the path is the longest start of the text that names a file. */
static char *find_end_of_path(char *text)
{
	char *last = strrchr(text, ':');

	for (char *colon = last; colon; colon = memrchr(text, ':', (size_t)(colon - text))) {
		*colon = '\0';
		bool exists = access(text, F_OK) == 0;

		*colon = ':';
		if (exists)
			return colon;
	}
	if (last && are_modifiers(last + 1))
		return memrchr(text, ':', (size_t)(last - text)) ?: last;
	return last;
}

static struct tacho_error *set_uprobe(struct parser *parser, struct event *event, const char *path,
				      char *function, bool on_return)
{
	uint64_t file_offset = 0;

	event->probe = realpath(path, NULL);
	if (!event->probe)
		return error_advise(error_os(errno, "cannot find %s", path),
				    "give the path of a program or a library");
	TRY(locate_in_file(event->probe, function, on_return, &file_offset));
	event->attr.config2 = file_offset;
	return set_pmu(parser, event, "uprobe", on_return);
}

static struct tacho_error *blame(struct tacho_error *error, const struct event *event)
{
	return error ? error_wrap(error, "cannot place '%s'", event->name) : NULL;
}

struct tacho_error *uprobe_parse(struct parser *parser, struct item *item)
{
	char *path = strchr(item->text, ':') + 1, *end = find_end_of_path(path);

	if (!end)
		return error_advise(
			error_new(EINVAL, "'%s' lacks a path or a function", item->text),
			"write uprobe:PATH:FUNCTION");
	item_cut_modifiers(item, strchr(end + 1, ':'));
	struct event *event = events_append(parser->events, item->text);

	if (!event)
		return error_no_memory();
	*end = '\0';
	return blame(set_uprobe(parser, event, path, end + 1, is_return_probe(item)), event);
}

/* Lines read "ADDRESS TYPE NAME", and a module's have a tab and more after that. */
static void list_kernel_functions(const char *root, struct name_list *out)
{
	scoped_buffer storage = { 0 };

	if (!sysfile_text(&storage, root, "/proc/kallsyms") || !storage.size)
		return;
	for (char *rest = (char *)storage.bytes; rest;) {
		char *line = strsep(&rest, "\n");

		strsep(&line, " ");
		const char *type = strsep(&line, " ");

		if (line && strpbrk(type, "tTwW"))
			name_list_add(out, "%s", strsep(&line, "\t"));
	}
}

static struct tacho_error *set_kprobe(struct parser *parser, struct event *event, char *function,
				      bool on_return)
{
	scoped_names functions = { 0 };
	const char *found;
	uint64_t offset;

	TRY(take_offset(function, on_return, &offset));
	TRY(set_pmu(parser, event, "kprobe", on_return));
	list_kernel_functions(parser->root, &functions);
	TRY(name_list_find(&functions, function, &found));
	/* Where the list is hidden, the kernel judges the name on opening. */
	if (!found && functions.count)
		return advise_nearest(
			error_new(ENOENT, "the kernel has no function '%s'", function), &functions,
			function,
			"/proc/kallsyms lists them; it may be inlined, or in a module "
			"that is not loaded");
	event->attr.config2 = offset;
	event->probe = strdup(found ?: function);
	return event->probe ? NULL : error_no_memory();
}

struct tacho_error *kprobe_parse(struct parser *parser, struct item *item)
{
	char *function = strchr(item->text, ':') + 1;

	item_cut_modifiers(item, strchr(function, ':'));
	struct event *event = events_append(parser->events, item->text);

	if (!event)
		return error_no_memory();
	return blame(set_kprobe(parser, event, function, is_return_probe(item)), event);
}
