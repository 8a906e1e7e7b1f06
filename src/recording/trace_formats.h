/* The layouts of a recording's tracepoints, read from its tracing data. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/intern.h"

enum trace_field_kind {
	TRACE_NUMBER,
	TRACE_NUMBERS,
	TRACE_STRING,
};

enum trace_field_place {
	TRACE_IN_PLACE,
	TRACE_FROM_START, /* the field gives a size, and an offset from the start of the payload */
	TRACE_FROM_FIELD, /* likewise, from its own end */
};

struct trace_field {
	const char *name;
	uint32_t offset, size;
	uint8_t width; /* of one number */
	bool is_signed;
	enum trace_field_kind kind;
	enum trace_field_place place;
};

struct trace_format {
	uint64_t id;
	const char *system, *name;
	const char *text;		  /* as the kernel gave it, and not to be trusted */
	ARRAY(struct trace_field) fields; /* without those that all tracepoints have */
	bool prints_functions;
};

/* A zeroed one is empty. */
struct trace_formats {
	ARRAY(struct trace_format) all;
	struct map by_id; /* the index, plus 1 */
	bool is_big_endian;
	uint8_t long_size;
	const char *kernel_strings; /* the text of printk_formats; may be NULL */
	struct string_pool strings;
};

/* Keeps the formats that come before any damage, and no pointer into `tracing_data`. */
struct tacho_error *trace_formats_load(struct trace_formats *formats,
				       const struct buffer *tracing_data);
void trace_formats_deinit(struct trace_formats *formats);
/* NULL if there is none. */
const struct trace_format *trace_formats_find(const struct trace_formats *formats, uint64_t id);

/* Has failed if they lie outside the payload. */
struct cursor trace_field_bytes(const struct trace_formats *formats,
				const struct trace_field *field, struct cursor payload);
/* Takes one number from a field's bytes, with its sign extended. */
uint64_t trace_field_number(const struct trace_formats *formats, const struct trace_field *field,
			    struct cursor *bytes);
