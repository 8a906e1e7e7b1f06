/* mem:ADDRESS[/length][:access][:modifiers] */
#include "event/breakpoint.h"

#include <linux/hw_breakpoint.h>

/* What the kernel wants as the length of an instruction. */
#ifdef __aarch64__
#define CODE_LENGTH HW_BREAKPOINT_LEN_4
#else
#define CODE_LENGTH sizeof(long)
#endif

static struct tacho_error *malformed(const struct event *event, const char *problem)
{
	return error_advise(error_new(EINVAL, "in the breakpoint '%s': %s", event->name, problem),
			    "write mem:ADDRESS[/LENGTH][:r|w|rw|x], as in mem:0x1000/8:w");
}

static struct tacho_error *set_access(struct event *event, const char *access)
{
	for (; *access; access++) {
		unsigned bit = *access == 'r'	? HW_BREAKPOINT_R
			       : *access == 'w' ? HW_BREAKPOINT_W
			       : *access == 'x' ? HW_BREAKPOINT_X
						: 0;

		if (!bit || (event->attr.bp_type & bit))
			return malformed(event, "the access has r, w or x, once each");
		event->attr.bp_type |= bit;
	}
	if (event->attr.bp_type > HW_BREAKPOINT_X)
		return malformed(event, "x does not go with r or w");
	return NULL;
}

static struct tacho_error *set_range(struct event *event, char *text)
{
	uint64_t address;
	uint64_t length =
		event->attr.bp_type == HW_BREAKPOINT_X ? CODE_LENGTH : HW_BREAKPOINT_LEN_4;

	if (!parse_number(strsep(&text, "/"), &address))
		return malformed(event, "the address is not a number");
	if (text && (!parse_number(text, &length) || !length))
		return malformed(event, "the length is not a number of bytes");
	event->attr.bp_addr = address;
	event->attr.bp_len = length;
	return NULL;
}

struct tacho_error *breakpoint_parse(struct parser *parser, struct item *item)
{
	char *range = strchr(item->text, ':') + 1, *colon = strchr(range, ':');
	/* No modifier is one of these letters. */
	bool has_access = colon && colon[1] && strchr("rwx", colon[1]);

	item_cut_modifiers(item, has_access ? strchr(colon + 1, ':') : colon);
	struct event *event = events_append(parser->events, item->text);

	if (!event)
		return error_no_memory();
	event->attr.type = PERF_TYPE_BREAKPOINT;
	if (has_access)
		*colon = '\0';
	TRY(set_access(event, has_access ? colon + 1 : "rw"));
	return set_range(event, range);
}
