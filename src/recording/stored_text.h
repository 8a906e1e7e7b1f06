/* Text that a recording stores with its size, and perhaps without a terminator. */
#pragma once

#include "base/cursor.h"
#include "base/intern.h"
#include "base/scoped.h"

/* As intern(), for what comes before the first zero byte. A failed cursor gives "". */
static inline const char *intern_stored(struct string_pool *pool, struct cursor bytes)
{
	scoped_memory char *text = strndup(bytes.at ? (const char *)bytes.at : "", bytes.left);

	return text ? intern(pool, text) : NULL;
}
