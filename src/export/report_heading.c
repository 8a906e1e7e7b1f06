/* What a report says of a section before its table. */
#include "export/report_heading.h"

#include "base/text.h"
#include "event/event.h"
#include "export/limits.h"

static void add_event_line(const struct section *section, size_t width, struct buffer *out)
{
	const struct sample_totals *totals = &section->totals;

	columns_add(out, section->event->name, width / 3);
	buffer_text(out, ": ");
	add_counted(out, totals->samples, "sample");
	if (!section_has_periods(section))
		buffer_char(out, '\n');
	else if (event_is_clock(&section->event->attr))
		buffer_printf(out, ", %s of %s\n", duration_text(totals->weight).text,
			      same_string(section->event->name, WALL_CLOCK_NAME)
				      ? "the threads' time"
				      : "CPU time");
	else
		buffer_printf(out, ", %s events\n", grouped(totals->weight).text);
}

static void add_time(struct buffer *out, const struct section *section, const char *state,
		     uint64_t time)
{
	buffer_printf(out, "%7s  %-8s  %s\n", share_text(time, section->totals.whole_weight).text,
		      state, duration_text(time).text);
}

static void add_wait_lines(const struct section *section, size_t width, struct buffer *out)
{
	const struct sample_totals *totals = &section->totals;
	uint64_t waiting = section->blocked_time + section->runnable_time;

	if (event_is_clock(&section->event->attr)) {
		columns_add(out, section->event->name, width / 3);
		buffer_text(out, ": ");
		add_counted(out, totals->samples - section->waits, "sample");
		buffer_text(out, " and ");
	} else {
		buffer_text(out, "Off the CPU: ");
	}
	add_counted(out, section->waits, "wait");
	buffer_printf(out, ", %s in all\n", duration_text(totals->weight).text);
	if (event_is_clock(&section->event->attr))
		add_time(out, section, "on CPU", totals->weight - waiting);
	if (section->has_blocked)
		add_time(out, section, "blocked", section->blocked_time);
	if (section->has_runnable)
		add_time(out, section, "runnable", section->runnable_time);
	if (totals->weight_without_frames == waiting && waiting)
		buffer_text(out, "The waits have no stacks, so no function includes them; record "
				 "as root.\n");
	else if (totals->weight_without_frames)
		buffer_printf(out, "%s of the waiting has no stack, so no function includes it.\n",
			      share_text(totals->weight_without_frames, waiting).text);
}

static void add_matches(const struct filter *filter, const struct sample_totals *totals,
			struct buffer *out)
{
	if (totals->samples && totals->samples < totals->whole_samples)
		buffer_printf(out,
			      "These match the filters: %s of the %s samples that shares are of.\n",
			      share_text(totals->weight, totals->whole_weight).text,
			      grouped(totals->whole_samples).text);
	else if (totals->samples && report_is_filtered(filter))
		buffer_text(out, "These match the filters, and shares are of them alone.\n");
}

bool report_is_filtered(const struct filter *filter)
{
	return filter_picks_part(filter) || filter->has_cpus || filter->label ||
	       filter->times.count;
}

void report_add_heading(const struct profile *profile, const struct section *section, size_t width,
			struct buffer *out)
{
	const struct sample_totals *totals = &section->totals;
	scoped_buffer limits = { 0 };

	(section_has_waits(section) ? add_wait_lines : add_event_line)(section, width, out);
	add_matches(profile->source->options.filter, totals, out);
	limits_add_of_section(profile, section, &limits);
	add_wrapped_lines(out, &limits, width);
	if (totals->samples && !section_has_stacks(section))
		buffer_text(
			out,
			"No stacks were recorded, so totals leave out callees; record with -g.\n");
}
