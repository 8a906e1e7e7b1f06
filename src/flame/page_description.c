/* The page's names and totals, as JSON. */
#include "base/scoped.h"
#include "base/text.h"
#include "flame/page.h"
#include "flame/warnings.h"

void page_add_text(struct buffer *out, const char *text)
{
	text_add_printable_json(out, text ?: "");
}

static const char *section_unit(const struct section *section)
{
	return section_is_in_nanoseconds(section) ? "ns"
	       : section_has_periods(section)	  ? "events"
						  : "samples";
}

static void add_member(struct buffer *out, const char *key, const char *text)
{
	buffer_printf(out, "\"%s\":", key);
	page_add_text(out, text);
	buffer_char(out, ',');
}

/* Every item of a list or an object is followed by a comma, which this takes back. */
static void end_list(struct buffer *out, const char *ending)
{
	out->size -= out->size && out->bytes[out->size - 1] == ',';
	buffer_text(out, ending);
}

/* As a list. They are printable already. */
static void add_lines(struct buffer *out, const char *key, struct buffer *lines)
{
	buffer_printf(out, "\"%s\":[", key);
	for (char *line = (char *)buffer_string(lines), *end; (end = strchr(line, '\n'));
	     line = end + 1) {
		*end = '\0';
		text_add_json(out, line);
		buffer_char(out, ',');
	}
	end_list(out, "],");
	out->failed |= lines->failed;
}

static void add_header(const struct flame_graph *graph, const struct page_options *options,
		       struct buffer *out)
{
	const struct sample_source *source = graph->profiles[SIDE_NEW].source;
	const struct description *description = sample_source_description(source);
	const struct timeline *timeline = &graph->timeline;
	scoped_buffer notices = { 0 };

	add_member(out, "title", options->title);
	add_member(out, "host", description->hostname);
	add_member(out, "kernel", description->os_release);
	add_member(out, "cpu", description->cpu);
	add_member(out, "version", TACHO_VERSION);
	buffer_printf(out, "\"duration\":%lu,\"slotLength\":%lu,\"slots\":%lu,",
		      timeline_duration(timeline), BIT(timeline->shift),
		      timeline_slot_count(timeline));
	warnings_add_notices(graph, options->notices, &notices);
	add_lines(out, "notices", &notices);
}

static void add_function(const struct function *function, struct buffer *out)
{
	static const char *const kinds[] = { [FUNCTION_USER] = "user",
					     [FUNCTION_KERNEL] = "kernel",
					     [FUNCTION_TRUNCATED] = "truncated",
					     [FUNCTION_WAIT] = "wait",
					     [FUNCTION_JIT] = "jit",
					     [FUNCTION_UNSAMPLED] = "unsampled" };

	buffer_char(out, '[');
	page_add_text(out, function->name);
	buffer_char(out, ',');
	page_add_text(out, function->file);
	buffer_printf(out, ",\"%s\"],", kinds[function->kind]);
}

/* Only the functions that some place has are in the page: a filter may have left out the others. */
struct page_functions {
	uint32_t *numbers; /* by function: its index in the page, plus 1 */
	uint32_t count;
	struct buffer json;
};

static void page_functions_deinit(struct page_functions *functions)
{
	free(functions->numbers);
	buffer_deinit(&functions->json);
}

static void add_side(const struct flame_graph *graph, enum side side,
		     struct page_functions *functions, struct buffer *out)
{
	const struct profile *profile = &graph->profiles[side];

	buffer_text(out, "\"placeFunctions\":[");
	for (uint32_t place = 0; place < profile->places.count; place++) {
		uint32_t index = flame_graph_function_of(graph, side, place);

		if (index != NO_FUNCTION && !functions->numbers[index]) {
			functions->numbers[index] = ++functions->count;
			add_function(flame_graph_functions(graph)->all.items[index],
				     &functions->json);
		}
		buffer_printf(out, "%ld,",
			      index == NO_FUNCTION ? -1 : (long)functions->numbers[index] - 1);
	}
	end_list(out, "],\"placeInlined\":[");
	array_each(place, &profile->places)
		buffer_text(out, place->is_inlined ? "1," : "0,");
	end_list(out, "],\"threads\":[");
	array_each(origin, &profile->origins) {
		buffer_char(out, '[');
		page_add_text(out,
			      same_string(origin->thread, NO_THREAD_NAME) ? "" : origin->thread);
		buffer_printf(out, ",%d,%d%s],", (int)origin->pid, (int)origin->tid,
			      origin_was_renamed(profile, origin) ? ",true" : "");
	}
	end_list(out, "],");
}

static void add_totals(const struct section *section, struct buffer *out)
{
	const struct sample_totals *totals = &section->totals;

	buffer_printf(out, "{\"samples\":%lu,\"weight\":%lu,\"wholeWeight\":%lu}", totals->samples,
		      totals->weight, totals->whole_weight);
}

static void add_event(const struct flame_graph *graph, const struct section *section,
		      struct buffer *out)
{
	scoped_buffer limits = { 0 };

	buffer_char(out, '{');
	warnings_add_limits(graph, section, &limits);
	add_lines(out, "limits", &limits);
	add_member(out, "name", section->event->name);
	add_member(out, "unit", section_unit(section));
	buffer_printf(out, "\"hasTimes\":%s,\"hasStacks\":%s,\"hasWaits\":%s,\"totals\":",
		      section->event->attr.sample_type & PERF_SAMPLE_TIME ? "true" : "false",
		      section_has_stacks(section) ? "true" : "false",
		      section_has_waits(section) ? "true" : "false");
	add_totals(section, out);
	if (graph->has_old) {
		buffer_text(out, ",\"oldTotals\":");
		add_totals(flame_graph_partner(graph, section), out);
	}
	buffer_text(out, "},");
}

struct tacho_error *page_add_description(const struct flame_graph *graph,
					 const struct page_options *options, struct buffer *out)
{
	const struct profile *profile = &graph->profiles[SIDE_NEW];
	scoped(page_functions_deinit) struct page_functions functions = {
		.numbers = calloc(flame_graph_functions(graph)->all.count + 1, sizeof(uint32_t))
	};

	if (!functions.numbers)
		return error_no_memory();
	buffer_char(out, '{');
	add_header(graph, options, out);
	add_side(graph, SIDE_NEW, &functions, out);
	TRY(page_add_sources(graph, options->sources, out));
	if (graph->has_old) {
		buffer_text(out, "\"old\":{");
		add_member(out, "path", graph->profiles[SIDE_OLD].source->first->path);
		add_side(graph, SIDE_OLD, &functions, out);
		end_list(out, "},");
	}
	buffer_text(out, "\"functions\":[");
	buffer_add(out, functions.json.bytes, functions.json.size);
	end_list(out, "],\"events\":[");
	array_each(section, &profile->sections)
		if (flame_graph_shows(graph, section))
			add_event(graph, section, out);
	end_list(out, "]}");
	return buffer_error(&functions.json);
}
