/* One line of counts, in each of the formats. */
#include "export/stat_line.h"

#include <math.h>

#include "base/text.h"
#include "export/columns.h"
#include "export/digits.h"

static const char *missing_label(const struct tacho_count *count)
{
	return count->status == TACHO_COUNT_UNSUPPORTED ? "<not supported>" : "<not counted>";
}

static double running_percent(const struct tacho_count *count)
{
	return count->enabled_ns ? percent(count->running_ns, count->enabled_ns) : 100;
}

static double error_percent(const struct stat_line *line)
{
	if (line->column->source == FROM_EVENT)
		return line->row->errors[line->column->event];
	return line->table->times.errors[line->column->source];
}

static bool has_metric(const struct stat_line *line)
{
	return line->metric && !isnan(line->metric->value);
}

static void add_value(const struct stat_line *line, bool groups_digits, struct buffer *out)
{
	double scaled = (double)line->count.value * line->column->scale;

	if (!stat_count_has_value(&line->count))
		buffer_text(out, missing_label(&line->count));
	else if (line->column->scale != 1 && groups_digits && scaled < 1e17)
		buffer_printf(out, "%s.%02u", grouped((uint64_t)(scaled * 100 + 0.5) / 100).text,
			      (unsigned)((uint64_t)(scaled * 100 + 0.5) % 100));
	else if (line->column->scale != 1)
		buffer_printf(out, "%.2f", scaled);
	else if (groups_digits)
		buffer_text(out, grouped(line->count.value).text);
	else
		add_decimal(out, line->count.value, 0);
}

/* What could end the field, or make a spreadsheet run it, is defused. */
static void add_csv_text(struct buffer *out, const char *text, const char *separator)
{
	size_t start = out->size;

	if (*text && strchr("=+-@", text[strspn(text, " ")] ?: ' '))
		buffer_char(out, '\'');
	text_add_printable(out, text);
	for (size_t i = start; i < out->size; i++)
		if (out->bytes[i] == '"' || out->bytes[i] == (uint8_t)*separator)
			out->bytes[i] = *separator == '_' ? '.' : '_';
}

static void add_csv_prefix(const struct stat_printer *printer, const struct stat_line *line,
			   struct buffer *out)
{
	enum aggregation aggregation = printer->options->aggregation;
	const char *separator = printer->separator;

	buffer_text(out, line->time);
	buffer_text(out, *line->time ? separator : "");
	if (aggregation == BY_THREAD) {
		add_csv_text(out, *line->row->name ? line->row->name : "[unnamed]", separator);
		buffer_char(out, '-');
		add_decimal(out, (uint64_t)line->row->id, 0);
	} else {
		buffer_text(out, line->row->name);
	}
	if (groups_cpus(aggregation))
		buffer_printf(out, "%s%d", separator, line->row->cpus);
	buffer_text(out, aggregation == BY_TOTAL ? "" : separator);
}

static void add_csv(const struct stat_printer *printer, const struct stat_line *line,
		    struct buffer *out)
{
	const struct stat_column *column = line->column;
	const char *separator = printer->separator;
	bool has_cgroups = printer->options->columns->items->cgroup,
	     has_error = line->table->runs > 1;

	add_csv_prefix(printer, line, out);
	for (int field = 0; !column && field < 5 + has_cgroups + has_error; field++)
		buffer_text(out, separator);
	if (column) {
		add_value(line, false, out);
		buffer_printf(out, "%s%s%s", separator, column->unit, separator);
		text_add_printable(out, column->name);
		buffer_text(out, separator);
		if (has_cgroups) {
			add_csv_text(out, line->row->cgroup ?: "", separator);
			buffer_text(out, separator);
		}
		if (has_error)
			buffer_printf(out, "%.2f%%%s", error_percent(line), separator);
		add_decimal(out, line->count.running_ns, 0);
		if (line->count.running_ns == line->count.enabled_ns)
			buffer_printf(out, "%s100.00%s", separator, separator);
		else
			buffer_printf(out, "%s%.2f%s", separator, running_percent(&line->count),
				      separator);
	}
	if (has_metric(line))
		buffer_printf(out, "%.*f", line->metric->decimals, line->metric->value);
	buffer_text(out, separator);
	if (line->metric)
		add_csv_text(out, line->metric->unit, line->column ? "\"" : separator);
	buffer_char(out, '\n');
}

static void add_json_text(struct buffer *out, const char *key, const char *text)
{
	buffer_printf(out, "\"%s\" : ", key);
	text_add_json(out, text);
	buffer_text(out, ", ");
}

static void add_json_prefix(enum aggregation aggregation, const struct stat_line *line,
			    struct buffer *out)
{
	static const char *const keys[] = {
		[BY_CPU] = "cpu",	[BY_CORE] = "core", [BY_DIE] = "die",
		[BY_SOCKET] = "socket", [BY_NODE] = "node", [BY_THREAD] = "thread"
	};
	scoped_buffer name = { 0 };

	buffer_char(out, '{');
	if (line->table->timestamp)
		buffer_printf(out, "\"interval\" : %s, ", line->time + strspn(line->time, " "));
	if (aggregation == BY_TOTAL)
		return;
	buffer_printf(&name, aggregation == BY_THREAD ? "%s-%d" : "%s",
		      line->row->name + (aggregation == BY_CPU ? strlen("CPU") : 0), line->row->id);
	add_json_text(out, keys[aggregation], buffer_string(&name));
	if (groups_cpus(aggregation))
		buffer_printf(out, "\"aggregate-number\" : %d, ", line->row->cpus);
}

static void add_json(const struct stat_printer *printer, const struct stat_line *line,
		     struct buffer *out)
{
	const struct stat_column *column = line->column;

	add_json_prefix(printer->options->aggregation, line, out);
	if (column) {
		if (!stat_count_has_value(&line->count))
			add_json_text(out, "counter-value", missing_label(&line->count));
		else if (column->scale == 1)
			buffer_printf(out, "\"counter-value\" : \"%lu.000000\", ",
				      line->count.value);
		else
			buffer_printf(out, "\"counter-value\" : \"%f\", ",
				      (double)line->count.value * column->scale);
		add_json_text(out, "unit", column->unit);
		add_json_text(out, "event", column->name);
		if (printer->options->columns->items->cgroup)
			add_json_text(out, "cgroup", line->row->cgroup ?: "");
		if (line->table->runs > 1)
			buffer_printf(out, "\"variance\" : %.2f, ", error_percent(line));
		buffer_printf(out, "\"event-runtime\" : %lu, \"pcnt-running\" : %.2f, ",
			      line->count.running_ns, running_percent(&line->count));
		if (line->row->is_inexact || line->count.status == TACHO_COUNT_PARTIAL)
			buffer_text(out, "\"partial\" : true, ");
	}
	if (line->metric && !has_metric(line))
		buffer_text(out, "\"metric-value\" : null, \"metric-unit\" : ");
	else
		buffer_printf(out, "\"metric-value\" : %f, \"metric-unit\" : ",
			      line->metric ? line->metric->value : 0);
	text_add_json(out, line->metric ? line->metric->unit : "");
	buffer_text(out, "}\n");
}

static void add_table_prefix(enum aggregation aggregation, const struct stat_line *line,
			     struct buffer *out)
{
	size_t start;

	buffer_text(out, line->table->timestamp ? line->time : "");
	buffer_text(out, line->table->timestamp ? " " : "");
	start = out->size;
	if (aggregation == BY_THREAD) {
		text_add_printable(out, line->row->name);
		buffer_char(out, '-');
		add_decimal(out, (uint64_t)line->row->id, 0);
		align_right(out, start, 23);
	} else if (aggregation != BY_TOTAL) {
		buffer_printf(out, groups_cpus(aggregation) ? "%-12s%4d" : "%-8s", line->row->name,
			      line->row->cpus);
	}
}

static void add_table_metric(const struct stat_metric *metric, struct buffer *out)
{
	if (isnan(metric->value))
		buffer_printf(out, " # %8s ", "-");
	else
		buffer_printf(out, metric->is_percentage ? " # %7.*f%% " : " # %8.*f ",
			      metric->decimals, metric->value);
	text_add_printable(out, metric->unit);
}

static void add_table_line(const struct stat_printer *printer, const struct stat_line *line,
			   struct buffer *out)
{
	const struct stat_column *column = line->column;
	const struct tacho_count *count = &line->count;

	add_table_prefix(printer->options->aggregation, line, out);
	size_t start = out->size;

	if (column) {
		add_value(line, printer->groups_digits, out);
		align_right(out, start, 18);
		buffer_char(out, ' ');
		buffer_text(out, column->unit);
		align_left(out, start, 23);
		buffer_char(out, ' ');
		text_add_printable(out, column->name);
		buffer_text(out, line->row->cgroup ? " " : "");
		text_add_printable(out, line->row->cgroup ?: "");
	}
	if (line->metric) {
		align_left(out, start, 24 + line->name_width);
		add_table_metric(line->metric, out);
	}
	if (column && line->table->runs > 1 && stat_count_has_value(count)) {
		align_left(out, start, 24 + line->name_width + 28);
		buffer_printf(out, " ( +- %5.2f%% )", error_percent(line));
	}
	if (column && count->status == TACHO_COUNT_SCALED)
		buffer_printf(out, "  (%.2f%%)", running_percent(count));
	if (column && (line->row->is_inexact || count->status == TACHO_COUNT_PARTIAL))
		buffer_text(out, "  (partial)");
	buffer_char(out, '\n');
}

void stat_line_add(const struct stat_printer *printer, const struct stat_line *line,
		   struct buffer *out)
{
	(printer->format == STAT_CSV	? add_csv
	 : printer->format == STAT_JSON ? add_json
					: add_table_line)(printer, line, out);
}
