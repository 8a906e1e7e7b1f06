/* What changed from one profile to another. */
#include "profile/difference.h"

#include "base/text.h"
#include "event/modifiers.h"

struct filter difference_reading_filter(const struct filter *filter)
{
	struct filter copy = *filter;

	copy.files = copy.functions = (struct name_list){ 0 };
	/* The whole tells the period, and that a side has samples though none matches. */
	copy.is_relative = false;
	return copy;
}

void difference_deinit(struct difference *difference)
{
	matching_deinit(&difference->matching);
	array_each(event, &difference->events)
		free(event->functions.items);
	free(difference->events.items);
}

static const char *path_of(const struct difference *difference, enum side side)
{
	return difference->profiles[side]->source->first->path;
}

static size_t length_without_modifiers(const char *name)
{
	const char *colon = strrchr(name, ':');

	return colon && !colon[1 + strspn(colon + 1, MODIFIERS_OF_PERF)] ? (size_t)(colon - name)
									 : strlen(name);
}

/* Text has nothing but the name to tell by. */
static bool counts_in(const struct described_event *event, char mode)
{
	const char *modifiers = event->name + length_without_modifiers(event->name);

	return !(mode == 'k' ? event->attr.exclude_kernel : event->attr.exclude_user) &&
	       (!strpbrk(modifiers, "uk") || strchr(modifiers, mode));
}

static bool is_same_event(const struct described_event *a, const struct described_event *b)
{
	size_t length = length_without_modifiers(a->name);

	return length == length_without_modifiers(b->name) && !strncmp(a->name, b->name, length);
}

struct obstacle {
	const char *cause, *remedy;
};

/* For two sections of the same event. */
static struct obstacle obstacle_between(const struct section *a, const struct section *b)
{
	if (counts_in(a->event, 'k') != counts_in(b->event, 'k') ||
	    counts_in(a->event, 'u') != counts_in(b->event, 'u'))
		return (struct obstacle){
			"only one side counts both the kernel and the program",
			"record both as the same user, or with :u after the event"
		};
	if (section_has_waits(a) != section_has_waits(b))
		return (struct obstacle){ "only one side has the time off the CPU",
					  "name the clock with --event to compare CPU time alone" };
	if (section_has_periods(a) != section_has_periods(b))
		return (struct obstacle){
			"only one side says how much a sample stands for",
			"print both with the field period, or compare the recordings"
		};
	return (struct obstacle){ 0 };
}

static bool is_paired(const struct difference *difference, enum side side,
		      const struct section *section)
{
	array_each(event, &difference->events)
		if (event->sections[side] == section)
			return true;
	return false;
}

static void list_unpaired(const struct difference *difference, enum side side, struct buffer *out)
{
	array_each(section, &difference->profiles[side]->sections)
		if (section->totals.whole_samples && !is_paired(difference, side, section))
			buffer_printf(out, "%s%s", out->size ? ", " : "", section->event->name);
}

/* `obstacle` is the last that kept two sections apart. */
static struct tacho_error *account_for_unpaired(const struct difference *difference,
						struct obstacle obstacle,
						const struct notices *notices)
{
	scoped_buffer old = { 0 };
	scoped_buffer new = { 0 };

	list_unpaired(difference, SIDE_OLD, &old);
	list_unpaired(difference, SIDE_NEW, &new);
	if (!difference->events.count)
		return error_advise(
			error_new(EINVAL, "cannot compare %s in %s with %s in %s%s%s",
				  buffer_string(&old), path_of(difference, SIDE_OLD),
				  buffer_string(&new), path_of(difference, SIDE_NEW),
				  obstacle.cause ? ": " : "", obstacle.cause ?: ""),
			"%s",
			obstacle.remedy
				?: "record both with the same -e, and give both in the same form");
	each_side(side)
		if ((side ? &new : &old)->size)
			notice(notices, "%s in %s is left out: %s",
			       buffer_string(side ? &new : &old), path_of(difference, side),
			       obstacle.cause ?: "the other side has no such event");
	return NULL;
}

static struct tacho_error *pair_events(struct difference *difference, const struct notices *notices)
{
	struct obstacle last = { 0 };

	/* Whole names go first, or cycles:p could take the partner of cycles:pp. */
	for (int is_loose = 0; is_loose < 2; is_loose++)
		array_each(old, &difference->profiles[SIDE_OLD]->sections)
			array_each(new, &difference->profiles[SIDE_NEW]->sections) {
				if (!(is_loose ? is_same_event(old->event, new->event)
					       : same_string(old->event->name, new->event->name)) ||
				    !(old->totals.whole_samples + new->totals.whole_samples) ||
				    is_paired(difference, SIDE_OLD, old) ||
				    is_paired(difference, SIDE_NEW, new))
					continue;
				struct obstacle obstacle = obstacle_between(old, new);

				if (obstacle.cause)
					last = obstacle;
				else if (!array_add(
						 &difference->events,
						 (struct event_change){ .sections = { old, new } }))
					return error_no_memory();
			}
	return account_for_unpaired(difference, last, notices);
}

/* By the matching's functions: whether the filter names it, as either side or both call it. */
static bool *find_listed(const struct difference *difference, const struct filter *filter)
{
	const struct function_table *functions = &difference->matching.functions;
	const struct filter of_files = { .files = filter->files };
	const struct filter of_names = { .functions = filter->functions };
	bool *listed = calloc(functions->all.count + 1, sizeof(*listed));
	scoped_memory bool *in_file = calloc(functions->all.count + 1, sizeof(*in_file));

	if (!listed || !in_file) {
		free(listed);
		return NULL;
	}
	each_side(side)
		for (size_t i = 0; i < difference->profiles[side]->places.count; i++) {
			const struct function *own =
				difference->profiles[side]->places.items[i].function;
			uint32_t index = difference->matching.function_of_place[side][i];

			if (index == PLACE_AS_CALLER)
				continue;
			in_file[index] |=
				filter_has_function(&of_files, own) ||
				filter_has_function(&of_files, functions->all.items[index]);
			listed[index] |=
				filter_has_function(&of_names, own) ||
				filter_has_function(&of_names, functions->all.items[index]);
		}
	for (size_t i = 0; i < functions->all.count; i++)
		listed[i] &= in_file[i];
	return listed;
}

/* With `as_one`, all listed functions make a single row. */
static struct tacho_error *weigh_side(const struct difference *difference, enum side side,
				      const struct section *section, const bool *listed,
				      bool as_one, struct rows *out)
{
	const struct profile *profile = difference->profiles[side];
	scoped_memory uint32_t *of_place = calloc(profile->places.count + 1, sizeof(*of_place));

	if (!of_place)
		return error_no_memory();
	for (size_t i = 0; i < profile->places.count; i++) {
		uint32_t index = difference->matching.function_of_place[side][i];

		of_place[i] = index == PLACE_AS_CALLER ? index
			      : !listed[index]	       ? PLACE_UNLISTED
			      : as_one		       ? 0
						       : index;
	}
	return profile_weigh(profile, section, &(struct classes){ .of_place = of_place }, out);
}

static struct tacho_error *weigh_event(const struct difference *difference, const bool *listed,
				       bool is_relative, struct event_change *event)
{
	const struct function_table *functions = &difference->matching.functions;
	scoped_memory size_t *numbers = calloc(functions->all.count + 1, sizeof(*numbers));

	if (!numbers)
		return error_no_memory();
	event->has_totals = section_has_stacks(event->sections[SIDE_OLD]) &&
			    section_has_stacks(event->sections[SIDE_NEW]);
	each_side(side) {
		scoped(rows_deinit) struct rows rows = { 0 };
		scoped(rows_deinit) struct rows all = { 0 };

		TRY(weigh_side(difference, side, event->sections[side], listed, false, &rows));
		TRY(weigh_side(difference, side, event->sections[side], listed, true, &all));
		array_each(row, &all)
			event->all.sides[side] = event->has_totals ? row->total : row->self;
		event->wholes[side] = is_relative ? event->all.sides[side].weight
						  : event->sections[side]->totals.whole_weight;
		array_each(row, &rows) {
			if (!event->has_totals && !row->self.samples)
				continue;
			if (!numbers[row->place] &&
			    !array_add(&event->functions,
				       (struct function_change){
					       .function = functions->all.items[row->place] }))
				return error_no_memory();
			numbers[row->place] = numbers[row->place] ?: event->functions.count;
			struct function_change *change =
				&event->functions.items[numbers[row->place] - 1];

			change->self.sides[side] = row->self;
			change->total.sides[side] = event->has_totals ? row->total : row->self;
			change->is_called |= row->is_called;
			change->leads_to_main |= row_leads_to_main(row);
		}
	}
	return NULL;
}

/* Where there are waits, that of the clock. 0 if there is nothing to tell by. */
static double usual_period(const struct section *section)
{
	const struct sample_totals *totals = &section->totals;
	uint64_t waiting = section->blocked_time + section->runnable_time;

	if (section->waits && totals->samples > section->waits)
		return (double)(totals->weight - waiting) /
		       (double)(totals->samples - section->waits);
	if (totals->whole_samples)
		return (double)totals->whole_weight / (double)totals->whole_samples;
	return section->event->attr.freq ? 0 : (double)section->event->attr.sample_period;
}

static struct noise_test *test_measure(struct measure *measure, const double *periods)
{
	measure->test = noise_test(&measure->sides[SIDE_OLD], periods[SIDE_OLD],
				   &measure->sides[SIDE_NEW], periods[SIDE_NEW]);
	return &measure->test;
}

static bool is_leaf(const struct function_change *change)
{
	each_side(side)
		if (change->self.sides[side].samples != change->total.sides[side].samples)
			return false;
	return true;
}

static struct tacho_error *judge_event(struct event_change *event)
{
	double old = usual_period(event->sections[SIDE_OLD]),
	       new = usual_period(event->sections[SIDE_NEW]);
	double periods[] = { MAX(old > 0 ? old : new, 1), MAX(new > 0 ? new : old, 1) };
	scoped_memory struct noise_test **tests =
		calloc(2 * event->functions.count + 1, sizeof(*tests));
	size_t count = 0;

	if (!tests)
		return error_no_memory();
	tests[0] = test_measure(&event->all, periods);
	noise_judge(tests, 1);
	/* A function that calls nothing asks one question, not two. */
	array_each(change, &event->functions) {
		tests[count++] = test_measure(&change->self, periods);
		if (!is_leaf(change))
			tests[count++] = test_measure(&change->total, periods);
	}
	noise_judge(tests, count);
	array_each(change, &event->functions)
		if (is_leaf(change))
			change->total.test = change->self.test;
	return NULL;
}

/* That no stack matches a pattern any more is a result. That no thread does is likely a mistake. */
static struct tacho_error *check_samples(const struct difference *difference, enum side side,
					 const struct filter *filter, const struct notices *notices)
{
	const struct sample_source *source = difference->profiles[side]->source;
	const char *path = path_of(difference, side);

	if (source->totals.all.samples)
		return NULL;
	if (!source->seen)
		return error_advise(error_new(ENODATA, "%s has no samples", path),
				    "record a longer run, or sample more often with -F or -c");
	if (!source->totals.all.whole_samples || filter->threads.count || filter->pids.count ||
	    filter->tids.count)
		return error_advise(
			error_new(ENODATA, "%s has no samples that match the filters", path),
			"filters apply to both sides, so give the names and ids of both");
	if (!difference->profiles[!side]->source->totals.all.samples)
		return error_advise(
			error_new(ENODATA, "no stack of either side matches the filters"),
			"`tacho diff --percent-limit 0` lists the functions");
	notice(notices,
	       "no stack in %s matches the filters; missing symbols or inline frames would look "
	       "the same",
	       path);
	return NULL;
}

struct tacho_error *difference_init(struct difference *difference, const struct profile *old,
				    const struct profile *new, const struct filter *filter,
				    const struct notices *notices)
{
	uint64_t matches = 0;

	difference->profiles[SIDE_OLD] = old;
	difference->profiles[SIDE_NEW] = new;
	each_side(side)
		TRY(check_samples(difference, side, filter, notices));
	TRY(pair_events(difference, notices));
	TRY(matching_init(&difference->matching, difference->profiles, notices));
	scoped_memory bool *listed = find_listed(difference, filter);

	if (!listed)
		return error_no_memory();
	array_each(event, &difference->events) {
		TRY(weigh_event(difference, listed, filter->is_relative, event));
		TRY(judge_event(event));
		matches += event->functions.count;
	}
	return matches ? NULL
		       : error_advise(
				 error_new(ENODATA,
					   "no function of either side matches the filters"),
				 "names must be whole; `tacho diff --percent-limit 0` lists them");
}
