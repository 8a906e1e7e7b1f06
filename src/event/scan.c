/* Finds where the parts of a list of events end. */
#include "event/scan.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/numbers.h"

static const struct {
	const char *prefix;
	enum item_kind kind;
} kinds[] = {
	{ "mem:", ITEM_BREAKPOINT }, { "uprobe:", ITEM_UPROBE },    { "uretprobe:", ITEM_UPROBE },
	{ "kprobe:", ITEM_KPROBE },  { "kretprobe:", ITEM_KPROBE },
};

char *scan_spaces(char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

char *scan_trim(char *text)
{
	for (size_t end = strlen(text); end && isspace((unsigned char)text[end - 1]);)
		text[--end] = '\0';
	return scan_spaces(text);
}

char *scan_unquoted(char *text, char wanted)
{
	for (bool is_quoted = false; *text && (is_quoted || *text != wanted); text++)
		is_quoted ^= *text == '\'';
	return text;
}

enum item_kind scan_kind(const char *item)
{
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (strncasecmp(item, kinds[i].prefix, strlen(kinds[i].prefix)) == 0)
			return kinds[i].kind;
	return ITEM_PLAIN;
}

struct tacho_error *scan_item(char **at)
{
	const char *item = *at;
	/* In a path or before a breakpoint's length, a slash opens nothing. */
	const char *stops = scan_kind(item) == ITEM_PLAIN ? ",{}/" : ",{}";

	for (*at += strcspn(*at, stops); **at == '/'; *at += 1 + strcspn(*at + 1, stops)) {
		*at = scan_unquoted(*at + 1, '/');
		if (!**at)
			return error_advise(
				error_new(EINVAL, "a slash or a quote is not closed in '%s'", item),
				"write a PMU's event as in cpu/event=0x3c/");
	}
	return NULL;
}
