/* Reading counters, through their mappings where that is valid and by system call elsewhere. */
#include "base/scoped.h"
#include "count/counters.h"
#include "count/hardware.h"
#include "count/scale.h"

/* The leader's lock changes whenever the group is switched, so the members are of one stretch. */
static bool read_group_in_user_space(struct perf_event_mmap_page *const *pages, size_t count,
				     struct reading *out)
{
	uint32_t lock;

	do {
		lock = pages[0]->lock;
		compiler_fence();
		for (size_t i = 0; i < count; i++)
			if (!user_read(pages[i], ANY_CLOCK, &out[i]))
				return false;
	} while (pages[0]->lock != lock);
	return true;
}

struct tacho_error *counters_read_group(const struct tacho_counters *counters,
					const struct open_group *group, struct reading *out)
{
	const struct descriptor *first = group_descriptors(&counters->set, group);
	const struct event *event = &counters->set.events.items[first->event];
	bool is_grouped = event->attr.read_format & PERF_FORMAT_GROUP;
	/* A lone event gives its value and two times; a group its size, the times and the values.
	 */
	uint64_t words[3 + MOST_GROUP_MEMBERS];
	size_t size = (3 + (is_grouped ? group->count : 0)) * sizeof(*words);
	ssize_t got;

	if (counters->access->owner == thread_token &&
	    read_group_in_user_space(&counters->pages[group->first], group->count, out))
		return NULL;
	/* ECHILD lasts while a new child has only part of the group. */
	for (int tries = 0;
	     (got = read(first->fd, words, size)) < 0 && errno == ECHILD && tries < 1000; tries++)
		usleep(100);
	if (got && got != (ssize_t)size)
		return error_os(got < 0 ? errno : EIO, "cannot read the event %s", event->name);
	for (size_t i = 0; i < group->count; i++) {
		const struct reading *baseline = &counters->baselines[group->first + i];

		/* A pinned event that found no counter gives nothing: it was enabled, and never
		 * ran. */
		out[i] = got ? (struct reading){ words[is_grouped ? 3 + i : 0], words[1], words[2] }
			     : (struct reading){ baseline->raw, baseline->enabled + 1,
						 baseline->running };
	}
	return NULL;
}

/* Times from the page may lag those from the kernel, which must not wrap around. */
ALWAYS_INLINE struct reading since_reset(struct reading now, const struct reading *baseline)
{
	return (struct reading){ now.raw - baseline->raw,
				 now.enabled - MIN(now.enabled, baseline->enabled),
				 now.running - MIN(now.running, baseline->running) };
}

/* Adds the open copies of one group at one place, which start at *group, and moves past them. */
static struct tacho_error *add_copies(const struct tacho_counters *counters,
				      const struct open_group **group, struct tacho_count *counts)
{
	const struct event_set *set = &counters->set;
	const struct open_group *first = *group, *end = set->groups.items + set->groups.count;
	struct reading readings[MOST_GROUP_MEMBERS], merged[MOST_GROUP_MEMBERS];
	uint64_t seen = 0, run_time = place_times_read(&counters->place_times, first->place);

	for (; *group < end && (*group)->place == first->place && (*group)->leader == first->leader;
	     ++*group) {
		TRY(counters_read_group(counters, *group, readings));
		for (size_t i = 0; i < (*group)->count; i++) {
			size_t member = group_descriptors(set, *group)[i].event - first->leader;

			reading_merge(
				&merged[member],
				since_reset(readings[i], &counters->baselines[(*group)->first + i]),
				!(seen & BIT(member)));
			seen |= BIT(member);
		}
	}
	for (; seen; seen &= seen - 1) {
		size_t member = (size_t)__builtin_ctzll(seen), event = first->leader + member;

		merged[member].enabled = MAX(merged[member].enabled, run_time);
		if (*group - first > 1 || run_time)
			reading_settle(&merged[member], event_set_may_miss_time(set, event));
		struct tacho_count count =
			count_from(merged[member], set->coverage[event].is_partial);

		count_add(&counts[event], &count);
	}
	return NULL;
}

static struct tacho_error *check_room(const struct tacho_counters *counters, size_t count)
{
	if (count >= counters->set.events.count)
		return NULL;
	return error_advise(error_new(ENOSPC,
				      "there is room for %zu counts, and there are %zu events",
				      count, counters->set.events.count),
			    "size the array by tacho_events_count()");
}

static struct tacho_error *read_groups(const struct tacho_counters *counters, size_t first,
				       size_t end, struct tacho_count *counts, size_t count)
{
	const struct event_set *set = &counters->set;
	uint64_t at_best = set->may_miss_threads ? TACHO_COUNT_PARTIAL : TACHO_COUNT_EXACT;

	TRY(check_room(counters, count));
	for (size_t event = 0; event < set->events.count; event++)
		counts[event] = (struct tacho_count){ .status = set->coverage[event].is_open
									? at_best
									: TACHO_COUNT_UNSUPPORTED };
	if (first == end)
		return NULL;
	for (const struct open_group *group = &set->groups.items[first];
	     group < set->groups.items + end;)
		TRY(add_copies(counters, &group, counts));
	return NULL;
}

ALWAYS_INLINE void store_exact(struct tacho_count *count, uint64_t raw, uint64_t time)
{
	*count = (struct tacho_count){ raw, raw, time, time, TACHO_COUNT_EXACT };
}

/* Without libc's wrapper: each return after a system call is mispredicted, so one less matters. */
ALWAYS_INLINE long read_directly(int fd, struct reading *out)
{
#if defined(__x86_64__) && !defined(__clang_analyzer__)
	long result = 0; /* the number of read */

	__asm__ volatile("syscall"
			 : "+a"(result), "=m"(*out)
			 : "D"(fd), "S"(out), "d"(sizeof(*out))
			 : "rcx", "r11");
	return result;
#else
	return read(fd, out, sizeof(*out));
#endif
}

__attribute__((noinline)) static struct tacho_error *
read_generally(const struct tacho_counters *counters, struct tacho_count *counts, size_t count)
{
	struct reading now;

	if (counters->lone_fd < 0 || !count || counters->access->owner == thread_token ||
	    read_directly(counters->lone_fd, &now) != sizeof(now))
		return read_groups(counters, 0, counters->set.groups.count, counts, count);
	now = since_reset(now, counters->baselines);
	if (now.enabled == now.running)
		store_exact(counts, now.raw, now.enabled);
	else
		*counts = count_from(now, counters->set.coverage->is_partial);
	return NULL;
}

/* One mapped event that has never been multiplexed is read here, in a few dozen instructions. */
struct tacho_error *tacho_counters_read(const struct tacho_counters *counters,
					struct tacho_count *counts, size_t count)
{
	const struct user_access *access = counters->access;
	const struct perf_event_mmap_page *page = access->lone_page;
	struct reading now;

	if (__builtin_expect(access->owner_of_lone_page != thread_token, 0) ||
	    __builtin_expect(!count, 0) || !user_read(page, LONG_CLOCK, &now) ||
	    now.enabled != now.running)
		return read_generally(counters, counts, count);
	store_exact(counts, now.raw - access->lone_baseline.raw,
		    now.enabled - access->lone_baseline.enabled);
	return NULL;
}

struct tacho_error *tacho_counters_read_place(const struct tacho_counters *counters, size_t place,
					      struct tacho_count *counts, size_t count)
{
	const struct event_set *set = &counters->set;

	if (place >= set->places.count)
		return error_advise(error_new(EINVAL, "there is no place %zu among %zu", place,
					      set->places.count),
				    "places are numbered from 0");
	size_t first =
		place ? count_up_to(set->groups.items, set->groups.count, place, place - 1) : 0;

	return read_groups(counters, first,
			   count_up_to(set->groups.items, set->groups.count, place, place), counts,
			   count);
}

struct tacho_error *tacho_region_begin(struct tacho_counters *counters, struct tacho_count *counts,
				       size_t count)
{
	if (!counters->is_enabled)
		TRY(tacho_counters_enable(counters));
	return tacho_counters_read(counters, counts, count);
}

struct tacho_error *tacho_region_end(const struct tacho_counters *counters,
				     struct tacho_count *counts, size_t count)
{
	struct tacho_count nearby[32];
	size_t events = counters->set.events.count;
	scoped_memory struct tacho_count *allocated =
		events > COUNT_OF(nearby) ? calloc(events, sizeof(*allocated)) : NULL;
	struct tacho_count *ends = events > COUNT_OF(nearby) ? allocated : nearby;

	if (!ends)
		return error_no_memory();
	TRY(tacho_counters_read(counters, ends, count));
	for (size_t event = 0; event < events; event++)
		counts[event] =
			count_between(&counts[event], &ends[event], counters->set.places.count > 1);
	return NULL;
}
