/* The layouts of a recording's tracepoints. tracing_data.c writes what this reads. */
#include "recording/trace_formats.h"

#include <ctype.h>

#include "base/scoped.h"
#include "base/text.h"
#include "recording/format.h"
#include "recording/stored_text.h"

static uint64_t take_number(const struct trace_formats *formats, struct cursor *c, size_t width)
{
	const uint8_t *bytes = cursor_take(c, 1, width);
	uint64_t value = 0;

	for (size_t i = 0; bytes && i < width; i++)
		value = value << 8 | bytes[formats->is_big_endian ? i : width - 1 - i];
	return value;
}

static struct cursor take_sized(const struct trace_formats *formats, struct cursor *c, size_t width)
{
	return cursor_split(c, take_number(formats, c, width));
}

static const char *after(const char *text, const char *key)
{
	const char *found = strstr(text, key);

	return found ? found + strlen(key) : "";
}

static bool is_width(uint64_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* The format of a dynamic array says nothing else about the size of its items. */
static uint8_t width_by_type(const struct trace_formats *formats, const char *type)
{
	if (strstr(type, "64") || strstr(type, "long long"))
		return 8;
	if (strstr(type, "long") || strchr(type, '*'))
		return is_width(formats->long_size) ? formats->long_size : 8;
	if (strstr(type, "32") || strstr(type, "int[") || strstr(type, "int "))
		return 4;
	return strstr(type, "16") || strstr(type, "short") ? 2 : 1;
}

static void classify(const struct trace_formats *formats, const char *type, const char *bounds,
		     struct trace_field *field)
{
	uint64_t count = bounds ? strtoul(bounds, NULL, 10) : 1;

	field->place = starts_with(type, "__data_loc")	? TRACE_FROM_START
		       : starts_with(type, "__rel_loc") ? TRACE_FROM_FIELD
							: TRACE_IN_PLACE;
	bool is_sized = field->place == TRACE_IN_PLACE && count && field->size;
	uint64_t width = is_sized ? field->size / count : width_by_type(formats, type);

	field->width = is_width(width) ? (uint8_t)width : 1;
	if (is_sized && !bounds && is_width(width))
		field->kind = TRACE_NUMBER;
	else if (field->width == 1 && strstr(type, "char") && !strstr(type, "unsigned"))
		field->kind = TRACE_STRING;
	else
		field->kind = TRACE_NUMBERS;
}

/* From "field:char comm[16]; offset:8; size:16; signed:0;", after the first colon. */
static bool add_field(struct trace_formats *formats, struct trace_format *format, char *line)
{
	struct trace_field field = { .offset = (uint32_t)strtoul(after(line, "offset:"), NULL, 10),
				     .size = (uint32_t)strtoul(after(line, "size:"), NULL, 10),
				     .is_signed = *after(line, "signed:") == '1' };
	char *end = strchrnul(line, ';'), *bounds = NULL;

	*end = 0;
	if (end > line && end[-1] == ']' && (bounds = strrchr(line, '[')))
		*(end = bounds++) = 0;
	char *name = end;

	while (name > line && (isalnum((unsigned char)name[-1]) || name[-1] == '_'))
		name--;
	if (!*name || starts_with(name, "common_"))
		return true;
	field.name = intern(&formats->strings, name);
	*name = 0;
	classify(formats, line, bounds, &field);
	return field.name && array_add(&format->fields, field);
}

static struct tacho_error *add_format(struct trace_formats *formats, const char *system,
				      struct cursor stored)
{
	const char *text = intern_stored(&formats->strings, stored);
	scoped_memory char *copy = text ? strdup(text) : NULL;

	if (!copy || !array_add(&formats->all, (struct trace_format){ .text = text }))
		return error_no_memory();
	struct trace_format *format = &formats->all.items[formats->all.count - 1];
	const char *name = after(text, "name: "), *print = after(text, "\nprint fmt:");

	format->id = strtoull(after(text, "\nID: "), NULL, 10);
	format->system = intern(&formats->strings, system);
	format->name = intern_stored(&formats->strings, cursor_over(name, strcspn(name, "\n")));
	format->prints_functions = strcasestr(print, "%ps") || strcasestr(print, "%pf");
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
		if (starts_with(line, "\tfield:") &&
		    !add_field(formats, format, line + strlen("\tfield:")))
			return error_no_memory();
	return format->system && format->name &&
			       map_put_number(&formats->by_id, format->id, formats->all.count)
		       ? NULL
		       : error_no_memory();
}

static struct tacho_error *add_system(struct trace_formats *formats, const char *system,
				      struct cursor *c)
{
	for (uint64_t count = take_number(formats, c, 4); count && !c->failed; count--) {
		struct cursor stored = take_sized(formats, c, 8);

		if (stored.left)
			TRY(add_format(formats, system, stored));
	}
	return NULL;
}

struct tacho_error *trace_formats_load(struct trace_formats *formats,
				       const struct buffer *tracing_data)
{
	struct cursor c = cursor_over(tracing_data->bytes, tracing_data->size);
	const void *magic = cursor_take(&c, strlen(TRACING_MAGIC), 1);

	if (!magic || memcmp(magic, TRACING_MAGIC, strlen(TRACING_MAGIC)) != 0)
		return NULL;
	cursor_string(&c); /* the version */
	formats->is_big_endian = cursor_u8(&c);
	formats->long_size = cursor_u8(&c);
	cursor_u32(&c); /* the size of a page */
	for (int header_file = 0; header_file < 2; header_file++) {
		cursor_string(&c);
		take_sized(formats, &c, 8);
	}
	TRY(add_system(formats, TRACER_SYSTEM, &c));
	for (uint64_t count = take_number(formats, &c, 4); count && !c.failed; count--)
		TRY(add_system(formats, cursor_string(&c), &c));
	take_sized(formats, &c, 4); /* kallsyms */
	formats->kernel_strings = intern_stored(&formats->strings, take_sized(formats, &c, 4));
	return NULL;
}

void trace_formats_deinit(struct trace_formats *formats)
{
	array_each(format, &formats->all)
		free(format->fields.items);
	free(formats->all.items);
	map_deinit(&formats->by_id);
	string_pool_deinit(&formats->strings);
	*formats = (struct trace_formats){ 0 };
}

const struct trace_format *trace_formats_find(const struct trace_formats *formats, uint64_t id)
{
	uint64_t number = map_get(&formats->by_id, id).number;

	return number ? &formats->all.items[number - 1] : NULL;
}

struct cursor trace_field_bytes(const struct trace_formats *formats,
				const struct trace_field *field, struct cursor payload)
{
	struct cursor c = payload;

	cursor_take(&c, field->offset, 1);
	if (field->place == TRACE_IN_PLACE)
		return cursor_split(&c, field->size ?: c.left);
	uint64_t location = take_number(formats, &c, 4);

	if (field->place == TRACE_FROM_START && !c.failed)
		c = payload;
	cursor_take(&c, location & UINT16_MAX, 1);
	return cursor_split(&c, location >> 16);
}

uint64_t trace_field_number(const struct trace_formats *formats, const struct trace_field *field,
			    struct cursor *bytes)
{
	uint64_t value = take_number(formats, bytes, field->width);
	uint64_t sign = field->is_signed ? BIT(63) >> (64 - 8 * field->width) % 64 : 0;

	return (value ^ sign) - sign;
}
