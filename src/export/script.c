/* Every sample as text. */
#include "export/script.h"

#include "base/clock.h"
#include "base/scoped.h"
#include "base/text.h"

struct printer {
	struct buffer *out;
	int event_width;
	struct buffer scratch;
	struct string_pool pool;
	struct map printable; /* by the address of a name */
};

static void printer_deinit(struct printer *printer)
{
	buffer_deinit(&printer->scratch);
	string_pool_deinit(&printer->pool);
	map_deinit(&printer->printable);
}

/* Names come up again and again, and live as long as the source, so each is escaped once. */
static const char *printable(struct printer *printer, const char *name)
{
	const char *text = map_get(&printer->printable, (uintptr_t)name).pointer;

	if (text)
		return text;
	printer->scratch.size = 0;
	text_add_printable(&printer->scratch, name);
	text = intern(&printer->pool, buffer_string(&printer->scratch));
	if (!text || printer->scratch.failed ||
	    !map_put(&printer->printable, (uintptr_t)name, (void *)text))
		printer->out->failed = true;
	return text ?: "";
}

/* printf would take most of the time. */
static void add_hex(struct buffer *out, uint64_t value, size_t width)
{
	char digits[16];
	size_t count = 0;

	memset(digits, ' ', sizeof(digits));
	do
		digits[sizeof(digits) - ++count] = "0123456789abcdef"[value & 15];
	while (value >>= 4);
	count = MAX(count, width);
	buffer_add(out, digits + sizeof(digits) - count, count);
}

static void add_frame(struct printer *printer, const struct frame *frame, uint64_t address)
{
	struct buffer *out = printer->out;

	add_hex(out, address, 16);
	buffer_char(out, ' ');
	buffer_text(out, frame->function->naming == NAMED_BY_FILE
				 ? "[unknown]"
				 : printable(printer, frame->function->name));
	if (frame->function->naming == NAMED_BY_SYMBOL) {
		buffer_text(out, "+0x");
		add_hex(out, frame->function_offset, 0);
	}
	buffer_text(out, " (");
	buffer_text(out, frame->path ? printable(printer, frame->path) : "[unknown]");
	buffer_text(out, ")\n");
}

static void add_sample(struct printer *printer, const struct named_sample *sample,
		       const struct described_event *event)
{
	const struct tacho_record *record = sample->record;
	bool has_stack = event->attr.sample_type & PERF_SAMPLE_CALLCHAIN;
	struct buffer *out = printer->out;

	buffer_printf(out, "%*s %5d ", has_stack ? 0 : 16, printable(printer, sample->thread),
		      (int)record->tid);
	if (record->cpu != UINT32_MAX)
		buffer_printf(out, "[%03u] ", record->cpu);
	if (event->attr.sample_type & PERF_SAMPLE_TIME)
		buffer_printf(out, "%5lu.%06lu: ", record->time / SECOND,
			      record->time % SECOND / 1000);
	buffer_printf(out, "%10lu %*s: ", record->sample.period, printer->event_width,
		      printable(printer, event->name));
	if (!has_stack && sample->depth) {
		buffer_char(out, ' ');
		add_frame(printer, &sample->frames[0], sample->frames[0].address);
		return;
	}
	buffer_char(out, '\n');
	for (size_t i = 0; i < sample->depth; i++) {
		buffer_char(out, '\t');
		add_frame(printer, &sample->frames[i], sample->frames[i].file_offset);
	}
	buffer_text(out, has_stack ? "\n" : "");
}

struct tacho_error *export_script(struct sample_source *source, struct sink *sink)
{
	const struct description *description = sample_source_description(source);
	scoped(printer_deinit) struct printer printer = { .out = &sink->text };

	array_each(event, &description->events)
		printer.event_width = MAX(printer.event_width, (int)strnlen(event->name, 256));
	for (const struct named_sample *sample;;) {
		TRY(sample_source_next(source, &sample));
		if (!sample)
			return NULL;
		add_sample(&printer, sample, sample->own_event);
		TRY(sink_flush_if_full(sink));
	}
}
