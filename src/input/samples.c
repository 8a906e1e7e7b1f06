/* Reads inputs one after the other, merges their events, filters their samples and counts them. */
#include "input/samples.h"

#include <sys/stat.h>

#include "base/scoped.h"
#include "base/text.h"
#include "input/recording_input.h"
#include "input/text_input.h"

enum {
	SAMPLES_FOR_PROGRESS = 1024
};

static const struct filter no_filter;

static void input_release(struct input **input)
{
	if (*input)
		(*input)->close(*input);
	*input = NULL;
}

static struct tacho_error *open_input(const char *path, struct shared_names *shared,
				      struct input **out)
{
	scoped(source_close) struct record_source head = { 0 };

	TRY(source_open_input(&head, path));
	return source_is_text(&head) ? input_open_text(&head, shared, out)
				     : input_open_recording(path, &head, shared, out);
}

static bool is_taken(const struct sample_source *source, size_t event)
{
	return source->events.items[event]->last_input == source->opened;
}

/* Two events of one input stay apart, even under one name. */
static struct tacho_error *merge_event(struct sample_source *source,
				       const struct described_event *own)
{
	const char *name = intern(&source->shared.strings, own->name);
	size_t index = 0;

	while (index < source->events.count &&
	       (source->events.items[index]->described.name != name || is_taken(source, index)))
		index++;
	if (!name || !array_add(&source->event_by_own_index, index))
		return error_no_memory();
	if (index < source->events.count) {
		source->events.items[index]->last_input = source->opened;
		return NULL;
	}
	scoped_memory struct merged_event *event = malloc(sizeof(*event));

	if (!event || !array_add(&source->events, event))
		return error_no_memory();
	*take(event) = (struct merged_event){
		.described = { .attr = own->attr, .name = name, .group_size = own->group_size },
		.last_input = source->opened,
		.is_left_out = source->options.filter->event,
	};
	return NULL;
}

/* Of the current input: by its whole name, or else without its modifiers. */
static size_t *find_event(const struct sample_source *source, const char *name)
{
	size_t *found = NULL;

	array_each(index, &source->event_by_own_index) {
		const char *own = source->events.items[*index]->described.name;

		if (same_string(own, name))
			return index;
		if (!found && starts_with(own, name) && own[strlen(name)] == ':')
			found = index;
	}
	return found;
}

/* Root records cpu-clock where a user gets cpu-clock:u, and the bare name means both. */
static void choose_event(struct sample_source *source, const char *name)
{
	size_t *found = find_event(source, name), chosen = 0;

	if (!found)
		return;
	source->chosen = source->chosen ?: source->events.items[*found];
	source->chosen->is_left_out = false;
	while (source->events.items[chosen] != source->chosen)
		chosen++;
	if (is_taken(source, chosen))
		return;
	notice(source->options.notices, "%s of %s is counted as %s",
	       source->events.items[*found]->described.name, source->current->path,
	       source->chosen->described.name);
	source->events.items[*found]->last_input = 0;
	source->chosen->last_input = source->opened;
	*found = chosen;
}

static struct tacho_error *merge_new_events(struct sample_source *source)
{
	const struct description *description = source->current->description;

	while (source->event_by_own_index.count < description->events.count)
		TRY(merge_event(source,
				&description->events.items[source->event_by_own_index.count]));
	if (source->options.filter->event)
		choose_event(source, source->options.filter->event);
	return NULL;
}

static struct tacho_error *merge_label(struct sample_source *source, const char *text)
{
	uint64_t key = (uintptr_t)intern(&source->shared.strings, text);

	if (map_get(&source->listed_labels, key).number)
		return NULL;
	return key && map_put_number(&source->listed_labels, key, 1) &&
			       name_list_add(&source->labels, "%s", text)
		       ? NULL
		       : error_no_memory();
}

const char *sample_source_name(const struct sample_source *source)
{
	return source->options.path_count > 1 ? "the input" : source->first->path;
}

/* For when no more events or labels can turn up. */
static struct tacho_error *check_names_in_filter(const struct sample_source *source)
{
	const struct filter *filter = source->options.filter;
	scoped_buffer names = { 0 };

	if (filter->label && !name_list_has(&source->labels, filter->label))
		return advise_nearest(
			error_new(ENOENT, "no sample of %s has the label '%s'",
				  sample_source_name(source), filter->label),
			&source->labels, filter->label,
			source->labels.count
				? "`tacho info` lists the labels"
				: "a program sets labels with tacho_agent_set_label()");
	if (!filter->event || source->chosen)
		return NULL;
	array_each(event, &source->events)
		buffer_printf(&names, "%s%s", names.size ? ", " : "", (*event)->described.name);
	return error_advise(error_new(ENOENT, "%s has no event '%s'", sample_source_name(source),
				      filter->event),
			    "its events are %s", buffer_string(&names));
}

static struct tacho_error *scan_for_times(struct sample_source *source, const char *path)
{
	struct shared_names *shared = &source->shared;
	scoped(input_release) struct input *input = NULL;
	struct sieve *sieve = &source->sieve;
	struct named_sample sample = { 0 };

	/* The reading proper will give the same notices. */
	shared->notices = &(const struct notices){ 0 };
	struct tacho_error *error = open_input(path, shared, &input);

	sieve->span = (struct time_span){ UINT64_MAX, 0 };
	while (!error && !(error = input->next(input, false, &sample)) && sample.record) {
		sieve->span.first = MIN(sieve->span.first, sample.record->time);
		sieve->span.last = MAX(sieve->span.last, sample.record->time);
	}
	shared->notices = source->options.notices;
	return error;
}

static struct tacho_error *find_duration(struct sample_source *source, const char *path)
{
	const struct description *description = source->current->description;
	struct stat status;

	source->sieve.span.first = description->first_sample_time;
	source->sieve.span.last = description->last_sample_time;
	if (description->first_sample_time < description->last_sample_time)
		return NULL;
	if (same_string(path, "-") || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)))
		return error_advise(error_new(ESPIPE, "the duration of %s is not known beforehand",
					      source->current->path),
				    "give --time in seconds, or save it as a file");
	return scan_for_times(source, path);
}

static struct tacho_error *open_next_input(struct sample_source *source)
{
	const char *path = source->options.paths[source->opened++];

	if (source->current != source->first)
		input_release(&source->current);
	source->before_current = source->totals;
	source->event_by_own_index.count = 0;
	source->first_time = UINT64_MAX;
	source->last_time = 0;
	struct tacho_error *error = open_input(path, &source->shared, &source->current);

	source->first = source->first ?: source->current;
	TRY(error);
	const struct input *input = source->current;

	if (input->stored) {
		limit_list_merge(&source->limits, &input->stored->limits);
		source->totals.lost_mappings += input->stored->sideband_lost;
	}
	TRY(merge_new_events(source));
	map_each(slot, input->labels ?: &(struct map){ 0 })
		TRY(merge_label(source, slot->value.pointer));
	if (source->opened == source->options.path_count && !input->finds_events_late)
		TRY(check_names_in_filter(source));
	return time_ranges_need_span(&source->options.filter->times) ? find_duration(source, path)
								     : NULL;
}

struct tacho_error *sample_source_open(const struct source_options *options,
				       struct sample_source **out)
{
	struct sample_source *source = *out = calloc(1, sizeof(*source));

	if (!source)
		return error_no_memory();
	source->options = *options;
	source->sieve.filter = source->options.filter = options->filter ?: &no_filter;
	source->is_filtered = filter_is_set(source->options.filter);
	source->shared = (struct shared_names){ .notices = options->notices,
						.wants_inlined = options->wants_inlined,
						.wants_lines = options->wants_lines };
	for (size_t i = 1; i < options->path_count; i++)
		if (!same_string(options->paths[i], "-") && access(options->paths[i], R_OK))
			return source_open_error(options->paths[i], errno);
	if (options->path_count > 1)
		TRY(text_inputs_survey(options->paths + 1, options->path_count - 1,
				       &source->shared));
	source->shared.finder = options->lent_finder;
	if (!options->lent_finder)
		TRY(finder_new(&options->finder, options->notices, &source->shared.finder));
	return open_next_input(source);
}

void sample_source_close(struct sample_source *source)
{
	if (!source)
		return;
	if (source->current != source->first)
		input_release(&source->current);
	input_release(&source->first);
	array_each(event, &source->events)
		free(*event);
	free(source->events.items);
	free(source->event_by_own_index.items);
	free(source->spans.items);
	name_list_deinit(&source->labels);
	map_deinit(&source->listed_labels);
	sieve_deinit(&source->sieve);
	if (!source->options.lent_finder)
		finder_free(source->shared.finder);
	function_table_deinit(&source->shared.functions);
	string_pool_deinit(&source->shared.strings);
	free(source);
}

static inline void count_kept(struct sample_totals *totals, const struct named_sample *sample)
{
	uint64_t weight = sample->record->sample.period;

	totals->samples += sample->count;
	totals->weight += weight;
	totals->with_user_stack += sample->has_user_stack ? sample->count : 0;
	if (sample->is_truncated) {
		totals->truncated += sample->count;
		totals->truncated_weight += weight;
	}
	if (sample->is_unsampled)
		totals->unsampled_weight += weight;
	if (!sample->depth && wait_kind_of(&sample->own_event->attr))
		totals->weight_without_frames += weight;
}

static struct tacho_error *sift(struct sample_source *source, const struct merged_event *event,
				enum belonging *out)
{
	*out = NOT_IN_WHOLE;
	return event->is_left_out ? NULL : sieve_sift(&source->sieve, &source->sample, out);
}

static inline struct tacho_error *place_and_count(struct sample_source *source, bool *is_kept)
{
	struct named_sample *sample = &source->sample;
	enum belonging belonging = IN_PART;

	if (sample->event >= source->event_by_own_index.count)
		TRY(merge_new_events(source));
	source->recorded += sample->count;
	sample->input = source->current;
	sample->own_event = &source->current->description->events.items[sample->event];
	sample->event = source->event_by_own_index.items[sample->event];
	if (sample->own_event->attr.sample_type & PERF_SAMPLE_TIME)
		input_see_time(source->current, sample->record->time);
	struct merged_event *event = source->events.items[sample->event];

	if (source->is_filtered)
		TRY(sift(source, event, &belonging));
	*is_kept = belonging == IN_PART;
	if (belonging == NOT_IN_WHOLE)
		return NULL;
	event->totals.whole_samples += sample->count;
	event->totals.whole_weight += sample->record->sample.period;
	if (*is_kept)
		count_kept(&event->totals, sample);
	source->first_time = MIN(source->first_time, sample->record->time);
	source->last_time = MAX(source->last_time, sample->record->time);
	return NULL;
}

static void show_progress(const struct sample_source *source)
{
	const struct input *input = source->current;
	double of_input = input->size ? (double)input->position / (double)input->size : 0;

	source->options.on_progress(source->seen,
				    !input->size && source->options.path_count == 1
					    ? -1
					    : ((double)source->opened - 1 + of_input) /
						      (double)source->options.path_count);
}

void sample_totals_add(struct sample_totals *sum, const struct sample_totals *part)
{
	sum->samples += part->samples;
	sum->weight += part->weight;
	sum->with_user_stack += part->with_user_stack;
	sum->truncated += part->truncated;
	sum->truncated_weight += part->truncated_weight;
	sum->unsampled_weight += part->unsampled_weight;
	sum->weight_without_frames += part->weight_without_frames;
	sum->whole_samples += part->whole_samples;
	sum->whole_weight += part->whole_weight;
}

static void add_totals_of_input(struct sample_source *source)
{
	const struct recording_totals *before = &source->before_current;
	struct recording_totals *totals = &source->totals;

	totals->all = (struct sample_totals){ 0 };
	array_each(event, &source->events)
		sample_totals_add(&totals->all, &(*event)->totals);
	totals->lost = before->lost + source->current->lost;
	totals->throttles = before->throttles + source->current->throttles;
	totals->surplus = source->is_filtered ? 0 : before->surplus + source->current->surplus;
	totals->bytes = before->bytes + source->current->size;
	totals->duration = before->duration + minus(source->last_time, source->first_time);
}

/* Leaves the sample without a record at the end. */
static inline struct tacho_error *advance(struct sample_source *source, bool wants_names)
{
	for (bool is_kept = false; !is_kept;) {
		TRY(source->current->next(source->current, wants_names, &source->sample));
		if (source->sample.record) {
			TRY(place_and_count(source, &is_kept));
			if (++source->seen % SAMPLES_FOR_PROGRESS == 0 &&
			    source->options.on_progress)
				show_progress(source);
			continue;
		}
		add_totals_of_input(source);
		if (source->spans.count < source->opened &&
		    !array_add(&source->spans, input_span(source->current)))
			return error_no_memory();
		if (source->opened == source->options.path_count)
			return check_names_in_filter(source);
		TRY(open_next_input(source));
	}
	return NULL;
}

struct tacho_error *sample_source_next(struct sample_source *source,
				       const struct named_sample **out)
{
	*out = NULL;
	TRY(advance(source, true));
	*out = source->sample.record ? &source->sample : NULL;
	return NULL;
}

struct tacho_error *sample_source_count(struct sample_source *source)
{
	do
		TRY(advance(source, filter_picks_part(source->options.filter)));
	while (source->sample.record);
	return NULL;
}
