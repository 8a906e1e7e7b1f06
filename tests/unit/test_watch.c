/* The side-band thread, through the public interface. */
#include <semaphore.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "support/check.h"
#include "support/faults.h"
#include "system/sysfile.h"

struct tally {
	size_t by_type[PERF_RECORD_MAX];
	char last_name[16];
	uint64_t last_time;
	size_t out_of_order, without_id;
	int thread;
	sem_t arrived;
};

static void count_record(void *context, const struct tacho_record *record)
{
	struct tally *tally = context;

	tally->by_type[record->type]++;
	tally->out_of_order += record->time < tally->last_time;
	tally->without_id +=
		!record->id || !record->time || !record->tid || record->cpu == UINT32_MAX;
	tally->last_time = record->time;
	tally->thread = gettid();
	if (record->type == PERF_RECORD_COMM)
		snprintf(tally->last_name, sizeof(tally->last_name), "%s", record->comm.name);
	sem_post(&tally->arrived);
}

static struct tacho_sideband *sideband;
static struct tally first, second;

static void begin(void)
{
	tacho_sideband_free(sideband);
	first = second = (struct tally){ 0 };
	sem_init(&first.arrived, 0, 0);
	sem_init(&second.arrived, 0, 0);
	assert_ok(tacho_sideband_new(&sideband));
}

static void add(struct tacho_watch watch, struct tally *tally)
{
	watch.size = sizeof(watch);
	watch.callback = tally ? count_record : NULL;
	watch.context = tally;
	assert_ok_or_skip(tacho_sideband_add(sideband, &watch));
}

static void await(struct tally *tally)
{
	assert_return_code(
		sem_timedwait(&tally->arrived, &(struct timespec){ .tv_sec = time(NULL) + 60 }),
		errno);
}

static void map_code(size_t times)
{
	while (times--)
		munmap(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
}

TEST(each_watch_has_its_callback_or_the_one_for_all_and_stopping_drains)
{
	begin();
	add((struct tacho_watch){ .kinds = TACHO_WATCH_COMM }, &first);
	add((struct tacho_watch){ .kinds = TACHO_WATCH_MMAP }, NULL);
	tacho_sideband_set_callback(sideband, count_record, &second);
	for (size_t run = 1; run <= 3; run++) {
		map_code(5);
		assert_ok(tacho_sideband_start(sideband));
		assert_fails(tacho_sideband_start(sideband), EBUSY);
		map_code(300);
		prctl(PR_SET_NAME, "a;b) 12");
		assert_ok(tacho_sideband_stop(sideband));
		assert_int_equal(first.by_type[PERF_RECORD_COMM], run);
		assert_int_equal(second.by_type[PERF_RECORD_MMAP2], 300 * run);
	}
	assert_string_equal(first.last_name, "a;b) 12");
	assert_true(!first.by_type[PERF_RECORD_MMAP2] && !second.by_type[PERF_RECORD_COMM]);
	assert_true(!second.out_of_order && !second.without_id &&
		    !tacho_sideband_unmatched(sideband));
}

TEST(a_record_that_nobody_takes_is_reported)
{
	begin();
	add((struct tacho_watch){ .kinds = TACHO_WATCH_MMAP }, NULL);
	tacho_sideband_set_unmatched(sideband, count_record, &first);
	assert_ok(tacho_sideband_start(sideband));
	map_code(7);
	assert_ok(tacho_sideband_stop(sideband));
	assert_int_equal(first.by_type[PERF_RECORD_MMAP2], 7);
	assert_int_equal(tacho_sideband_unmatched(sideband), 7);
}

TEST(a_callers_attr_is_woken_by_one_record_and_gets_sample_ids)
{
	struct perf_event_attr attr = { .size = PERF_ATTR_SIZE_VER0,
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.comm = 1,
					.wakeup_events = 1000 };
	struct tacho_events *events = events_from(NULL);
	struct tacho_error *error;

	begin();
	assert_ok(tacho_events_add_attr(events, "mine", &attr));
	error = tacho_sideband_add(sideband,
				   &(struct tacho_watch){ sizeof(struct tacho_watch), 0, NULL,
							  events, count_record, &first, 0 });
	tacho_events_free(events);
	assert_ok_or_skip(error);
	assert_ok(tacho_sideband_start(sideband));
	prctl(PR_SET_NAME, "woken");
	await(&first);
	assert_string_equal(first.last_name, "woken");
	assert_int_equal(first.without_id, 0);
}

TEST(the_thread_has_a_working_directory_of_its_own)
{
	char path[64], theirs[4096] = "", ours[4096] = "";

	begin();
	add((struct tacho_watch){ .kinds = TACHO_WATCH_COMM }, &first);
	assert_return_code(chdir("/usr"), errno);
	assert_ok(tacho_sideband_start(sideband));
	assert_return_code(chdir("/"), errno);
	prctl(PR_SET_NAME, "moved");
	await(&first);
	snprintf(path, sizeof(path), "/proc/self/task/%d/cwd", first.thread);
	assert_true(readlink(path, theirs, sizeof(theirs) - 1) > 0 && getcwd(ours, sizeof(ours)));
	assert_string_equal(theirs, "/usr");
	assert_string_equal(ours, "/");
}

static int start_held_child(int *gate)
{
	int ends[2];
	char go;

	assert_return_code(pipe(ends), errno);
	int child = fork();

	if (!child) {
		close(ends[1]);
		_exit(read(ends[0], &go, 1) == 0 &&
		      execl("/bin/sh", "sh", "-c", "/bin/true; /bin/true; :", NULL));
	}
	close(ends[0]);
	*gate = ends[1];
	return child;
}

/* A thread that polls an event that has hung up never sleeps. */
static void await_sleep_of(int thread)
{
	scoped_buffer storage = { 0 };

	for (time_t deadline = time(NULL) + 60;; usleep(1000)) {
		const char *status = sysfile_text(&storage, "", "/proc/%d/status", thread);

		if (*sysfile_field(status, "State") == 'S')
			return;
		assert_true(time(NULL) < deadline);
	}
}

TEST(children_are_followed_and_their_end_does_not_make_it_spin)
{
	int gate;

	begin();
	int32_t child = start_held_child(&gate);
	struct tacho_target target = { .size = sizeof(target),
				       .flags = TACHO_TARGET_INHERIT | TACHO_TARGET_FROM_EXEC,
				       .processes = &child,
				       .process_count = 1 };

	add((struct tacho_watch){ .kinds = TACHO_WATCH_COMM | TACHO_WATCH_TASKS,
				  .target = &target },
	    &first);
	assert_ok(tacho_sideband_start(sideband));
	close(gate);
	waitpid(child, NULL, 0);
	for (int record = 0; record < 8; record++)
		await(&first);
	await_sleep_of(first.thread);
	assert_ok(tacho_sideband_stop(sideband));
	assert_true(first.by_type[PERF_RECORD_COMM] == 3 && first.by_type[PERF_RECORD_FORK] == 2 &&
		    first.by_type[PERF_RECORD_EXIT] == 3);
	assert_int_equal(first.out_of_order, 0);
}

static void wait_to_be_let_go(void *context, const struct tacho_record *record)
{
	if (!first.by_type[PERF_RECORD_MMAP2])
		await(&second);
	count_record(context, record);
}

TEST(kept_and_lost_add_up_behind_a_slow_callback)
{
	begin();
	add((struct tacho_watch){ .kinds = TACHO_WATCH_MMAP, .ring_pages = 1 }, NULL);
	tacho_sideband_set_callback(sideband, wait_to_be_let_go, &first);
	assert_ok(tacho_sideband_start(sideband));
	map_code(5000);
	sem_post(&second.arrived);
	assert_ok(tacho_sideband_stop(sideband));
	assert_in_range(first.by_type[PERF_RECORD_MMAP2], 1, 4999);
	assert_int_equal(first.by_type[PERF_RECORD_MMAP2] + tacho_sideband_lost(sideband), 5000);
}

TEST(a_forked_child_can_free_it_without_stopping_its_parents)
{
	int status;

	begin();
	add((struct tacho_watch){ .kinds = TACHO_WATCH_MMAP }, &first);
	assert_ok(tacho_sideband_start(sideband));
	int child = fork();

	if (!child) {
		tacho_sideband_free(sideband);
		_exit(0);
	}
	assert_true(waitpid(child, &status, 0) == child && !status);
	map_code(10);
	assert_ok(tacho_sideband_stop(sideband));
	assert_int_equal(first.by_type[PERF_RECORD_MMAP2], 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			each_watch_has_its_callback_or_the_one_for_all_and_stopping_drains),
		cmocka_unit_test(a_record_that_nobody_takes_is_reported),
		cmocka_unit_test(a_callers_attr_is_woken_by_one_record_and_gets_sample_ids),
		cmocka_unit_test(the_thread_has_a_working_directory_of_its_own),
		cmocka_unit_test(children_are_followed_and_their_end_does_not_make_it_spin),
		cmocka_unit_test(kept_and_lost_add_up_behind_a_slow_callback),
		cmocka_unit_test(a_forked_child_can_free_it_without_stopping_its_parents),
	};
	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	tacho_sideband_free(sideband);
	return failed;
}
