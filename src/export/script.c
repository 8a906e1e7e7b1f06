/* Takes every sample to one of the layouts of `script`. */
#include "export/script.h"

#include "base/scoped.h"
#include "export/script_printer.h"
#include "ring/decode.h"

/* Few enough round trips to the process that formats tracepoints. */
#define BATCH_SIZE (128 * KIB)
#define WIDEST_EVENT 512

struct event_layout {
	uint32_t fields;
	bool is_known, shows_stack;
};

struct script {
	struct script_printer printer;
	ARRAY(struct event_layout) layouts; /* by the source's events */
	size_t input_number, tracing_size;
	uint64_t origin;
	bool has_origin;
};

static void script_deinit(struct script *script)
{
	frame_texts_deinit(&script->printer.texts);
	trace_text_deinit(&script->printer.trace);
	free(script->layouts.items);
}

static struct tacho_error *name_in(struct script_printer *printer, uint64_t address, bool in_kernel,
				   struct frame *out)
{
	static const struct function unknown = { .naming = NAMED_BY_FILE };
	struct input *input = printer->source->current;

	*out = (struct frame){ .function = &unknown, .address = address, .file_offset = address };
	return input->name_address ? input->name_address(input, address, in_kernel, out) : NULL;
}

struct tacho_error *script_name_address(struct script_printer *printer, uint64_t address,
					struct frame *out)
{
	return name_in(printer, address, address >> 63, out);
}

struct tacho_error *script_name_ip(struct script_printer *printer, struct frame *out)
{
	const struct named_sample *sample = printer->sample;
	const struct frame *innermost = sample->frames, *own = innermost;
	uint64_t ip = sample->record->sample.ip;

	/* A stack may leave out the kernel, or start after the skid of a precise event. */
	if (ip && innermost->address != ip && sample->input->name_address)
		return name_in(printer, ip, record_in_kernel(sample->record), out);
	while (own->is_inlined && own + 1 < sample->frames + sample->depth)
		own++;
	*out = *own;
	out->source = innermost->source;
	out->line = innermost->line;
	return NULL;
}

/* Events may turn up while the input is read. NULL when out of memory. */
static struct event_layout *layout_of(struct script *script, size_t event)
{
	struct script_printer *printer = &script->printer;

	while (script->layouts.count < printer->source->events.count) {
		const char *name =
			printer->source->events.items[script->layouts.count]->described.name;

		printer->event_width = MAX(printer->event_width, strnlen(name, WIDEST_EVENT));
		if (!array_add(&script->layouts, (struct event_layout){ 0 }))
			return NULL;
	}
	return &script->layouts.items[event];
}

/* Events of one name may differ between inputs, and a pipe may bring its formats late. */
static struct tacho_error *follow_input(struct script *script)
{
	struct script_printer *printer = &script->printer;
	const struct buffer *tracing_data = &printer->source->current->description->tracing_data;

	if (script->input_number == printer->source->opened &&
	    script->tracing_size == tracing_data->size)
		return NULL;
	script->input_number = printer->source->opened;
	script->tracing_size = tracing_data->size;
	array_each(layout, &script->layouts)
		layout->is_known = false;
	TRY(trace_text_fill_gaps(&printer->trace, printer->out));
	return trace_text_load(&printer->trace, tracing_data);
}

static uint64_t time_to_show(struct script *script, uint64_t time)
{
	const struct script_options *options = script->printer.options;

	if (options->time_base == TIME_AS_RECORDED)
		return time;
	uint64_t since = script->has_origin ? minus(time, script->origin) : 0;

	if (!script->has_origin || options->time_base == TIME_FROM_PREVIOUS)
		script->origin = time;
	script->has_origin = true;
	return since;
}

static struct tacho_error *add_sample(struct script *script, const struct named_sample *sample)
{
	struct script_printer *printer = &script->printer;

	TRY(follow_input(script));
	struct event_layout *layout = layout_of(script, sample->event);

	if (!layout)
		return error_no_memory();
	if (!layout->is_known) {
		TRY(script_fields_of(printer->options, sample->own_event, &layout->fields));
		layout->shows_stack = script_shows_stack(printer->options, sample->own_event);
		layout->is_known = true;
	}
	if (!layout->fields)
		return NULL;
	printer->sample = sample;
	printer->event = printer->source->events.items[sample->event]->described.name;
	printer->fields = layout->fields;
	printer->shows_stack = layout->shows_stack && layout->fields & SHOW_IP;
	printer->time = time_to_show(script, sample->record->time);
	return printer->options->as_json ? script_add_object(printer) : script_add_lines(printer);
}

/*
 * So that a field that is missing is found out before there is any output. Events of other PMUs
 * wait for their first sample, since a hardware trace has none.
 */
static struct tacho_error *check_events(const struct sample_source *source,
					const struct script_options *options)
{
	uint32_t fields;

	array_each(event, &source->events)
		if (!(*event)->is_left_out && (*event)->described.attr.type < PERF_TYPE_MAX)
			TRY(script_fields_of(options, &(*event)->described, &fields));
	return NULL;
}

struct tacho_error *export_script(struct sample_source *source,
				  const struct script_options *options, struct sink *sink)
{
	scoped(script_deinit) struct script script = {
		.printer = { .options = options,
			     .source = source,
			     .out = &sink->text,
			     .texts.options = options,
			     .trace.notices = source->options.notices }
	};
	struct trace_text *trace = &script.printer.trace;

	TRY(check_events(source, options));
	for (const struct named_sample *sample;;) {
		TRY(sample_source_next(source, &sample));
		if (!sample)
			return trace_text_fill_gaps(trace, &sink->text);
		TRY(add_sample(&script, sample));
		if (sink->text.size + trace->next.requests.size < BATCH_SIZE)
			continue;
		TRY(trace_text_exchange(trace, &sink->text));
		TRY(sink_flush(sink));
	}
}
