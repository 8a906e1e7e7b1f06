/* The limits of a file that are known only as it ends. */
#include "recorder/shortfalls.h"

#include "base/text.h"

static void describe_engine(const struct capture *capture, struct limit_list *out)
{
	if (same_string(capture_engine(capture), "timer"))
		limit_list_add(out, "engine",
			       "the timer engine sampled from inside: at most once a kernel tick, "
			       "and time in the kernel counts for its caller",
			       0, 0);
	else if (capture->channel)
		limit_list_add(out, "engine",
			       "the agent engine sampled from inside: only programs that it can "
			       "enter have stacks",
			       0, 0);
}

void shortfalls_describe(const struct capture *capture, const struct shortfalls *before,
			 const struct shortfalls *now, struct limit_list *out)
{
	uint64_t escapes = now->escapes.count - before->escapes.count;
	uint64_t unseen = now->sleeps.without_wakeup - before->sleeps.without_wakeup;
	uint64_t seen = now->sleeps.with_wakeup - before->sleeps.with_wakeup;

	describe_engine(capture, out);
	if (capture->channel)
		channel_describe_limits(capture->channel, out);
	if (now->cpu_time > before->cpu_time)
		limit_list_add(out, LIMIT_USER_MODE, USER_MODE_NOTICE,
			       now->cpu_time - before->cpu_time,
			       minus(now->kernel_time, before->kernel_time));
	/* The agent announces no mapping of a program that it never samples. */
	if (escapes && !capture->channel)
		limit_notice(out, NULL, "missing-threads", ESCAPE_NOTICE, now->escapes.first_name,
			     now->escapes.count > 1 ? ", among others," : "");
	if (percent(unseen, unseen + seen) >= NOTABLE_LIMIT_PERCENT &&
	    !capture_is_cpu_wide(capture))
		limit_list_add(out, "wake-ups", "some " WAKEUP_NOTICE, unseen, 0);
	if (capture->options->stacks == STACKS_BY_FRAME_POINTER)
		limit_list_add(out, "frame-pointers", FRAME_POINTER_NOTICE, 0, 0);
}
