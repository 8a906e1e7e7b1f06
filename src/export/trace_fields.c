/* A tracepoint's payload, field by field. */
#include "export/trace_fields.h"

#include "base/scoped.h"
#include "base/text.h"
#include "export/digits.h"

static void add_value(struct buffer *out, const struct trace_formats *formats,
		      const struct trace_field *field, struct cursor bytes, bool as_json)
{
	if (field->kind == TRACE_STRING) {
		scoped_memory char *text = strndup((const char *)bytes.at, bytes.left);

		out->failed |= !text;
		(as_json ? text_add_json : text_add_printable)(out, text ?: "");
		return;
	}
	buffer_text(out, field->kind == TRACE_NUMBERS ? "[" : "");
	while (bytes.left >= field->width) {
		uint64_t value = trace_field_number(formats, field, &bytes);

		if (field->is_signed)
			add_signed(out, (int64_t)value, 0);
		else
			add_decimal(out, value, 0);
		buffer_text(out, bytes.left >= field->width ? "," : "");
	}
	buffer_text(out, field->kind == TRACE_NUMBERS ? "]" : "");
}

static void add_all(struct buffer *out, const struct trace_formats *formats,
		    const struct trace_format *format, struct cursor payload, bool as_json)
{
	/* The fields of a damaged format may all cover the same bytes. */
	const size_t start = out->size, most = MIB;

	array_each(field, &format->fields) {
		struct cursor bytes = trace_field_bytes(formats, field, payload);

		if (bytes.failed || out->size - start > most)
			continue;
		if (out->size > start)
			buffer_char(out, as_json ? ',' : ' ');
		(as_json ? text_add_json : text_add_printable)(out, field->name);
		buffer_char(out, as_json ? ':' : '=');
		add_value(out, formats, field, bytes, as_json);
	}
}

void add_trace_fields(struct buffer *out, const struct trace_formats *formats,
		      const struct trace_format *format, struct cursor payload)
{
	add_all(out, formats, format, payload, false);
}

void add_trace_object(struct buffer *out, const struct trace_formats *formats,
		      const struct trace_format *format, struct cursor payload)
{
	buffer_char(out, '{');
	add_all(out, formats, format, payload, true);
	buffer_char(out, '}');
}
