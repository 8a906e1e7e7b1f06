/* The count at the end of a folded stack. */
#include "input/folded_count.h"

#include "base/numbers.h"

enum {
	LARGEST_EXPONENT = 400,
	LARGEST_SCALE = 30
};

/* A browser's numbers are exact up to here, and a longer file has room to go on. */
#define LARGEST_TOTAL 1e15

static bool is_like_number(struct span word)
{
	bool has_digit = false;

	for (const char *at = word.start; at < word.end; at++) {
		bool is_digit = *at >= '0' && *at <= '9';
		/* Spaces that do not break are among the marks that group digits. */
		bool may_follow_digit = (uint8_t)*at >= 0x80 || (*at && strchr(",'_eE%", *at));

		if (!is_digit && !(has_digit && may_follow_digit) && !(*at && strchr("+-.", *at)))
			return false;
		has_digit |= is_digit;
	}
	return has_digit;
}

bool folded_has_count(struct span line)
{
	struct span word = { line.end, line.end };

	/* The last word may be a whole stack, so this stops at its first letter from the end. */
	while (word.start > line.start && !is_blank(word.start[-1]))
		if ((*--word.start | ' ') != 'e' && *word.start >= 'A' && *word.start <= 'z' &&
		    *word.start != '_')
			return false;
	return word.start > line.start && is_like_number(word);
}

static bool parse_exponent(struct span text, int *out)
{
	uint64_t size;

	if (!span_take_prefix(&text, "e") && !span_take_prefix(&text, "E"))
		return span_is_empty(text);
	bool is_negative = !span_take_prefix(&text, "+") && span_take_prefix(&text, "-");

	if (!span_decimal(text, &size) || size > LARGEST_EXPONENT)
		return false;
	*out += is_negative ? -(int)size : (int)size;
	return true;
}

/* By hand, since strtod() loses the last digits of a large count and follows the locale. */
bool folded_count_parse(struct span word, struct folded_count *out)
{
	bool has_point = false, has_digit = false, is_full = false;
	uint64_t more;

	*out = (struct folded_count){ 0 };
	for (; !span_is_empty(word); word.start++) {
		unsigned digit = (unsigned)(*word.start - '0');

		if (*word.start == '.' && !has_point) {
			has_point = true;
			continue;
		}
		if (digit > 9)
			break;
		has_digit = true;
		is_full = is_full || __builtin_mul_overflow(out->digits, 10, &more) ||
			  __builtin_add_overflow(more, digit, &more);
		if (is_full && !has_point)
			return false;
		if (!is_full) {
			out->digits = more;
			out->exponent -= has_point;
		}
	}
	if (!has_digit || !parse_exponent(word, &out->exponent))
		return false;
	out->exponent = out->digits ? out->exponent : 0;
	for (; out->exponent < 0 && out->digits % 10 == 0; out->exponent++)
		out->digits /= 10;
	for (; out->exponent > 0; out->exponent--)
		if (__builtin_mul_overflow(out->digits, 10, &out->digits))
			return false;
	return true;
}

static double times_power_of_ten(double value, int exponent)
{
	for (; exponent > 0; exponent--)
		value *= 10;
	for (; exponent < 0 && value > 0; exponent++)
		value /= 10;
	return value;
}

void count_survey_add(struct count_survey *survey, struct folded_count count)
{
	double value = times_power_of_ten((double)count.digits, count.exponent);

	survey->decimals = MAX(survey->decimals, -count.exponent);
	survey->total += value;
	if (value > 0 && (survey->least <= 0 || value < survey->least))
		survey->least = value;
}

int count_survey_scale(const struct count_survey *survey)
{
	int scale = 0;

	while (scale < MIN(survey->decimals, LARGEST_SCALE) &&
	       times_power_of_ten(survey->least, scale) < SIX_DIGITS &&
	       times_power_of_ten(survey->total, scale + 1) <= LARGEST_TOTAL)
		scale++;
	return scale;
}

bool folded_count_scale(struct folded_count count, int scale, uint64_t seed, uint64_t *out)
{
	int exponent = count.exponent + scale;

	for (*out = count.digits; exponent > 0; exponent--)
		if (__builtin_mul_overflow(*out, 10, out))
			return false;
	if (exponent)
		*out = (uint64_t)(times_power_of_ten((double)count.digits, exponent) +
				  (double)(hash_mix(hash_mix(1, seed), seed) >> 32) /
					  (double)BIT(32));
	return true;
}
