/* What is exported. */
#include "export/exported.h"

#include "base/clock.h"

enum {
	MOST_PIECES_OF_WAITS = 100000
};
#include "export/limits.h"

static const struct described_event no_event = { .name = "samples" };
static const struct section no_section = { .event = &no_event };

void exported_deinit(struct exported *exported)
{
	profile_deinit(&exported->profile);
	array_each(track, &exported->tracks)
		free(track->samples.items);
	free(exported->tracks.items);
	free(exported->date_shifts.items);
	free(exported->track_by_node.items);
}

/* NULL when out of memory. */
static struct track *track_of(struct exported *exported, uint32_t node)
{
	const struct tree *tree = &exported->profile.sections.items[0].tree;

	for (size_t next = exported->track_by_node.count; next <= node; next++) {
		uint32_t parent = tree->nodes.items[next].parent;
		uint32_t track = parent == NO_NODE ? (uint32_t)exported->tracks.count
						   : exported->track_by_node.items[parent];

		if (!array_add(&exported->track_by_node, track) ||
		    (parent == NO_NODE &&
		     !array_add(&exported->tracks, (struct track){ .root = (uint32_t)next })))
			return NULL;
	}
	return &exported->tracks.items[exported->track_by_node.items[node]];
}

static bool note_sample(void *observer, const struct named_sample *sample, size_t section,
			uint32_t node)
{
	if (section)
		return true;
	struct exported *exported = observer;
	const struct description *description = sample->input->description;
	const struct perf_event_attr *attr = &sample->own_event->attr;
	uint64_t weight = sample->record->sample.period,
		 time = minus(sample->record->time, wait_kind_of(attr) ? weight : 0),
		 shift = description->wall_time - description->clock_time;

	exported->has_times &= !!(attr->sample_type & PERF_SAMPLE_TIME);
	exported->has_dates &= exported->has_times && description->wall_time;
	exported->first_time = MIN(exported->first_time, time);
	exported->first_date = MIN(exported->first_date, time + shift);
	if (!exported->needs_tracks)
		return true;
	size_t input = exported->profile.source->opened - 1;
	struct track *track = track_of(exported, node);

	while (exported->date_shifts.count <= input)
		if (!array_add(&exported->date_shifts, shift))
			return false;
	return track &&
	       array_add(&track->samples,
			 (struct timed_sample){ .time = time,
						.count = sample->count,
						.weight = weight,
						.node = node,
						.input = input & INT32_MAX,
						.is_wait = wait_kind_of(attr) != WAIT_NONE });
}

static int compare_times(const void *left, const void *right)
{
	const struct timed_sample *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->node, b->node);
}

static void finish_track(const struct exported *exported, struct track *track)
{
	const struct tree_node *root = &exported->section->tree.nodes.items[track->root];
	bool is_in_order = true;
	uint64_t last = 0;

	track->origin = &exported->profile.origins.items[root->label];
	array_each(sample, &track->samples) {
		if (exported->has_dates)
			sample->time += exported->date_shifts.items[sample->input];
		is_in_order &= last <= sample->time;
		last = sample->time;
	}
	if (exported->has_times && !is_in_order)
		array_sort(&track->samples, compare_times);
}

struct tacho_error *exported_load(struct exported *exported, struct sample_source *source,
				  unsigned needs)
{
	struct profile *profile = &exported->profile;

	*exported = (struct exported){
		.profile = { .keys = (needs & NEEDS_THREADS ? BIT(SORT_TID) : 0) |
				     (needs & NEEDS_LABELS ? BIT(SORT_LABEL) : 0) |
				     (needs & NEEDS_LINES ? KEYS_OF_SOURCE : 0),
			     .keeps_hosts = needs & NEEDS_THREADS,
			     .keeps_offsets = needs & NEEDS_OFFSETS,
			     .observe = needs ? note_sample : NULL,
			     .observer = exported },
		.has_times = true,
		.has_dates = true,
		.needs_tracks = needs & NEEDS_TRACKS,
		.first_time = UINT64_MAX,
		.first_date = UINT64_MAX,
	};
	TRY(profile_load(profile, source));
	exported->section = profile->sections.count ? profile->sections.items : &no_section;
	if (!exported->section->totals.samples)
		exported->has_times = exported->has_dates = false;
	exported->start = exported->has_dates	? exported->first_date
			  : exported->has_times ? exported->first_time
						: 0;
	array_each(track, &exported->tracks)
		finish_track(exported, track);
	return NULL;
}

static bool split_wait(struct track *track, size_t index, uint64_t longest)
{
	struct timed_sample piece = track->samples.items[index];
	uint64_t left = minus(piece.weight, longest);

	track->samples.items[index].weight -= left;
	for (piece.count = 0; left; left -= piece.weight) {
		piece.time += longest;
		piece.weight = MIN(left, longest);
		if (!array_add(&track->samples, piece))
			return false;
	}
	return true;
}

struct tacho_error *exported_split_waits(struct exported *exported)
{
	const struct section *section = exported->section;
	uint64_t longest =
		MAX(MAX(exported_period(exported), MILLISECOND),
		    (section->blocked_time + section->runnable_time) / MOST_PIECES_OF_WAITS);

	array_each(track, &exported->tracks) {
		size_t count = track->samples.count;

		for (size_t i = 0; exported->has_times && i < count; i++)
			if (track->samples.items[i].is_wait && !split_wait(track, i, longest))
				return error_no_memory();
		if (track->samples.count > count)
			array_sort(&track->samples, compare_times);
	}
	return NULL;
}

uint64_t exported_period(const struct exported *exported)
{
	const struct section *section = exported->section;
	uint64_t samples = section->totals.samples - section->waits,
		 weight = section->totals.weight - section->blocked_time - section->runnable_time;

	return weight > samples && samples ? weight / samples : 1;
}

void exported_add_flaws(const struct exported *exported, struct buffer *out)
{
	size_t start = out->size;

	limits_add_of_recording(exported->profile.source, out);
	limits_add_of_section(&exported->profile, exported->section, out);
	out->size -= out->size > start;
}

uint64_t exported_total(const struct exported *exported, const struct track *track)
{
	uint64_t total = 0;

	array_each(sample, &track->samples)
		total += exported_amount(exported, sample);
	return total;
}

size_t exported_heaviest_track(const struct exported *exported)
{
	size_t heaviest = 0;
	uint64_t most = 0;

	for (size_t i = 0; i < exported->tracks.count; i++) {
		uint64_t total = exported_total(exported, &exported->tracks.items[i]);

		heaviest = total > most ? i : heaviest;
		most = MAX(most, total);
	}
	return heaviest;
}
