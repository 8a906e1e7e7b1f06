/* Reading a real counter without a system call, on a machine that has one. */
#include <unistd.h>

#include "count/counters.h"
#include "support/check.h"
#include "support/faults.h"
#include "system/sysfile.h"

TEST(a_user_space_read_lies_between_two_of_the_kernels)
{
	if (sysfile_number("", "/sys/bus/event_source/devices/cpu/rdpmc", 0) < 1 &&
	    sysfile_number("", "/proc/sys/kernel/perf_user_access", 0) < 1)
		skip_because("this machine has no PMU that user space may read");
	struct tacho_counters_options options = { sizeof(options),
						  TACHO_COUNTERS_SKIP_UNSUPPORTED };
	struct tacho_events *events = events_from("instructions:u");
	struct tacho_counters *counters;
	struct tacho_error *error = tacho_counters_open(events, NULL, &options, &counters);

	tacho_events_free(events);
	assert_ok_or_skip(error);
	assert_ok(tacho_counters_map(counters, 0));
	assert_ok(tacho_counters_enable(counters));
	assert_true(tacho_counters_has_user_access(counters, 0));
	for (int i = 0; i < 100000; i++) {
		struct reading before, after;
		struct tacho_count count;

		assert_int_equal(read(counters->lone_fd, &before, sizeof(before)), sizeof(before));
		assert_ok(tacho_counters_read(counters, &count, 1));
		assert_int_equal(read(counters->lone_fd, &after, sizeof(after)), sizeof(after));
		assert_in_range(count.raw, before.raw, after.raw);
	}
	tacho_counters_close(counters);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_user_space_read_lies_between_two_of_the_kernels),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
