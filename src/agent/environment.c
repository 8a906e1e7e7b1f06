/* The variables that bring the agent into a program. */
#include "agent/environment.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#include "agent/state.h"
#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"
#include "process/preload.h"

enum {
	/* Of the variable with the restrictions. */
	MOST_BYTES = 64
};

static const char *const names[] = { CHANNEL_VARIABLE, OPTIONS_VARIABLE, ORIGIN_VARIABLE };

static struct {
	char *variables[COUNT_OF(names)]; /* as NAME=VALUE, or NULL */
	const char *name;		  /* the loader's for the agent */
	char *path;			  /* absolute */
	struct stat file;
	bool is_hidden;
} heritage;

static const char *value_of(const char *variable, const char *name)
{
	size_t length = strlen(name);

	return strncmp(variable, name, length) == 0 && variable[length] == '='
		       ? variable + length + 1
		       : NULL;
}

static bool is_same(const char *item, size_t length, const char *text)
{
	return text && strlen(text) == length && memcmp(item, text, length) == 0;
}

static bool is_our_item(const char *item, size_t length)
{
	return is_same(item, length, heritage.name) || is_same(item, length, heritage.path) ||
	       is_same(item, length, file_base_name(heritage.name)) ||
	       is_same(item, length, ANY_LINK_ORDER);
}

static bool is_list(const char *variable)
{
	return value_of(variable, PRELOAD_VARIABLE) || value_of(variable, SANITIZER_VARIABLE);
}

/* Copies a list without our items, and gives the end of the copy. */
static char *copy_others(char *to, const char *variable)
{
	const char *from = strchr(variable, '=') + 1;
	char *start = mempcpy(to, variable, (size_t)(from - variable));

	for (to = start; *from;) {
		size_t length = strcspn(from, " :"), with_separator = length + (from[length] != 0);

		if (!is_our_item(from, length))
			to = mempcpy(to, from, with_separator);
		else if (!from[length] && to > start)
			to--;
		from += with_separator;
	}
	*to = '\0';
	return to;
}

/* What the program is to see in its place, or NULL. It is kept for good. */
static char *without_agent(char *variable)
{
	char *copy = is_list(variable) ? malloc(strlen(variable) + 1) : NULL;

	if (!copy)
		return variable;
	char *end = copy_others(copy, variable);

	if (!same_string(copy, variable) && end != strchr(copy, '=') + 1)
		return copy;
	bool is_unchanged = same_string(copy, variable);

	free(copy);
	return is_unchanged ? variable : NULL;
}

static bool keep_if_ours(char *variable)
{
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (value_of(variable, names[i])) {
			/* A program may write its title over the original. */
			heritage.variables[i] = heritage.variables[i] ?: strdup(variable);
			return true;
		}
	}
	return value_of(variable, RESTRICTIONS_VARIABLE);
}

static bool is_preloaded(void)
{
	for (char **variable = environ; variable && *variable; variable++)
		for (const char *at = value_of(*variable, PRELOAD_VARIABLE); at && *at;
		     at += strcspn(at, " :"), at += *at != 0)
			if (is_our_item(at, strcspn(at, " :")))
				return true;
	return false;
}

/*
 * The array keeps its end, behind which some programs look for the auxiliary vector. Go reads it
 * from its old start, and passes over empty entries.
 */
void environment_hide(void)
{
	struct dl_find_object found;

	if (_dl_find_object((void *)environment_hide, &found))
		return;
	heritage.name = found.dlfo_link_map->l_name;
	if (!(heritage.is_hidden = is_preloaded()))
		return;
	char **end = environ;

	while (*end)
		end++;
	char **start = end;

	while (end != environ) {
		char *variable = *--end,
		     *kept = keep_if_ours(variable) ? NULL : without_agent(variable);

		*end = "";
		if (kept)
			*--start = kept;
	}
	environ = start;
}

void environment_bequeath(const char *name, const char *value)
{
	for (size_t i = 0; i < COUNT_OF(names) && heritage.is_hidden; i++) {
		if (!same_string(name, names[i]))
			continue;
		free(heritage.variables[i]);
		if (asprintf(&heritage.variables[i], "%s=%s", name, value) < 0)
			heritage.variables[i] = NULL;
	}
	if (!heritage.is_hidden)
		setenv(name, value, true);
}

void environment_offer_agent(void)
{
	if (!heritage.is_hidden)
		return;
	heritage.path =
		*heritage.name == '/' ? strdup(heritage.name) : realpath(heritage.name, NULL);
	if (heritage.path && (strpbrk(heritage.path, " :") || stat(heritage.path, &heritage.file)))
		free(take(heritage.path));
}

bool environment_offers_agent(void)
{
	return heritage.path;
}

/* access() judges as the loader will, without the capabilities that an exec drops. */
bool environment_is_agent_in_reach(void)
{
	const char *channel = heritage.variables[0];
	struct stat file;
	struct statfs mount;

	if (access(heritage.path, R_OK) ||
	    (channel && access(value_of(channel, CHANNEL_VARIABLE), R_OK | W_OK)))
		return false;
	scoped_fd fd = open(heritage.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	return fd >= 0 && fstat(fd, &file) == 0 && file.st_dev == heritage.file.st_dev &&
	       file.st_ino == heritage.file.st_ino && fstatfs(fd, &mount) == 0 &&
	       !(mount.f_flags & ST_NOEXEC);
}

static size_t most_variables(char *const *given)
{
	size_t count = COUNT_OF(names) + 4;

	for (; given && *given; given++)
		count++;
	return count;
}

size_t environment_size(char *const *given)
{
	size_t size =
		most_variables(given) * sizeof(char *) + strlen(heritage.path) + 3 * MOST_BYTES;

	for (; given && *given; given++)
		size += is_list(*given) ? strlen(*given) + 1 : 0;
	return size;
}

static const char *find(char *const *given, const char *name)
{
	const char *found = NULL;

	for (; given && *given; given++)
		found = value_of(*given, name) ? *given : found;
	return found;
}

bool environment_only_lists_libraries(char *const *given)
{
	return find(given, "LD_TRACE_LOADED_OBJECTS");
}

struct copy {
	char **next, *text;
};

static void add_list(struct copy *copy, char *const *given, const char *name, const char *item)
{
	const char *variable = find(given, name);
	char *end = variable ? copy_others(copy->text, variable)
			     : stpcpy(stpcpy(copy->text, name), "=");

	if (item)
		end = stpcpy(stpcpy(end, end == copy->text + strlen(name) + 1 ? "" : ":"), item);
	if (item || variable)
		*copy->next++ = copy->text;
	copy->text = end + 1;
}

char **environment_copy(char *const *given, bool with_agent, void *room)
{
	struct copy copy = { room, (char *)room + most_variables(given) * sizeof(char *) };
	struct restrictions restrictions = allowed_here();

	/* A `tacho record` of the program's own has seen to its command. */
	if (find(given, CHANNEL_VARIABLE) && heritage.variables[0] != NULL &&
	    !same_string(find(given, CHANNEL_VARIABLE), heritage.variables[0]))
		return (char **)given;
	for (char *const *at = given; at && *at; at++)
		if (!is_list(*at) && !value_of(*at, RESTRICTIONS_VARIABLE))
			*copy.next++ = *at;
	add_list(&copy, given, PRELOAD_VARIABLE, with_agent ? heritage.path : NULL);
	add_list(&copy, given, SANITIZER_VARIABLE, with_agent ? ANY_LINK_ORDER : NULL);
	for (size_t i = 0; with_agent && i < COUNT_OF(names); i++)
		if (heritage.variables[i] && !find(given, names[i]))
			*copy.next++ = heritage.variables[i];
	if (with_agent) {
		snprintf(copy.text, MOST_BYTES, RESTRICTIONS_VARIABLE "=%u %u",
			 restrictions.filters, restrictions.forbidden);
		*copy.next++ = copy.text;
	}
	*copy.next = NULL;
	return room;
}
