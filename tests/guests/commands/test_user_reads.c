/* Reading counters with no system call. It needs kernel.perf_user_access=1. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pmu.h"

enum {
	MOST_EVENTS = 12,
	CYCLE_COUNTER_INDEX = 32
};

#define EVERY_COUNTER                                                                    \
	"cycles:u,instructions:u,instructions:u,instructions:u,instructions:u,cycles:u," \
	"instructions:u"

static struct tacho_counters *start_mapped(const char *events)
{
	struct tacho_counters *counters = open_counters(events);

	assert_ok(tacho_counters_map(counters, 0));
	assert_ok(tacho_counters_enable(counters));
	return counters;
}

static struct tacho_count read_one(const struct tacho_counters *counters)
{
	struct tacho_count count;

	assert_ok(tacho_counters_read(counters, &count, 1));
	return count;
}

/* Without the mapping the library has only read(), whose answer must lie between two of ours. */
static void assert_agrees_with_kernel(struct tacho_counters *counters)
{
	size_t count = tacho_events_count(tacho_counters_events(counters));
	struct tacho_count before[MOST_EVENTS], kernel[MOST_EVENTS], after[MOST_EVENTS];

	assert_ok(tacho_counters_read(counters, before, count));
	tacho_counters_unmap(counters);
	assert_false(tacho_counters_has_user_access(counters, 0));
	assert_ok(tacho_counters_read(counters, kernel, count));
	assert_ok(tacho_counters_map(counters, 0));
	assert_ok(tacho_counters_read(counters, after, count));
	for (size_t i = 0; i < count; i++) {
		assert_in_range(kernel[i].raw, before[i].raw, after[i].raw);
		assert_in_range(after[i].raw - before[i].raw, 0, MILLION / 10);
		assert_in_range(kernel[i].enabled_ns, before[i].enabled_ns, after[i].enabled_ns);
		assert_in_range(kernel[i].running_ns, before[i].running_ns, after[i].running_ns);
		assert_int_equal(before[i].status, kernel[i].status);
	}
}

static void check_all_counters(const char *events)
{
	struct tacho_counters *counters = start_mapped(events);
	uint64_t indexes = 0;

	for (int round = 0; round < 20; round++) {
		execute(MILLION);
		assert_agrees_with_kernel(counters);
	}
	for (size_t i = 0; i <= GENERAL_COUNTERS; i++) {
		assert_true(tacho_counters_has_user_access(counters, i));
		indexes |= BIT(tacho_counters_mapping(counters, i, 0)->index - 1);
	}
	assert_int_equal(indexes, BIT(CYCLE_COUNTER_INDEX - 1) | (BIT(GENERAL_COUNTERS) - 1));
	tacho_counters_close(counters);
}

TEST(on_every_counter)
{
	check_all_counters(EVERY_COUNTER);
}

TEST(in_a_group)
{
	check_all_counters("{" EVERY_COUNTER "}");
}

TEST(in_a_group_with_a_software_event)
{
	struct tacho_counters *counters = start_mapped("{instructions,page-faults}:u");

	execute(MILLION);
	assert_false(tacho_counters_has_user_access(counters, 1));
	assert_agrees_with_kernel(counters);
	tacho_counters_close(counters);
}

TEST(a_region_is_exact)
{
	struct tacho_counters *counters = start_mapped("{instructions,cycles}:u");
	struct tacho_count counts[3][2];

	for (volatile int i = 0; i < 3; i++) {
		assert_ok(tacho_region_begin(counters, counts[i], 2));
		execute((uint64_t)(i + 1) * MILLION);
		assert_ok(tacho_region_end(counters, counts[i], 2));
	}
	assert_in_range(counts[1][0].value, 2 * MILLION, 2 * MILLION + 2 * OVERHEAD);
	assert_int_equal(counts[2][0].value - counts[1][0].value, MILLION);
	assert_int_equal(counts[2][1].value - counts[1][1].value, MILLION * CYCLES_PER_INSTRUCTION);
	tacho_counters_close(counters);
}

TEST(after_a_reset)
{
	struct tacho_counters *counters = start_mapped("instructions:u");

	execute(20 * MILLION);
	assert_ok(tacho_counters_reset(counters));
	execute(MILLION);
	struct tacho_count count = read_one(counters);

	assert_true(tacho_counters_has_user_access(counters, 0));
	assert_about(count.value, MILLION, MILLION / 100);
	assert_in_range(count.enabled_ns, 2 * MILLION, 3 * MILLION);
	assert_agrees_with_kernel(counters);
	tacho_counters_close(counters);
}

/* After a read(), the kernel's idea of the counter is no longer sign-extended. */
TEST(mapped_after_a_read_by_system_call)
{
	struct tacho_counters *counters = open_counters("instructions:u");

	assert_ok(tacho_counters_enable(counters));
	execute(MILLION);
	uint64_t before = read_one(counters).value;

	assert_ok(tacho_counters_map(counters, 0));
	assert_in_range(read_one(counters).value, before, before + MILLION / 10);
	assert_true(tacho_counters_has_user_access(counters, 0));
	tacho_counters_close(counters);
}

TEST(while_disabled)
{
	struct tacho_counters *counters = start_mapped("instructions:u");

	execute(MILLION);
	assert_ok(tacho_counters_disable(counters));
	struct tacho_count first = read_one(counters);

	execute(MILLION);
	struct tacho_count second = read_one(counters);

	assert_false(tacho_counters_has_user_access(counters, 0));
	assert_about(first.value, MILLION, MILLION / 100);
	assert_memory_equal(&first, &second, sizeof(first));
	tacho_counters_close(counters);
}

/* The kernel starts a 32-bit counter half way, so its top bit is set from the first read on. */
TEST(past_32_bits)
{
	const uint64_t step = 10 * MILLION, cycles = step * CYCLES_PER_INSTRUCTION;
	struct tacho_counters *counters = start_mapped("cycles:u");

	assert_int_equal(tacho_counters_mapping(counters, 0, 0)->pmc_width, 32);
	for (uint64_t last = read_one(counters).value, now; last < BIT(32); last = now) {
		execute(step);
		now = read_one(counters).value;
		assert_about(now - last, cycles, cycles / 1000);
		assert_true(tacho_counters_has_user_access(counters, 0));
	}
	assert_agrees_with_kernel(counters);
	tacho_counters_close(counters);
}

/* The timer takes events on and off the counters, often in the middle of a read. */
TEST(racing_the_kernel)
{
	struct tacho_counters *counters =
		start_mapped(repeated("instructions:u", MOST_EVENTS, false));
	struct tacho_count last[MOST_EVENTS], now[MOST_EVENTS];

	assert_ok(tacho_counters_read(counters, last, MOST_EVENTS));
	while (last[0].enabled_ns < 400 * MILLION) {
		assert_ok(tacho_counters_read(counters, now, MOST_EVENTS));
		for (size_t i = 0; i < MOST_EVENTS; i++) {
			assert_in_range(now[i].raw, last[i].raw, last[i].raw + MILLION / 10);
			assert_true(now[i].running_ns <= now[i].enabled_ns);
			last[i] = now[i];
		}
	}
	for (size_t i = 0; i < MOST_EVENTS; i++)
		assert_int_equal(last[i].status, TACHO_COUNT_SCALED);
	tacho_counters_close(counters);
}

TEST(times_run_on_between_updates_of_the_page)
{
	struct tacho_counters *counters = start_mapped("instructions:u");
	const volatile struct perf_event_mmap_page *page = tacho_counters_mapping(counters, 0, 0);
	struct tacho_count before, after;
	uint32_t version;

	do {
		version = page->lock;
		before = read_one(counters);
		execute(MILLION);
		after = read_one(counters);
	} while (page->lock != version);
	/* A cycle lasts a nanosecond, and a tick of the timer may come on top. */
	assert_in_range(after.enabled_ns - before.enabled_ns, 2 * MILLION,
			2 * MILLION + MILLION / 10);
	assert_int_equal(after.running_ns, after.enabled_ns);
	assert_true(tacho_counters_has_user_access(counters, 0));
	tacho_counters_close(counters);
}

/* From here on, any system call but an exit kills the process. */
static void forbid_system_calls(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog program = { COUNT_OF(filter), filter };

	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		_exit(1);
}

static int status_of(pid_t child)
{
	int status;

	assert_int_equal(waitpid(child, &status, 0), child);
	return status;
}

static int read_without_system_calls(const char *events, bool mapped)
{
	pid_t child = fork();

	if (child)
		return status_of(child);
	struct tacho_counters *counters = start_mapped(events);
	size_t count = tacho_events_count(tacho_counters_events(counters));
	struct tacho_count counts[MOST_EVENTS];

	if (!mapped)
		tacho_counters_unmap(counters);
	forbid_system_calls();
	bool failed = tacho_region_begin(counters, counts, count);

	execute(MILLION);
	_exit(failed || tacho_region_end(counters, counts, count) || counts[0].value < MILLION ||
	      tacho_counters_read(counters, counts, count));
}

TEST(no_system_call)
{
	assert_int_equal(read_without_system_calls("instructions:u", true), 0);
	assert_int_equal(read_without_system_calls(EVERY_COUNTER, true), 0);
	assert_int_equal(read_without_system_calls("{" EVERY_COUNTER "}", true), 0);
	assert_int_equal(WTERMSIG(read_without_system_calls("instructions:u", false)), SIGSYS);
}

static void allow_user_access(bool allowed)
{
	int fd = open("/proc/sys/kernel/perf_user_access", O_WRONLY);

	assert_return_code(write(fd, allowed ? "1" : "0", 1), errno);
	close(fd);
}

TEST(when_the_kernel_forbids_it)
{
	allow_user_access(false);
	struct tacho_counters *counters = start_mapped("instructions:u");

	execute(MILLION);
	assert_about(read_one(counters).value, MILLION, MILLION / 100);
	assert_false(tacho_counters_has_user_access(counters, 0));
	tacho_counters_close(counters);
	allow_user_access(true);
}

/* The reader has a counter of its own in the same register, and does much more work. */
static void *read_as_stranger(void *counters)
{
	struct tacho_counters *own = start_mapped("instructions:u");

	execute(20 * MILLION);
	uint64_t value = read_one(counters).value;
	bool is_right = value >= MILLION && value < MILLION + MILLION / 10 &&
			!tacho_counters_has_user_access(counters, 0) &&
			tacho_counters_has_user_access(own, 0);

	tacho_counters_close(own);
	return is_right ? counters : NULL;
}

TEST(from_another_thread)
{
	struct tacho_counters *counters = start_mapped("instructions:u");
	pthread_t thread;
	void *result;

	execute(MILLION);
	assert_int_equal(pthread_create(&thread, NULL, read_as_stranger, counters), 0);
	pthread_join(thread, &result);
	assert_non_null(result);
	assert_true(tacho_counters_has_user_access(counters, 0));
	tacho_counters_close(counters);
}

TEST(after_a_fork)
{
	struct tacho_counters *counters = start_mapped("instructions:u");

	execute(MILLION);
	pid_t child = fork();

	if (!child) {
		bool is_right = read_as_stranger(counters);

		tacho_counters_close(counters);
		_exit(!is_right);
	}
	assert_int_equal(status_of(child), 0);
	assert_true(tacho_counters_has_user_access(counters, 0));
	assert_agrees_with_kernel(counters);
	tacho_counters_close(counters);
}

int main(__attribute__((unused)) int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(on_every_counter),
		cmocka_unit_test(in_a_group),
		cmocka_unit_test(in_a_group_with_a_software_event),
		cmocka_unit_test(a_region_is_exact),
		cmocka_unit_test(after_a_reset),
		cmocka_unit_test(mapped_after_a_read_by_system_call),
		cmocka_unit_test(while_disabled),
		cmocka_unit_test(past_32_bits),
		cmocka_unit_test(racing_the_kernel),
		cmocka_unit_test(times_run_on_between_updates_of_the_page),
		cmocka_unit_test(no_system_call),
		cmocka_unit_test(when_the_kernel_forbids_it),
		cmocka_unit_test(from_another_thread),
		cmocka_unit_test(after_a_fork),
	};

	return run_tests_named(argv, tests);
}
