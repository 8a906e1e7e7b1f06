/* tacho annotate */
#include "base/scoped.h"
#include "base/text.h"
#include "cli/reading.h"
#include "export/annotation.h"
#include "export/limits.h"
#include "profile/function_choice.h"

enum {
	OPTION_SYMBOL = FIRST_OWN_OPTION,
	OPTION_ALL,
	OPTION_SOURCE,
	OPTION_NO_SOURCE,
	OPTION_NO_ASM,
	OPTION_COUNTS,
	OPTION_PERCENT_TYPE,
	OPTION_STYLE,
	OPTION_SOURCE_PATH,
	OPTION_PREFIX,
	OPTION_PREFIX_STRIP,
	OPTION_STDIO,
};

struct settings {
	const char *function;
	size_t functions_named;
	struct annotation_options annotation;
};

static struct tacho_error *apply(const struct arguments *arguments, void *context)
{
	struct settings *settings = context;
	struct annotation_options *options = &settings->annotation;
	uint64_t number;
	int choice;

	switch (arguments->option->id) {
	case OPTION_SYMBOL:
		settings->function = arguments->value;
		settings->functions_named++;
		break;
	case OPTION_ALL:
		options->shows_all = true;
		break;
	case OPTION_SOURCE:
	case OPTION_NO_SOURCE:
		options->without_source = arguments->option->id == OPTION_NO_SOURCE;
		break;
	case OPTION_NO_ASM:
		options->without_code = true;
		break;
	case OPTION_COUNTS:
		options->shows_counts = true;
		break;
	case OPTION_PERCENT_TYPE:
		TRY(arguments_choice(arguments, &choice));
		options->shares_are_global = starts_with(arguments->value, "global");
		options->shares_are_of_samples = strstr(arguments->value, "hits");
		break;
	case OPTION_STYLE:
		TRY(arguments_choice(arguments, &choice));
		options->wants_intel = same_string(arguments->value, "intel");
		break;
	case OPTION_SOURCE_PATH:
		options->search.directory = arguments->value;
		break;
	case OPTION_PREFIX:
		options->search.prefix = arguments->value;
		break;
	case OPTION_PREFIX_STRIP:
		TRY(arguments_number(arguments, 0, UINT16_MAX, &number));
		options->search.strip = number;
		break;
	default:
		break;
	}
	return NULL;
}

static struct tacho_error *prepare(struct reading_request *request, void *context)
{
	struct settings *settings = context;
	struct annotation_options *options = &settings->annotation;
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
	const struct conflict conflicts[] = {
		{ settings->functions_named + request->operands.count > 1,
		  "more than one function is named",
		  "name one, in quotes if it has spaces; -i comes before each input" },
		{ options->without_source && options->without_code,
		  "--no-source and --no-asm leave nothing to show", "drop one of them" },
		{ options->search.strip && !options->search.prefix, "--prefix-strip needs --prefix",
		  "add --prefix DIR, or use --source-path" },
	};

	if (request->operands.count)
		settings->function = request->operands.items[0];
	options->has_colour = isatty(STDOUT_FILENO) && !(no_colour && *no_colour) &&
			      !(terminal && same_string(terminal, "dumb"));
	request->source.wants_lines = !options->without_source;
	request->filter.looks_at_callers = true;
	return arguments_first_conflict(conflicts, COUNT_OF(conflicts));
}

static struct tacho_error *collect(struct sample_source *source, struct hot_spots *spots)
{
	bool has_addresses = false;

	for (const struct named_sample *sample;;) {
		TRY(sample_source_next(source, &sample));
		if (!sample)
			break;
		has_addresses |= !sample->input->is_text || sample->record->sample.ip;
		TRY(hot_spots_add(spots, sample));
	}
	if (!spots->samples)
		return error_advise(error_new(ENOENT, "there are no samples to annotate"),
				    "record a longer run, or leave out the filters");
	if (!has_addresses)
		return error_advise(error_new(ENOTSUP, "%s has no addresses", source->first->path),
				    "annotate the recording that it was made from");
	return NULL;
}

/* Events are never summed. */
static size_t choose_event(const struct sample_source *source)
{
	size_t first = 0, sampled = 0;

	for (size_t i = source->events.count; i--;)
		if (source->events.items[i]->totals.samples) {
			first = i;
			sampled++;
		}
	if (sampled > 1)
		notice(source->options.notices, "showing %s; --event chooses another event",
		       source->events.items[first]->described.name);
	return first;
}

static void chosen_deinit(struct chosen_functions *chosen)
{
	free(chosen->items);
}

static struct tacho_error *print(struct sample_source *source, void *context, struct sink *sink)
{
	const struct settings *settings = context;
	scoped(hot_spots_deinit) struct hot_spots spots = { 0 };
	scoped(chosen_deinit) struct chosen_functions chosen = { 0 };

	TRY(collect(source, &spots));
	TRY(choose_functions(source, &spots, choose_event(source), settings->function, &chosen));
	scoped_buffer limits = { 0 };

	limits_add_of_recording(source, &limits);
	add_wrapped_lines(&sink->text, &limits, reading_output_width());
	array_each(function, &chosen) {
		buffer_text(&sink->text, function == chosen.items ? "" : "\n");
		TRY(export_annotation(source, *function, &settings->annotation, sink));
	}
	return NULL;
}

static int run(struct arguments *arguments)
{
	struct settings settings = { 0 };

	return reading_run(arguments, &(struct reading_command){ .apply = apply,
								 .prepare = prepare,
								 .print = print,
								 .settings = &settings });
}

static const struct option options[] = {
	{ OPTION_SYMBOL, 's', "symbol", VALUE_REQUIRED, "FUNCTION",
	  .help = "the same as the operand" },
	{ OPTION_ALL, 0, "all", .help = "show the cold parts of a long function too" },
	{ OPTION_SOURCE, 0, "source", .help = "show source lines (the default)" },
	{ OPTION_NO_SOURCE, 0, "no-source", .help = "show only instructions" },
	{ OPTION_NO_ASM, 0, "no-asm", .help = "show only source lines" },
	{ OPTION_COUNTS, 'n', "show-nr-samples", .help = "add numbers of samples" },
	{ OPTION_PERCENT_TYPE, 0, "percent-type", VALUE_REQUIRED, "TYPE",
	  "local-period (the default), local-hits, global-period or global-hits",
	  CHOICES("local-period", "local-hits", "global-period", "global-hits") },
	{ OPTION_STYLE, 'M', "disassembler-style", VALUE_REQUIRED, "STYLE",
	  "att (the default) or intel, for x86-64", CHOICES("att", "intel") },
	{ OPTION_SOURCE_PATH, 0, "source-path", VALUE_REQUIRED, "DIR",
	  .help = "look here first for source files, by any ending of their paths" },
	{ OPTION_PREFIX, 0, "prefix", VALUE_REQUIRED, "DIR",
	  .help = "put this before the absolute paths of source files" },
	{ OPTION_PREFIX_STRIP, 0, "prefix-strip", VALUE_REQUIRED, "N",
	  .help = "with --prefix, first drop N directories from each" },
	{ OPTION_STDIO, 0, "stdio", .help = "print text (the default)" },
	{ 0 },
};

const struct command command_annotate = {
	.name = "annotate",
	.summary = "show a function's hot source lines and instructions",
	.usage = "[OPTIONS] [FUNCTION]",
	.description = "Shows the source lines and instructions of a function, by default the\n"
		       "hottest, each with its own share and that of what it calls.\n",
	.examples = "  tacho annotate\n"
		    "  tacho annotate --no-asm parse_header\n"
		    "  tacho annotate -i server.data --source-path ~/src/server Cache::find\n",
	.options = options,
	.shared_options = reading_options,
	.flags_of_perf = " -D --dump-raw-trace -f --force -k --vmlinux -l --print-line -m "
			 "--modules -P --full-paths -q --quiet -v --verbose --addr2line --asm-raw "
			 "--code-with-type --data-type --demangle --no-demangle --demangle-kernel "
			 "--group --gtk --ignore-vmlinux --insn-stat --itrace --objdump "
			 "--percent-limit --show-total-period --skip-empty --skip-missing "
			 "--stdio-color --stdio2 --tui --type-stat ",
	.takes_operands = true,
	.run = run,
};
