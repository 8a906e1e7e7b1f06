/* Counting with the real kernel, through the public interface. */
#include <dirent.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/check.h"
#include "support/faults.h"

/* What starting a thread or running new code may add. */
enum {
	STRAY = 300,
	PAGES = 2000
};

#define assert_about(count, faults) assert_in_range((count).value, faults, (faults) + STRAY)

static struct tacho_counters *open_for(const char *text, const struct tacho_target *target,
				       uint64_t flags)
{
	struct tacho_counters_options options = { sizeof(options), flags };
	struct tacho_events *events = events_from(text);
	struct tacho_counters *counters;
	struct tacho_error *error = tacho_counters_open(events, target, &options, &counters);

	tacho_events_free(events);
	assert_ok_or_skip(error);
	return counters;
}

static struct tacho_count read_one(const struct tacho_counters *counters)
{
	struct tacho_count count;

	assert_ok(tacho_counters_read(counters, &count, 1));
	return count;
}

static void assert_refused(const char *text, const struct tacho_target *target, const char *cause,
			   const char *remedy)
{
	struct tacho_events *events = events_from(text);
	struct tacho_counters *counters;
	struct tacho_error *error = tacho_counters_open(events, target, NULL, &counters);

	assert_non_null(error);
	assert_null(counters);
	assert_contains(tacho_error_message(error), cause);
	assert_contains(tacho_error_remedy(error), remedy);
	tacho_error_free(error);
	tacho_events_free(events);
}

static void assert_child_succeeds(pid_t child)
{
	int status;

	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

TEST(counts_only_while_enabled_and_since_the_reset)
{
	struct tacho_counters *counters = open_for("page-faults", NULL, 0);

	take_faults(PAGES);
	assert_int_equal(read_one(counters).value, 0);
	assert_ok(tacho_counters_enable(counters));
	take_faults(PAGES);
	assert_ok(tacho_counters_disable(counters));
	take_faults(PAGES);
	struct tacho_count count = read_one(counters);

	assert_about(count, PAGES);
	assert_true(count.status == TACHO_COUNT_EXACT && count.enabled_ns &&
		    count.enabled_ns == count.running_ns);
	assert_ok(tacho_counters_reset(counters));
	count = read_one(counters);
	assert_true(!count.value && !count.enabled_ns && count.status == TACHO_COUNT_EXACT);
	tacho_counters_close(counters);
}

TEST(regions_nest_and_group_members_agree)
{
	struct tacho_counters *counters =
		open_for("{page-faults,minor-faults},major-faults", NULL, 0);
	struct tacho_count outer[3], inner[3];

	for (int warm = 0; warm < 2; warm++) {
		char *pages = fresh_pages(PAGES);

		assert_ok(tacho_region_begin(counters, outer, 3));
		touch_pages(pages, 500);
		assert_ok(tacho_region_begin(counters, inner, 3));
		touch_pages(pages, PAGES);
		assert_ok(tacho_region_end(counters, inner, 3));
		assert_ok(tacho_region_end(counters, outer, 3));
	}
	assert_int_equal(outer[0].value, PAGES);
	assert_int_equal(inner[0].value, PAGES - 500);
	assert_int_equal(inner[1].value, PAGES - 500);
	assert_int_equal(inner[2].value, 0);
	assert_int_equal(inner[0].enabled_ns, inner[1].enabled_ns);
	assert_fails(tacho_counters_read(counters, outer, 2), ENOSPC);
	tacho_counters_close(counters);
}

struct worker {
	pthread_t handle;
	pthread_barrier_t *gate;
	size_t faults;
	int32_t tid;
};

static void *work(void *argument)
{
	struct worker *worker = argument;

	worker->tid = gettid();
	for (int turn = 0; worker->gate && turn < 2; turn++)
		pthread_barrier_wait(worker->gate);
	take_faults(worker->faults);
	return NULL;
}

TEST(each_thread_of_a_process_has_its_own_count_once)
{
	pthread_barrier_t gate;
	struct worker workers[2] = { { .gate = &gate, .faults = PAGES },
				     { .gate = &gate, .faults = 3 * PAGES } };
	size_t found = 0;

	pthread_barrier_init(&gate, NULL, 3);
	for (size_t i = 0; i < 2; i++)
		pthread_create(&workers[i].handle, NULL, work, &workers[i]);
	pthread_barrier_wait(&gate);
	struct tacho_target target = { sizeof(target), 0,   &workers[0].tid, 1, &(int32_t){ 0 }, 1,
				       NULL,	       NULL };
	struct tacho_events *events = events_from("page-faults");
	struct tacho_counters *counters;
	struct tacho_error *error = tacho_counters_open(events, &target, NULL, &counters)
					    ?: tacho_counters_enable(counters);

	pthread_barrier_wait(&gate);
	for (size_t i = 0; i < 2; i++)
		pthread_join(workers[i].handle, NULL);
	tacho_events_free(events);
	assert_ok_or_skip(error);
	assert_about(read_one(counters), 4 * PAGES);
	for (size_t place = 0; place < tacho_counters_place_count(counters); place++) {
		int32_t tid = tacho_counters_place(counters, place).tid;
		size_t expected = tid == workers[0].tid	  ? PAGES
				  : tid == workers[1].tid ? 3 * PAGES
							  : 0;
		struct tacho_count count;

		assert_ok(tacho_counters_read_place(counters, place, &count, 1));
		assert_about(count, expected);
		found += expected != 0;
	}
	assert_int_equal(found, 2);
	tacho_counters_close(counters);
}

TEST(new_threads_count_only_if_inherited_and_a_reset_forgets_them)
{
	struct tacho_target inheriting = { .size = sizeof(inheriting),
					   .flags = TACHO_TARGET_INHERIT };
	struct tacho_counters *all = open_for("page-faults", &inheriting, 0),
			      *own = open_for("page-faults", NULL, 0);
	struct worker worker = { .faults = 5 * PAGES };

	assert_ok(tacho_counters_enable(all));
	assert_ok(tacho_counters_enable(own));
	pthread_create(&worker.handle, NULL, work, &worker);
	pthread_join(worker.handle, NULL);
	assert_in_range(read_one(all).value - read_one(own).value, 5 * PAGES - STRAY,
			5 * PAGES + STRAY);
	assert_ok(tacho_counters_reset(all));
	assert_about(read_one(all), 0);
	assert_fails(tacho_counters_map(all, 0), EINVAL);
	tacho_counters_close(all);
	tacho_counters_close(own);
}

TEST(a_child_can_be_counted_from_its_exec)
{
	int gate[2];
	char go;

	assert_return_code(pipe(gate), errno);
	int32_t child = fork();

	if (!child) {
		close(gate[1]);
		_exit(read(gate[0], &go, 1) == 0 &&
		      (take_faults(PAGES), execl("/bin/true", "true", NULL)));
	}
	struct tacho_target target = { .size = sizeof(target),
				       .flags = TACHO_TARGET_FROM_EXEC,
				       .processes = &child,
				       .process_count = 1 };
	struct tacho_counters *counters = open_for("page-faults", &target, 0);

	close(gate[0]);
	close(gate[1]);
	assert_child_succeeds(child);
	assert_in_range(read_one(counters).value, 10, STRAY);
	tacho_counters_close(counters);
}

static void move_to(int cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	if (sched_setaffinity(0, sizeof(one), &one))
		skip_because("cannot run on CPU %d", cpu);
}

TEST(time_on_another_cpu_is_not_scaled_up)
{
	struct tacho_target first = { .size = sizeof(first),
				      .threads = &(int32_t){ 0 },
				      .thread_count = 1,
				      .cpus = "0" },
			    all = first;
	cpu_set_t original;

	all.cpus = "all";
	sched_getaffinity(0, sizeof(original), &original);
	move_to(1);
	move_to(0);
	struct tacho_counters *part = open_for("page-faults", &first, 0),
			      *whole = open_for("page-faults", &all, 0);

	assert_ok(tacho_counters_enable(part));
	assert_ok(tacho_counters_enable(whole));
	take_faults(PAGES);
	move_to(1);
	take_faults(3 * PAGES);
	sched_setaffinity(0, sizeof(original), &original);
	assert_about(read_one(part), PAGES);
	assert_int_equal(read_one(part).status, TACHO_COUNT_PARTIAL);
	assert_about(read_one(whole), 4 * PAGES);
	assert_int_equal(read_one(whole).status, TACHO_COUNT_EXACT);
	tacho_counters_close(part);
	tacho_counters_close(whole);
}

static volatile uint64_t watched;

__attribute__((noinline, used)) static void probed_function(void)
{
	watched++;
}

static void assert_counts_calls(const char *event)
{
	struct tacho_counters *counters = open_for(event, NULL, 0);
	struct tacho_count count;

	assert_ok(tacho_region_begin(counters, &count, 1));
	for (int i = 0; i < 123; i++)
		probed_function();
	assert_ok(tacho_region_end(counters, &count, 1));
	assert_int_equal(count.value, 123);
	tacho_counters_close(counters);
}

TEST(a_breakpoint_counts_each_write)
{
	char event[64];

	snprintf(event, sizeof(event), "mem:%p/8:w", (void *)&watched);
	assert_counts_calls(event);
}

TEST(a_uprobe_counts_each_call)
{
	struct tacho_target inheriting = { .size = sizeof(inheriting),
					   .flags = TACHO_TARGET_INHERIT };

	if (access("/sys/bus/event_source/devices/uprobe", F_OK))
		skip_because("this kernel has no uprobes");
	assert_counts_calls("uprobe:/proc/self/exe:probed_function");
	assert_refused("uprobe:/proc/self/exe:probed_function", &inheriting, "inherited",
		       "exist already");
}

static void *read_from_thread(void *counters)
{
	return (void *)(uintptr_t)read_one(counters).value;
}

TEST(mapped_counters_read_right_from_any_thread_and_after_fork)
{
	struct tacho_counters *counters = open_for("page-faults", NULL, 0);
	pthread_t thread;
	void *value;

	assert_null(tacho_counters_mapping(counters, 0, 0));
	assert_fails(tacho_counters_map(counters, 3), EINVAL);
	assert_ok(tacho_counters_map(counters, 2));
	assert_int_equal(tacho_counters_mapping(counters, 0, 0)->data_size, 2 * getpagesize());
	assert_ok(tacho_counters_enable(counters));
	take_faults(PAGES);
	/* A software event is on no counter, and the count in its page is an old one. */
	assert_false(tacho_counters_has_user_access(counters, 0));
	assert_about(read_one(counters), PAGES);
	assert_ok(tacho_counters_disable(counters));
	uint64_t expected = read_one(counters).value;

	pthread_create(&thread, NULL, read_from_thread, counters);
	pthread_join(thread, &value);
	assert_int_equal((uintptr_t)value, expected);
	pid_t child = fork();

	if (!child) {
		bool right = read_one(counters).value == expected &&
			     !tacho_counters_mapping(counters, 0, 0);

		tacho_counters_close(counters);
		_exit(!right);
	}
	assert_child_succeeds(child);
	tacho_counters_unmap(counters);
	assert_null(tacho_counters_mapping(counters, 0, 0));
	assert_int_equal(read_one(counters).value, expected);
	tacho_counters_close(counters);
}

TEST(an_unsupported_event_is_labelled_and_its_group_still_counts)
{
	struct tacho_counters *counters = open_for("{software/config=9999/,page-faults}", NULL,
						   TACHO_COUNTERS_SKIP_UNSUPPORTED);
	struct tacho_count counts[2];

	assert_ok(tacho_region_begin(counters, counts, 2));
	take_faults(PAGES);
	assert_ok(tacho_region_end(counters, counts, 2));
	assert_int_equal(counts[0].status, TACHO_COUNT_UNSUPPORTED);
	assert_about(counts[1], PAGES);
	tacho_counters_close(counters);
	assert_refused("software/config=9999/", NULL, "no counter", "software event");
}

TEST(bad_targets_and_options_say_what_is_wrong)
{
	struct {
		struct tacho_target known;
		uint64_t newer;
	} longer = { { .size = sizeof(longer) }, 0 };

	tacho_counters_close(open_for("page-faults", &longer.known, 0));
	tacho_counters_close(open_for("page-faults",
				      &(struct tacho_target){ .size = 16, .cpus = "not read" }, 0));
	longer.newer = 1;
	assert_refused("page-faults", &longer.known, "does not know", "newer libtacho");
	assert_refused("page-faults", &(struct tacho_target){ 0 }, "size", "sizeof");
	assert_refused("page-faults", &(struct tacho_target){ .size = 64, .flags = 128 },
		       "does not know", "newer libtacho");
	assert_refused("page-faults", &(struct tacho_target){ .size = 64, .cpus = "8000" },
		       "CPU 8000", "online");
	assert_refused("page-faults",
		       &(struct tacho_target){ .size = 64, .cgroup = "no/such/cgroup" }, "cgroup",
		       "cgroup");
	assert_refused("page-faults",
		       &(struct tacho_target){
			       .size = 64, .threads = &(int32_t){ INT32_MAX }, .thread_count = 1 },
		       "no thread", "ps");
	assert_refused("page-faults",
		       &(struct tacho_target){ .size = 64,
					       .processes = &(int32_t){ INT32_MAX },
					       .process_count = 1 },
		       "No such process", "ps");
	assert_refused(NULL, NULL, "empty", "add");
}

static size_t open_descriptors(void)
{
	DIR *directory = opendir("/proc/self/fd");
	size_t count = 0;

	if (!directory)
		return 0;
	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

TEST(too_few_descriptors_gives_the_number_needed_and_leaks_none)
{
	struct rlimit original, low;
	scoped_buffer text = { 0 };
	size_t before = open_descriptors();

	tacho_counters_close(open_for("faults", NULL, 0));
	for (int i = 0; i < 100; i++)
		buffer_text(&text, i ? ",faults" : "faults");
	getrlimit(RLIMIT_NOFILE, &original);
	low = (struct rlimit){ 50, original.rlim_max };
	setrlimit(RLIMIT_NOFILE, &low);
	assert_refused(buffer_string(&text), NULL, "descriptor", "need 100 descriptors");
	setrlimit(RLIMIT_NOFILE, &original);
	assert_int_equal(open_descriptors(), before);
}

TEST(a_seccomp_filter_is_named)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct tacho_events *events = events_from("page-faults");
	struct tacho_counters *counters;
	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
		prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		      &(struct sock_fprog){ COUNT_OF(rules), rules });
		struct tacho_error *error = tacho_counters_open(events, NULL, NULL, &counters);

		_exit(!error || !strstr(tacho_error_message(error), "seccomp") ||
		      !strstr(tacho_error_remedy(error), "Docker"));
	}
	assert_child_succeeds(child);
	tacho_events_free(events);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counts_only_while_enabled_and_since_the_reset),
		cmocka_unit_test(regions_nest_and_group_members_agree),
		cmocka_unit_test(each_thread_of_a_process_has_its_own_count_once),
		cmocka_unit_test(new_threads_count_only_if_inherited_and_a_reset_forgets_them),
		cmocka_unit_test(a_child_can_be_counted_from_its_exec),
		cmocka_unit_test(time_on_another_cpu_is_not_scaled_up),
		cmocka_unit_test(a_breakpoint_counts_each_write),
		cmocka_unit_test(a_uprobe_counts_each_call),
		cmocka_unit_test(mapped_counters_read_right_from_any_thread_and_after_fork),
		cmocka_unit_test(an_unsupported_event_is_labelled_and_its_group_still_counts),
		cmocka_unit_test(bad_targets_and_options_say_what_is_wrong),
		cmocka_unit_test(too_few_descriptors_gives_the_number_needed_and_leaks_none),
		cmocka_unit_test(a_seccomp_filter_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
