/*
 * Small files of /proc and /sys. Everything in this folder takes a root directory, "" for this
 * machine, so that tests can describe other machines.
 */
#pragma once

#include "base/buffer.h"

/* The contents without trailing white space, kept in `storage`; NULL if unreadable. */
PRINTF_LIKE(3)
const char *sysfile_text(struct buffer *storage, const char *root, const char *path_format, ...);
long sysfile_number(const char *root, const char *path, long otherwise);
/* In "key: value" lines, where the value of `key` starts; NULL if absent. */
const char *sysfile_field(const char *text, const char *key);
