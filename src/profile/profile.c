/* A whole recording in memory, summed by stack. */
#include "profile/profile.h"

#include "base/cache_size.h"
#include "base/scoped.h"
#include "event/event.h"

enum {
	MEMO_BITS = CACHE_SIZE_BITS(14)
};

/* The node in which a sample's stack ended, for the next that has the same. */
struct memo {
	uint64_t stack_id;
	size_t event, input;
	struct origin origin;
	uint32_t node;
};

struct loader {
	struct profile *profile;
	struct sample_source *source;
	struct memo *memos;
	/* These give an index plus 1. Colliding entries sit under the following keys. */
	struct map origins, places;
	ARRAY(uint32_t) last_places; /* two for each function: called, and inlined */
	const char *host;	     /* of the current input, if hosts are kept */
	size_t input_of_host;
};

static void loader_deinit(struct loader *loader)
{
	free(loader->memos);
	map_deinit(&loader->origins);
	map_deinit(&loader->places);
	free(loader->last_places.items);
}

void profile_deinit(struct profile *profile)
{
	array_each(section, &profile->sections)
		tree_deinit(&section->tree);
	free(profile->sections.items);
	free(profile->section_of.items);
	free(profile->origins.items);
	free(profile->places.items);
	map_deinit(&profile->name_by_tid);
}

bool section_has_periods(const struct section *section)
{
	const struct perf_event_attr *attr = &section->event->attr;

	return (attr->sample_type & PERF_SAMPLE_PERIOD) || (!attr->freq && attr->sample_period);
}

bool section_is_in_nanoseconds(const struct section *section)
{
	return section_has_waits(section) ||
	       (section_has_periods(section) && event_is_clock(&section->event->attr));
}

bool section_has_stacks(const struct section *section)
{
	return section->event->attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
}

static struct origin origin_of(const struct loader *loader, const struct named_sample *sample)
{
	uint64_t keys = loader->profile->keys;
	bool has_ids = keys & (BIT(SORT_PID) | BIT(SORT_TID));

	return (struct origin){ .thread = sample->thread,
				.label = keys & BIT(SORT_LABEL) ? sample->label : NULL,
				.host = loader->host,
				.pid = has_ids ? sample->record->pid : 0,
				.tid = has_ids ? sample->record->tid : 0,
				.cpu = keys & BIT(SORT_CPU) ? sample->record->cpu : 0 };
}

static bool is_same_origin(const struct origin *a, const struct origin *b)
{
	return a->thread == b->thread && a->label == b->label && a->pid == b->pid &&
	       a->tid == b->tid && a->cpu == b->cpu && a->host == b->host;
}

static uint64_t hash_origin(const struct origin *origin)
{
	return hash_mix((uintptr_t)origin->thread + 3 * (uintptr_t)origin->label +
				5 * (uintptr_t)origin->host,
			(uint64_t)origin->tid << 40 ^ (uint64_t)origin->cpu << 24);
}

uint32_t profile_find_origin(struct profile *profile, struct map *known,
			     const struct origin *origin)
{
	uint64_t key = hash_origin(origin), number;

	while ((number = map_get(known, key).number) &&
	       !is_same_origin(&profile->origins.items[number - 1], origin))
		key++;
	if (!number && (!array_add(&profile->origins, *origin) ||
			!map_put_number(known, key, profile->origins.count) ||
			!map_put(&profile->name_by_tid, origin->tid, (void *)origin->thread)))
		return 0;
	return (uint32_t)(number ?: profile->origins.count);
}

static bool find_root(struct loader *loader, const struct origin *origin, struct tree *tree,
		      uint32_t *node)
{
	uint32_t number = profile_find_origin(loader->profile, &loader->origins, origin);

	*node = NO_NODE;
	return number && tree_descend(tree, node, number - 1);
}

static bool is_same_place(const struct place *a, const struct place *b)
{
	return a->function == b->function && a->file == b->file && a->source == b->source &&
	       a->line == b->line && a->is_inlined == b->is_inlined &&
	       a->file_offset == b->file_offset;
}

uint32_t profile_find_place(struct profile *profile, struct map *known, const struct place *place)
{
	uint64_t key = hash_mix(hash_mix((uintptr_t)place->function,
					 place->line ^ place->file_offset << 24),
				(uintptr_t)place->source + (uintptr_t)place->file),
		 number;

	while ((number = map_get(known, key).number) &&
	       !is_same_place(&profile->places.items[number - 1], place))
		key++;
	if (!number && (!array_add(&profile->places, *place) ||
			!map_put_number(known, key, profile->places.count)))
		return 0;
	return (uint32_t)(number ?: profile->places.count);
}

static inline bool descend(struct loader *loader, const struct place *place, struct tree *tree,
			   uint32_t *node)
{
	size_t slot = 2 * (size_t)place->function->index + place->is_inlined;

	while (loader->last_places.count <= slot)
		if (!array_add(&loader->last_places, 0))
			return false;
	uint32_t *last = &loader->last_places.items[slot];

	if (!*last || !is_same_place(&loader->profile->places.items[*last - 1], place))
		*last = profile_find_place(loader->profile, &loader->places, place);
	return *last && tree_descend(tree, node, *last - 1);
}

static bool descend_to_mark(struct loader *loader, enum function_kind kind, const char *name,
			    struct tree *tree, uint32_t *node)
{
	struct place mark = { .function = function_table_add(&loader->source->shared.functions,
							     kind, "", name, NAMED_BY_ADDRESS) };

	return mark.function && descend(loader, &mark, tree, node);
}

/* Inlined functions go with the frame that holds them. */
static size_t depth_within(const struct named_sample *sample, size_t max_stack)
{
	size_t depth = 0;

	for (size_t frames = 0; depth < sample->depth && frames < max_stack; depth++)
		frames += !sample->frames[depth].is_inlined;
	return depth;
}

static bool add_stack(struct loader *loader, const struct named_sample *sample, struct tree *tree,
		      uint32_t *node)
{
	const struct profile *profile = loader->profile;
	enum wait_kind wait = sample_source_wait_kind(loader->source, sample->event);
	size_t depth =
		profile->max_stack ? depth_within(sample, profile->max_stack) : sample->depth;

	if (depth < sample->depth &&
	    !descend_to_mark(loader, FUNCTION_TRUNCATED, TRUNCATED_NAME, tree, node))
		return false;
	while (depth--) {
		const struct frame *frame = &sample->frames[depth];
		struct place place = {
			.function = frame->function,
			.file = frame->file,
			.source = profile->keys & KEYS_OF_SOURCE ? frame->source : NULL,
			.file_offset = profile->keeps_offsets ? frame->file_offset : 0,
			.line = profile->keys & BIT(SORT_SOURCE_LINE) ? frame->line : 0,
			.is_inlined = frame->is_inlined,
		};

		if (!descend(loader, &place, tree, node))
			return false;
	}
	return !wait ||
	       descend_to_mark(loader, FUNCTION_WAIT,
			       wait == WAIT_BLOCKED ? BLOCKED_NAME : RUNNABLE_NAME, tree, node);
}

/* An input's description does not outlive it. */
static bool note_host(struct loader *loader)
{
	struct sample_source *source = loader->source;

	if (!loader->profile->keeps_hosts || loader->input_of_host == source->opened)
		return true;
	const char *host = source->current->description->hostname;

	loader->input_of_host = source->opened;
	loader->host = host ? intern(&source->shared.strings, host) : NULL;
	return !host || loader->host;
}

static bool add_sample(struct loader *loader, const struct named_sample *sample)
{
	struct profile *profile = loader->profile;
	struct section *section =
		&profile->sections.items[profile->section_of.items[sample->event]];
	struct tree *tree = &section->tree;
	struct origin origin = origin_of(loader, sample);
	uint64_t id = sample->stack_id, weight = sample->record->sample.period;
	struct memo *memo =
		&loader->memos[id ? hash_slot(id + sample->event + hash_origin(&origin), MEMO_BITS)
				  : 0];

	if (!tree->nodes.count)
		section->first_period = weight / sample->count;
	section->has_uneven_periods |= weight != section->first_period * sample->count;
	if (!id || memo->stack_id != id || memo->event != sample->event ||
	    memo->input != loader->source->opened || !is_same_origin(&memo->origin, &origin)) {
		*memo = (struct memo){ id, sample->event, loader->source->opened, origin, NO_NODE };
		if (!find_root(loader, &origin, tree, &memo->node) ||
		    !add_stack(loader, sample, tree, &memo->node))
			return false;
	}
	/* A thread may take a name again. */
	if (origin_was_renamed(profile, &origin) &&
	    !map_put(&profile->name_by_tid, origin.tid, (void *)origin.thread))
		return false;
	double square = (double)weight * (double)weight;

	amount_add(&tree->nodes.items[memo->node].own,
		   &(struct amount){ sample->count, weight,
				     sample->count > 1 ? square / (double)sample->count : square });
	return !profile->observe ||
	       profile->observe(profile->observer, sample, profile->section_of.items[sample->event],
				memo->node);
}

/* The section that the event joins, or else the next new one. */
static size_t section_for(const struct profile *profile, const struct described_event *event)
{
	const struct described_event *first = &profile->source->events.items[0]->described;

	array_each(section, &profile->sections)
		if (wait_kind_of(&event->attr) &&
		    (wait_kind_of(&section->event->attr) ||
		     (section->event == first && event_is_clock(&first->attr))))
			return (size_t)(section - profile->sections.items);
	return profile->sections.count;
}

/* Events may turn up with any sample. */
static bool place_new_events(struct profile *profile)
{
	const struct sample_source *source = profile->source;

	while (profile->section_of.count < source->events.count) {
		const struct merged_event *event = source->events.items[profile->section_of.count];
		size_t section =
			event->is_left_out ? NO_SECTION : section_for(profile, &event->described);

		if (!array_add(&profile->section_of, section) ||
		    (section == profile->sections.count &&
		     !array_add(&profile->sections,
				(struct section){ .event = &event->described })))
			return false;
	}
	return true;
}

static void add_totals(struct section *section, const struct sample_totals *totals,
		       enum wait_kind wait)
{
	sample_totals_add(&section->totals, totals);
	section->waits += wait ? totals->samples : 0;
	if (wait == WAIT_BLOCKED) {
		section->has_blocked = true;
		section->blocked_time += totals->weight;
	} else if (wait == WAIT_RUNNABLE) {
		section->has_runnable = true;
		section->runnable_time += totals->weight;
	}
}

struct tacho_error *profile_load(struct profile *profile, struct sample_source *source)
{
	scoped(loader_deinit) struct loader loader = {
		.profile = profile,
		.source = source,
		.memos = calloc(BIT(MEMO_BITS), sizeof(*loader.memos)),
	};

	profile->source = source;
	if (!loader.memos)
		return error_no_memory();
	for (const struct named_sample *sample;;) {
		TRY(sample_source_next(source, &sample));
		if (!place_new_events(profile))
			return error_no_memory();
		if (!sample)
			break;
		if (!note_host(&loader) || !add_sample(&loader, sample))
			return error_no_memory();
	}
	for (size_t event = 0; event < profile->section_of.count; event++)
		if (profile->section_of.items[event] != NO_SECTION)
			add_totals(&profile->sections.items[profile->section_of.items[event]],
				   &source->events.items[event]->totals,
				   sample_source_wait_kind(source, event));
	return NULL;
}
