/* Says why stacks were cut. */
#include "recorder/cut_causes.h"

#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"
#include "elf/lookup.h"

/* Only then does the flag help: the C library, or assembly, is not built with it. */
static bool has_main_without_table(const struct binary *binary)
{
	const struct code *code = &binary->code;
	struct elf_function function;
	struct cfi_entry entry;
	uint64_t address;
	struct tacho_error *error = elf_lookup_function(code->elf, "main", &function);
	bool has_main = !error && elf_address_of(code->elf, function.file_offset, &address);

	tacho_error_free(error);
	return has_main && !code_find_entry(code, address, &entry);
}

static void describe_dead_end(const struct cut *cut, struct buffer *out)
{
	struct binary *binary = cut->binary;

	if (!binary) {
		buffer_text(out, "end in code that tacho cannot unwind");
		return;
	}
	buffer_printf(out, "end in %s, ", file_base_name(binary->path));
	if (!binary->code.elf) {
		buffer_text(out, "which could not be read");
		return;
	}
	if (cut->end != WALK_WITHOUT_TABLE) {
		buffer_text(out, "in code that tacho cannot unwind");
		return;
	}
	if (!binary->was_judged)
		binary->lacks_own_tables = has_main_without_table(binary);
	binary->was_judged = true;
	buffer_text(out, "in code that has no unwind table");
	buffer_text(out,
		    binary->lacks_own_tables ? "; build it with -fasynchronous-unwind-tables" : "");
}

static void describe_generated(const struct binary *binary, struct buffer *out)
{
	buffer_text(out, "end in generated code that keeps no frame pointer");
	if (binary && binary->runtime == RUNTIME_JVM)
		buffer_text(out, "; run Java with -XX:+PreserveFramePointer");
}

static void describe_depth(const struct capture *capture, struct buffer *out)
{
	if (capture->channel || capture->options->stacks == STACKS_UNWOUND)
		buffer_printf(
			out, "are deeper than %s frames",
			grouped(capture->channel ? AGENT_MOST_FRAMES : WALK_MOST_FRAMES).text);
	else
		buffer_text(out, "reach kernel.perf_event_max_stack; -g goes deeper");
}

/* The agent enters only a command, and only one that has glibc's loader. */
static bool agent_would_help(const struct capture *capture, const struct cut *cut)
{
	const struct record_options *options = capture->options;

	return cut->has_glibc && !capture->channel && records_command(options) &&
	       !options->off_cpu && options->stacks == STACKS_UNWOUND;
}

static void describe(const struct capture *capture, const struct cut *cut, struct buffer *out)
{
	size_t copy = capture->rings.plan.stack_copy;

	switch (cut->end) {
	case WALK_WITHOUT_REGISTERS:
		buffer_text(out,
			    "are cut because their thread was asleep before the recording began");
		break;
	case WALK_TOO_LATE:
		buffer_text(out, "were gone before the agent's signal could be delivered");
		break;
	case WALK_ON_OTHER_STACK:
		buffer_text(out, "end where Go switched stacks, as it does to collect garbage, "
				 "call C or read the clock; the kernel copies only one");
		break;
	case WALK_IN_FOREIGN_CODE:
		buffer_text(out,
			    "are of an architecture that tacho cannot unwind, such as 32-bit ARM");
		break;
	case WALK_IN_GENERATED_CODE:
		describe_generated(cut->binary, out);
		break;
	case WALK_TOO_DEEP:
		describe_depth(capture, out);
		buffer_text(out,
			    agent_would_help(capture, cut) ? "; --engine agent goes deeper" : "");
		break;
	case WALK_OUT_OF_STACK:
		if (capture->channel)
			buffer_text(out, "run past the end of a coroutine's or a signal handler's "
					 "own stack");
		else
			buffer_printf(out,
				      "run past what the kernel copied: at most %s bytes, and "
				      "nothing beyond a page that was never touched%s",
				      grouped(copy).text,
				      agent_would_help(capture, cut)
					      ? "; --engine agent walks them in place"
					      : "");
		break;
	default:
		describe_dead_end(cut, out);
	}
}

void cut_causes_add(struct limit_list *causes, const struct capture *capture,
		    const struct parcel *parcel)
{
	scoped_buffer text = { 0 };

	array_each(cut, &parcel->cuts) {
		text.size = 0;
		describe(capture, cut, &text);
		limit_list_add(causes, LIMIT_TRUNCATION, buffer_string(&text), cut->stacks,
			       cut->time);
	}
}
