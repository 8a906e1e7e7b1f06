/* Binaries that come and go, and the namer that follows them from file to file. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "recorder/namer.h"
#include "support/check.h"
#include "symbol/store.h"

enum {
	CODE = 0x10000,
	NO_SUCH_PID = 1 << 23
};

struct rig {
	struct binary_store store;
	struct process_table processes;
	struct namer namer;
	struct names names;
	struct description description;
	struct notices notices;
	struct buffer said;
	struct map in_use;
	size_t freed;
	char map_path[32];
};

static void keep_notice(void *said, const char *text)
{
	buffer_printf(said, "%s\n", text);
}

static int set_up(void **state)
{
	struct rig *rig = *state = calloc(1, sizeof(*rig));

	rig->store.clock = CLOCK_MONOTONIC;
	rig->notices = (struct notices){ keep_notice, &rig->said };
	rig->namer = (struct namer){ &rig->names.entries, &rig->description, &rig->notices,
				     .kernel.root = "" };
	process_table_init(&rig->processes);
	snprintf(rig->map_path, sizeof(rig->map_path), "/tmp/perf-%d.map", getpid());
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	unlink(rig->map_path);
	namer_deinit(&rig->namer);
	binary_store_deinit(&rig->store);
	process_table_deinit(&rig->processes);
	names_deinit(&rig->names);
	description_deinit(&rig->description);
	buffer_deinit(&rig->said);
	map_deinit(&rig->in_use);
	free(rig);
	return 0;
}

static struct binary *map_code(struct rig *rig, uint32_t pid, const char *path, uint64_t inode)
{
	struct tacho_record record = {
		.type = PERF_RECORD_MMAP2,
		.time = clock_ns(CLOCK_MONOTONIC),
		.mmap = { .pid = pid,
			  .start = BIT(40),
			  .size = 4096,
			  .inode = inode,
			  .path = path },
	};
	struct binary *binary;

	assert_ok(binary_store_open(&rig->store, &record, &binary));
	return binary;
}

/* Any number of distinct files that can be read. */
static struct binary *map_file(struct rig *rig, uint64_t number)
{
	return map_code(rig, (uint32_t)getpid(), VDSO_PATH, number);
}

static struct binary *map_own_code(struct rig *rig)
{
	return map_code(rig, (uint32_t)getpid(), "//anon", 0);
}

static void on_free(void *context, struct binary *binary)
{
	struct rig *rig = context;

	namer_forget(&rig->namer, binary);
	rig->freed++;
}

static size_t sweep(struct rig *rig)
{
	rig->freed = 0;
	binary_store_sweep(&rig->store, &rig->in_use, on_free, rig);
	return rig->freed;
}

static void write_own_map(const struct rig *rig)
{
	FILE *file = fopen(rig->map_path, "w");

	assert_non_null(file);
	fprintf(file, "%x 10 own\n", CODE);
	fclose(file);
}

static const char *stored_name(struct rig *rig, uint32_t pid)
{
	struct identity identity = names_jit_identity(pid);

	assert_ok(names_parse(&rig->names));
	const struct named_object *object = names_find_object(&rig->names, &identity, UINT64_MAX);

	assert_non_null(object);
	const struct jit_function *function = jit_table_find(&object->generated, CODE, 0).function;

	return function ? function->name : "";
}

TEST(sweep_keeps_what_is_in_use_and_the_last_files)
{
	struct rig *rig = *state;
	uint32_t ids[100];

	for (size_t i = 0; i < COUNT_OF(ids); i++) {
		assert_int_equal(binary_store_wants_sweep(&rig->store), i > 64);
		ids[i] = map_file(rig, i)->code.id;
	}
	assert_true(map_put_number(&rig->in_use, ids[0], 1));
	assert_int_equal(sweep(rig), 0);
	map_file(rig, 1);
	assert_int_equal(sweep(rig), 100 - 64 - 2);
	assert_int_equal(sweep(rig), 1);
	assert_int_equal(sweep(rig), 0);
	assert_int_equal(sweep(rig), 0);
	assert_false(binary_store_wants_sweep(&rig->store));
	for (size_t i = 0; i < COUNT_OF(ids); i++) {
		uint32_t id = map_file(rig, i)->code.id;

		assert_true(i < 2 || i > 36 ? id == ids[i] : id > ids[99]);
	}
}

TEST(file_that_is_opened_again_is_named_again)
{
	struct rig *rig = *state;
	struct identity identity = { .path = VDSO_PATH };
	uint64_t times[2];

	for (size_t life = 0; life < COUNT_OF(times); life++) {
		struct binary *binary = map_file(rig, 0);

		times[life] = clock_ns(CLOCK_MONOTONIC);
		assert_ok(namer_add(&rig->namer, (struct hit){ binary, 0x100 + life }));
		for (size_t i = 1; i <= 64; i++)
			map_file(rig, i);
		assert_int_equal(sweep(rig) + sweep(rig), 1);
	}
	assert_ok(names_parse(&rig->names));
	for (size_t life = 0; life < COUNT_OF(times); life++)
		assert_non_null(named_object_find(
			names_find_object(&rig->names, &identity, times[life]), 0x100 + life));
}

static int lowest_free_descriptor(void)
{
	scoped_fd fd = open("/", O_PATH);

	return fd;
}

TEST(parent_is_kept_for_its_children_who_are_named_as_they_go)
{
	struct rig *rig = *state;
	int descriptor = lowest_free_descriptor();

	map_own_code(rig);
	for (uint32_t pid = NO_SUCH_PID; pid < NO_SUCH_PID + 100; pid++) {
		struct tacho_record fork = { .type = PERF_RECORD_FORK,
					     .time = clock_ns(CLOCK_MONOTONIC),
					     .task = { pid, (uint32_t)getpid(), pid, 0 } };

		assert_ok(binary_store_follow(&rig->store, &rig->processes, &fork));
	}
	assert_int_equal(lowest_free_descriptor(), descriptor + 1);
	struct binary *child = map_code(rig, NO_SUCH_PID, "//anon", 0);

	assert_true(map_put_number(&rig->in_use, child->code.id, 1));
	assert_ok(namer_add(&rig->namer, (struct hit){ child, CODE }));
	assert_ok(namer_refresh(&rig->namer));
	assert_int_equal(sweep(rig) + sweep(rig), 99);
	write_own_map(rig);
	map_deinit(&rig->in_use);
	assert_int_equal(sweep(rig) + sweep(rig), 2);
	assert_int_equal(lowest_free_descriptor(), descriptor);
	assert_int_equal(rig->namer.objects.count + rig->namer.jit.followers.count, 0);
	assert_string_equal(stored_name(rig, NO_SUCH_PID), "own");
}

TEST(map_that_is_written_after_exec_is_not_for_the_old_program)
{
	struct rig *rig = *state;
	struct binary *old = map_own_code(rig);
	struct tacho_record exec = { .type = PERF_RECORD_COMM,
				     .misc = PERF_RECORD_MISC_COMM_EXEC,
				     .time = clock_ns(CLOCK_MONOTONIC) - SECOND,
				     .comm.pid = (uint32_t)getpid() };

	assert_ok(binary_store_follow(&rig->store, &rig->processes, &exec));
	assert_ptr_not_equal(map_own_code(rig), old);
	write_own_map(rig);
	assert_ok(namer_add(&rig->namer, (struct hit){ old, CODE }));
	assert_ok(namer_flush(&rig->namer));
	assert_string_equal(stored_name(rig, (uint32_t)getpid()), "");
}

TEST(each_file_gets_its_names_but_a_notice_comes_once)
{
	struct rig *rig = *state;
	struct hit hits[] = { { map_code(rig, NO_SUCH_PID, "/no/such/file", 1), 0 },
			      { map_own_code(rig), CODE } };

	write_own_map(rig);
	for (size_t file = 0; file < 2; file++) {
		names_deinit(&rig->names);
		namer_restart(&rig->namer, &rig->names.entries, &rig->description);
		assert_ok(namer_add(&rig->namer, hits[file]));
		assert_ok(namer_add(&rig->namer, hits[!file]));
		assert_ok(namer_flush(&rig->namer));
		assert_string_equal(stored_name(rig, (uint32_t)getpid()), "own");
	}
	assert_string_equal(buffer_string(&rig->said),
			    "/no/such/file has no names: it was gone, changed or unreadable\n");
}

TEST(lack_of_descriptors_is_a_notice)
{
	struct rig *rig = *state;
	struct rlimit usual;

	write_own_map(rig);
	getrlimit(RLIMIT_NOFILE, &usual);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, usual.rlim_max });
	struct binary *binary = map_own_code(rig);

	setrlimit(RLIMIT_NOFILE, &usual);
	assert_ok(namer_add(&rig->namer, (struct hit){ binary, CODE }));
	assert_ok(namer_flush(&rig->namer));
	assert_contains(buffer_string(&rig->said), "ulimit -n");
}

TEST(only_files_in_system_directories_are_packaged)
{
	assert_true(path_is_packaged("/lib/x86_64-linux-gnu/libc.so.6"));
	assert_true(path_is_packaged("/lib64/libc.so.6"));
	assert_true(path_is_packaged("/usr/libexec/gcc/cc1"));
	assert_false(path_is_packaged("/libs/libmine.so"));
	assert_false(path_is_packaged("/libmine.so"));
}

#define WITH_RIG(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_RIG(sweep_keeps_what_is_in_use_and_the_last_files),
		WITH_RIG(file_that_is_opened_again_is_named_again),
		WITH_RIG(parent_is_kept_for_its_children_who_are_named_as_they_go),
		WITH_RIG(map_that_is_written_after_exec_is_not_for_the_old_program),
		WITH_RIG(each_file_gets_its_names_but_a_notice_comes_once),
		WITH_RIG(lack_of_descriptors_is_a_notice),
		cmocka_unit_test(only_files_in_system_directories_are_packaged),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
