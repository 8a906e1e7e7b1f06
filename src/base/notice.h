/* One-line remarks that a library leaves to its caller to show. */
#pragma once

#include "base/error.h"

struct notices {
	void (*show)(void *context, const char *text); /* may be NULL */
	void *context;
};

PRINTF_LIKE(2) void notice(const struct notices *notices, const char *format, ...);
