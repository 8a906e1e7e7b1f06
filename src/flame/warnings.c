/* What a reader of the graph must know before trusting it. */
#include "flame/warnings.h"

#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"
#include "export/limits.h"

static void add_side(const struct profile *profile, const struct section *section,
		     struct buffer *out)
{
	limits_add_of_recording(profile->source, out);
	limits_add_of_section(profile, section, out);
}

void warnings_add_limits(const struct flame_graph *graph, const struct section *section,
			 struct buffer *out)
{
	const struct profile *old = &graph->profiles[SIDE_OLD];
	scoped_buffer lines = { 0 };

	add_side(&graph->profiles[SIDE_NEW], section, out);
	if (!graph->has_old)
		return;
	add_side(old, flame_graph_partner(graph, section), &lines);
	limits_add_named(file_base_name(old->source->first->path), &lines, out);
}

void warnings_add_notices(const struct flame_graph *graph, const struct name_list *notices,
			  struct buffer *out)
{
	scoped_buffer limits = { 0 };

	limits_add_of_recording(graph->profiles[SIDE_NEW].source, &limits);
	array_each(text, notices) {
		if (strcasestr(buffer_string(&limits), *text))
			continue;
		text_add_printable(out, *text);
		buffer_char(out, '\n');
	}
	out->failed |= limits.failed;
}
