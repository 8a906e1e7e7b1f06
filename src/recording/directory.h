/* The files of a recording in directory form. */
#pragma once

#include "base/name_list.h"

#define DIRECTORY_HEAD "data"
#define PART_PREFIX "data."
/* perf takes whatever starts with PART_PREFIX for a part. */
#define DIRECTORY_JOURNAL "names"

/* Appends the names of the parts, by number. False with errno set on failure. */
bool directory_list_parts(const char *path, struct name_list *parts);
/* 0 if it holds just a recording; EISDIR if it is empty, else ENOTEMPTY; or another errno. */
int directory_check(int parent, const char *name);
/* Leaves alone a directory that fails the check. */
void directory_remove(int parent, const char *name);
