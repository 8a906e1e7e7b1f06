/* Notices and errors, on standard error. */
#include "cli/messages.h"

#include <stdio.h>

#include "base/text.h"

/* A message may quote a name, which must not reach the terminal raw. */
static void print_line(const char *prefix, const char *text)
{
	scoped_buffer line = { 0 };

	text_add_printable(&line, text);
	const char *printable = buffer_string(&line);

	fprintf(stderr, "%s%s\n", prefix, line.failed ? "out of memory" : printable);
}

static void show_notice(void *context, const char *text)
{
	(void)context;
	print_line("tacho: ", text);
}

const struct notices stderr_notices = { .show = show_notice };

int fail(struct tacho_error *error, int status)
{
	if (!error)
		return 0;
	print_line("tacho: ", tacho_error_message(error));
	if (tacho_error_remedy(error))
		print_line("       ", tacho_error_remedy(error));
	tacho_error_free(error);
	return status;
}
