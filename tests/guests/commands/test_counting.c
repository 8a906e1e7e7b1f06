/* Counting a loop of known length, by system call. */
#include <errno.h>

#include "pmu.h"

enum {
	MOST_EVENTS = 12
};

typedef void measurement(struct tacho_counters *counters, uint64_t instructions,
			 struct tacho_count *counts, size_t count);

static void by_switching(struct tacho_counters *counters, uint64_t instructions,
			 struct tacho_count *counts, size_t count)
{
	assert_ok(tacho_counters_reset(counters));
	assert_ok(tacho_counters_enable(counters));
	execute(instructions);
	assert_ok(tacho_counters_disable(counters));
	execute(MILLION);
	assert_ok(tacho_counters_read(counters, counts, count));
}

static void by_region(struct tacho_counters *counters, uint64_t instructions,
		      struct tacho_count *counts, size_t count)
{
	assert_ok(tacho_region_begin(counters, counts, count));
	execute(instructions);
	assert_ok(tacho_region_end(counters, counts, count));
	execute(MILLION);
}

/* The overhead is constant, so two loops differ by exactly their lengths. */
static void assert_exact(const char *events, measurement *measure, const uint64_t *weights)
{
	struct tacho_counters *counters = open_counters(events);
	size_t count = tacho_events_count(tacho_counters_events(counters));
	struct tacho_count shorter[MOST_EVENTS], longer[MOST_EVENTS];

	/* The first call binds symbols. */
	measure(counters, 2, shorter, count);
	measure(counters, MILLION, shorter, count);
	measure(counters, 11 * MILLION, longer, count);
	for (size_t i = 0; i < count; i++) {
		assert_int_equal(longer[i].value - shorter[i].value, 10 * MILLION * weights[i]);
		assert_in_range(shorter[i].value, MILLION * weights[i],
				(MILLION + OVERHEAD * count) * weights[i]);
		assert_int_equal(longer[i].status, TACHO_COUNT_EXACT);
		assert_int_equal(longer[i].raw, longer[i].value);
		assert_int_equal(longer[i].running_ns, longer[i].enabled_ns);
	}
	tacho_counters_close(counters);
}

static const uint64_t instructions_first[MOST_EVENTS] = { 1, CYCLES_PER_INSTRUCTION };
static const uint64_t cycles_first[MOST_EVENTS] = { CYCLES_PER_INSTRUCTION, 1 };

TEST(alone)
{
	assert_exact("instructions:u", by_switching, instructions_first);
	assert_exact("cycles:u", by_switching, cycles_first);
}

TEST(side_by_side)
{
	assert_exact("instructions:u,cycles:u", by_switching, instructions_first);
}

TEST(in_a_group)
{
	assert_exact("{instructions,cycles}:u", by_switching, instructions_first);
	assert_exact("{cycles,instructions}:u", by_switching, cycles_first);
}

TEST(in_a_region)
{
	assert_exact("instructions:u", by_region, instructions_first);
	assert_exact("{cycles,instructions}:u", by_region, cycles_first);
}

TEST(named_by_sysfs)
{
	assert_exact("armv8_pmuv3/inst_retired/u,armv8_pmuv3/cpu_cycles/u", by_switching,
		     instructions_first);
}

TEST(named_by_number)
{
	assert_exact("armv8_pmuv3/event=0x11/u,r8:u", by_switching, cycles_first);
}

TEST(in_the_kernel_alone)
{
	struct tacho_counters *counters =
		open_counters("{instructions,instructions:u,instructions:k}");
	struct tacho_count counts[3];

	by_switching(counters, 20 * MILLION, counts, 3);
	assert_in_range(counts[2].value, 1, MILLION);
	assert_about(counts[1].value + counts[2].value, counts[0].value, OVERHEAD);
	tacho_counters_close(counters);
}

TEST(twelve_events_on_seven_counters)
{
	const uint64_t length = 400 * MILLION;
	struct tacho_counters *counters =
		open_counters(repeated("instructions:u,cycles:u", MOST_EVENTS / 2, false));
	struct tacho_count counts[MOST_EVENTS];

	by_region(counters, length, counts, MOST_EVENTS);
	for (size_t i = 0; i < MOST_EVENTS; i++) {
		uint64_t expected = length * instructions_first[i % 2];

		assert_int_equal(counts[i].status, TACHO_COUNT_SCALED);
		assert_in_range(counts[i].raw, expected / 4, expected * 3 / 4);
		assert_about(counts[i].value, expected, expected / 100);
	}
	tacho_counters_close(counters);
}

/* The kernel refuses most such groups, but accepts one that is only just too large. */
TEST(a_group_too_large_is_explained)
{
	for (int size = GENERAL_COUNTERS + 1; size <= MOST_EVENTS; size++) {
		struct tacho_events *events = parse(repeated("instructions:u", size, true));
		struct tacho_counters *counters;
		struct tacho_count counts[MOST_EVENTS];
		struct tacho_error *error = tacho_counters_open(events, NULL, NULL, &counters);

		if (error) {
			assert_contains(tacho_error_message(error), "group");
			assert_contains(tacho_error_remedy(error), "group");
		} else {
			by_switching(counters, MILLION, counts, size);
			for (int i = 0; i < size; i++)
				assert_int_equal(counts[i].status, TACHO_COUNT_NOT_COUNTED);
			assert_contains(tacho_count_explain(counts[0].status), "group");
		}
		tacho_error_free(error);
		tacho_counters_close(counters);
		tacho_events_free(events);
	}
}

TEST(an_unsupported_event_is_refused_or_labelled)
{
	struct tacho_events *events = parse("branch-misses:u,instructions:u");
	struct tacho_counters_options skip = { sizeof(skip), TACHO_COUNTERS_SKIP_UNSUPPORTED };
	struct tacho_counters *counters;
	struct tacho_count counts[2];

	assert_fails(tacho_counters_open(events, NULL, NULL, &counters), ENOENT);
	assert_ok(tacho_counters_open(events, NULL, &skip, &counters));
	by_switching(counters, MILLION, counts, 2);
	assert_int_equal(counts[0].status, TACHO_COUNT_UNSUPPORTED);
	assert_int_equal(counts[1].status, TACHO_COUNT_EXACT);
	assert_about(counts[1].value, MILLION, MILLION / 100);
	tacho_counters_close(counters);
	tacho_events_free(events);
}

int main(__attribute__((unused)) int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(alone),
		cmocka_unit_test(side_by_side),
		cmocka_unit_test(in_a_group),
		cmocka_unit_test(in_a_region),
		cmocka_unit_test(named_by_sysfs),
		cmocka_unit_test(named_by_number),
		cmocka_unit_test(in_the_kernel_alone),
		cmocka_unit_test(twelve_events_on_seven_counters),
		cmocka_unit_test(a_group_too_large_is_explained),
		cmocka_unit_test(an_unsupported_event_is_refused_or_labelled),
	};

	return run_tests_named(argv, tests);
}
