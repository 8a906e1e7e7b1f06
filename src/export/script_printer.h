/* What the two layouts of `script` work with. */
#pragma once

#include "export/script_frames.h"
#include "export/trace_text.h"
#include "input/samples.h"

struct script_printer {
	const struct script_options *options;
	struct sample_source *source;
	struct buffer *out;
	struct frame_texts texts;
	struct trace_text trace;
	size_t event_width, data_source_width;
	/* Of the current sample. */
	const struct named_sample *sample;
	const char *event;
	uint32_t fields;
	bool shows_stack;
	uint64_t time;
};

struct tacho_error *script_add_lines(struct script_printer *printer);
struct tacho_error *script_add_object(struct script_printer *printer);

/* An address in the current sample's process, or in the kernel. */
struct tacho_error *script_name_address(struct script_printer *printer, uint64_t address,
					struct frame *out);
/* The one frame of a sample that has some, and is shown without its stack. */
struct tacho_error *script_name_ip(struct script_printer *printer, struct frame *out);

/* The second and further latencies of a PERF_SAMPLE_WEIGHT_STRUCT lie above the first. */
static inline uint64_t script_weight(const struct named_sample *sample)
{
	uint64_t weight = sample->record->sample.weight;

	return sample->own_event->attr.sample_type & PERF_SAMPLE_WEIGHT ? weight : (uint32_t)weight;
}

static inline uint64_t script_instruction_latency(const struct named_sample *sample)
{
	return (uint16_t)(sample->record->sample.weight >> 32);
}
