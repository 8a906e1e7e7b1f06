/* Multiplexing and hybrid cores, on made-up readings and made-up core types. */
#include <unistd.h>

#include "base/scoped.h"
#include "count/scale.h"
#include "event/set.h"
#include "support/check.h"

static struct tacho_count on_two_core_types(struct reading big, struct reading little)
{
	struct reading merged;

	reading_merge(&merged, big, true);
	reading_merge(&merged, little, false);
	reading_settle(&merged, true);
	return count_from(merged, false);
}

#define assert_count(count, expected_value, expected_status)                     \
	do {                                                                     \
		assert_int_equal((count).value, expected_value);                 \
		assert_int_equal((count).status, TACHO_COUNT_##expected_status); \
	} while (0)

TEST(multiplexing_is_scaled_and_labelled)
{
	assert_count(count_from((struct reading){ 100, 50, 50 }, false), 100, EXACT);
	assert_count(count_from((struct reading){ 100, 90, 30 }, false), 300, SCALED);
	assert_count(count_from((struct reading){ BIT(60), BIT(41), BIT(40) }, false), BIT(61),
		     SCALED);
	assert_count(count_from((struct reading){ 0, 90, 0 }, false), 0, NOT_COUNTED);
	assert_count(count_from((struct reading){ 100, 90, 30 }, true), 100, PARTIAL);
	assert_contains(tacho_count_explain(TACHO_COUNT_NOT_COUNTED), "split the group");
}

TEST(time_on_the_other_core_type_is_not_multiplexing)
{
	assert_count(on_two_core_types((struct reading){ 900, 100000, 30000 },
				       (struct reading){ 70, 100020, 69990 }),
		     970, EXACT);
	assert_count(on_two_core_types((struct reading){ 900, 100000, 100000 },
				       (struct reading){ 0, 100020, 0 }),
		     900, EXACT);
	assert_count(on_two_core_types((struct reading){ 900, 10000000, 2000000 },
				       (struct reading){ 100, 10000000, 3000000 }),
		     2000, SCALED);
}

TEST(each_place_is_scaled_by_itself)
{
	struct tacho_count total = { 0 },
			   busy = count_from((struct reading){ 500, 100, 50 }, false),
			   idle = count_from((struct reading){ 2, 100, 100 }, false);
	struct tacho_count starved = count_from((struct reading){ 0, 100, 0 }, false);

	count_add(&total, &starved);
	assert_count(total, 0, NOT_COUNTED);
	count_add(&total, &busy);
	count_add(&total, &idle);
	assert_count(total, 1002, PARTIAL);
	total = busy;
	count_add(&total, &idle);
	assert_count(total, 1002, SCALED);
	assert_count(count_between(&(struct tacho_count){ 0 }, &total, true), 1002, SCALED);
}

TEST(a_region_is_scaled_by_its_own_times)
{
	struct tacho_count start = count_from((struct reading){ 100, 100, 50 }, false);
	struct tacho_count running = count_from((struct reading){ 130, 110, 60 }, false),
			   waiting = count_from((struct reading){ 100, 110, 50 }, false);

	assert_count(count_between(&start, &running, false), 30, EXACT);
	assert_count(count_between(&start, &waiting, false), 0, NOT_COUNTED);
}

/* Software events stand in for those of the cores: core type N is CPU N. */
static void add_event(struct event_set *set, size_t leader, uint64_t core_types,
		      uint64_t second_config)
{
	struct event *event = events_append(&set->events, "made-up");

	event->attr.type = PERF_TYPE_SOFTWARE;
	event->attr.exclude_kernel = 1;
	event->leader = leader;
	for (int type = 0; type < 2; type++) {
		struct event_variant variant = { .type = PERF_TYPE_SOFTWARE,
						 .config = type ? second_config : 0,
						 .core_type = type };

		cpus_add(&variant.cpus, type);
		if (core_types & BIT(type))
			assert_true(array_add(&event->variants, variant));
	}
}

static struct tacho_error *open_on_two_cpus(struct event_set *set, bool by_cpu)
{
	scoped(target_deinit) struct target target = { .cgroup_fd = -1 };

	if (sysconf(_SC_NPROCESSORS_ONLN) < 2)
		skip_because("this machine has one CPU");
	TRY(target_resolve("", NULL, &target));
	target.online = target.cpus = (struct cpus){ { 3 } };
	target.has_cpus = by_cpu;
	return event_set_open(set, &target, false);
}

TEST(a_group_is_opened_once_for_each_core_type_that_has_it)
{
	for (int by_cpu = 0; by_cpu < 2; by_cpu++) {
		static struct event_set set;

		add_event(&set, 0, 3, 0);
		add_event(&set, 0, 0, 0);
		add_event(&set, 2, 2, 0);
		add_event(&set, 3, 3, 9999);
		assert_ok_or_skip(open_on_two_cpus(&set, by_cpu));
		assert_int_equal(set.groups.count, 4);
		assert_int_equal(set.descriptors.count, 6);
		assert_int_equal(set.groups.items[2].where.cpu, by_cpu ? 1 : -1);
		assert_true(!set.coverage[0].is_partial && !set.coverage[1].is_partial);
		assert_true(set.coverage[2].is_partial && set.coverage[3].is_partial);
		event_set_deinit(&set);
	}
}

TEST(a_group_that_no_core_type_can_run_is_refused)
{
	static struct event_set set;

	add_event(&set, 0, 1, 0);
	add_event(&set, 0, 2, 0);
	struct tacho_error *error = open_on_two_cpus(&set, false);

	event_set_deinit(&set);
	if (error && tacho_error_errno(error) != EINVAL)
		assert_ok_or_skip(error);
	else
		assert_fails(error, EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(multiplexing_is_scaled_and_labelled),
		cmocka_unit_test(time_on_the_other_core_type_is_not_multiplexing),
		cmocka_unit_test(each_place_is_scaled_by_itself),
		cmocka_unit_test(a_region_is_scaled_by_its_own_times),
		cmocka_unit_test(a_group_is_opened_once_for_each_core_type_that_has_it),
		cmocka_unit_test(a_group_that_no_core_type_can_run_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
