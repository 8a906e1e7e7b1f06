/* tacho script */
#include "export/script.h"

#include "cli/reading.h"
#include "export/header.h"

enum {
	OPTION_FIELDS = FIRST_OWN_OPTION,
	OPTION_NS,
	OPTION_RELTIME,
	OPTION_DELTATIME,
	OPTION_HIDE_STACKS,
	OPTION_MAX_STACK,
	OPTION_HEADER,
	OPTION_HEADER_ONLY,
	OPTION_JSON,
};

struct settings {
	struct script_options script;
	bool from_first, from_previous, has_header, has_header_only;
};

static struct tacho_error *apply(const struct arguments *arguments, void *context)
{
	struct settings *settings = context;
	int id = arguments->option->id;

	if (id == OPTION_FIELDS)
		return script_choose_fields(&settings->script, arguments->value);
	if (id == OPTION_MAX_STACK)
		return arguments_number(arguments, 0, UINT32_MAX, &settings->script.max_stack);
	settings->script.in_nanoseconds |= id == OPTION_NS;
	settings->script.hides_stacks |= id == OPTION_HIDE_STACKS;
	settings->script.as_json |= id == OPTION_JSON;
	settings->from_first |= id == OPTION_RELTIME;
	settings->from_previous |= id == OPTION_DELTATIME;
	settings->has_header |= id == OPTION_HEADER || id == OPTION_HEADER_ONLY;
	settings->has_header_only |= id == OPTION_HEADER_ONLY;
	return NULL;
}

static struct tacho_error *prepare(struct reading_request *request, void *context)
{
	struct settings *settings = context;
	const struct conflict conflicts[] = {
		{ settings->from_first && settings->from_previous,
		  "--reltime and --deltatime do not go together", "give one of them" },
		{ settings->script.as_json && settings->has_header, "lines of JSON have no header",
		  "`tacho info --json` describes a recording" },
	};

	settings->script.time_base = settings->from_first      ? TIME_FROM_FIRST
				     : settings->from_previous ? TIME_FROM_PREVIOUS
							       : TIME_AS_RECORDED;
	request->source.wants_lines |= script_wants_lines(&settings->script);
	TRY(arguments_first_conflict(conflicts, COUNT_OF(conflicts)));
	return script_check_fields(&settings->script);
}

static struct tacho_error *print(struct sample_source *source, void *context, struct sink *sink)
{
	const struct settings *settings = context;

	if (settings->has_header)
		export_header(sample_source_description(source), &sink->text);
	if (settings->has_header_only)
		return NULL;
	TRY(export_script(source, &settings->script, sink));
	TRY(sink_flush(sink));
	reading_show_limits(source);
	return NULL;
}

static int run(struct arguments *arguments)
{
	struct settings settings = { .script.max_stack = UINT64_MAX };

	return reading_run(arguments, &(struct reading_command){ .apply = apply,
								 .prepare = prepare,
								 .print = print,
								 .settings = &settings });
}

static const struct option options[] = {
	{ OPTION_FIELDS, 'F', "fields", VALUE_REQUIRED, "FIELDS",
	  .help = "print these, or change the default with +FIELD and -FIELD; after hw:, sw:, "
		  "trace:, raw: or break: only for such events. Fields: comm, pid, tid, cpu, misc, "
		  "time, period, event, label, trace, addr, data_src, weight, ins_lat, ip, sym, "
		  "symoff, dso, srcline, iregs, uregs, brstack, brstacksym, phys_addr, "
		  "data_page_size, code_page_size" },
	{ OPTION_NS, 0, "ns", .help = "times with nine decimals" },
	{ OPTION_RELTIME, 0, "reltime", .help = "times since the first sample" },
	{ OPTION_DELTATIME, 0, "deltatime", .help = "times since the previous sample" },
	{ OPTION_HIDE_STACKS, 'G', "hide-call-graph", .help = "one line for each sample" },
	{ OPTION_DSOS, 0, "dsos", VALUE_REQUIRED, "FILES", .help = "only these binaries" },
	{ OPTION_MAX_STACK, 0, "max-stack", VALUE_REQUIRED, "N",
	  .help = "only the innermost N frames (default: all)" },
	{ OPTION_HEADER, 0, "header", .help = "start with comments on the recording" },
	{ OPTION_HEADER_ONLY, 0, "header-only", .help = "print only those comments" },
	{ OPTION_JSON, 0, "json", .help = "a line of JSON for each sample" },
	{ 0 },
};

const struct command command_script = {
	.name = "script",
	.summary = "print every sample with its stack",
	.usage = "[OPTIONS]",
	.description = "Prints every sample in order of time, in the layout of `perf script`.\n",
	.examples = "  tacho script | less\n"
		    "  tacho script -i old.data -F comm,tid,ip,sym > samples.txt\n"
		    "  tacho script --json -F +srcline\n",
	.options = options,
	.shared_options = reading_options,
	.flags_of_perf =
		" -a --all-cpus -d -D --dump-raw-trace -f --force -g --gen-script -I --show-info "
		"-k --vmlinux -l --list -L --Latency -s --script -v --verbose --addr-range "
		"--call-ret-trace --call-trace --debug-mode --demangle --demangle-kernel --dlarg "
		"--dlfilter --dump-unsorted-raw-trace --full-source-path --graph-function "
		"--guest-code --guestkallsyms --guestmodules --guestmount --guestvmlinux "
		"--insn-trace --itrace --list-dlfilters --max-blocks --no-demangle "
		"--per-event-dump --show-bpf-events --show-cgroup-events --show-kernel-path "
		"--show-lost-events --show-mmap-events --show-namespace-events "
		"--show-on-off-events --show-round-events --show-switch-events --show-task-events "
		"--show-text-poke-events --stitch-lbr --stop-bt --switch-off --switch-on --xed ",
	.run = run,
};
