/* What `tacho record` says at the end. */
#include "cli/record_summary.h"

#include "export/columns.h"
#include "recorder/shortfalls.h"

static uint64_t user_stacks_of(const struct sample_counts *counts)
{
	uint64_t user_stacks = 0;

	for (size_t end = 0; end < WALK_END_COUNT; end++)
		user_stacks += counts->stacks[end];
	return user_stacks;
}

/* One wait may outweigh thousands of samples, so with waits it is weighed as a report is. */
static void explain_truncation(const struct record_options *options,
			       const struct record_summary *summary)
{
	uint64_t whole = options->off_cpu ? summary->counts.time : user_stacks_of(&summary->counts);

	limit_each(cause, &summary->cuts) {
		uint64_t part = options->off_cpu ? cause->time : cause->count;

		if (percent(part, whole) >= NOTABLE_LIMIT_PERCENT)
			notice(options->notices, "%s of %s %s", share_text(part, whole).text,
			       options->off_cpu ? "the time is in stacks that" : "stacks",
			       cause->text);
	}
}

static void explain_losses(const struct record_options *options,
			   const struct record_summary *summary)
{
	const struct sample_counts *counts = &summary->counts;

	if (percent(counts->lost, counts->lost + counts->samples) >= NOTABLE_LIMIT_PERCENT)
		notice(options->notices, "%s of samples were lost; sample less often%s",
		       share_text(counts->lost, counts->lost + counts->samples).text,
		       summary->by_agent ? ", or use --all-user if system calls are long"
					 : ", or raise -m (and `ulimit -l` to allow it)");
	if (summary->sideband_lost)
		notice(options->notices,
		       "%s records of mappings and threads were lost, so some names and stacks may "
		       "be missing or wrong",
		       grouped(summary->sideband_lost).text);
	/* The agent announces no mapping of a program that it never samples. */
	if (summary->escapes.count && !summary->by_agent)
		notice(options->notices, ESCAPE_NOTICE, summary->escapes.first_name,
		       summary->escapes.count > 1 ? ", among others," : "");
	if (counts->throttles)
		notice(options->notices,
		       "the kernel paused sampling %s times to keep its cost down; sample less "
		       "often",
		       grouped(counts->throttles).text);
	if (!counts->samples && !counts->lost && !summary->escapes.count)
		notice(options->notices, "nothing was sampled; record a longer run, or sample more "
					 "often with -F or -c");
}

static void explain_sleeps(const struct record_options *options, struct sleeps sleeps)
{
	uint64_t all = sleeps.with_wakeup + sleeps.without_wakeup;

	if (percent(sleeps.without_wakeup, all) >= NOTABLE_LIMIT_PERCENT && !options->scope.cpus)
		notice(options->notices, "%s of " WAKEUP_NOTICE,
		       share_text(sleeps.without_wakeup, all).text);
}

void record_summary_warn(const struct record_options *options, const struct record_summary *summary)
{
	explain_losses(options, summary);
	explain_sleeps(options, summary->sleeps);
	explain_truncation(options, summary);
	if (options->stacks == STACKS_BY_FRAME_POINTER)
		notice(options->notices, FRAME_POINTER_NOTICE);
}

void record_summary_show(const struct record_options *options, const struct record_summary *summary)
{
	const struct sample_counts *counts = &summary->counts;
	scoped_buffer stacks = { 0 };
	scoped_buffer place = { 0 };
	uint64_t user_stacks = user_stacks_of(counts);

	record_summary_warn(options, summary);
	if (options->stacks == STACKS_NONE)
		buffer_text(&stacks, "no stacks");
	else if (options->off_cpu)
		buffer_printf(&stacks, "%s of stacks truncated",
			      share_text(counts->truncated_time, counts->time).text);
	else
		buffer_printf(
			&stacks, "%s of stacks truncated",
			share_text(user_stacks - counts->stacks[WALK_WHOLE], user_stacks).text);
	if (summary->overwritten)
		notice(options->notices,
		       "%s older samples were overwritten; a larger -m keeps more",
		       grouped(summary->overwritten).text);
	if (summary->files > 1 || records_in_pieces(options))
		buffer_printf(&place, "%s file%s", grouped(summary->files).text,
			      summary->files == 1 ? "" : "s");
	else
		buffer_text(&place, options->output ?: "the pipe");
	notice(options->notices, "%s sample%s, %s lost, %s, %s in %s",
	       grouped(counts->samples).text, counts->samples == 1 ? "" : "s",
	       grouped(counts->lost).text, buffer_string(&stacks), size_text(summary->size).text,
	       buffer_string(&place));
}
