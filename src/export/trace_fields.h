/* A tracepoint's payload, field by field. Fields that lie outside it are left out. */
#pragma once

#include "recording/trace_formats.h"

/* "name=value name=value" */
void add_trace_fields(struct buffer *out, const struct trace_formats *formats,
		      const struct trace_format *format, struct cursor payload);
void add_trace_object(struct buffer *out, const struct trace_formats *formats,
		      const struct trace_format *format, struct cursor payload);
