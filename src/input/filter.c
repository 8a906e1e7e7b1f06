/* Which samples a reading keeps. */
#include "input/filter.h"

#include "base/file.h"
#include "base/text.h"
#include "input/pattern_cost.h"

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
	TRY(pattern_check_cost(text));
	int status = regcomp(&pattern->compiled, text, REG_EXTENDED | REG_NOSUB);

	pattern->is_set = !status;
	if (!status)
		return NULL;
	regerror(status, &pattern->compiled, reason, sizeof(reason));
	return error_advise(error_new(EINVAL, "'%s' is no regular expression: %s", text, reason),
			    "put a backslash before ( [ + * ? to mean the character itself");
}

static bool pattern_matches(const struct pattern *pattern, const struct function *function)
{
	function_each_name(name, function)
		if (pattern->is_set && regexec(&pattern->compiled, name, 0, NULL, 0) == 0)
			return true;
	return false;
}

static bool picks_functions(const struct filter *filter)
{
	return filter->files.count || filter->functions.count || filter->hides_kernel ||
	       filter->hides_user;
}

static bool looks_at_frames(const struct filter *filter)
{
	return picks_functions(filter) || filter->focus.is_set || filter->ignore.is_set;
}

bool filter_picks_part(const struct filter *filter)
{
	return filter->threads.count || filter->pids.count || filter->tids.count ||
	       looks_at_frames(filter);
}

bool filter_is_set(const struct filter *filter)
{
	return filter->event || filter->label || filter->has_cpus || filter->times.count ||
	       filter_picks_part(filter);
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
	if (function->kind == FUNCTION_KERNEL ? filter->hides_kernel : filter->hides_user)
		return false;
	function_each_name(name, function)
		if (allows_name(&filter->functions, name))
			return allows_file(&filter->files, function);
	return false;
}

void sieve_deinit(struct sieve *sieve)
{
	free(sieve->verdicts.items);
}

static bool is_in_whole(const struct sieve *sieve, const struct named_sample *sample)
{
	const struct filter *filter = sieve->filter;
	uint32_t cpu = sample->record->cpu;

	if ((filter->has_cpus && (cpu >= CPU_LIMIT || !cpus_has(&filter->cpus, (int)cpu))) ||
	    (filter->label && !(sample->label && same_string(sample->label, filter->label))))
		return false;
	return !filter->times.count ||
	       time_ranges_have(&filter->times, sieve->span, sample->record->time);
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
			   (pattern_matches(&filter->focus, function) ? IS_FOCUSED : 0) |
			   (pattern_matches(&filter->ignore, function) ? IS_IGNORED : 0) |
			   (filter_has_function(filter, function) ? IS_AMONG_FUNCTIONS : 0);
	return *verdict;
}

static struct tacho_error *is_in_part(struct sieve *sieve, const struct named_sample *sample,
				      bool *out)
{
	const struct filter *filter = sieve->filter;
	unsigned found = 0, counts = ~0U;

	*out = allows_id(&filter->pids, sample->record->pid) &&
	       allows_id(&filter->tids, sample->record->tid) &&
	       allows_name(&filter->threads, sample_thread_or_root(sample));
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
	       ((found & IS_AMONG_FUNCTIONS) || !picks_functions(filter));
	return NULL;
}

static struct tacho_error *check_fields(const struct filter *filter,
					const struct named_sample *sample)
{
	const struct {
		bool is_asked;
		uint64_t field;
		const char *what, *remedy;
	} needs[] = {
		{ filter->has_cpus, PERF_SAMPLE_CPU, "CPU", "record with --sample-cpu" },
		{ filter->times.count, PERF_SAMPLE_TIME, "time", "leave out --time" },
		{ filter->pids.count || filter->tids.count, PERF_SAMPLE_TID, "thread id",
		  "pick threads by name, with --comms" },
	};

	for (size_t i = 0; i < COUNT_OF(needs); i++)
		if (needs[i].is_asked && !(sample->own_event->attr.sample_type & needs[i].field))
			return error_advise(error_new(ENODATA,
						      "the samples of %s have no %s to filter by",
						      sample->input->path, needs[i].what),
					    "%s", needs[i].remedy);
	return NULL;
}

struct tacho_error *sieve_sift(struct sieve *sieve, const struct named_sample *sample,
			       enum belonging *out)
{
	bool is_wanted = true;

	*out = NOT_IN_WHOLE;
	TRY(check_fields(sieve->filter, sample));
	if (!is_in_whole(sieve, sample))
		return NULL;
	if (filter_picks_part(sieve->filter))
		TRY(is_in_part(sieve, sample, &is_wanted));
	*out = is_wanted ? IN_PART : sieve->filter->is_relative ? NOT_IN_WHOLE : IN_WHOLE_ONLY;
	return NULL;
}
