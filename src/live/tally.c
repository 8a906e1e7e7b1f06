/* A profile that owns its names, and is summed from others. */
#include "live/tally.h"

#include "base/scoped.h"
#include "base/text.h"

struct copier {
	struct tally *to;
	const struct profile *from;
	uint32_t *places; /* by the index in `from`: that in `to`, plus 1 */
	bool fades;
	uint64_t carry; /* the parts that rounding has left over */
};

struct tally *tally_new(const struct source_options *options, uint64_t keys)
{
	struct tally *tally = calloc(1, sizeof(*tally));

	if (!tally)
		return NULL;
	tally->source.options = (struct source_options){ .filter = options->filter,
							 .wants_inlined = options->wants_inlined,
							 .wants_lines = options->wants_lines };
	tally->profile = (struct profile){ .keys = keys, .source = &tally->source };
	return tally;
}

void tally_free(struct tally *tally)
{
	if (!tally)
		return;
	profile_deinit(&tally->profile);
	array_each(event, &tally->source.events)
		free(*event);
	free(tally->source.events.items);
	function_table_deinit(&tally->source.shared.functions);
	string_pool_deinit(&tally->source.shared.strings);
	map_deinit(&tally->origins);
	map_deinit(&tally->places);
	free(tally);
}

static bool own_text(struct tally *tally, const char **text)
{
	return !*text || (*text = intern(&tally->source.shared.strings, *text));
}

/* These two give the index plus 1, or 0 when out of memory. */
static uint32_t own_origin(struct tally *tally, struct origin origin)
{
	if (!own_text(tally, &origin.thread) || !own_text(tally, &origin.label))
		return 0;
	return profile_find_origin(&tally->profile, &tally->origins, &origin);
}

static uint32_t own_place(struct tally *tally, struct place place)
{
	const struct function *function = place.function;

	place.file = NULL;
	place.function = function_table_add(&tally->source.shared.functions, function->kind,
					    function->file, function->name, function->naming);
	if (!place.function || !own_text(tally, &place.source))
		return 0;
	return profile_find_place(&tally->profile, &tally->places, &place);
}

static uint32_t own_label(struct copier *copier, const struct tree_node *node)
{
	if (node->parent == NO_NODE)
		return own_origin(copier->to, copier->from->origins.items[node->label]);
	uint32_t *place = &copier->places[node->label];

	if (!*place)
		*place = own_place(copier->to, *profile_place(copier->from, node));
	return *place;
}

/* What rounding keeps of one number is taken from the next, so that no sum is biased. */
static uint64_t fade(struct copier *copier, uint64_t number)
{
	if (!copier->fades)
		return number;
	copier->carry += number % FADING_PARTS;
	uint64_t gone = number / FADING_PARTS + copier->carry / FADING_PARTS;

	copier->carry %= FADING_PARTS;
	return number - gone;
}

/*
 * A lone sample stays whole or goes, by lot. Were it to dwindle, each stack ever seen would be kept
 * for minutes. A heavy one, such as a long wait, first dwindles to the usual weight.
 */
static struct amount fade_amount(struct copier *copier, struct amount own, uint64_t usual_weight)
{
	if (!copier->fades || !own.samples)
		return own;
	uint64_t samples = fade(copier, own.samples);
	double kept = (double)samples / (double)own.samples;

	if (own.weight / 2 <= usual_weight * own.samples)
		return (struct amount){ samples,
					own.weight / own.samples * samples +
						MIN(own.weight % own.samples, samples),
					own.squares * kept };
	return (struct amount){ MAX(samples, 1U), own.weight - own.weight / FADING_PARTS,
				own.squares - own.squares / FADING_PARTS };
}

static void count_stack(const struct copier *copier, const struct tree *tree,
			const struct tree_node *end, const struct amount *amount,
			struct section *section)
{
	section->totals.samples += amount->samples;
	section->totals.weight += amount->weight;
	section->totals.whole_samples += amount->samples;
	section->totals.whole_weight += amount->weight;
	if (end->parent == NO_NODE || !section_has_waits(section))
		return;
	const struct function *function = profile_place(copier->from, end)->function;

	if (function->kind != FUNCTION_WAIT)
		return;
	section->waits += amount->samples;
	*(same_string(function->name, BLOCKED_NAME) ? &section->blocked_time
						    : &section->runnable_time) += amount->weight;
	if (tree->nodes.items[end->parent].parent == NO_NODE)
		section->totals.weight_without_frames += amount->weight;
}

/* `copies` has, by node of `from`, that of `to` plus 1. `path` is scratch space for as many. */
static bool copy_stack(struct copier *copier, const struct tree *from, uint32_t end,
		       uint32_t *copies, uint32_t *path, struct tree *to)
{
	uint32_t depth = 0, at = end;

	for (; at != NO_NODE && !copies[at]; at = from->nodes.items[at].parent)
		path[depth++] = at;
	for (uint32_t node = at == NO_NODE ? NO_NODE : copies[at] - 1; depth--;) {
		uint32_t label = own_label(copier, &from->nodes.items[path[depth]]);

		if (!label || !tree_descend(to, &node, label - 1))
			return false;
		copies[path[depth]] = node + 1;
	}
	return true;
}

/* Faded on its own, a part would drift from its share of the whole. */
static uint64_t part_of(uint64_t kept, uint64_t part, uint64_t whole)
{
	return whole ? (uint64_t)((unsigned __int128)kept * part / whole) : 0;
}

static bool copy_section(struct copier *copier, const struct section *from, struct section *to)
{
	const struct sample_totals *totals = &from->totals;
	const struct tree *tree = &from->tree;
	scoped_memory uint32_t *copies = calloc(tree->nodes.count + 1, sizeof(*copies));
	scoped_memory uint32_t *path = malloc((tree->nodes.count + 1) * sizeof(*path));
	uint64_t usual_weight = totals->weight / MAX(totals->samples, 1U);
	uint64_t weight_before = to->totals.weight;

	if (!copies || !path)
		return false;
	to->has_blocked |= from->has_blocked;
	to->has_runnable |= from->has_runnable;
	for (uint32_t i = 0; i < tree->nodes.count; i++) {
		struct amount amount = fade_amount(copier, tree->nodes.items[i].own, usual_weight);

		if (!amount.samples)
			continue;
		if (!copy_stack(copier, tree, i, copies, path, &to->tree))
			return false;
		amount_add(&to->tree.nodes.items[copies[i] - 1].own, &amount);
		count_stack(copier, tree, &tree->nodes.items[i], &amount, to);
	}
	uint64_t truncated = fade(copier, totals->truncated);
	uint64_t kept = to->totals.weight - weight_before;

	to->totals.truncated += truncated;
	to->totals.truncated_weight += part_of(kept, totals->truncated_weight, totals->weight);
	to->totals.unsampled_weight += part_of(kept, totals->unsampled_weight, totals->weight);
	to->totals.with_user_stack +=
		truncated + fade(copier, minus(totals->with_user_stack, totals->truncated));
	to->totals.whole_samples += fade(copier, totals->whole_samples - totals->samples);
	to->totals.whole_weight += fade(copier, totals->whole_weight - totals->weight);
	return true;
}

static bool copy_event(struct tally *tally, const struct merged_event *from, size_t section)
{
	struct profile *profile = &tally->profile;
	struct merged_event *event = malloc(sizeof(*event));

	if (!event || !array_add(&tally->source.events, event)) {
		free(event);
		return false;
	}
	*event = (struct merged_event){ .described = from->described,
					.is_left_out = from->is_left_out };
	return own_text(tally, &event->described.name) &&
	       array_add(&profile->section_of, section) &&
	       (section != profile->sections.count ||
		array_add(&profile->sections, (struct section){ .event = &event->described }));
}

bool tally_add_events(struct tally *tally, const struct profile *more)
{
	for (size_t i = tally->source.events.count; i < more->section_of.count; i++)
		if (!copy_event(tally, more->source->events.items[i], more->section_of.items[i]))
			return false;
	return true;
}

/* The order in which stacks are copied is not that in which a thread took its names. */
static bool copy_last_names(struct tally *to, const struct profile *from)
{
	map_each(slot, &from->name_by_tid) {
		const char *name = slot->value.pointer;

		if (map_get(&to->profile.name_by_tid, slot->key).pointer &&
		    !(own_text(to, &name) &&
		      map_put(&to->profile.name_by_tid, slot->key, (void *)name)))
			return false;
	}
	return true;
}

static bool copy_profile(struct copier *copier)
{
	const struct profile *from = copier->from;
	struct tally *to = copier->to;
	struct sample_source *source = &to->source;
	scoped_memory uint32_t *places = calloc(from->places.count + 1, sizeof(*places));

	if (!places || !tally_add_events(to, from))
		return false;
	copier->places = places;
	source->totals.all = (struct sample_totals){ 0 };
	for (size_t i = 0; i < from->sections.count; i++) {
		if (!copy_section(copier, &from->sections.items[i], &to->profile.sections.items[i]))
			return false;
		sample_totals_add(&source->totals.all, &to->profile.sections.items[i].totals);
	}
	if (!copy_last_names(to, from))
		return false;
	source->seen += fade(copier, from->source->seen);
	source->totals.lost += fade(copier, from->source->totals.lost);
	source->totals.lost_mappings += fade(copier, from->source->totals.lost_mappings);
	limit_each(limit, &from->source->limits)
		limit_list_add(&source->limits, limit->kind, limit->text,
			       fade(copier, limit->count), fade(copier, limit->time));
	source->totals.throttles += fade(copier, from->source->totals.throttles);
	source->totals.duration += fade(copier, from->source->totals.duration);
	return true;
}

bool tally_add(struct tally *tally, const struct profile *more)
{
	return copy_profile(&(struct copier){ .to = tally, .from = more });
}

bool tally_add_faded(struct tally *tally, const struct profile *more, uint64_t seed)
{
	return copy_profile(&(struct copier){ .to = tally,
					      .from = more,
					      .fades = true,
					      .carry = hash_slot(seed, 32) % FADING_PARTS });
}
