/* The mappings of counters' control pages, and who may read through them. */
#include "count/mapping.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "count/hardware.h"
#include "ring/ring.h"

__thread uint64_t thread_token = UINT64_MAX;

struct user_access *no_user_access(void)
{
	static const struct user_access none;

	return (struct user_access *)&none;
}

static void grant_to_counted_thread(struct tacho_counters *counters)
{
	const struct event_set *set = &counters->set;
	struct user_access *access = counters->access;

	if (set->places.count != 1 || set->places.items[0].tid != gettid())
		return;
	/* Only the kernel can turn a top-down share into a count. */
	array_each(event, &set->events)
		if (event->needs_slots)
			return;
	if (thread_token == UINT64_MAX)
		thread_token = hash_mix(clock_ns(CLOCK_MONOTONIC), (uint64_t)gettid()) >> 1 | 1;
	access->owner = thread_token;
	if (counters->lone_fd < 0 || !counters->pages[0] || clock_may_wrap(counters->pages[0]))
		return;
	access->lone_page = counters->pages[0];
	access->lone_baseline = counters->baselines[0];
	access->owner_of_lone_page = thread_token;
}

/*
 * If a running counter has been read(), the kernel maps it with an offset that is out by the
 * counter's whole range. Putting the event on a counter anew sets that right.
 */
static struct tacho_error *republish_offsets(const struct tacho_counters *counters)
{
	for (size_t i = 0; i < counters->set.descriptors.count; i++)
		if (counters->pages[i]->index)
			return event_set_enable(&counters->set, false)
				       ?: event_set_enable(&counters->set, true);
	return NULL;
}

static struct tacho_error *map_all(struct tacho_counters *counters, size_t data_pages)
{
	const struct event_set *set = &counters->set;
	void *access = mmap(NULL, sizeof(*counters->access), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (access == MAP_FAILED)
		return error_no_memory();
	counters->access = access;
	counters->access->is_mapped = true;
	if (madvise(access, sizeof(*counters->access), MADV_WIPEONFORK))
		return error_advise(error_os(errno, "cannot guard the mappings against fork()"),
				    "use Linux 4.14 or later");
	counters->mapping_size = (1 + data_pages) * ring_page_size();
	counters->pages = calloc(set->descriptors.count + 1, sizeof(*counters->pages));
	if (!counters->pages)
		return error_no_memory();
	for (size_t i = 0; i < set->descriptors.count; i++)
		TRY(ring_map_pages(set->descriptors.items[i].fd, data_pages * ring_page_size(),
				   true, &counters->pages[i]));
	TRY(republish_offsets(counters));
	grant_to_counted_thread(counters);
	return NULL;
}

struct tacho_error *tacho_counters_map(struct tacho_counters *counters, size_t data_pages)
{
	TRY(data_pages ? ring_check_pages(data_pages) : NULL);
	if (counters->is_inherited)
		return error_advise(error_new(EINVAL, "inherited counters cannot be mapped"),
				    "open counters in each thread, without TACHO_TARGET_INHERIT");
	tacho_counters_unmap(counters);
	struct tacho_error *error = map_all(counters, data_pages);

	if (error)
		tacho_counters_unmap(counters);
	return error;
}

void tacho_counters_unmap(struct tacho_counters *counters)
{
	/* In a forked child, those addresses may be something else's by now. */
	for (size_t i = 0;
	     counters->access->is_mapped && counters->pages && i < counters->set.descriptors.count;
	     i++)
		if (counters->pages[i])
			munmap(counters->pages[i], counters->mapping_size);
	free(take(counters->pages));
	if (counters->access != no_user_access())
		munmap(counters->access, sizeof(*counters->access));
	counters->access = no_user_access();
}

struct perf_event_mmap_page *tacho_counters_mapping(const struct tacho_counters *counters,
						    size_t event, size_t place)
{
	array_each(group, &counters->set.groups)
		for (size_t i = group->first;
		     counters->access->is_mapped && group->place == place &&
		     i < group->first + group->count;
		     i++)
			if (counters->set.descriptors.items[i].event == event)
				return counters->pages[i];
	return NULL;
}

bool tacho_counters_has_user_access(const struct tacho_counters *counters, size_t event)
{
	const struct event_set *set = &counters->set;
	struct reading reading;
	bool found = false;

	if (counters->access->owner != thread_token || event >= set->events.count)
		return false;
	/* A group is read one way or the other as a whole. */
	array_each(group, &set->groups) {
		for (size_t i = 0;
		     group->leader == set->events.items[event].leader && i < group->count; i++) {
			if (!user_read(counters->pages[group->first + i], ANY_CLOCK, &reading))
				return false;
			found |= group_descriptors(set, group)[i].event == event;
		}
	}
	return found;
}
