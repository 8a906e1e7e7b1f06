/* Catching up with the side-band thread, on the kernel's records of this process. */
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/scoped.h"
#include "ring/sideband.h"
#include "support/check.h"
#include "system/cpus.h"

enum {
	MOST_RINGS = 4,
	ROUNDS = 1000
};

struct watch {
	struct sideband *sideband;
	struct event_set set;
	struct ring_set rings;
	size_t page_size;
	uint8_t *pages;
	_Atomic size_t seen, out_of_order;
};

static void on_record(void *context, const struct tacho_record *record)
{
	struct watch *watch = context;

	if (record->type != PERF_RECORD_MMAP2)
		return;
	uint64_t page = (record->mmap.start - (uintptr_t)watch->pages) / watch->page_size;

	if (page < 2 * ROUNDS)
		watch->out_of_order += page != 2 * watch->seen++;
}

static void add_rings(struct watch *watch, const struct cpus *allowed)
{
	scoped(target_deinit) struct target target = { .cgroup_fd = -1 };

	assert_ok(target_resolve("", NULL, &target));
	target.has_cpus = true;
	target.cpus = (struct cpus){ 0 };
	for (int cpu = -1;
	     cpus_count(&target.cpus) < MOST_RINGS && (cpu = cpus_next(allowed, cpu)) >= 0;)
		cpus_add(&target.cpus, cpu);
	assert_ok(sideband_add_carrier(&watch->set.events));
	sideband_prepare(&watch->set.events.items->attr, TACHO_WATCH_MMAP);
	assert_ok_or_skip(event_set_open(&watch->set, &target, false));
	assert_ok(ring_set_map(&watch->rings, &watch->set, 256 * KIB, false));
	assert_ok(sideband_watch(watch->sideband, &watch->set, &watch->rings));
	assert_ok(event_set_enable(&watch->set, true));
}

static struct watch *start_watching(void)
{
	static struct watch watch;
	static struct cpus allowed;

	if (!cpus_count(&allowed))
		sched_getaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed);
	sched_setaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed);
	watch = (struct watch){ .page_size = (size_t)getpagesize() };
	watch.pages = mmap(NULL, watch.page_size * 2 * ROUNDS, PROT_NONE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_ok(sideband_new((struct sideband_handler){ on_record, NULL, &watch },
			       &watch.sideband));
	add_rings(&watch, &allowed);
	assert_ok(sideband_start(watch.sideband));
	return &watch;
}

static void finish_watching(struct watch *watch)
{
	assert_ok(sideband_stop(watch->sideband));
	sideband_free(watch->sideband);
	ring_set_unmap(&watch->rings);
	event_set_deinit(&watch->set);
	munmap(watch->pages, watch->page_size * 2 * ROUNDS);
	assert_int_equal(watch->seen, ROUNDS);
	assert_int_equal(watch->out_of_order, 0);
}

/* On each CPU in turn, and on every other page, so that the mappings do not merge. */
static void map_code(struct watch *watch, size_t round)
{
	struct cpus one = { 0 };

	cpus_add(&one, watch->rings.items[round / 4 % watch->rings.count].where.cpu);
	assert_return_code(sched_setaffinity(0, sizeof(one), (cpu_set_t *)&one), errno);
	assert_return_code(mprotect(watch->pages + 2 * round * watch->page_size, watch->page_size,
				    PROT_READ | PROT_EXEC),
			   errno);
}

TEST(a_served_ticket_covers_all_before_it)
{
	struct watch *watch = start_watching();

	for (size_t round = 0; round < ROUNDS; round++) {
		map_code(watch, round);
		for (uint64_t ticket = sideband_request(watch->sideband);
		     !sideband_has_served(watch->sideband, ticket);)
			usleep(1);
		assert_int_equal(watch->seen, round + 1);
	}
	finish_watching(watch);
}

TEST(being_current_covers_all_before_it)
{
	struct watch *watch = start_watching();

	for (size_t round = 0; round < ROUNDS; round++) {
		map_code(watch, round);
		while (!sideband_is_current(watch->sideband))
			usleep(1);
		assert_int_equal(watch->seen, round + 1);
	}
	finish_watching(watch);
}

TEST(stopping_hands_on_the_rest_in_order)
{
	struct watch *watch = start_watching();

	for (size_t round = 0; round < ROUNDS; round++)
		map_code(watch, round);
	finish_watching(watch);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_served_ticket_covers_all_before_it),
		cmocka_unit_test(being_current_covers_all_before_it),
		cmocka_unit_test(stopping_hands_on_the_rest_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
