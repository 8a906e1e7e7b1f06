/* The options in TACHO_AGENT. */
#include "agent/variable.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"

#define OPTIONS                                                                            \
	"-e -F -c -o -g --call-graph --all-user --user-callchains --sample-cpu -C --wall " \
	"--engine --broker -D --control -q"

struct parser {
	char *rest;
	const char *name, *attached;
	bool stacks_chosen;
};

static char *next_word(struct parser *parser)
{
	char *from = parser->rest + strspn(parser->rest, " \t\r\n"), *word = from, *to = from,
	     quote = 0;

	if (!*from)
		return NULL;
	for (; *from && (quote || !isspace((unsigned char)*from)); from++) {
		if (*from == quote || (!quote && (*from == '"' || *from == '\'')))
			quote = (char)(quote ? 0 : *from);
		else
			*to++ = *from;
	}
	parser->rest = from + (*from != '\0');
	*to = '\0';
	return word;
}

static bool is(const struct parser *parser, const char *letter, const char *name)
{
	return (letter && same_string(parser->name, letter)) ||
	       (name && same_string(parser->name, name));
}

static struct tacho_error *take_text(struct parser *parser, const char **out)
{
	const char *text = parser->attached ?: next_word(parser);

	*out = text ?: "";
	return text ? NULL
		    : error_advise(error_new(EINVAL, "%s needs a value", parser->name),
				   "write it after a space");
}

static struct tacho_error *bad_value(const struct parser *parser, const char *value,
				     const char *expected)
{
	return error_advise(error_new(EINVAL, "%s cannot be '%s'", parser->name, value), "give %s",
			    expected);
}

static struct tacho_error *take_number(struct parser *parser, long long least, uint64_t *out)
{
	const char *text;
	char *end;

	TRY(take_text(parser, &text));
	long long number = strtoll(text, &end, 10);

	*out = (uint64_t)number;
	return *end || end == text || number < least || number > (long long)BIT(40)
		       ? bad_value(parser, text,
				   least > 0 ? "a whole number above 0" : "a whole number")
		       : NULL;
}

static struct tacho_error *take_choice(struct parser *parser, const char *const choices[3],
				       const char *expected, uint32_t *out)
{
	const char *text;

	TRY(take_text(parser, &text));
	for (uint32_t i = 0; i < 3; i++) {
		if (same_string(text, choices[i])) {
			*out = i;
			return NULL;
		}
	}
	return bad_value(parser, text, expected);
}

static struct tacho_error *take_call_graph(struct parser *parser, uint64_t *flags)
{
	static const uint64_t bits[] = { 0, TACHO_AGENT_FRAME_POINTERS, TACHO_AGENT_NO_STACKS };
	uint32_t mode = 0;

	TRY(take_choice(parser, (const char *[]){ "dwarf", "fp", "none" }, "dwarf, fp or none",
			&mode));
	*flags |= bits[mode];
	parser->stacks_chosen = true;
	return NULL;
}

static struct tacho_error *take_cpu(struct parser *parser, struct tacho_agent_options *options)
{
	uint64_t cpu;

	TRY(take_number(parser, 0, &cpu));
	options->cpu = (uint32_t)MIN(cpu, UINT32_MAX);
	options->flags |= TACHO_AGENT_ON_ONE_CPU;
	return NULL;
}

static struct tacho_error *take_flag(struct parser *parser, struct variable *out)
{
	static const struct {
		const char *name;
		uint64_t bit;
	} flags[] = { { "--all-user", TACHO_AGENT_USER_ONLY },
		      { "--user-callchains", TACHO_AGENT_NO_KERNEL_STACKS },
		      { "--sample-cpu", TACHO_AGENT_SAMPLE_CPU },
		      { "--wall", TACHO_AGENT_WALL },
		      { "-g", 0 },
		      { "-q", 0 },
		      { "--quiet", 0 } };

	parser->stacks_chosen |= is(parser, "-g", NULL);
	out->is_quiet |= is(parser, "-q", "--quiet");
	for (size_t i = 0; !parser->attached && i < COUNT_OF(flags); i++) {
		if (is(parser, NULL, flags[i].name)) {
			out->options.flags |= flags[i].bit;
			return NULL;
		}
	}
	return error_advise(error_new(EINVAL, "the agent has no option %s%s", parser->name,
				      parser->attached ? " with a value" : ""),
			    "it has " OPTIONS);
}

static struct tacho_error *take_option(struct parser *parser, struct variable *out)
{
	struct tacho_agent_options *options = &out->options;

	if (is(parser, "-e", "--event") && options->event)
		return error_advise(error_new(EINVAL, "the agent samples one event"),
				    "give -e once");
	if (is(parser, "-e", "--event"))
		return take_text(parser, &options->event);
	if (is(parser, "-o", "--output"))
		return take_text(parser, &options->output);
	if (is(parser, NULL, "--broker"))
		return take_text(parser, &options->broker);
	if (is(parser, NULL, "--control"))
		return take_text(parser, &options->control);
	if (is(parser, "-F", "--freq"))
		return take_number(parser, 1, &options->frequency);
	if (is(parser, "-c", "--count"))
		return take_number(parser, 1, &options->period);
	if (is(parser, "-D", "--delay"))
		return take_number(parser, -1, &out->delay);
	if (is(parser, "-C", "--cpu"))
		return take_cpu(parser, options);
	if (is(parser, NULL, "--engine"))
		return take_choice(parser, (const char *[]){ "auto", "agent", "timer" },
				   "auto, agent or timer", &options->engine);
	return is(parser, NULL, "--call-graph") ? take_call_graph(parser, &options->flags)
						: take_flag(parser, out);
}

struct tacho_error *variable_parse(char *text, struct variable *out)
{
	struct parser parser = { .rest = text };

	*out = (struct variable){ .options.size = sizeof(out->options) };
	for (char *word, letter[3] = "-"; (word = next_word(&parser));) {
		bool is_short = word[0] == '-' && word[1] && word[1] != '-';

		letter[1] = word[is_short];
		parser.name = is_short ? letter : strsep(&word, "=");
		parser.attached = !is_short ? word : word[2] ? word + 2 : NULL;
		TRY(take_option(&parser, out));
	}
	if (out->options.period && !parser.stacks_chosen)
		out->options.flags |= TACHO_AGENT_NO_STACKS;
	if (out->delay == UINT64_MAX && !out->options.control)
		return error_advise(error_new(EINVAL, "-D -1 would never start sampling"),
				    "add --control, or give a delay");
	out->delay *= out->delay == UINT64_MAX ? 1 : MILLISECOND;
	return NULL;
}
