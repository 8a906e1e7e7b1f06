/*
 * Where a file is written. Another user's symbolic link could steer the writing, so root
 * follows none, in any part of a path. Each function fails with errno set, for safe_path_error().
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* An entry, which need not exist, in a directory that is held so that it cannot be exchanged. */
struct safe_path {
	int directory;
	char *path;	  /* as given, or where its last link leads; NULL if there is no place */
	const char *name; /* in the directory; part of `path` */
};

/* The entry that `path` names, even if that is a link. */
bool safe_path_find(struct safe_path *place, const char *path);
/* The entry that it leads to. */
bool safe_path_find_target(struct safe_path *place, const char *path);
/* Accepts a zeroed one, and one that was not found. */
void safe_path_deinit(struct safe_path *place);
#define scoped_safe_path __attribute__((cleanup(safe_path_deinit))) struct safe_path

/* As open(). A new file gets what the umask allows. */
int safe_path_open(const char *path, int flags);
/* As openat() with O_PATH. */
int safe_path_open_directory(int at, const char *path);
/* Whether an entry is a regular file that starts with `magic`, a text of at most 16 bytes. */
bool entry_starts_with(int directory, const char *name, const char *magic);

/* Says that one cannot `verb` the path. `remedy` is for causes other than a link. */
struct tacho_error *safe_path_error(int errnum, const char *verb, const char *path,
				    const char *remedy);
