/* speedscope's own format: a sampled profile for each thread, and the frames that they share. */
#include "export/speedscope.h"

#include "base/scoped.h"
#include "base/text.h"
#include "export/digits.h"
#include "export/title.h"

struct writer {
	const struct exported *exported;
	struct sink *sink;
	uint32_t *frame_by_function; /* plus 1 */
	ARRAY(const struct function *) frames;
	ARRAY(uint32_t) stack;
};

static void writer_deinit(struct writer *writer)
{
	free(writer->frame_by_function);
	free(writer->frames.items);
	free(writer->stack.items);
}

static bool push_frame(struct writer *writer, const struct function *function)
{
	uint32_t *number = &writer->frame_by_function[function->index];

	if (!*number && array_add(&writer->frames, function))
		*number = (uint32_t)writer->frames.count;
	return *number && array_add(&writer->stack, *number - 1);
}

static struct tacho_error *write_stack(struct writer *writer, uint32_t node)
{
	const struct exported *exported = writer->exported;
	const struct tree_node *nodes = exported->section->tree.nodes.items;
	struct buffer *out = &writer->sink->text;

	for (; nodes[node].parent != NO_NODE; node = nodes[node].parent)
		if (!push_frame(writer, profile_place(&exported->profile, &nodes[node])->function))
			return error_no_memory();
	buffer_char(out, '[');
	while (writer->stack.count) {
		add_decimal(out, writer->stack.items[--writer->stack.count], 0);
		if (writer->stack.count)
			buffer_char(out, ',');
	}
	buffer_char(out, ']');
	return sink_flush_if_full(writer->sink);
}

/* Samples in a row that have one stack are written as one. */
static bool ends_run(const struct track *track, const struct timed_sample *sample)
{
	return sample + 1 == track->samples.items + track->samples.count ||
	       sample[1].node != sample->node;
}

static void add_track_name(const struct exported *exported, const struct origin *origin,
			   struct buffer *out)
{
	scoped_buffer name = { 0 };

	buffer_text(&name, origin->thread);
	if ((int32_t)origin->tid > 0)
		buffer_printf(&name, " (%u)", origin->tid);
	if (origin->host && exported->profile.source->options.path_count > 1)
		buffer_printf(&name, " on %s", origin->host);
	text_add_printable_json(out, buffer_string(&name));
	out->failed |= name.failed;
}

static struct tacho_error *write_track(struct writer *writer, const struct track *track)
{
	const struct exported *exported = writer->exported;
	bool is_time = exported->by_period && section_is_in_nanoseconds(exported->section);
	struct buffer *out = &writer->sink->text;
	const char *separator = "";
	uint64_t run = 0;

	buffer_text(out, "{\"type\":\"sampled\",\"name\":");
	add_track_name(exported, track->origin, out);
	buffer_printf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%lu,\"samples\":[",
		      is_time ? "nanoseconds" : "none", exported_total(exported, track));
	array_each(sample, &track->samples) {
		if (!ends_run(track, sample))
			continue;
		buffer_text(out, separator);
		separator = ",";
		TRY(write_stack(writer, sample->node));
	}
	buffer_text(out, "],\"weights\":[");
	separator = "";
	array_each(sample, &track->samples) {
		run += exported_amount(exported, sample);
		if (!ends_run(track, sample))
			continue;
		buffer_text(out, separator);
		separator = ",";
		add_decimal(out, run, 0);
		run = 0;
		TRY(sink_flush_if_full(writer->sink));
	}
	buffer_text(out, "]}");
	return NULL;
}

static struct tacho_error *write_frames(struct writer *writer)
{
	struct buffer *out = &writer->sink->text;

	array_each(function, &writer->frames) {
		buffer_text(out, function == writer->frames.items ? "{\"name\":" : ",{\"name\":");
		text_add_printable_json(out, (*function)->name);
		if (*(*function)->file) {
			buffer_text(out, ",\"file\":");
			text_add_printable_json(out, (*function)->file);
		}
		buffer_char(out, '}');
		TRY(sink_flush_if_full(writer->sink));
	}
	return NULL;
}

struct tacho_error *export_speedscope(const struct exported *exported, struct sink *sink)
{
	const struct sample_source *source = exported->profile.source;
	scoped(writer_deinit) struct writer writer = {
		.exported = exported,
		.sink = sink,
		.frame_by_function =
			calloc(source->shared.functions.all.count + 1, sizeof(uint32_t)),
	};
	struct buffer *out = &sink->text;
	scoped_buffer title = { 0 };

	title_add(&title, source, exported->has_full_command);
	if (!writer.frame_by_function || title.failed)
		return error_no_memory();
	buffer_text(out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
			 "\"exporter\":\"tacho@" TACHO_VERSION "\",\"name\":");
	text_add_printable_json(out, buffer_string(&title));
	buffer_printf(out, ",\"activeProfileIndex\":%zu,\"profiles\":[",
		      exported_heaviest_track(exported));
	array_each(track, &exported->tracks) {
		buffer_text(out, track == exported->tracks.items ? "\n" : ",\n");
		TRY(write_track(&writer, track));
	}
	buffer_text(out, "],\n\"shared\":{\"frames\":[");
	TRY(write_frames(&writer));
	buffer_text(out, "]}}\n");
	return NULL;
}
