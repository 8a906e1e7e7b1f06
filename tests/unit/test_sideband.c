/* Catching up with the side-band thread, on the kernel's records of this process. */
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/scoped.h"
#include "recorder/attrs.h"
#include "ring/sideband.h"
#include "support/check.h"
#include "system/cpus.h"

enum {
	MOST_RINGS = 4,
	ROUNDS = 1000
};

struct watch {
	struct sideband *sideband;
	struct {
		int cpu, fd;
		struct ring ring;
	} rings[MOST_RINGS];
	size_t ring_count, page_size;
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

static void add_ring(struct watch *watch, int cpu)
{
	struct event event = attrs_sideband_event();
	__auto_type added = &watch->rings[watch->ring_count++];

	event.attr.disabled = event.attr.enable_on_exec = event.attr.inherit = 0;
	struct tacho_error *error =
		event_open(&event, (struct event_place){ 0, cpu, -1 }, &added->fd);

	if (error && tacho_error_errno(error) != EINVAL)
		skip_because("%s", tacho_error_message(error));
	assert_ok(error);
	added->cpu = cpu;
	assert_ok(ring_map(&added->ring, added->fd, 256 * KIB));
	assert_ok(sideband_watch(watch->sideband, added->fd, &added->ring));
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
	for (int cpu = -1; watch.ring_count < MOST_RINGS && (cpu = cpus_next(&allowed, cpu)) >= 0;)
		add_ring(&watch, cpu);
	assert_ok(sideband_start(watch.sideband));
	return &watch;
}

static void finish_watching(struct watch *watch)
{
	assert_ok(sideband_stop(watch->sideband));
	sideband_free(watch->sideband);
	for (size_t i = 0; i < watch->ring_count; i++) {
		ring_unmap(&watch->rings[i].ring);
		fd_release(&watch->rings[i].fd);
	}
	munmap(watch->pages, watch->page_size * 2 * ROUNDS);
	assert_int_equal(watch->seen, ROUNDS);
	assert_int_equal(watch->out_of_order, 0);
}

/* On each CPU in turn, and on every other page, so that the mappings do not merge. */
static void map_code(struct watch *watch, size_t round)
{
	struct cpus one = { 0 };

	cpus_add(&one, watch->rings[round / 4 % watch->ring_count].cpu);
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
