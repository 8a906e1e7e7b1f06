/* tacho info */
#include "export/info.h"

#include "cli/reading.h"

static struct tacho_error *apply(const struct arguments *arguments, void *as_json)
{
	(void)arguments;
	*(bool *)as_json = true;
	return NULL;
}

static struct tacho_error *print(struct sample_source *source, void *as_json, struct sink *sink)
{
	TRY(sample_source_count(source));
	(*(bool *)as_json ? export_info_json : export_info)(source, &sink->text);
	return NULL;
}

static int run(struct arguments *arguments)
{
	return reading_run(arguments, &(struct reading_command){ .apply = apply,
								 .print = print,
								 .settings = &(bool){ false } });
}

static const struct option options[] = {
	{ FIRST_OWN_OPTION, 0, "json", .help = "print one JSON object" },
	{ 0 },
};

const struct command command_info = {
	.name = "info",
	.summary = "say what a recording holds",
	.usage = "[OPTIONS]",
	.description =
		"Says what was recorded and where, and how many samples were kept, lost or cut.\n",
	.examples = "  tacho info\n"
		    "  tacho info --json -i old.data | jq .lost\n",
	.options = options,
	.shared_options = reading_options,
	.run = run,
};
