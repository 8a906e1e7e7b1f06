/* The report for scripts. docs/report.md promises its keys. */
#include "base/text.h"
#include "export/limits.h"
#include "export/report.h"

static void add_text(struct buffer *out, const char *text)
{
	if (text && *text)
		text_add_json(out, text);
	else
		buffer_text(out, "null");
}

static void add_number(struct buffer *out, uint32_t number, uint32_t unknown)
{
	if (number == unknown)
		buffer_text(out, "null");
	else
		buffer_printf(out, "%u", number);
}

static void add_key(struct buffer *out, enum sort_key key, const struct origin *origin,
		    const struct place *place, bool is_called)
{
	buffer_printf(out, "\"%s\": ", sort_key_name(key));
	switch (key) {
	case SORT_THREAD_NAME:
	case SORT_LABEL:
		add_text(out, key == SORT_LABEL ? origin->label : origin->thread);
		break;
	case SORT_PID:
	case SORT_TID:
		add_number(out, key == SORT_PID ? origin->pid : origin->tid, UINT32_MAX);
		break;
	case SORT_CPU:
		add_number(out, origin->cpu, UINT32_MAX);
		break;
	case SORT_FILE:
		add_text(out, function_file(place->function));
		break;
	case SORT_SOURCE_FILE:
		add_text(out, place->source);
		break;
	case SORT_SOURCE_LINE:
		add_number(out, place->line, 0);
		break;
	default:
		text_add_json(out, place->function->name);
		buffer_printf(out, ", \"inlined\": %s", is_called ? "false" : "true");
	}
}

static void add_amount(struct buffer *out, const char *key, const struct amount *amount)
{
	buffer_printf(out, "\"%s\": {\"samples\": %lu, \"weight\": %lu}", key, amount->samples,
		      amount->weight);
}

static void add_row(struct buffer *out, const struct profile *profile, const struct row *row,
		    const struct report_options *options)
{
	uint64_t keys = options->keys.set;

	/* A line means nothing without its file. */
	if (keys & BIT(SORT_SOURCE_LINE))
		keys |= BIT(SORT_SOURCE_FILE);
	buffer_text(out, "      {");
	for (enum sort_key key = 0; key < SORT_KEY_COUNT; key++) {
		if (!(keys & BIT(key)))
			continue;
		add_key(out, key, &profile->origins.items[row->origin],
			&profile->places.items[row->place], row->is_called);
		buffer_text(out, ", ");
	}
	add_amount(out, "self", &row->self);
	if (options->order != REPORT_SELF_ONLY) {
		buffer_text(out, ", ");
		add_amount(out, "total", &row->total);
	}
	buffer_char(out, '}');
}

static struct tacho_error *add_section(const struct profile *profile, const struct section *section,
				       const struct report_options *options, struct sink *sink)
{
	const struct sample_totals *totals = &section->totals;
	scoped(rows_deinit) struct rows rows = { 0 };
	struct buffer *out = &sink->text;
	size_t shown;

	TRY(report_choose_rows(profile, section, options, &rows, &shown));
	buffer_text(out, "    {\"name\": ");
	text_add_json(out, section->event->name);
	buffer_printf(
		out,
		", \"unit\": \"%s\", \"samples\": %lu, \"weight\": %lu, \"whole_weight\": %lu, "
		"\"truncated\": %lu, \"truncated_weight\": %lu, \"unsampled_weight\": %lu, "
		"\"rows\": [",
		report_unit(section), totals->samples, totals->weight, totals->whole_weight,
		totals->truncated, totals->truncated_weight, totals->unsampled_weight);
	for (size_t i = 0; i < shown; i++) {
		buffer_text(out, i ? ",\n" : "\n");
		add_row(out, profile, &rows.items[i], options);
		TRY(sink_flush_if_full(sink));
	}
	buffer_text(out, "\n    ]}");
	return NULL;
}

struct tacho_error *export_report_json(const struct profile *profile,
				       const struct report_options *options, struct sink *sink)
{
	const char *separator = "\n";

	buffer_printf(&sink->text,
		      "{\n  \"lost\": %lu,\n  \"limits\": ", profile->source->totals.lost);
	limits_add_json(profile->source, &sink->text);
	buffer_text(&sink->text, ",\n  \"events\": [");
	array_each(section, &profile->sections) {
		if (!report_has_section(profile, section))
			continue;
		buffer_text(&sink->text, separator);
		separator = ",\n";
		TRY(add_section(profile, section, options, sink));
	}
	buffer_text(&sink->text, "\n  ]\n}\n");
	return NULL;
}
