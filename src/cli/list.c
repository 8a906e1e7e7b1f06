/* tacho list */
#include "cli/arguments.h"
#include "cli/messages.h"
#include "doctor/present.h"
#include "export/sink.h"

struct request {
	const char *pattern;
	bool as_json;
};

static struct tacho_error *apply(const struct arguments *arguments, void *request)
{
	(void)arguments;
	((struct request *)request)->as_json = true;
	return NULL;
}

/* Options may come on either side of the pattern. */
static struct tacho_error *read_request(struct arguments *arguments, struct request *request)
{
	TRY(arguments_apply(arguments, apply, request));
	request->pattern = *arguments->rest ? *arguments->rest++ : "";
	TRY(arguments_apply(arguments, apply, request));
	if (*arguments->rest)
		return error_advise(arguments_unexpected(arguments),
				    "give one pattern, in quotes if it is a glob");
	return NULL;
}

static struct tacho_error *list(const struct request *request)
{
	scoped(sink_deinit) struct sink sink = STANDARD_OUTPUT;
	scoped(trials_deinit) struct trials trials = { 0 };
	scoped(catalog_deinit) struct catalog catalog = { 0 };

	TRY(trials_init(&trials));
	TRY(catalog_read(&catalog, &trials, request->pattern));
	if (!catalog.entries.count)
		notice(&stderr_notices, "no event matches '%s'", request->pattern);
	(request->as_json ? present_catalog_json : present_catalog)(&catalog, &sink.text);
	return sink_flush(&sink);
}

static int run(struct arguments *arguments)
{
	struct request request = { .pattern = "" };
	struct tacho_error *error = read_request(arguments, &request);

	return error ? arguments_fail(arguments, error) : fail(list(&request), EXIT_FAILURE);
}

static const struct option options[] = {
	{ 1, 'j', "json", .help = "print a JSON array" },
	{ 0 },
};

const struct command command_list = {
	.name = "list",
	.summary = "name the events, and say which you can open",
	.usage = "[OPTIONS] [PATTERN]",
	.description =
		"Lists events by kind, and says whether you can open each here, or why not.\n"
		"PATTERN is a glob or a part of a name, in any case, or a kind: hw, sw, cache,\n"
		"pmu, vendor, tracepoint, tool, raw, breakpoint or probe.\n",
	.examples = "  tacho list hw\n"
		    "  tacho list 'sched:*'\n"
		    "  tacho list --json | jq -r '.[] | select(.access != \"no\").name'\n",
	.options = options,
	.flags_of_perf = " -d --desc --no-desc -v --long-desc --details --deprecated --cputype "
			 "--unit --debug --raw-dump -o --output ",
	.takes_operands = true,
	.run = run,
};
