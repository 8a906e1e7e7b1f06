/* What a recording holds. */
#include "export/info.h"

#include "base/text.h"
#include "export/limits.h"

static void add_label(struct buffer *out, const char *label)
{
	buffer_printf(out, "%-12s", label);
}

static void add_line(struct buffer *out, const char *label, const char *text)
{
	if (!text)
		return;
	add_label(out, label);
	text_add_printable(out, text);
	buffer_char(out, '\n');
}

static void add_count(struct buffer *out, const char *label, uint64_t count,
		      struct number_text share)
{
	add_label(out, label);
	buffer_printf(out, count ? "%s (%s)\n" : "%s\n", grouped(count).text, share.text);
}

static bool has_stacks(const struct described_event *event, const struct sample_totals *totals)
{
	return (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN) &&
	       (!totals->weight || totals->weight_without_frames < totals->weight);
}

static void add_event(struct buffer *out, const struct described_event *event,
		      const struct sample_totals *totals)
{
	add_label(out, "Event");
	text_add_printable(out, event->name);
	if (wait_kind_of(&event->attr))
		buffer_printf(out, " for %s", duration_text(totals->weight).text);
	else
		buffer_printf(out, event->attr.freq ? " at %s Hz" : " every %s",
			      grouped(event->attr.sample_period).text);
	buffer_printf(out, ", %s samples, %s stacks\n", grouped(totals->samples).text,
		      has_stacks(event, totals) ? "with" : "without");
}

static void add_labels(struct buffer *out, const struct name_list *labels,
		       void (*add)(struct buffer *, const char *))
{
	ARRAY(const char *) texts = { 0 };

	array_each(label, labels)
		out->failed |= !array_add(&texts, *label);
	array_sort(&texts, compare_strings);
	array_each(text, &texts) {
		buffer_text(out, text == texts.items ? "" : ", ");
		add(out, *text);
	}
	free(texts.items);
}

static const char *engine_of(const struct sample_source *source)
{
	return source->first->stored ? source->first->stored->engine : NULL;
}

static void add_limits(struct buffer *out, const struct sample_source *source)
{
	scoped_buffer lines = { 0 };

	limits_add_all(source, &lines);
	for (char *rest = (char *)buffer_string(&lines); !lines.failed && *rest;) {
		add_label(out, "Limit");
		buffer_printf(out, "%s\n", strsep(&rest, "\n"));
	}
	out->failed |= lines.failed;
}

void export_info(const struct sample_source *source, struct buffer *out)
{
	const struct description *description = sample_source_description(source);
	const struct recording_totals *totals = &source->totals;
	scoped_buffer command = { 0 };

	array_each(word, &description->command_line)
		buffer_printf(&command, "%s%s", command.size ? " " : "", *word);
	add_line(out, "File", source->first->path);
	for (size_t i = 1; i < source->options.path_count; i++)
		add_line(out, "File", source->options.paths[i]);
	add_line(out, "Size", size_text(totals->bytes).text);
	add_line(out, "Command", command.size ? buffer_string(&command) : NULL);
	add_line(out, "Recorder", description->version);
	add_line(out, "Engine", engine_of(source));
	add_line(out, "Host", description->hostname);
	add_line(out, "Kernel", description->os_release);
	add_line(out, "Arch", description->arch);
	add_line(out, "CPU", description->cpu);
	add_line(out, "Duration", duration_text(totals->duration).text);
	array_each(event, &source->events)
		if (!(*event)->is_left_out)
			add_event(out, &(*event)->described, &(*event)->totals);
	add_line(out, "Samples", grouped(totals->all.samples).text);
	add_count(out, "Lost", totals->lost, limits_lost_share(source));
	add_line(out, "Truncated", grouped(totals->all.truncated).text);
	if (totals->throttles)
		add_line(out, "Throttles", grouped(totals->throttles).text);
	if (source->labels.count) {
		add_label(out, "Labels");
		add_labels(out, &source->labels, text_add_printable);
		buffer_char(out, '\n');
	}
	add_line(out, "Names",
		 source->first->has_names ? "stored in the recording"
					  : "not stored; taken from binaries on this machine");
	add_limits(out, source);
	out->failed |= command.failed;
}

static void add_json_text(struct buffer *out, const char *key, const char *text)
{
	buffer_printf(out, "  \"%s\": ", key);
	text_add_json_or_null(out, text);
	buffer_text(out, ",\n");
}

static void add_json_event(struct buffer *out, const struct described_event *event,
			   const struct sample_totals *totals)
{
	buffer_text(out, "    {\"name\": ");
	text_add_json(out, event->name);
	buffer_printf(out,
		      ", \"samples\": %lu, \"weight\": %lu, \"truncated_weight\": %lu, "
		      "\"unsampled_weight\": %lu, \"%s\": %llu, \"stacks\": %s}",
		      totals->samples, totals->weight, totals->truncated_weight,
		      totals->unsampled_weight, event->attr.freq ? "frequency" : "period",
		      event->attr.sample_period, has_stacks(event, totals) ? "true" : "false");
}

void export_info_json(const struct sample_source *source, struct buffer *out)
{
	const struct description *description = sample_source_description(source);
	const struct recording_totals *totals = &source->totals;

	buffer_printf(out,
		      "{\n  \"samples\": %lu,\n  \"lost\": %lu,\n  \"truncated\": %lu,\n  "
		      "\"user_stacks\": %lu,\n  \"throttles\": %lu,\n  \"duration_ns\": %lu,\n",
		      totals->all.samples - (uint64_t)totals->surplus, totals->lost,
		      totals->all.truncated, totals->all.with_user_stack, totals->throttles,
		      totals->duration);
	buffer_printf(out, "  \"lost_mappings\": %lu,\n", totals->lost_mappings);
	add_json_text(out, "recorder", description->version);
	add_json_text(out, "engine", engine_of(source));
	add_json_text(out, "host", description->hostname);
	add_json_text(out, "kernel", description->os_release);
	add_json_text(out, "arch", description->arch);
	buffer_text(out, "  \"command\": [");
	array_each(word, &description->command_line) {
		buffer_text(out, word == description->command_line.items ? "" : ", ");
		text_add_json(out, *word);
	}
	buffer_text(out, "],\n  \"labels\": [");
	add_labels(out, &source->labels, text_add_json);
	buffer_text(out, "],\n  \"limits\": ");
	limits_add_json(source, out);
	buffer_text(out, ",\n  \"events\": [");
	const char *separator = "\n";

	array_each(event, &source->events) {
		if ((*event)->is_left_out)
			continue;
		buffer_text(out, separator);
		separator = ",\n";
		add_json_event(out, &(*event)->described, &(*event)->totals);
	}
	buffer_text(out, "\n  ]\n}\n");
}
