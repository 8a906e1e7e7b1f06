/* Stretches of a recording's time. */
#include "input/time_range.h"

#include <ctype.h>
#include <string.h>

#include "base/clock.h"
#include "base/numbers.h"

/* Seconds with up to nine decimals, which a double would round. Leaves *out if there are none. */
static bool read_seconds(const char **text, uint64_t *out)
{
	const char *at = *text;
	uint64_t whole = 0, fraction = 0;

	for (; isdigit((unsigned char)*at) && whole < UINT64_MAX / SECOND / 10; at++)
		whole = whole * 10 + (uint64_t)(*at - '0');
	at += at != *text && *at == '.';
	for (uint64_t unit = SECOND / 10; isdigit((unsigned char)*at); unit /= 10, at++) {
		if (!unit || (unit == SECOND / 10 && at[-1] != '.'))
			return false;
		fraction += unit * (uint64_t)(*at - '0');
	}
	if (at != *text)
		*out = whole * SECOND + fraction;
	*text = at;
	return true;
}

static bool read_absolute_range(const char **text, struct time_range *range)
{
	*range = (struct time_range){ .to = UINT64_MAX };
	const char *start = *text;

	if (!read_seconds(text, &range->from))
		return false;
	*text += **text == ',';
	return read_seconds(text, &range->to) && *text != start && range->from <= range->to &&
	       (!**text || **text == ' ');
}

static bool read_share(const char **text, double *out)
{
	char *end;

	*out = strtod(*text, &end) / 100;
	if (!isdigit((unsigned char)**text) || *end != '%')
		return false;
	*text = end + 1;
	return true;
}

static bool read_relative_range(const char **text, struct time_range *range)
{
	double share;
	char *end;

	if (!read_share(text, &share))
		return false;
	*range = (struct time_range){ .is_relative = true, .to_share = share };
	if (**text == '-') {
		range->from_share = share;
		++*text;
		if (!read_share(text, &range->to_share))
			return false;
	} else if (**text == '/') {
		double slice = (double)strtoul(*text + 1, &end, 10);

		range->from_share = share * (slice - 1);
		range->to_share = share * slice;
		*text = end;
	}
	*text += **text == ',';
	return range->from_share >= 0 && range->from_share < range->to_share &&
	       range->to_share <= 1 + 1e-9;
}

struct tacho_error *time_ranges_add(struct time_ranges *ranges, const char *text)
{
	bool is_relative = strchr(text, '%');
	const char *at = text + strspn(text, " ");

	do {
		struct time_range range;

		if (!(is_relative ? read_relative_range : read_absolute_range)(&at, &range))
			return error_advise(
				error_new(EINVAL, "'%s' is no range of time", text),
				"write START,STOP in seconds as `tacho script` prints them, "
				"20%%-50%%, or 10%%/2 for the second tenth");
		if (!array_add(ranges, range))
			return error_no_memory();
		at += strspn(at, " ");
	} while (*at);
	return NULL;
}

bool time_ranges_need_span(const struct time_ranges *ranges)
{
	array_each(range, ranges)
		if (range->is_relative)
			return true;
	return false;
}

static bool is_in_range(const struct time_range *range, struct time_span span, uint64_t time)
{
	if (!range->is_relative)
		return range->from <= time && time <= range->to;
	double duration = (double)(span.last - span.first);
	uint64_t elapsed = minus(time, span.first);

	/* Slices that meet share no sample, and the last has the very end. */
	return elapsed >= (uint64_t)(range->from_share * duration + 0.5) &&
	       (range->to_share >= 1 - 1e-9 ||
		elapsed < (uint64_t)(range->to_share * duration + 0.5));
}

bool time_ranges_have(const struct time_ranges *ranges, struct time_span span, uint64_t time)
{
	array_each(range, ranges)
		if (is_in_range(range, span, time))
			return true;
	return false;
}
