/* Errors that carry a cause and a remedy. */
#include "base/error.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct tacho_error {
	int errnum;
	char *message, *remedy;
	bool is_static; /* a flag, not an address: each library has its own */
};

static const struct tacho_error out_of_memory = { ENOMEM, "out of memory",
						  "free some memory, or raise `ulimit -v`", true };

struct tacho_error *error_no_memory(void)
{
	return (struct tacho_error *)&out_of_memory;
}

static struct tacho_error *compose(int errnum, const char *cause, const char *format, va_list args)
{
	struct tacho_error *error = calloc(1, sizeof(*error));
	char *text;

	if (!error || vasprintf(&text, format, args) < 0) {
		free(error);
		return error_no_memory();
	}
	int length =
		asprintf(&error->message, "%s%s%s", text, cause ? ": " : "", cause ? cause : "");

	free(text);
	if (length < 0) {
		free(error);
		return error_no_memory();
	}
	error->errnum = errnum;
	return error;
}

struct tacho_error *error_new(int errnum, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	struct tacho_error *error = compose(errnum, NULL, format, args);
	va_end(args);
	return error;
}

struct tacho_error *error_os(int errnum, const char *format, ...)
{
	char words[128];
	va_list args;

	va_start(args, format);
	struct tacho_error *error =
		compose(errnum, strerror_r(errnum, words, sizeof(words)), format, args);
	va_end(args);
	return error;
}

struct tacho_error *error_wrap(struct tacho_error *cause, const char *format, ...)
{
	va_list args;

	if (cause->is_static)
		return cause;
	va_start(args, format);
	struct tacho_error *error = compose(cause->errnum, cause->message, format, args);
	va_end(args);
	if (!error->is_static) {
		error->remedy = cause->remedy;
		cause->remedy = NULL;
	}
	tacho_error_free(cause);
	return error;
}

struct tacho_error *error_advise(struct tacho_error *error, const char *format, ...)
{
	va_list args;

	if (error->is_static)
		return error;
	free(error->remedy);
	va_start(args, format);
	if (vasprintf(&error->remedy, format, args) < 0)
		error->remedy = NULL;
	va_end(args);
	return error;
}

struct tacho_error *error_first(struct tacho_error *first, struct tacho_error *second)
{
	if (!first)
		return second;
	tacho_error_free(second);
	return first;
}

int tacho_error_errno(const struct tacho_error *error)
{
	return error->errnum;
}

const char *tacho_error_message(const struct tacho_error *error)
{
	return error->message;
}

const char *tacho_error_remedy(const struct tacho_error *error)
{
	return error->remedy;
}

void tacho_error_free(struct tacho_error *error)
{
	if (!error || error->is_static)
		return;
	free(error->message);
	free(error->remedy);
	free(error);
}
