/* `tacho report` in the browser. */
#include "cli/report_browser.h"

#include "base/scoped.h"
#include "base/text.h"
#include "cli/progress.h"
#include "export/debug_gaps.h"
#include "tui/browser.h"

/* Folded stacks have no addresses. */
static bool add_to_spots(void *spots, const struct named_sample *sample, size_t section,
			 uint32_t node)
{
	(void)section;
	(void)node;
	if (sample->input->is_text && !sample->record->sample.ip)
		return true;
	struct tacho_error *error = hot_spots_add(spots, sample);
	bool ok = !error;

	tacho_error_free(error);
	return ok;
}

/* What a printed report ends with. */
static struct tacho_error *tell_of_debug_gaps(const struct profile *profile,
					      const struct notices *notices)
{
	scoped_buffer text = { 0 };
	scoped_buffer joined = { 0 };

	TRY(export_debug_gaps(profile, UINT16_MAX, &text));
	for (const char *at = buffer_string(&text); *at; at++)
		if (*at != '\n' || (joined.size && at[1]))
			buffer_char(&joined, (char)(*at == '\n' ? ' ' : *at));
	if (joined.size)
		notice(notices, "%s", buffer_string(&joined));
	return NULL;
}

static struct tacho_error *browse(struct source_options input, struct report_browser *browser,
				  struct notice_log *log, struct sink *sink)
{
	const struct report_options *options = browser->options;
	scoped(sample_source_release) struct sample_source *source = NULL;
	scoped(hot_spots_deinit) struct hot_spots spots = { 0 };
	scoped(profile_deinit) struct profile profile = { .keys = BROWSER_KEYS,
							  .observe = add_to_spots,
							  .observer = &spots };
	scoped_buffer title = { 0 };

	input.notices = &log->notices;
	TRY(sample_source_open(&input, &source));
	TRY(profile_load(&profile, source));
	if (browser->has_own_keys)
		TRY(sort_keys_check(&options->keys, &profile));
	/* The text says why there are none. */
	if (!source->totals.all.samples)
		return export_report(&profile, options, sink);
	TRY(tell_of_debug_gaps(&profile, input.notices));
	buffer_printf(&title, "tacho report: %s",
		      same_string(*input.paths, "-") ? "standard input" : *input.paths);
	if (input.path_count > 1)
		buffer_printf(&title, " and %zu more", input.path_count - 1);
	progress_end();
	return browser_run(
		&(struct browser_options){
			.title = buffer_string(&title),
			.snapshot = { .profile = &profile, .spots = spots.samples ? &spots : NULL },
			.log = log,
			.orders_by_total = options->order == REPORT_BY_TOTAL,
			.shows_samples = options->shows_samples,
			.limit = options->limit,
			.search = browser->search },
		&browser->end_signal);
}

/* The notices stay in sight afterwards, and may explain an error. */
struct tacho_error *report_browse(const struct source_options *input,
				  struct report_browser *browser, struct sink *sink)
{
	struct notice_log log;

	notice_log_init(&log);
	struct tacho_error *error = browse(*input, browser, &log, sink);

	notice_log_replay(&log, input->notices);
	notice_log_deinit(&log);
	return error;
}
