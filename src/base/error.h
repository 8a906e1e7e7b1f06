/* Errors that carry a cause and a remedy. NULL means success. */
#pragma once

#include <errno.h>
#include <tacho/error.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

NEVER_NULL PRINTF_LIKE(2) struct tacho_error *error_new(int errnum, const char *format, ...);
/* As error_new, followed by the system's words for errnum. */
NEVER_NULL PRINTF_LIKE(2) struct tacho_error *error_os(int errnum, const char *format, ...);
NEVER_NULL struct tacho_error *error_no_memory(void);

/* These two consume their argument. */
NEVER_NULL PRINTF_LIKE(2) struct tacho_error *error_wrap(struct tacho_error *cause,
							 const char *format, ...);
NEVER_NULL PRINTF_LIKE(2) struct tacho_error *error_advise(struct tacho_error *error,
							   const char *format, ...);

/* Returns the first that is set and frees the other. */
struct tacho_error *error_first(struct tacho_error *first, struct tacho_error *second);

/* Leaves the calling function if the call fails. */
#define TRY(call)                                    \
	do {                                         \
		struct tacho_error *tried_ = (call); \
		if (tried_)                          \
			return tried_;               \
	} while (0)
