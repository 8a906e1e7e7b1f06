/* Tracepoints by their print formats. */
#include "export/trace_text.h"

#include "base/text.h"
#include "export/trace_fields.h"

enum {
	/* Each may have cost the child's whole allowance of time. */
	MOST_FAILURES = 16
};

struct tacho_error *trace_text_load(struct trace_text *trace, const struct buffer *tracing_data)
{
	trace_child_stop(&trace->child);
	trace_formats_deinit(&trace->formats);
	map_deinit(&trace->unusable);
	trace->unusable = (struct map){ 0 };
	return trace_formats_load(&trace->formats, tracing_data);
}

void trace_text_deinit(struct trace_text *trace)
{
	trace_child_stop(&trace->child);
	trace_formats_deinit(&trace->formats);
	map_deinit(&trace->unusable);
	free(trace->gaps.items);
	buffer_deinit(&trace->requests);
	buffer_deinit(&trace->answers);
	buffer_deinit(&trace->filled);
}

static bool is_usable(const struct trace_text *trace, uint32_t format)
{
	return trace->unusable.count < MOST_FAILURES && !map_get(&trace->unusable, format).number;
}

/* Names every field that could point into the kernel, since the child cannot ask. */
static struct tacho_error *add_functions(struct trace_text *trace, struct input *input,
					 const struct trace_format *format, struct cursor payload)
{
	array_each(field, &format->fields) {
		struct cursor bytes = trace_field_bytes(&trace->formats, field, payload);
		struct frame frame;

		if (field->kind != TRACE_NUMBER || field->width != trace->formats.long_size)
			continue;
		uint64_t address = trace_field_number(&trace->formats, field, &bytes);

		if (!(address >> (8 * field->width - 1)))
			continue;
		TRY(input->name_address(input, address, true, &frame));
		if (frame.function->naming != NAMED_BY_SYMBOL)
			continue;
		struct trace_function function = { address, address - frame.function_offset };

		buffer_add(&trace->requests, &function, sizeof(function));
		buffer_add(&trace->requests, frame.function->name,
			   strlen(frame.function->name) + 1);
	}
	return NULL;
}

struct tacho_error *trace_text_add(struct trace_text *trace, struct buffer *out,
				   struct input *input, const struct named_sample *sample)
{
	const struct tacho_bytes *raw = &sample->record->sample.raw;
	const struct trace_format *format =
		trace_formats_find(&trace->formats, sample->own_event->attr.config);
	struct cursor payload = cursor_over(raw->data, raw->size);

	if (!format || !raw->size)
		return NULL;
	struct trace_request request = { .format = (uint32_t)(format - trace->formats.all.items),
					 .payload_size = (uint32_t)raw->size };
	struct trace_gap gap = { out->size, trace->requests.size };

	if (!is_usable(trace, request.format)) {
		add_trace_fields(out, &trace->formats, format, payload);
		return NULL;
	}
	buffer_add(&trace->requests, &request, sizeof(request));
	buffer_add(&trace->requests, raw->data, raw->size);
	size_t functions_at = trace->requests.size;

	if (format->prints_functions && input->name_address)
		TRY(add_functions(trace, input, format, payload));
	TRY(buffer_error(&trace->requests));
	request.functions_size = (uint32_t)(trace->requests.size - functions_at);
	buffer_patch(&trace->requests, gap.request_offset, &request, sizeof(request));
	return array_add(&trace->gaps, gap) ? NULL : error_no_memory();
}

static struct tacho_error *ask(struct trace_text *trace, const uint8_t *requests, size_t size,
			       bool *is_answered)
{
	if (!trace->child.pid)
		TRY(trace_child_start(&trace->child, &trace->formats));
	trace->answers.size = 0;
	*is_answered = trace_child_ask(&trace->child, cursor_over(requests, size), &trace->answers);
	return buffer_error(&trace->answers);
}

static struct tacho_error *fill_alone(struct trace_text *trace, const struct trace_gap *gap)
{
	const uint8_t *bytes = trace->requests.bytes + gap->request_offset;
	struct trace_request request;
	bool is_answered = false;

	memcpy(&request, bytes, sizeof(request));
	const struct trace_format *format = &trace->formats.all.items[request.format];

	if (is_usable(trace, request.format))
		TRY(ask(trace, bytes,
			sizeof(request) + request.payload_size + request.functions_size,
			&is_answered));
	if (is_answered) {
		text_add_printable(&trace->filled, buffer_string(&trace->answers));
		return NULL;
	}
	if (is_usable(trace, request.format))
		notice(trace->notices,
		       "libtraceevent cannot format %s:%s, so its fields are shown as they are",
		       format->system, format->name);
	add_trace_fields(&trace->filled, &trace->formats, format,
			 cursor_over(bytes + sizeof(request), request.payload_size));
	return map_put_number(&trace->unusable, request.format, true) ? NULL : error_no_memory();
}

struct tacho_error *trace_text_fill_gaps(struct trace_text *trace, struct buffer *out)
{
	bool is_answered;
	size_t copied = 0;

	if (!trace->gaps.count || !buffer_reserve(out, 1))
		return buffer_error(out);
	TRY(ask(trace, trace->requests.bytes, trace->requests.size, &is_answered));
	struct cursor answers = cursor_over(trace->answers.bytes, trace->answers.size);

	array_each(gap, &trace->gaps) {
		buffer_add(&trace->filled, out->bytes + copied, gap->text_offset - copied);
		copied = gap->text_offset;
		/* One at a time finds out which format the batch failed on. */
		if (is_answered)
			text_add_printable(&trace->filled, cursor_string(&answers));
		else
			TRY(fill_alone(trace, gap));
	}
	buffer_add(&trace->filled, out->bytes + copied, out->size - copied);
	TRY(buffer_error(out));
	struct buffer spare = *out;

	*out = trace->filled;
	trace->filled = spare;
	trace->filled.size = trace->requests.size = trace->gaps.count = 0;
	return buffer_error(out);
}
