/* What `tacho record` says at the end. */
#include "cli/record_summary.h"

#include "export/columns.h"

/* Less is not worth a line of advice; the summary has the share in any case. */
#define NOTABLE_PERCENT 0.5

/* Adds what goes after "N% of stacks". */
static void describe_end(const struct record_options *options, const struct record_summary *summary,
			 enum walk_end end, struct buffer *out)
{
	static const char *const always[WALK_END_COUNT] = {
		[WALK_WITHOUT_REGISTERS] =
			"are cut because their thread was asleep before the recording began",
		[WALK_TOO_LATE] = "were gone before the agent's signal could be delivered",
		[WALK_NO_WAY_ON] = "end in code that tacho cannot unwind; build it with "
				   "-fasynchronous-unwind-tables",
		[WALK_IN_GENERATED_CODE] = "end in JIT code without frame pointers; for Java, add "
					   "-XX:+PreserveFramePointer",
		[WALK_ON_OTHER_STACK] =
			"end where Go switched stacks, as it does to collect garbage, call C or "
			"read the clock; the kernel copies only one",
	};

	if (always[end])
		buffer_text(out, always[end]);
	else if (end == WALK_OUT_OF_STACK && summary->by_agent)
		buffer_text(out,
			    "run past the end of a coroutine's or a signal handler's own stack");
	else if (end == WALK_OUT_OF_STACK)
		buffer_printf(
			out,
			"run past what the kernel copied: at most %s bytes, and nothing beyond a "
			"page that was never touched; --engine agent walks them in place",
			grouped(summary->stack_copy).text);
	else if (summary->by_agent)
		buffer_printf(out, "are deeper than %s frames", grouped(AGENT_MOST_FRAMES).text);
	else if (options->stacks == STACKS_UNWOUND)
		buffer_printf(out, "are deeper than %s frames; --engine agent goes deeper",
			      grouped(WALK_MOST_FRAMES).text);
	else
		buffer_text(out, "reach kernel.perf_event_max_stack; -g goes deeper");
}

static void explain_truncation(const struct record_options *options,
			       const struct record_summary *summary, uint64_t stacks)
{
	static const enum walk_end ends[] = { WALK_OUT_OF_STACK,      WALK_WITHOUT_REGISTERS,
					      WALK_TOO_LATE,	      WALK_NO_WAY_ON,
					      WALK_IN_GENERATED_CODE, WALK_ON_OTHER_STACK,
					      WALK_TOO_DEEP };

	for (size_t i = 0; i < COUNT_OF(ends); i++) {
		uint64_t count = summary->counts.stacks[ends[i]];
		scoped_buffer why = { 0 };

		if (percent(count, stacks) < NOTABLE_PERCENT)
			continue;
		describe_end(options, summary, ends[i], &why);
		notice(options->notices, "%s of stacks %s", share_text(count, stacks).text,
		       buffer_string(&why));
	}
}

static void explain_losses(const struct record_options *options,
			   const struct record_summary *summary)
{
	const struct sample_counts *counts = &summary->counts;

	if (percent(counts->lost, counts->lost + counts->samples) >= NOTABLE_PERCENT)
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
		notice(options->notices,
		       "%s%s is missing from the profile: only root may sample a setuid or "
		       "unreadable program",
		       summary->escapes.first_name,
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

	if (percent(sleeps.without_wakeup, all) >= NOTABLE_PERCENT && !options->scope.cpus)
		notice(options->notices,
		       "%s of sleeps include the wait for a CPU after them, as the kernel did not "
		       "report the wake-up; -a and -G, as root, see them all",
		       share_text(sleeps.without_wakeup, all).text);
}

static uint64_t user_stacks_of(const struct sample_counts *counts)
{
	uint64_t user_stacks = 0;

	for (size_t end = 0; end < WALK_END_COUNT; end++)
		user_stacks += counts->stacks[end];
	return user_stacks;
}

void record_summary_warn(const struct record_options *options, const struct record_summary *summary)
{
	explain_losses(options, summary);
	explain_sleeps(options, summary->sleeps);
	explain_truncation(options, summary, user_stacks_of(&summary->counts));
	if (options->stacks == STACKS_BY_FRAME_POINTER)
		notice(options->notices, "code without frame pointers cuts stacks short, and such "
					 "cuts cannot be marked");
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
