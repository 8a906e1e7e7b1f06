/* A user's own metric. */
#include "stat/formula.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

#define DURATION "duration_time"

struct formula_parser {
	struct formula *formula;
	const struct stat_columns *columns;
	const char *at;
	int depth;
};

void formula_deinit(struct formula *formula)
{
	free(formula->name);
	free(formula->steps.items);
}

static struct tacho_error *emit(struct formula_parser *parser, struct formula_step step)
{
	return array_add(&parser->formula->steps, step) ? NULL : error_no_memory();
}

/* Takes the next character if it is one of `choices`. */
static char accept(struct formula_parser *parser, const char *choices)
{
	parser->at += strspn(parser->at, " \t");
	return *parser->at && strchr(choices, *parser->at) ? *parser->at++ : '\0';
}

static struct tacho_error *unexpected(const struct formula_parser *parser)
{
	if (!*parser->at)
		return error_advise(error_new(EINVAL, "it ends too soon"),
				    "close its brackets, and follow each operator with an operand");
	return error_advise(
		error_new(EINVAL, "'%s' starts with nothing that fits there", parser->at),
		"use + - * /, brackets, numbers, and events that are counted: add one with -e");
}

static size_t length_if_named(const char *text, const char *name)
{
	size_t length = strlen(name);

	return strncasecmp(text, name, length) == 0 && !isalnum((unsigned char)text[length]) &&
			       text[length] != '_'
		       ? length
		       : 0;
}

/* Names hold - and /, so the longest that fits is meant. */
static struct tacho_error *parse_name(struct formula_parser *parser)
{
	struct formula_step step = { .operation = 'd' };
	size_t longest = length_if_named(parser->at, DURATION);

	for (size_t i = 0; i < parser->columns->count; i++) {
		size_t length = length_if_named(parser->at, parser->columns->items[i].name);

		if (length > longest) {
			longest = length;
			step = (struct formula_step){ .operation = 'c', .column = i };
		}
	}
	parser->at += longest;
	return longest ? emit(parser, step) : unexpected(parser);
}

static struct tacho_error *parse_chain(struct formula_parser *parser, bool of_products);

static struct tacho_error *parse_operand(struct formula_parser *parser)
{
	char opening = accept(parser, "(-"), *end;

	if (!opening && !isdigit((unsigned char)*parser->at) && *parser->at != '.')
		return parse_name(parser);
	if (!opening) {
		double number = strtod(parser->at, &end);

		if (end == parser->at)
			return unexpected(parser);
		parser->at = end;
		return emit(parser, (struct formula_step){ .operation = 'n', .number = number });
	}
	if (++parser->depth > MOST_FORMULA_DEPTH)
		return error_advise(
			error_new(E2BIG, "it is nested more than %d deep", MOST_FORMULA_DEPTH),
			"simplify it");
	if (opening == '-') {
		TRY(emit(parser, (struct formula_step){ .operation = 'n' }));
		TRY(parse_operand(parser));
		TRY(emit(parser, (struct formula_step){ .operation = '-' }));
	} else {
		TRY(parse_chain(parser, true));
		TRY(accept(parser, ")") ? NULL : unexpected(parser));
	}
	parser->depth--;
	return NULL;
}

/* A sum of products, or a product of operands. */
static struct tacho_error *parse_chain(struct formula_parser *parser, bool of_products)
{
	for (char operation = 0;;) {
		TRY(of_products ? parse_chain(parser, false) : parse_operand(parser));
		TRY(operation ? emit(parser, (struct formula_step){ .operation = operation })
			      : NULL);
		operation = accept(parser, of_products ? "+-" : "*/");
		if (!operation)
			return NULL;
	}
}

struct tacho_error *formula_parse(struct formula *formula, const char *text,
				  const struct stat_columns *columns)
{
	const char *equals = strchr(text, '=');
	size_t length = equals ? (size_t)(equals - text) : 0;

	while (length && text[length - 1] == ' ')
		length--;
	if (!length)
		return error_advise(error_new(EINVAL, "the metric '%s' has no name", text),
				    "write it as in --metric 'ipc=instructions/cycles'");
	struct formula_parser parser = { formula, columns, equals + 1, 0 };

	formula->name = strndup(text, length);
	if (!formula->name)
		return error_no_memory();
	struct tacho_error *error = parse_chain(&parser, true)
					    ?: *parser.at ? unexpected(&parser)
							  : NULL;

	return error ? error_wrap(error, "cannot read the metric %s", formula->name) : NULL;
}

static double operand(const struct formula_step *step, const struct stat_columns *columns,
		      const struct stat_table *table, const struct stat_row *row)
{
	if (step->operation != 'c')
		return step->operation == 'n' ? step->number : (double)table->times.elapsed;
	const char *name = columns->items[step->column].name;

	/* With -G, each cgroup has a column of its own for the event. */
	array_each(column, columns) {
		if (!stat_row_has(row, column) || !same_string(column->name, name))
			continue;
		struct tacho_count count = stat_cell(table, row, column);

		return stat_count_has_value(&count) ? (double)count.value * column->scale : NAN;
	}
	return NAN;
}

static double combine(char operation, double a, double b)
{
	if (operation == '/')
		return b != 0 ? a / b : NAN;
	return operation == '*' ? a * b : operation == '+' ? a + b : a - b;
}

bool formula_evaluate(const struct formula *formula, const struct stat_columns *columns,
		      const struct stat_table *table, const struct stat_row *row, double *out)
{
	/* Each level of nesting leaves at most a sum and a product waiting. */
	double stack[2 * MOST_FORMULA_DEPTH + 3] = { 0 };
	size_t depth = 0;

	array_each(step, &formula->steps) {
		if (isalpha((unsigned char)step->operation)) {
			stack[depth++] = operand(step, columns, table, row);
		} else if (depth >= 2) {
			depth--;
			stack[depth - 1] = combine(step->operation, stack[depth - 1], stack[depth]);
		}
	}
	*out = stack[0];
	return isfinite(*out);
}
