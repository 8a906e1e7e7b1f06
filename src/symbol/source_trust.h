/*
 * Which source files may be shown. Their paths come from a profile or from debug information, and
 * whoever made those could name any file of the reader's.
 */
#pragma once

#include "symbol/finder.h"

/*
 * Whether `path`, which the debug information of `binary` names, may be read where it is. That
 * information must be this machine's own, and the file one that its owner could read. `binary` is
 * NULL for a profile in text, which is never trusted.
 */
bool source_is_trusted(const char *path, struct known_file *binary);
/* Whether the path leads into the directory once `..` and links are followed. */
bool source_is_inside(const char *path, const char *directory);
