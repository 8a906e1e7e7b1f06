/* regcomp() recurses into brackets, and makes a copy of whatever is repeated. */
#include "input/pattern_cost.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

enum {
	LONGEST_WRITTEN_OUT = 4096,
	/* Its time grows with the cube of their number. */
	LENGTH_OF_REPEAT = 16
};

/* A ']' may come first in a set, and in "[:alpha:]" it does not end one. */
static const char *end_of_set(const char *at)
{
	at += 1 + (at[1] == '^');
	for (at += *at == ']'; *at && *at != ']'; at++) {
		if (*at != '[' || !at[1] || !strchr(":.=", at[1]))
			continue;
		const char *end = strstr(at + 2, (char[]){ at[1], ']', '\0' });

		at = end ? end + 1 : at;
	}
	return at + (*at != '\0');
}

/* Of "{2}", "{2,}", "{,5}" or "{2,5}". */
static size_t take_copies(const char **at)
{
	char *end;
	size_t least = strtoul(*at + 1, &end, 10), most = least;

	if (*end == ',')
		most = strtoul(end + 1, &end, 10) ?: least + 1;
	*at = end + (*end == '}');
	return MIN(MAX(most, 1U), (size_t)LONGEST_WRITTEN_OUT + 1);
}

struct tacho_error *pattern_check_cost(const char *text)
{
	size_t length = 0, last_start = 0, depth = 0, group_starts[LONGEST_WRITTEN_OUT + 1];

	for (const char *at = text; *at && length <= LONGEST_WRITTEN_OUT;) {
		if (*at == '\\' && at[1] >= '1' && at[1] <= '9')
			return error_advise(
				error_new(EINVAL,
					  "a regular expression cannot refer back with \\%c",
					  at[1]),
				"write out what it stands for");
		if (*at == '{') {
			length += (length - last_start) * (take_copies(&at) - 1) + LENGTH_OF_REPEAT;
			continue;
		}
		if (*at == '+')
			length += length - last_start;
		else if (*at == '(')
			last_start = group_starts[depth++] = length;
		else if (*at == ')' && depth)
			last_start = group_starts[--depth];
		else if (*at != '*' && *at != '?')
			last_start = length;
		length += strchr("*+?", *at) ? LENGTH_OF_REPEAT : 1;
		at = *at == '[' ? end_of_set(at) : at + 1 + (*at == '\\' && at[1]);
	}
	if (length <= LONGEST_WRITTEN_OUT)
		return NULL;
	return error_advise(error_new(E2BIG,
				      "a regular expression has more than %d characters, with its "
				      "repeats written out",
				      LONGEST_WRITTEN_OUT),
			    "use * for long repeats, or list the functions with --symbols");
}
