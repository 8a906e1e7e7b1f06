/* Reads a file as the reading commands do. */
#include "reading.h"

#include <fcntl.h>

#include "base/scoped.h"
#include "export/folded.h"
#include "export/header.h"
#include "export/info.h"
#include "export/report.h"
#include "export/script.h"
#include "scratch.h"
#include "target.h"

/* Every sample is in some function, and no sum has wrapped. */
static void check_sums(const struct section *section)
{
	uint64_t samples = 0, weight = 0;

	array_each(node, &section->tree.nodes) {
		require(node->parent != NO_NODE || !node->own.samples);
		require(!__builtin_add_overflow(samples, node->own.samples, &samples));
		require(!__builtin_add_overflow(weight, node->own.weight, &weight));
	}
	require(samples == section->totals.samples && weight == section->totals.weight);
}

static struct tacho_error *print_profile(struct sample_source *source, struct sink *sink)
{
	struct report_options options = { .tree.style = TREE_GRAPH, .style.width = 80 };

	TRY(sort_keys_parse(&options.keys, "symbol,dso"));
	scoped(profile_deinit) struct profile profile = { .keys = BIT(SORT_KEY_COUNT) - 1 };

	TRY(profile_load(&profile, source));
	array_each(section, &profile.sections)
		check_sums(section);
	export_header(sample_source_description(source), &sink->text);
	export_info(source, &sink->text);
	export_info_json(source, &sink->text);
	array_each(section, &profile.sections)
		TRY(export_folded(&profile, section, true, sink));
	return export_report(&profile, &options, sink);
}

static struct tacho_error *print_json(struct sample_source *source, struct sink *sink)
{
	struct script_options options = { .max_stack = UINT64_MAX, .as_json = true };

	return export_script(source, &options, sink);
}

static struct tacho_error *print_script(struct sample_source *source, struct sink *sink)
{
	struct script_options options = { .max_stack = UINT64_MAX };

	/* That field is libtraceevent's, in another process. */
	TRY(script_choose_fields(&options, "-trace"));
	if (source->events.count &&
	    source->events.items[0]->described.attr.sample_type & PERF_SAMPLE_CODE_PAGE_SIZE)
		TRY(script_choose_fields(&options, "+misc,+iregs,+uregs,+brstack,+brstacksym"));
	return export_script(source, &options, sink);
}

static int open_nowhere(void)
{
	scratch_confine(false);
	int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);

	scratch_confine(true);
	return fd;
}

static void show(__attribute__((unused)) void *context, const char *text)
{
	require(*text);
}

static void read_with(struct tacho_error *(*print)(struct sample_source *, struct sink *),
		      const char *path)
{
	struct source_options options = { .paths = &path,
					  .path_count = 1,
					  .finder.symfs = scratch_root(),
					  .wants_inlined = true,
					  .notices = &(struct notices){ .show = show } };
	scoped(sample_source_release) struct sample_source *source = NULL;
	scoped_fd nowhere = open_nowhere();
	struct sink sink = { .fd = nowhere, .name = "nowhere" };

	if (succeeds(sample_source_open(&options, &source)))
		succeeds(print(source, &sink));
	require(!sink.text.failed);
	buffer_deinit(&sink.text);
}

void read_as_commands(const char *path)
{
	read_with(print_profile, path);
	read_with(print_json, path);
	read_with(print_script, path);
}
