/* A whole recording in memory, summed by stack. Its size follows the number of distinct stacks. */
#pragma once

#include "input/samples.h"
#include "profile/tree.h"

#define NO_SECTION SIZE_MAX

/* What samples can be told apart by. A set of keys has the BIT() of each. */
enum sort_key {
	SORT_THREAD_NAME,
	SORT_PID,
	SORT_TID,
	SORT_CPU,
	SORT_LABEL,
	SORT_FILE,
	SORT_FUNCTION,
	SORT_SOURCE_FILE,
	SORT_SOURCE_LINE,
	SORT_KEY_COUNT
};

#define KEYS_OF_SOURCE (BIT(SORT_SOURCE_FILE) | BIT(SORT_SOURCE_LINE))

/* Where samples come from. What the profile's keys do not ask for is zero. */
struct origin {
	const char *thread, *label, *host;
	uint32_t pid, tid, cpu;
};

/* One level of a stack. Likewise. */
struct place {
	const struct function *function;
	struct known_file *file; /* may be NULL */
	const char *source;
	uint64_t file_offset; /* as a frame's */
	uint32_t line;
	bool is_inlined;
};

/*
 * What is shown as one: an event, or several that count nanoseconds of a thread's life. A wait's
 * stack ends in a function that names its kind.
 */
struct section {
	const struct described_event *event; /* the first of them */
	struct tree tree; /* a root's label is the index of an origin; any other, of a place */
	struct sample_totals totals;	/* of them all */
	bool has_blocked, has_runnable; /* among its events */
	uint64_t waits, blocked_time, runnable_time;
	uint64_t first_period;
	bool has_uneven_periods;
};

static inline bool section_has_waits(const struct section *section)
{
	return section->has_blocked || section->has_runnable;
}

/* Whether numbers of samples give the same shares as their periods do. */
static inline bool section_counts_give_shares(const struct section *section)
{
	return !section->has_uneven_periods && !section_has_waits(section);
}

/* Whether a weight is more than a number of samples, as it is not in folded stacks. */
bool section_has_periods(const struct section *section);
bool section_is_in_nanoseconds(const struct section *section);
bool section_has_stacks(const struct section *section);

/* Zero all from `source` on to start. It borrows its names from the source. */
struct profile {
	/* Thread names, files and functions are always kept apart. Other keys cost memory. */
	uint64_t keys;
	bool keeps_hosts, keeps_offsets;
	size_t max_stack; /* unless 0: the frames further out count as truncated */
	/* Unless NULL: is told in which node each sample ends. False means out of memory. */
	bool (*observe)(void *observer, const struct named_sample *sample, size_t section,
			uint32_t node);
	void *observer;
	const struct sample_source *source;
	ARRAY(struct section) sections;
	ARRAY(size_t) section_of; /* by event; NO_SECTION if it is left out */
	ARRAY(struct origin) origins;
	ARRAY(struct place) places;
	struct map name_by_tid; /* that of its last sample; only with the keys of ids */
};

/* Whether it is a thread under a name that it did not have in the end. */
static inline bool origin_was_renamed(const struct profile *profile, const struct origin *origin)
{
	return origin->tid && map_get(&profile->name_by_tid, origin->tid).pointer != origin->thread;
}

/*
 * Loads all that the source gives. The waits share a section: that of the first event if it is a
 * clock.
 */
struct tacho_error *profile_load(struct profile *profile, struct sample_source *source);
void profile_deinit(struct profile *profile);

/*
 * For building a profile by other means. They add what is new, and give its index plus 1, or 0 when
 * out of memory. Each needs a map of its own, which starts empty. Names are compared by address.
 */
uint32_t profile_find_origin(struct profile *profile, struct map *known,
			     const struct origin *origin);
uint32_t profile_find_place(struct profile *profile, struct map *known, const struct place *place);

/* For a node that is no root. */
static inline const struct place *profile_place(const struct profile *profile,
						const struct tree_node *node)
{
	return &profile->places.items[node->label];
}
