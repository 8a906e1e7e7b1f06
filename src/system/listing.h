/* The entries of a directory of /sys. */
#pragma once

#include "base/name_list.h"

/* Appends them to `out`, unsorted and without hidden ones. False with errno set on failure. */
PRINTF_LIKE(2) bool listing_read(struct name_list *out, const char *path_format, ...);
