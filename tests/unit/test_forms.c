/* What the writer makes in each form, as the installed perf and tacho's reader see it. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"
#include "recording/compress.h"
#include "recording/encode.h"
#include "recording/part.h"
#include "recording/reader.h"
#include "support/check.h"

enum {
	PID = 4242,
	FIRST_ID = 7,
	SECOND_ID,
	PART_COUNT = 3,
};

struct sample {
	struct perf_event_header header;
	uint64_t id, ip;
	uint32_t pid, tid;
	uint64_t time;
};

static struct description description;
static char home[32];

/* The output lasts until the next call. */
static const char *shell(const char *command)
{
	static char output[1 << 16];
	FILE *pipe = popen(command, "r"); /* NOLINT(cert-env33-c) */

	assert_non_null(pipe);
	output[fread(output, 1, sizeof(output) - 1, pipe)] = '\0';
	if (pclose(pipe))
		fail_msg("%s failed: %s", command, output);
	return output;
}

static void need_perf(void)
{
	if (!*shell("command -v perf; true"))
		skip_because("perf is missing");
}

static void add_event(const char *name, uint64_t config, uint64_t id, uint32_t group_size)
{
	struct described_event event = {
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .config = config,
			  .sample_period = 1,
			  .sample_id_all = 1,
			  .exclude_kernel = 1,
			  .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
					 PERF_SAMPLE_TIME },
		.name = name,
		.group_size = group_size,
	};

	assert_true(array_add(&event.ids, id) && array_add(&description.events, event));
}

static int set_up(__attribute__((unused)) void **state)
{
	description = (struct description){ 0 };
	assert_ok(description_of_here(&description, CLOCK_MONOTONIC));
	add_event("leader", PERF_COUNT_SW_PAGE_FAULTS, FIRST_ID, 2);
	add_event("member", PERF_COUNT_SW_CPU_CLOCK, SECOND_ID, 0);
	snprintf(home, sizeof(home), "/tmp/tacho-forms-XXXXXX");
	return !mkdtemp(home) || chdir(home);
}

static int tear_down(__attribute__((unused)) void **state)
{
	char command[64];

	description_deinit(&description);
	snprintf(command, sizeof(command), "cd / && rm -r %s", home);
	shell(command);
	return chdir("/");
}

static void add_sample(struct buffer *out, uint64_t time)
{
	struct sample sample = { { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof(sample) },
				 FIRST_ID,
				 0x1000,
				 PID,
				 PID,
				 time };

	buffer_add(out, &sample, sizeof(sample));
}

static void add_thread_name(struct writer *writer, uint64_t time)
{
	struct tacho_record record = { .type = PERF_RECORD_COMM,
				       .pid = PID,
				       .tid = PID,
				       .time = time,
				       .comm = { .pid = PID, .tid = PID, .name = "worker" } };

	encode_record(&writer->records, &record, &description.events.items[0].attr, FIRST_ID);
}

static struct compressor *compressor_if(bool wanted)
{
	struct compressor *compressor = NULL;

	if (wanted)
		assert_ok(compressor_new(1, &compressor));
	return compressor;
}

/* A pipe goes to the file `path`. */
static void start(struct writer *writer, const char *path, enum recording_form form, bool packed)
{
	scoped_fd kept = dup(STDOUT_FILENO);
	scoped_fd file = form == FORM_PIPE ? creat(path, 0600) : dup(kept);

	dup2(file, STDOUT_FILENO);
	struct tacho_error *error = writer_open(writer, path, form, compressor_if(packed));

	dup2(kept, STDOUT_FILENO);
	assert_ok(error);
	assert_ok(writer_begin(writer, &description));
	add_thread_name(writer, 1);
}

static void stop(struct writer *writer)
{
	writer_close(writer);
	compressor_free(writer->compressor);
}

/* Times from 100 up, dealt out to the parts, and backwards in runs of 50 within each. */
static void write_samples(struct writer *writer, size_t count)
{
	size_t streams = writer->destination.form == FORM_DIRECTORY ? PART_COUNT : 1;

	for (size_t stream = 0; stream < streams; stream++) {
		scoped_buffer samples = { 0 };
		struct part part;

		for (size_t i = 0; i < count / streams; i++)
			add_sample(&samples, 100 + (i / 50 * 50 + 49 - i % 50) * streams + stream);
		if (streams == 1) {
			assert_ok(writer_add(writer, samples.bytes, samples.size));
			return;
		}
		assert_ok(part_open(&part, writer, stream, compressor_if(writer->compressor)));
		assert_ok(part_write(&part, samples.bytes, samples.size));
		part_close(&part);
		compressor_free(part.compressor);
		assert_int_equal(part.plain_size, samples.size);
		assert_true(part.compressor ? part.size < samples.size : part.size == samples.size);
	}
}

static void record(const char *path, enum recording_form form, bool packed, size_t samples)
{
	struct writer writer;

	start(&writer, path, form, packed);
	assert_ok(destination_publish(&writer.destination));
	write_samples(&writer, samples);
	assert_ok(writer_finish(&writer));
	stop(&writer);
}

/* How many samples of "run" perf shows with `word` in their line. It must not complain. */
static size_t perf_count(const char *word)
{
	char command[256];

	need_perf();
	snprintf(command, sizeof(command),
		 "perf script -i run -F comm,event,ip >lines 2>errors && ! grep . errors && "
		 "{ grep -c '%s' lines; rm lines errors; }",
		 word);
	return strtoul(shell(command), NULL, 10);
}

static void keep_notice(void *text, const char *notice)
{
	buffer_printf(text, "%s\n", notice);
}

/* Checks the order, the description and that there is a notice only if one is expected. */
static size_t tacho_count(const char *path, const char *expected_notice)
{
	scoped_buffer text = { 0 };
	struct notices notices = { keep_notice, &text };
	struct recording_reader reader;
	const struct tacho_record *next;
	size_t count = 0;

	assert_ok(recording_reader_open(&reader, path, NULL, &notices));
	for (uint64_t time = 0;; time = next->time) {
		assert_ok(recording_reader_next(&reader, &next));
		if (!next)
			break;
		assert_true(next->time >= time);
		count += next->type == PERF_RECORD_SAMPLE;
	}
	const struct description *read = &reader.file.description;

	assert_string_equal(read->events.items[1].name, "member");
	assert_int_equal(read->events.items[0].group_size, 2);
	assert_string_equal(read->hostname, description.hostname);
	assert_true(read->tracing_data.size >= description.tracing_data.size);
	if (description.tracing_data.size)
		assert_memory_equal(read->tracing_data.bytes, description.tracing_data.bytes,
				    description.tracing_data.size);
	recording_reader_close(&reader);
	assert_null(strstr(buffer_string(&text), "damaged"));
	if (expected_notice)
		assert_contains(buffer_string(&text), expected_notice);
	else
		assert_string_equal(buffer_string(&text), "");
	return count;
}

TEST(both_tools_read_every_form)
{
	for (enum recording_form form = FORM_FILE; form <= FORM_PIPE; form++) {
		for (int packed = 0; packed < 2; packed++) {
			record("run", form, packed, 30000);
			assert_int_equal(perf_count("worker.*leader"), 30000);
			assert_int_equal(tacho_count("run", NULL), 30000);
			if (form == FORM_PIPE)
				assert_contains(shell("cat run | perf report -i - --stdio --group"),
						"{ leader, member }");
			else
				assert_contains(shell("perf evlist -g -i run"), "{leader,member}");
			recording_remove("run");
			assert_string_equal(shell("ls"), "");
		}
	}
}

/* Takes the formats from a recording of perf's. */
TEST(tracing_data_is_carried)
{
	struct recording_reader reader;

	if (!*shell("perf record -q -e sched:sched_switch -o theirs true >/dev/null 2>&1 && echo "
		    "yes; true"))
		skip_because("perf cannot record tracepoints here");
	assert_ok(recording_reader_open(&reader, "theirs", NULL, &(struct notices){ 0 }));
	const struct description *theirs = &reader.file.description;

	assert_true(theirs->tracing_data.size > 100);
	buffer_add(&description.tracing_data, theirs->tracing_data.bytes,
		   theirs->tracing_data.size);
	description.events.items[1].attr.type = PERF_TYPE_TRACEPOINT;
	description.events.items[1].attr.config = theirs->events.items[0].attr.config;
	recording_reader_close(&reader);
	for (enum recording_form form = FORM_FILE; form <= FORM_PIPE; form++) {
		record("run", form, false, 300);
		assert_int_equal(perf_count("worker.*leader"), 300);
		assert_int_equal(tacho_count("run", NULL), 300);
		recording_remove("run");
	}
}

TEST(branches_are_announced)
{
	need_perf();
	description.events.items[1].attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
	record("run", FORM_FILE, false, 50);
	assert_contains(shell("perf report -i run --header-only"), "contains samples with branch");
}

TEST(size_counts_what_is_buffered)
{
	struct writer writer;
	struct stat status;

	start(&writer, "run", FORM_FILE, false);
	uint64_t before = writer_size(&writer);

	write_samples(&writer, 50);
	assert_int_equal(writer_size(&writer) - before, 50 * sizeof(struct sample));
	write_samples(&writer, 5000);
	assert_int_equal(writer.records.size, 0);
	assert_true(writer.records.capacity < 5000 * sizeof(struct sample));
	assert_ok(writer_finish(&writer));
	assert_int_equal(fstat(writer.destination.fd, &status), 0);
	assert_int_equal(writer_size(&writer), status.st_size);
	stop(&writer);
	assert_string_equal(shell("ls"), "");
}

/* Stops the child at each system call, which is all that a kill could leave. */
TEST(directory_opens_between_any_two_writes)
{
	struct writer writer;
	int status, stops = 0;

	need_perf();
	start(&writer, "run", FORM_DIRECTORY, false);
	assert_ok(destination_publish(&writer.destination));
	write_samples(&writer, 300);
	pid_t child = fork();

	if (!child) {
		if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0 && raise(SIGSTOP) == 0)
			_exit(writer_end_round(&writer) || writer_finish(&writer));
		_exit(77);
	}
	for (bool finished = false; waitpid(child, &status, 0) == child && WIFSTOPPED(status);
	     ptrace(PTRACE_SYSCALL, child, 0, 0)) {
		struct file_header header;
		scoped_fd head = open("run/data", O_RDONLY);

		if (stops++ % 2 || finished)
			continue;
		assert_true(file_read_at(head, &header, sizeof(header), 0));
		finished = !header.data_so_far.size;
		assert_int_equal(perf_count(finished ? "worker" : " 1000"), 300);
		assert_int_equal(tacho_count("run", finished ? NULL : "unfinished"), 300);
	}
	stop(&writer);
	if (WEXITSTATUS(status) == 77)
		skip_because("ptrace is not allowed");
	assert_int_equal(status, 0);
	assert_true(stops >= 14);
}

/* As from a thread that empties two rings in turn, and notes its loss at the end without a time. */
TEST(merging_holds_only_what_is_out_of_order)
{
	const uint64_t run = 5000, total = 100 * run;
	struct tacho_record lost = { .type = PERF_RECORD_LOST };
	struct recording_reader reader;
	const struct tacho_record *next;
	struct writer writer;
	uint64_t count = 0;

	start(&writer, "run", FORM_DIRECTORY, false);
	for (uint64_t number = 0; number < 2; number++) {
		scoped_buffer records = { 0 };
		struct part part;

		for (uint64_t i = 0; i < total / 2; i++)
			add_sample(&records, 100 + number +
						     2 * (i / (2 * run) * 2 * run + i % run * 2 +
							  i / run % 2));
		encode_record(&records, &lost, &description.events.items[0].attr, FIRST_ID);
		assert_ok(part_open(&part, &writer, number, NULL));
		assert_ok(part_write(&part, records.bytes, records.size));
		part_close(&part);
	}
	assert_ok(writer_finish(&writer));
	assert_ok(destination_publish(&writer.destination));
	stop(&writer);
	assert_ok(recording_reader_open(&reader, "run", NULL, &(struct notices){ 0 }));
	do {
		assert_ok(recording_reader_next(&reader, &next));
		if (next && next->type == PERF_RECORD_SAMPLE)
			assert_int_equal(next->time, 100 + count++);
	} while (next);
	assert_int_equal(count, total);
	recording_reader_close(&reader);

	assert_ok(recording_reader_open(&reader, "run", NULL, &(struct notices){ 0 }));
	for (struct merged_record record; count; count--) {
		assert_ok(merger_next(&reader.merger, &record));
		assert_true(reader.merger.lanes[1].bytes_read / sizeof(struct sample) <=
			    (total - count) / 2 + 8 * run);
	}
	recording_reader_close(&reader);
}

static void limit_files(rlim_t size)
{
	struct rlimit limit;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &limit);
	limit.rlim_cur = MIN(size, limit.rlim_max);
	setrlimit(RLIMIT_FSIZE, &limit);
}

#define assert_overflows(size, call)                    \
	do {                                            \
		limit_files(size);                      \
		struct tacho_error *overflow_ = (call); \
		limit_files(RLIM_INFINITY);             \
		assert_fails(overflow_, EFBIG);         \
	} while (0)

TEST(full_disk_leaves_whole_records)
{
	scoped_buffer samples = { 0 };

	for (uint64_t time = 100; time < 5000; time++)
		add_sample(&samples, time);
	for (enum recording_form form = FORM_FILE; form <= FORM_DIRECTORY; form++) {
		struct writer writer;
		struct part part = { 0 };
		size_t room = 1000 * sizeof(struct sample) + 17;

		start(&writer, "run", form, false);
		assert_ok(destination_publish(&writer.destination));
		assert_ok(writer_end_round(&writer));
		if (form == FORM_DIRECTORY) {
			assert_ok(part_open(&part, &writer, 1, NULL));
			assert_overflows(room, part_write(&part, samples.bytes, samples.size));
			assert_fails(part_write(&part, samples.bytes, samples.size), EFBIG);
		}
		assert_overflows(writer_size(&writer) + room,
				 writer_add(&writer, samples.bytes, samples.size));
		assert_fails(writer_finish(&writer), EFBIG);
		stop(&writer);
		part_close(&part);
		assert_int_equal(perf_count("worker"), 1000);
		assert_int_equal(tacho_count("run", "unfinished"), 1000);
		recording_remove("run");
		assert_string_equal(shell("ls"), "");
	}
}

TEST(full_disk_while_finishing)
{
	for (enum recording_form form = FORM_FILE; form <= FORM_DIRECTORY; form++) {
		struct writer writer;

		start(&writer, "run", form, false);
		assert_ok(destination_publish(&writer.destination));
		write_samples(&writer, 300);
		assert_ok(writer_end_round(&writer));
		assert_overflows(writer_size(&writer) + 300, writer_finish(&writer));
		stop(&writer);
		assert_int_equal(perf_count("worker"), 300);
		assert_int_equal(tacho_count("run", "unfinished"), 300);
	}
}

TEST(file_that_grows_while_it_is_opened_is_not_cut_off)
{
	struct writer writer;
	struct record_source head = { 0 };
	struct recording_file file;

	start(&writer, "run", FORM_FILE, false);
	assert_ok(destination_publish(&writer.destination));
	assert_ok(source_open_input(&head, "run"));
	write_samples(&writer, 300);
	assert_ok(writer_finish(&writer));
	stop(&writer);
	assert_ok(recording_file_open(&file, "run", &head, &(struct notices){ 0 }));
	assert_false(file.head.is_cut);
	assert_true(file.head.data.size >= 300 * sizeof(struct sample));
	recording_file_close(&file);
}

TEST(each_form_replaces_each_form)
{
	const enum recording_form forms[] = { FORM_FILE,      FORM_FILE,      FORM_DIRECTORY,
					      FORM_DIRECTORY, FORM_DIRECTORY, FORM_FILE,
					      FORM_FILE,      FORM_DIRECTORY };

	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		record(forms[i] == FORM_DIRECTORY ? "run/" : "run", forms[i], false, 150 * (i + 1));
		assert_int_equal(tacho_count("run", NULL), 150 * (i + 1));
		if (i)
			assert_int_equal(tacho_count("run.old", NULL), 150 * i);
	}
	assert_string_equal(shell("stat -c '%a %n' * run/*"),
			    "700 run\n600 run.old\n600 run/data\n600 run/data.0\n600 run/data.1\n"
			    "600 run/data.2\n");
}

TEST(other_directories_are_left_alone)
{
	const char *paths[] = { "mixed", "text", "empty", "nested", "run", "sound/." };
	char before[1024];

	record("mixed", FORM_DIRECTORY, false, 150);
	record("sound", FORM_DIRECTORY, false, 150);
	record("run", FORM_FILE, false, 150);
	snprintf(before, sizeof(before), "%s",
		 shell("mkdir -p text empty nested/data run.old && echo mine >text/data && "
		       "touch mixed/.notes run.old/data.1 && find | sort"));
	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		for (enum recording_form form = FORM_FILE; form <= FORM_DIRECTORY; form++) {
			struct writer writer;

			assert_fails(writer_open(&writer, paths[i], form, NULL),
				     same_string(paths[i], "run") ? ENOTEMPTY : EISDIR);
			writer_close(&writer);
		}
		if (i < 4)
			recording_remove(paths[i]);
	}
	recording_remove("text/data");
	assert_string_equal(shell("find | sort"), before);
}

TEST(rotation)
{
	for (enum recording_form form = FORM_FILE; form <= FORM_DIRECTORY; form++) {
		struct writer old, new, unpublished;

		start(&old, "run", form, false);
		assert_ok(destination_publish(&old.destination));
		write_samples(&old, 150);
		start(&new, "run", form, false);
		write_samples(&new, 300);
		assert_ok(writer_end_round(&new));
		assert_ok(writer_finish(&old));
		assert_ok(destination_rename(&old.destination, "run.1"));
		assert_ok(destination_publish(&new.destination));
		assert_ok(writer_end_round(&new));
		stop(&old);
		assert_int_equal(tacho_count("run", "unfinished"), 300);

		start(&unpublished, "run", form, false);
		assert_ok(writer_finish(&unpublished));
		assert_fails(destination_rename(&unpublished.destination, "run.1"), EEXIST);
		assert_ok(destination_rename(&unpublished.destination, "run.2"));
		stop(&unpublished);
		assert_ok(writer_finish(&new));
		stop(&new);
		assert_int_equal(tacho_count("run.1", NULL), 150);
		assert_int_equal(tacho_count("run.2", NULL), 0);
		assert_string_equal(shell("ls && rm -r run*"), "run\nrun.1\nrun.2\n");
	}
}

TEST(pipe_refuses_a_terminal)
{
	scoped_fd terminal = posix_openpt(O_RDWR | O_NOCTTY);
	scoped_fd kept = dup(STDOUT_FILENO);
	struct writer writer;

	if (terminal < 0)
		skip_because("there are no pseudo-terminals");
	dup2(terminal, STDOUT_FILENO);
	struct tacho_error *error = writer_open(&writer, NULL, FORM_PIPE, NULL);

	dup2(kept, STDOUT_FILENO);
	assert_fails(error, EINVAL);
	writer_close(&writer);
}

TEST(slow_pipe_that_does_not_block)
{
	FILE *reader = popen("cat >run", "w"); /* NOLINT(cert-env33-c) */
	struct writer writer;

	/* Too long for a record. */
	for (int i = 0; i < 2000; i++)
		assert_true(array_add(&description.command_line, "word"));
	start(&writer, "beginning", FORM_PIPE, false);
	fcntl(fileno(reader), F_SETFL, O_NONBLOCK);
	fcntl(fileno(reader), F_SETPIPE_SZ, 4096);
	dup2(fileno(reader), writer.destination.fd);
	buffer_text(&writer.names, "names");
	write_samples(&writer, 10000);
	assert_int_equal(writer.names.size, 0);
	assert_ok(writer_finish(&writer));
	stop(&writer);
	assert_int_equal(pclose(reader), 0);
	shell("cat run >>beginning && mv beginning run");
	assert_int_equal(perf_count("worker.*leader"), 10000);
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_SCRATCH(both_tools_read_every_form),
		IN_SCRATCH(tracing_data_is_carried),
		IN_SCRATCH(branches_are_announced),
		IN_SCRATCH(size_counts_what_is_buffered),
		IN_SCRATCH(directory_opens_between_any_two_writes),
		IN_SCRATCH(merging_holds_only_what_is_out_of_order),
		IN_SCRATCH(full_disk_leaves_whole_records),
		IN_SCRATCH(full_disk_while_finishing),
		IN_SCRATCH(file_that_grows_while_it_is_opened_is_not_cut_off),
		IN_SCRATCH(each_form_replaces_each_form),
		IN_SCRATCH(other_directories_are_left_alone),
		IN_SCRATCH(rotation),
		IN_SCRATCH(pipe_refuses_a_terminal),
		IN_SCRATCH(slow_pipe_that_does_not_block),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
