/* Groups Intel's top-down events under `slots`. */
#include "event/topdown.h"

#include "base/scoped.h"

/* Event 0 with the unit mask 4, and with the unit masks from 0x80 to 0x87. */
enum {
	SLOTS = 0x0400,
	FIRST_SHARE = 0x8000,
	SHARE_NUMBER = 0x0700
};

static bool is_share(uint64_t config)
{
	return (config & ~(uint64_t)SHARE_NUMBER) == FIRST_SHARE;
}

bool topdown_needs_slots(const struct perf_event_attr *attr, const struct pmu *pmu)
{
	scoped_buffer storage = { 0 };

	return pmu->is_core && is_share(attr->config) && pmu_read_alias(pmu, "slots", "", &storage);
}

/* On a hybrid machine, the small cores have ordinary events of the same names. */
static uint64_t share_of(const struct event *event)
{
	array_each(variant, &event->variants)
		if (is_share(variant->config))
			return variant->config;
	return event->attr.config;
}

static bool is_slots(const struct event *event)
{
	return event->is_on_core_pmu && event->attr.config == SLOTS;
}

static bool is_alone(const struct tacho_events *events, size_t index)
{
	array_each(other, events)
		if ((other->leader == index) != (other == &events->items[index]))
			return false;
	return true;
}

/* A share is counted in its leader's modes, and each has a single counter. */
static bool can_join(const struct tacho_events *events, size_t leader, const struct event *share)
{
	const struct event *slots = &events->items[leader];

	if (!is_slots(slots) || (!slots->is_gathered && !is_alone(events, leader)) ||
	    event_modes(slots) != event_modes(share) || slots->attr.pinned != share->attr.pinned)
		return false;
	array_each(member, events)
		if (member->leader == leader && member != slots &&
		    (!member->is_gathered || share_of(member) == share_of(share)))
			return false;
	return true;
}

static struct tacho_error *append_slots(struct tacho_events *events, size_t share_index)
{
	struct event *slots = events_append(events, "slots");

	if (!slots)
		return error_no_memory();
	const struct event *share = &events->items[share_index];

	slots->attr = share->attr;
	slots->attr.config = SLOTS;
	slots->levels_chosen = share->levels_chosen;
	slots->is_on_core_pmu = slots->is_gathered = true;
	array_each(variant, &share->variants) {
		if (!is_share(variant->config))
			continue;
		if (!array_add(&slots->variants, *variant))
			return error_no_memory();
		slots->variants.items[slots->variants.count - 1].config = SLOTS;
		slots->attr.type = variant->type;
	}
	return NULL;
}

static void hand_over_group(struct tacho_events *events, size_t from, size_t to)
{
	struct perf_event_attr *old = &events->items[from].attr, *new = &events->items[to].attr;

	new->pinned = old->pinned;
	new->exclusive = old->exclusive;
	old->pinned = old->exclusive = 0;
	array_each(member, events)
		if (member->leader == from)
			member->leader = to;
}

/* The group's members may then lie anywhere in the list. */
static struct tacho_error *give_leader(struct tacho_events *events, size_t first, size_t share)
{
	size_t leader = events->items[share].leader, slots = first;
	bool alone = is_alone(events, share);

	for (; slots < events->count; slots++)
		if (alone ? can_join(events, slots, &events->items[share])
			  : events->items[slots].leader == leader &&
				    is_slots(&events->items[slots]))
			break;
	if (slots == events->count)
		TRY(append_slots(events, share));
	events->items[slots].is_gathered = true;
	events->items[share].is_gathered = alone;
	hand_over_group(events, leader, slots);
	return NULL;
}

/* A group comes where the first of its events was, with its leader in front. */
static struct tacho_error *make_groups_adjacent(struct tacho_events *events, size_t *places)
{
	scoped_memory struct event *before = malloc(events->count * sizeof(*before));
	size_t next = 0;

	if (!before)
		return error_no_memory();
	memcpy(before, events->items, events->count * sizeof(*before));
	memset(places, 0xff, events->count * sizeof(*places));
	for (size_t i = 0; i < events->count; i++) {
		size_t leader = before[i].leader;

		if (places[leader] != SIZE_MAX)
			continue;
		places[leader] = next++;
		for (size_t member = i; member < events->count; member++)
			if (before[member].leader == leader && member != leader)
				places[member] = next++;
	}
	for (size_t i = 0; i < events->count; i++) {
		before[i].leader = places[before[i].leader];
		events->items[places[i]] = before[i];
	}
	return NULL;
}

struct tacho_error *topdown_group(struct tacho_events *events, size_t first, size_t **places)
{
	bool has_changed = false;

	for (size_t i = first; i < events->count; i++) {
		if (!events->items[i].needs_slots ||
		    is_slots(&events->items[events->items[i].leader]))
			continue;
		TRY(give_leader(events, first, i));
		has_changed = true;
	}
	if (!has_changed)
		return NULL;
	scoped_memory size_t *moved = malloc(events->count * sizeof(*moved));

	TRY(moved ? make_groups_adjacent(events, moved) : error_no_memory());
	if (places)
		*places = take(moved);
	return NULL;
}
