/* Address spaces through time, as views show them. */
#include "base/clock.h"
#include "process/history.h"
#include "process/view.h"
#include "support/check.h"

static const struct code a = { .id = 1 }, b = { .id = 2 };
static struct process_table table;
static struct views views;

static int set_up(__attribute__((unused)) void **state)
{
	process_table_init(&table);
	views = (struct views){ .table = &table };
	return 0;
}

static int tear_down(__attribute__((unused)) void **state)
{
	views_deinit(&views);
	process_table_deinit(&table);
	return 0;
}

static void map_at(uint64_t time, uint32_t pid, uint64_t start, uint64_t end,
		   const struct code *code)
{
	struct tacho_record record = { .type = PERF_RECORD_MMAP2,
				       .time = time,
				       .mmap = {
					       .pid = pid, .start = start, .size = end - start } };

	assert_ok(process_table_map(&table, &record, code));
}

static void thread_at(uint64_t time, uint32_t type, uint32_t pid, uint32_t tid, uint32_t parent)
{
	struct tacho_record record = { .type = type,
				       .time = time,
				       .task = { pid, parent, tid, parent } };

	assert_ok(process_table_follow(&table, &record));
}

static void task_at(uint64_t time, uint32_t type, uint32_t pid, uint32_t parent)
{
	thread_at(time, type, pid, pid, parent);
}

static void rename_at(uint64_t time, uint32_t pid, uint16_t misc)
{
	struct tacho_record record = {
		.type = PERF_RECORD_COMM, .misc = misc, .time = time, .comm = { pid, pid, "name" }
	};

	assert_ok(process_table_follow(&table, &record));
}

static const struct code_region *region_at(uint64_t time, uint32_t pid, uint64_t address)
{
	return code_map_find(&views_find(&views, pid, time)->code, address);
}

static const struct code *code_at(uint64_t time, uint32_t pid, uint64_t address)
{
	const struct code_region *region = region_at(time, pid, address);

	return region ? region->code : NULL;
}

TEST(a_mapping_holds_from_its_time)
{
	assert_null(code_at(15, 1, 0x1000));
	map_at(10, 1, 0x1000, 0x2000, &a);
	assert_ptr_equal(code_at(15, 1, 0x1000), &a);
	map_at(20, 1, 0x1000, 0x2000, &b);
	assert_ptr_equal(code_at(20, 1, 0x1fff), &b);
	assert_ptr_equal(code_at(19, 1, 0x1fff), &a);
	assert_null(code_at(9, 1, 0x1000));
	assert_null(code_at(20, 1, 0x2000));
	assert_null(code_at(20, 2, 0x1000));
}

TEST(an_overlap_leaves_both_ends)
{
	map_at(10, 1, 0x1000, 0x5000, &a);
	map_at(20, 1, 0x2000, 0x3000, &b);
	assert_ptr_equal(code_at(20, 1, 0x1fff), &a);
	assert_ptr_equal(code_at(20, 1, 0x2000), &b);
	assert_ptr_equal(code_at(20, 1, 0x3000), &a);
	assert_int_equal(region_file_offset(region_at(20, 1, 0x3010), 0x3010), 0x2010);
}

TEST(a_child_inherits_until_it_execs)
{
	map_at(10, 1, 0x1000, 0x2000, &a);
	task_at(20, PERF_RECORD_FORK, 2, 1);
	map_at(25, 1, 0x1000, 0x2000, &b);
	rename_at(27, 2, 0);
	rename_at(30, 2, PERF_RECORD_MISC_COMM_EXEC);
	uint64_t stamp = views_find(&views, 1, 20)->stamp;

	assert_int_equal(views_find(&views, 2, 20)->stamp, stamp);
	assert_int_not_equal(views_find(&views, 1, 25)->stamp, stamp);
	assert_ptr_equal(code_at(29, 2, 0x1000), &a);
	assert_null(code_at(30, 2, 0x1000));
	assert_ptr_equal(code_at(30, 1, 0x1000), &b);
}

TEST(a_pid_is_reused)
{
	map_at(10, 1, 0x1000, 0x2000, &a);
	map_at(10, 2, 0x3000, 0x4000, &b);
	task_at(20, PERF_RECORD_EXIT, 2, 1);
	task_at(30, PERF_RECORD_FORK, 2, 1);
	assert_ptr_equal(code_at(15, 2, 0x3000), &b);
	assert_null(code_at(30, 2, 0x3000));
	process_table_forget(&table, 10 * SECOND);
	assert_ptr_equal(code_at(11 * SECOND, 2, 0x1000), &a);
}

TEST(only_what_has_ended_is_forgotten)
{
	map_at(10, 1, 0x1000, 0x2000, &a);
	thread_at(15, PERF_RECORD_FORK, 1, 7, 1);
	map_at(20, 1, 0x1000, 0x2000, &b);
	process_table_forget(&table, 19);
	assert_ptr_equal(code_at(19, 1, 0x1000), &a);
	task_at(30, PERF_RECORD_EXIT, 1, 0);
	process_table_forget(&table, 10 * SECOND);
	assert_int_equal(((struct process *)map_get(&table.processes, 1).pointer)->mappings.count,
			 1);
	assert_ptr_equal(code_at(10 * SECOND, 1, 0x1000), &b);
	thread_at(11 * SECOND, PERF_RECORD_EXIT, 1, 7, 0);
	process_table_forget(&table, 20 * SECOND);
	assert_int_equal(table.processes.count, 0);
}

TEST(the_end_of_an_unknown_thread_does_not_end_its_process)
{
	map_at(10, 1, 0x1000, 0x2000, &a);
	thread_at(20, PERF_RECORD_EXIT, 1, 7, 0);
	process_table_forget(&table, 10 * SECOND);
	assert_ptr_equal(code_at(10 * SECOND, 1, 0x1000), &a);
}

TEST(a_thread_that_is_reported_twice_ends_once)
{
	thread_at(10, PERF_RECORD_FORK, 1, 7, 1);
	thread_at(11, PERF_RECORD_FORK, 1, 7, 1);
	task_at(20, PERF_RECORD_EXIT, 1, 0);
	thread_at(21, PERF_RECORD_EXIT, 1, 7, 0);
	assert_true(history_has_thread(&table, 1, 7, 20));
	assert_false(history_has_thread(&table, 1, 7, 21));
	process_table_forget(&table, 10 * SECOND);
	assert_int_equal(table.processes.count, 0);
}

enum {
	CHANGES = 2000
};

static _Atomic uint64_t latest;

static void *keep_remapping(void *unused)
{
	for (uint64_t time = 2; time <= CHANGES; time++) {
		map_at(time, 1, 0x1000, 0x2000, time % 2 ? &a : &b);
		latest = time;
	}
	return unused;
}

TEST(another_thread_sees_each_change)
{
	pthread_t writer;
	uint64_t time, wrong = 0;

	latest = 1;
	map_at(1, 1, 0x1000, 0x2000, &a);
	assert_int_equal(pthread_create(&writer, NULL, keep_remapping, NULL), 0);
	do {
		time = latest;
		wrong += code_at(time, 1, 0x1000) != (time % 2 ? &a : &b);
	} while (time < CHANGES);
	pthread_join(writer, NULL);
	assert_int_equal(wrong, 0);
}

TEST(changes_at_the_last_of_all_times_do_not_multiply)
{
	map_at(1, 1, 0, 0x100000, &a);
	for (uint64_t i = 1; i <= 10; i++)
		map_at(UINT64_MAX, 1, 0x2000 * i, 0x2000 * i + 0x1000, &b);
	assert_int_equal(views_find(&views, 1, UINT64_MAX - 1)->code.count, 2 * 10 + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_mapping_holds_from_its_time, set_up, tear_down),
		cmocka_unit_test_setup_teardown(an_overlap_leaves_both_ends, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_child_inherits_until_it_execs, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_pid_is_reused, set_up, tear_down),
		cmocka_unit_test_setup_teardown(only_what_has_ended_is_forgotten, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(
			the_end_of_an_unknown_thread_does_not_end_its_process, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_thread_that_is_reported_twice_ends_once, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(changes_at_the_last_of_all_times_do_not_multiply,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(another_thread_sees_each_change, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
