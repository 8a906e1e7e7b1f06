/* One-line remarks that a library leaves to its caller to show. */
#include "base/notice.h"

#include <stdarg.h>
#include <stdio.h>

void notice(const struct notices *notices, const char *format, ...)
{
	char text[1024];
	va_list args;

	if (!notices || !notices->show)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	notices->show(notices->context, text);
}
