/* Which samples a reading keeps. */
#include "profile/filter.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

enum verdict {
	IS_JUDGED = 1,
	IS_FOCUSED = 2,
	IS_IGNORED = 4,
	IS_AMONG_FUNCTIONS = 8,
};

static void pattern_deinit(struct pattern *pattern)
{
	if (pattern->is_set)
		regfree(&pattern->compiled);
	pattern->is_set = false;
}

void filter_deinit(struct filter *filter)
{
	free(filter->times.items);
	name_list_deinit(&filter->threads);
	name_list_deinit(&filter->files);
	name_list_deinit(&filter->functions);
	free(filter->pids.items);
	free(filter->tids.items);
	pattern_deinit(&filter->focus);
	pattern_deinit(&filter->ignore);
}

struct tacho_error *pattern_set(struct pattern *pattern, const char *text)
{
	char reason[128];

	pattern_deinit(pattern);
	int status = regcomp(&pattern->compiled, text, REG_EXTENDED | REG_NOSUB);

	pattern->is_set = !status;
	if (!status)
		return NULL;
	regerror(status, &pattern->compiled, reason, sizeof(reason));
	return error_advise(error_new(EINVAL, "'%s' is no regular expression: %s", text, reason),
			    "put a backslash before ( [ + * ? to mean the character itself");
}

static bool pattern_matches(const struct pattern *pattern, const char *text)
{
	return pattern->is_set && regexec(&pattern->compiled, text, 0, NULL, 0) == 0;
}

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

struct tacho_error *filter_add_times(struct filter *filter, const char *text)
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
		if (!array_add(&filter->times, range))
			return error_no_memory();
		at += strspn(at, " ");
	} while (*at);
	return NULL;
}

static bool looks_at_frames(const struct filter *filter)
{
	return filter->files.count || filter->functions.count || filter->focus.is_set ||
	       filter->ignore.is_set;
}

bool filter_picks_part(const struct filter *filter)
{
	return filter->threads.count || filter->pids.count || filter->tids.count ||
	       looks_at_frames(filter);
}

bool filter_has_relative_times(const struct filter *filter)
{
	array_each(range, &filter->times)
		if (range->is_relative)
			return true;
	return false;
}

static bool allows_name(const struct name_list *names, const char *name)
{
	return !names->count || name_list_has(names, name);
}

static bool allows_id(const struct thread_ids *ids, uint32_t wanted)
{
	array_each(id, ids)
		if ((uint32_t)*id == wanted)
			return true;
	return !ids->count;
}

/* A file may be named by its path, of which functions know only the end. */
static bool allows_file(const struct name_list *files, const struct function *function)
{
	array_each(file, files)
		if (same_string(file_base_name(*file), function->file) ||
		    (same_string(*file, "[kernel]") && function->kind == FUNCTION_KERNEL))
			return true;
	return !files->count;
}

bool filter_has_function(const struct filter *filter, const struct function *function)
{
	return allows_name(&filter->functions, function->name) &&
	       allows_file(&filter->files, function);
}

void sieve_deinit(struct sieve *sieve)
{
	free(sieve->verdicts.items);
}

static bool is_in_range(const struct sieve *sieve, const struct time_range *range, uint64_t time)
{
	if (!range->is_relative)
		return range->from <= time && time <= range->to;
	double duration = (double)(sieve->last_time - sieve->first_time);
	uint64_t elapsed = minus(time, sieve->first_time);

	/* Slices that meet share no sample, and the last has the very end. */
	return elapsed >= (uint64_t)(range->from_share * duration + 0.5) &&
	       (range->to_share >= 1 - 1e-9 ||
		elapsed < (uint64_t)(range->to_share * duration + 0.5));
}

bool sieve_is_in_whole(const struct sieve *sieve, const struct named_sample *sample)
{
	const struct filter *filter = sieve->filter;
	uint32_t cpu = sample->record->cpu;

	if ((filter->has_cpus && (cpu >= CPU_LIMIT || !cpus_has(&filter->cpus, (int)cpu))) ||
	    (filter->label && !(sample->label && same_string(sample->label, filter->label))))
		return false;
	array_each(range, &filter->times)
		if (is_in_range(sieve, range, sample->record->time))
			return true;
	return !filter->times.count;
}

/* 0 when out of memory. */
static unsigned verdict_on(struct sieve *sieve, const struct function *function)
{
	const struct filter *filter = sieve->filter;

	while (sieve->verdicts.count <= function->index)
		if (!array_add(&sieve->verdicts, 0))
			return 0;
	uint8_t *verdict = &sieve->verdicts.items[function->index];

	if (!*verdict)
		*verdict = IS_JUDGED |
			   (pattern_matches(&filter->focus, function->name) ? IS_FOCUSED : 0) |
			   (pattern_matches(&filter->ignore, function->name) ? IS_IGNORED : 0) |
			   (filter_has_function(filter, function) ? IS_AMONG_FUNCTIONS : 0);
	return *verdict;
}

struct tacho_error *sieve_is_in_part(struct sieve *sieve, const struct named_sample *sample,
				     bool *out)
{
	const struct filter *filter = sieve->filter;
	unsigned found = 0, counts = ~0U;

	*out = allows_id(&filter->pids, sample->record->pid) &&
	       allows_id(&filter->tids, sample->record->tid) &&
	       allows_name(&filter->threads, sample->thread);
	if (!*out || !looks_at_frames(filter))
		return NULL;
	for (size_t i = 0; i < sample->depth; i++) {
		unsigned verdict = verdict_on(sieve, sample->frames[i].function);

		if (!verdict)
			return error_no_memory();
		found |= verdict & counts;
		if (!sample->frames[i].is_inlined && !filter->looks_at_callers)
			counts = IS_FOCUSED | IS_IGNORED;
	}
	*out = !(found & IS_IGNORED) && (!filter->focus.is_set || (found & IS_FOCUSED)) &&
	       ((found & IS_AMONG_FUNCTIONS) || !(filter->files.count || filter->functions.count));
	return NULL;
}
