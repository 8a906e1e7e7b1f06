/* Sampling this process's page faults, through the public interface. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/check.h"
#include "support/faults.h"

static _Atomic size_t allocations;

/* The linker sends the library's calls here. */
#define COUNTED(name, parameters, ...)             \
	void *__real_##name parameters;            \
	void *__wrap_##name parameters;            \
	void *__wrap_##name parameters             \
	{                                          \
		allocations++;                     \
		return __real_##name(__VA_ARGS__); \
	}
COUNTED(malloc, (size_t size), size)
COUNTED(calloc, (size_t count, size_t size), count, size)
COUNTED(realloc, (void *old, size_t size), old, size)
COUNTED(reallocarray, (void *old, size_t count, size_t size), old, count, size)

static struct tacho_sampler *open_with(const char *text, const struct tacho_target *target,
				       struct tacho_sampler_options options)
{
	struct tacho_events *events = events_from(text);
	struct tacho_sampler *sampler;

	options.size = sizeof(options);
	options.fields |= PERF_SAMPLE_ADDR;
	struct tacho_error *error = tacho_sampler_open(events, target, &options, &sampler);

	tacho_events_free(events);
	assert_ok_or_skip(error);
	return sampler;
}

static void touch_sampled(struct tacho_sampler *sampler, char *pages, size_t first, size_t count)
{
	touch_pages(pages, 0);
	assert_ok(tacho_sampler_enable(sampler));
	touch_pages(pages + first * (size_t)getpagesize(), count);
	assert_ok(tacho_sampler_disable(sampler));
}

/* The next sample of a fault on one of the pages, and which; NULL at the end. */
static const struct tacho_record *next_fault(struct tacho_sampler *sampler, const char *pages,
					     size_t count, size_t *page)
{
	const struct tacho_record *record;

	do {
		assert_ok(tacho_sampler_next(sampler, &record));
		*page = record && record->type == PERF_RECORD_SAMPLE
				? (record->sample.address - (uintptr_t)pages) /
					  (size_t)getpagesize()
				: SIZE_MAX;
	} while (record && *page >= count);
	return record;
}

TEST(every_sample_comes_in_order_through_many_wraps_without_allocating)
{
	enum {
		PAGES = 3000,
		BATCH = 10
	};
	struct tacho_sampler *sampler =
		open_with("page-faults", NULL,
			  (struct tacho_sampler_options){
				  .period = 1, .ring_pages = 1, .fields = PERF_SAMPLE_CALLCHAIN });
	char *pages = fresh_pages(PAGES);
	size_t expected = 0, before = allocations, page;
	uint64_t time = 0;

	for (size_t first = 0; first < PAGES; first += BATCH) {
		touch_sampled(sampler, pages, first, BATCH);
		for (const struct tacho_record *record;
		     (record = next_fault(sampler, pages, PAGES, &page)); time = record->time) {
			assert_int_equal(page, expected++);
			assert_true(record->tid == (uint32_t)gettid() && record->time >= time &&
				    record->sample.period == 1);
			assert_int_equal(record->sample.callchain[0], PERF_CONTEXT_USER);
			assert_int_equal(record->sample.callchain[1], record->sample.ip);
		}
	}
	assert_int_equal(expected, PAGES);
	assert_int_equal(tacho_sampler_lost(sampler), 0);
	assert_true(before > 0 && allocations == before);
	tacho_sampler_close(sampler);
}

TEST(a_full_ring_keeps_the_oldest_and_counts_the_rest)
{
	enum {
		PAGES = 5000
	};
	struct tacho_sampler *sampler =
		open_with("page-faults", NULL,
			  (struct tacho_sampler_options){ .period = 1, .ring_pages = 1 });
	char *pages = fresh_pages(PAGES + 1);
	size_t kept = 0, page;

	touch_sampled(sampler, pages, 0, PAGES);
	assert_ok(tacho_sampler_wait(sampler, -1));
	while (next_fault(sampler, pages, PAGES, &page))
		assert_int_equal(page, kept++);
	/* Older kernels tell of the loss only with the next record. */
	touch_sampled(sampler, pages, PAGES, 1);
	assert_null(next_fault(sampler, pages, PAGES, &page));
	assert_in_range(kept, 10, PAGES / 2);
	assert_in_range(kept + tacho_sampler_lost(sampler), PAGES, PAGES + 10);
	tacho_sampler_close(sampler);
}

TEST(an_overwrite_ring_gives_the_newest_once_each)
{
	const size_t runs[] = { 5, 5000, 0, 7, 3000 };
	struct tacho_sampler *sampler =
		open_with("page-faults", NULL,
			  (struct tacho_sampler_options){
				  .flags = TACHO_SAMPLER_OVERWRITE, .period = 1, .ring_pages = 1 });
	size_t room = (size_t)getpagesize() / 48, end = 0;
	char *pages = fresh_pages(10000);

	for (size_t run = 0; run < COUNT_OF(runs); run++) {
		size_t given = 0, last = end - 1, page;

		touch_sampled(sampler, pages, end, runs[run]);
		end += runs[run];
		for (; next_fault(sampler, pages, end, &page); last = page)
			assert_true(!given++ || page == last + 1);
		assert_int_equal(last, end - 1);
		assert_in_range(given, MIN(runs[run], room - 3), MIN(runs[run], room));
	}
	tacho_sampler_close(sampler);
}

static void *fault_a_thousand_times(void *result)
{
	take_faults(1000);
	return result;
}

TEST(ids_lead_to_the_event_and_cpu_in_inheriting_threads)
{
	struct tacho_target target = { .size = sizeof(target), .flags = TACHO_TARGET_INHERIT };
	struct tacho_sampler *sampler =
		open_with("page-faults,software/config=5,period=10/", &target,
			  (struct tacho_sampler_options){ .period = 1, .fields = PERF_SAMPLE_CPU });
	uint64_t sums[2] = { 0 };
	pthread_t thread;

	assert_ok(tacho_sampler_enable(sampler));
	pthread_create(&thread, NULL, fault_a_thousand_times, NULL);
	pthread_join(thread, NULL);
	assert_ok(tacho_sampler_disable(sampler));
	for (const struct tacho_record *record; !tacho_sampler_next(sampler, &record) && record;) {
		struct tacho_place place;
		size_t event;

		assert_true(tacho_sampler_origin(sampler, record->id, &event, &place));
		assert_true(place.tid == gettid() && (uint32_t)place.cpu == record->cpu);
		assert_int_equal(tacho_sampler_period(sampler, !event), 0);
		sums[event] += tacho_sampler_period(sampler, event);
	}
	assert_in_range(sums[0], 1000, 1900);
	assert_in_range(sums[1], sums[0] - 100, sums[0]);
	assert_false(tacho_sampler_origin(sampler, UINT64_MAX, NULL, NULL));
	tacho_sampler_close(sampler);
}

TEST(a_group_read_becomes_a_period_for_each_member)
{
	static volatile uint64_t watched;
	char text[96], *pages = fresh_pages(200);
	size_t samples = 0, page;

	snprintf(text, sizeof(text), "major-faults,{page-faults,mem:%p/8:w}:S", (void *)&watched);
	struct tacho_sampler *sampler =
		open_with(text, NULL, (struct tacho_sampler_options){ .period = 10 });

	watched = 0;
	assert_ok(tacho_sampler_enable(sampler));
	for (size_t i = 1; i <= 200; i++) {
		touch_pages(pages, i);
		for (int write = 0; write < 3; write++)
			watched = i;
	}
	assert_ok(tacho_sampler_disable(sampler));
	while (next_fault(sampler, pages, 200, &page)) {
		assert_int_equal(tacho_sampler_period(sampler, 0), 0);
		assert_int_equal(tacho_sampler_period(sampler, 1), 10);
		if (samples++)
			assert_int_equal(tacho_sampler_period(sampler, 2), 30);
	}
	assert_int_equal(samples, 20);
	tacho_sampler_close(sampler);
}

TEST(waiting_ends_with_the_target_and_its_samples_remain)
{
	int gate[2];
	size_t samples = 0;
	char go;

	assert_return_code(pipe(gate), errno);
	int32_t child = fork();

	if (!child) {
		close(gate[1]);
		_exit(read(gate[0], &go, 1) == 0 && (take_faults(100), false));
	}
	struct tacho_target target = { .size = sizeof(target),
				       .processes = &child,
				       .process_count = 1 };
	struct tacho_sampler *sampler =
		open_with("page-faults", &target, (struct tacho_sampler_options){ .period = 1 });

	assert_ok(tacho_sampler_enable(sampler));
	assert_false(tacho_sampler_has_ended(sampler));
	close(gate[0]);
	close(gate[1]);
	while (!tacho_sampler_has_ended(sampler))
		assert_ok(tacho_sampler_wait(sampler, -1));
	assert_ok(tacho_sampler_wait(sampler, -1));
	for (const struct tacho_record *record; !tacho_sampler_next(sampler, &record) && record;)
		samples += record->pid == (uint32_t)child;
	assert_in_range(samples, 100, 1000);
	waitpid(child, NULL, 0);
	tacho_sampler_close(sampler);
}

TEST(bad_options_are_refused)
{
	const struct tacho_sampler_options bad[] = {
		{ .size = 72, .frequency = 1, .period = 1 },
		{ .size = 72, .ring_pages = 3 },
		{ .size = 72, .user_stack_bytes = 12 },
	};
	struct tacho_events *events = events_from("page-faults");
	struct tacho_sampler *sampler;

	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_fails(tacho_sampler_open(events, NULL, &bad[i], &sampler), EINVAL);
	tacho_events_free(events);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_sample_comes_in_order_through_many_wraps_without_allocating),
		cmocka_unit_test(a_full_ring_keeps_the_oldest_and_counts_the_rest),
		cmocka_unit_test(an_overwrite_ring_gives_the_newest_once_each),
		cmocka_unit_test(ids_lead_to_the_event_and_cpu_in_inheriting_threads),
		cmocka_unit_test(a_group_read_becomes_a_period_for_each_member),
		cmocka_unit_test(waiting_ends_with_the_target_and_its_samples_remain),
		cmocka_unit_test(bad_options_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
