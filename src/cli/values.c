/* Kinds of values that options take. */
#include "cli/values.h"

#include <ctype.h>
#include <linux/perf_event.h>
#include <pwd.h>
#include <strings.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/scoped.h"
#include "base/text.h"

struct word {
	const char *text;
	uint64_t value;
};

/* `words` ends in a zeroed one, which is what a miss gives. */
static const struct word *find_word(const struct word *words, const char *text,
				    int (*compare)(const char *, const char *))
{
	while (words->text && compare(words->text, text) != 0)
		words++;
	return words;
}

struct tacho_error *value_ids_from(const struct arguments *arguments, uint64_t least,
				   struct thread_ids *ids)
{
	scoped_memory char *list = strdup(arguments->value);
	struct arguments item = *arguments;
	uint64_t id;

	for (char *rest = list; rest;) {
		item.value = strsep(&rest, ",");
		TRY(arguments_number(&item, least, INT32_MAX, &id));
		if (!array_add(ids, (int)id))
			return error_no_memory();
	}
	return list ? NULL : error_no_memory();
}

struct tacho_error *value_ids(const struct arguments *arguments, struct thread_ids *ids)
{
	return value_ids_from(arguments, 1, ids);
}

struct tacho_error *value_milliseconds(const struct arguments *arguments, uint64_t *nanoseconds)
{
	TRY(arguments_number(arguments, 0, UINT32_MAX, nanoseconds));
	*nanoseconds *= MILLISECOND;
	return NULL;
}

struct tacho_error *value_delay(const struct arguments *arguments, uint64_t *nanoseconds)
{
	*nanoseconds = UINT64_MAX;
	return same_string(arguments->value, "-1") ? NULL
						   : value_milliseconds(arguments, nanoseconds);
}

struct tacho_error *value_user(const struct arguments *arguments, uid_t *user)
{
	const struct passwd *account = getpwnam(arguments->value);
	uint64_t number = account ? account->pw_uid : 0;

	if (!account && !isdigit((unsigned char)*arguments->value))
		return arguments_bad_value(arguments, "the name or the number of a user");
	TRY(account ? NULL : arguments_number(arguments, 0, UINT32_MAX - 1, &number));
	*user = (uid_t)number;
	return NULL;
}

struct tacho_error *value_clock(const struct arguments *arguments, clockid_t *clock)
{
	static const struct word clocks[] = {
		{ "monotonic", CLOCK_MONOTONIC },
		{ "mono", CLOCK_MONOTONIC },
		{ "monotonic_raw", CLOCK_MONOTONIC_RAW },
		{ "raw", CLOCK_MONOTONIC_RAW },
		{ "realtime", CLOCK_REALTIME },
		{ "real", CLOCK_REALTIME },
		{ "boottime", CLOCK_BOOTTIME },
		{ "boot", CLOCK_BOOTTIME },
		{ "tai", CLOCK_TAI },
		{ 0 },
	};
	const char *name = arguments->value;

	if (strncasecmp(name, "CLOCK_", strlen("CLOCK_")) == 0)
		name += strlen("CLOCK_");
	for (const struct word *word = clocks; word->text; word++) {
		char *end;

		*clock = (clockid_t)word->value;
		if (strcasecmp(name, word->text) == 0 ||
		    (strtoul(name, &end, 10) == word->value && end != name && !*end))
			return NULL;
	}
	return arguments_bad_choice(arguments);
}

struct tacho_error *value_branches(const struct arguments *arguments, uint64_t *kinds)
{
	static const struct word words[] = {
		{ "u", PERF_SAMPLE_BRANCH_USER },
		{ "k", PERF_SAMPLE_BRANCH_KERNEL },
		{ "hv", PERF_SAMPLE_BRANCH_HV },
		{ "any", PERF_SAMPLE_BRANCH_ANY },
		{ "any_call", PERF_SAMPLE_BRANCH_ANY_CALL },
		{ "any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN },
		{ "ind_call", PERF_SAMPLE_BRANCH_IND_CALL },
		{ "abort_tx", PERF_SAMPLE_BRANCH_ABORT_TX },
		{ "in_tx", PERF_SAMPLE_BRANCH_IN_TX },
		{ "no_tx", PERF_SAMPLE_BRANCH_NO_TX },
		{ "cond", PERF_SAMPLE_BRANCH_COND },
		{ "ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP },
		{ "call", PERF_SAMPLE_BRANCH_CALL },
		{ "no_flags", PERF_SAMPLE_BRANCH_NO_FLAGS },
		{ "no_cycles", PERF_SAMPLE_BRANCH_NO_CYCLES },
		{ "save_type", PERF_SAMPLE_BRANCH_TYPE_SAVE },
		{ "stack", PERF_SAMPLE_BRANCH_CALL_STACK },
		{ 0 },
	};
	scoped_memory char *list = strdup(arguments->value ?: "any");

	if (!list)
		return error_no_memory();
	for (char *rest = list; rest;) {
		const struct word *word = find_word(words, strsep(&rest, ","), strcasecmp);

		if (!word->text)
			return arguments_bad_value(
				arguments, "a list of any, any_call, any_ret, call, ind_call, "
					   "ind_jmp, cond, stack, abort_tx, in_tx, no_tx, "
					   "no_flags, no_cycles, save_type, u, k and hv");
		*kinds |= word->value;
	}
	if (!(*kinds & ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL))
		*kinds |= PERF_SAMPLE_BRANCH_ANY;
	return NULL;
}

static uint64_t parse_amount(const char *text, uint64_t plain, const struct word *units,
			     int (*compare)(const char *, const char *))
{
	size_t length = strspn(text, "0123456789.");
	uint64_t unit = text[length] ? find_word(units, text + length, compare)->value : plain;
	char *end;
	double amount = strtod(text, &end) * (double)unit;

	return end == text + length && amount >= 1 && amount < (double)BIT(62) ? (uint64_t)amount
									       : 0;
}

uint64_t parse_size(const char *text, uint64_t plain)
{
	static const struct word units[] = {
		{ "B", 1 }, { "K", KIB }, { "M", MIB }, { "G", KIB * MIB }, { 0 }
	};

	return parse_amount(text, plain, units, strcasecmp);
}

uint64_t parse_duration(const char *text, uint64_t plain)
{
	static const struct word units[] = { { "ms", MILLISECOND },   { "s", SECOND },
					     { "m", 60 * SECOND },    { "h", 3600 * SECOND },
					     { "d", 86400 * SECOND }, { 0 } };

	return parse_amount(text, plain, units, strcmp);
}

bool parse_percent(const char *text, double *percentage)
{
	char *end;

	*percentage = strtod(text, &end);
	return end != text && (!*end || !strcmp(end, "%")) && *percentage >= 0 &&
	       *percentage <= 100;
}

struct tacho_error *value_percent(const struct arguments *arguments, double *percentage)
{
	return parse_percent(arguments->value, percentage)
		       ? NULL
		       : arguments_bad_value(arguments, "a percentage from 0 to 100");
}
