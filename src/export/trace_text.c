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

static void batch_deinit(struct trace_batch *batch)
{
	free(batch->gaps.items);
	buffer_deinit(&batch->requests);
}

void trace_text_deinit(struct trace_text *trace)
{
	trace_child_stop(&trace->child);
	trace_formats_deinit(&trace->formats);
	map_deinit(&trace->unusable);
	batch_deinit(&trace->next);
	batch_deinit(&trace->asked);
	buffer_deinit(&trace->held);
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

		buffer_add(&trace->next.requests, &function, sizeof(function));
		buffer_add(&trace->next.requests, frame.function->name,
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
	struct trace_gap gap = { out->size, trace->next.requests.size };

	if (!is_usable(trace, request.format)) {
		add_trace_fields(out, &trace->formats, format, payload);
		return NULL;
	}
	buffer_add(&trace->next.requests, &request, sizeof(request));
	buffer_add(&trace->next.requests, raw->data, raw->size);
	size_t functions_at = trace->next.requests.size;

	if (format->prints_functions && input->name_address)
		TRY(add_functions(trace, input, format, payload));
	TRY(buffer_error(&trace->next.requests));
	request.functions_size = (uint32_t)(trace->next.requests.size - functions_at);
	buffer_patch(&trace->next.requests, gap.request_offset, &request, sizeof(request));
	return array_add(&trace->next.gaps, gap) ? NULL : error_no_memory();
}

static struct tacho_error *ask(struct trace_text *trace, const uint8_t *requests, size_t size)
{
	if (!trace->child.pid)
		TRY(trace_child_start(&trace->child, &trace->formats));
	trace_child_ask(&trace->child, cursor_over(requests, size));
	return NULL;
}

static struct tacho_error *hear(struct trace_text *trace, bool *is_answered)
{
	trace->answers.size = 0;
	*is_answered = trace_child_hear(&trace->child, &trace->answers);
	return buffer_error(&trace->answers);
}

static struct tacho_error *fill_alone(struct trace_text *trace, const struct trace_gap *gap,
				      struct buffer *out)
{
	const uint8_t *bytes = trace->asked.requests.bytes + gap->request_offset;
	struct trace_request request;
	bool is_answered = false;

	memcpy(&request, bytes, sizeof(request));
	const struct trace_format *format = &trace->formats.all.items[request.format];

	if (is_usable(trace, request.format)) {
		TRY(ask(trace, bytes, trace_request_size(bytes)));
		TRY(hear(trace, &is_answered));
	}
	if (is_answered) {
		text_add_printable(out, buffer_string(&trace->answers));
		return NULL;
	}
	if (is_usable(trace, request.format))
		notice(trace->notices,
		       "libtraceevent cannot format %s:%s, so its fields are shown as they are",
		       format->system, format->name);
	add_trace_fields(out, &trace->formats, format,
			 cursor_over(bytes + sizeof(request), request.payload_size));
	return map_put_number(&trace->unusable, request.format, true) ? NULL : error_no_memory();
}

/* Appends the text that was held back, with its gaps filled. */
static struct tacho_error *release_held(struct trace_text *trace, struct buffer *out)
{
	struct buffer *held = &trace->held;
	bool is_answered;
	size_t copied = 0;

	if (!trace->asked.gaps.count)
		return NULL;
	TRY(hear(trace, &is_answered));
	struct cursor answers = cursor_over(trace->answers.bytes, trace->answers.size);

	array_each(gap, &trace->asked.gaps) {
		buffer_add(out, held->bytes + copied, gap->text_offset - copied);
		copied = gap->text_offset;
		/* One at a time finds out which format the batch failed on. */
		if (is_answered)
			text_add_printable(out, cursor_string(&answers));
		else
			TRY(fill_alone(trace, gap, out));
	}
	buffer_add(out, held->bytes + copied, held->size - copied);
	held->size = trace->asked.requests.size = trace->asked.gaps.count = 0;
	return buffer_error(out);
}

static void swap_buffers(struct buffer *a, struct buffer *b)
{
	struct buffer spare = *a;

	*a = *b;
	*b = spare;
}

/* Nothing is held yet. */
static struct tacho_error *hold_and_ask(struct trace_text *trace, struct buffer *text)
{
	struct trace_batch empty = trace->asked;

	trace->asked = trace->next;
	trace->next = empty;
	swap_buffers(&trace->held, text);
	return ask(trace, trace->asked.requests.bytes, trace->asked.requests.size);
}

struct tacho_error *trace_text_exchange(struct trace_text *trace, struct buffer *out)
{
	if (!(trace->next.gaps.count + trace->asked.gaps.count) || !buffer_reserve(out, 1))
		return buffer_error(out);
	TRY(buffer_error(out));
	TRY(release_held(trace, &trace->filled));
	if (trace->next.gaps.count)
		TRY(hold_and_ask(trace, out));
	buffer_add(&trace->filled, out->bytes, out->size);
	out->size = 0;
	swap_buffers(out, &trace->filled);
	return buffer_error(out);
}

struct tacho_error *trace_text_fill_gaps(struct trace_text *trace, struct buffer *out)
{
	TRY(trace_text_exchange(trace, out));
	return release_held(trace, out);
}
