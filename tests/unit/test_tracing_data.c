/* The formats of tracepoints, as the installed perf reads them. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>

#include "base/file.h"
#include "base/scoped.h"
#include "event/open.h"
#include "event/planted.h"
#include "recording/format.h"
#include "recording/tracing_data.h"
#include "support/parsing.h"

static struct description description;
static struct planted_probes planted;

__attribute__((noipa)) static int probed_function(void)
{
	return 0;
}

static int tear_down(void **state)
{
	probes_remove(&planted);
	description_deinit(&description);
	description = (struct description){ 0 };
	return parsing_tear_down(state);
}

/* perf mounts tracefs wherever it finds none. */
static void keep_mounts_private(void)
{
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL))
		skip_because("tracepoints need root");
	umount2("/sys/kernel/tracing", MNT_DETACH);
}

static void describe_parsed(void)
{
	array_each(event, &parsed)
		assert_true(array_add(
			&description.events,
			(struct described_event){ .attr = event->attr, .name = event->name }));
}

static size_t occurrences(const char *text)
{
	const struct buffer *data = &description.tracing_data;
	size_t count = 0;

	for (size_t i = 0; i + strlen(text) <= data->size; i++)
		count += memcmp(data->bytes + i, text, strlen(text)) == 0;
	return count;
}

static void run_perf(struct buffer *command, struct buffer *out)
{
	assert_int_equal(chdir(made_up_root), 0);
	buffer_text(command, " >out");
	/* NOLINTNEXTLINE(cert-env33-c): the command is the test's own */
	assert_int_equal(system(buffer_string(command)), 0);
	assert_true(file_read_all("out", out));
	command->size = 0;
}

/* The tracing data has the lowest feature bit, and so the first place in the table. */
static void replace_tracing_data(const char *path)
{
	scoped_fd fd = open(path, O_RDWR);
	const struct buffer *data = &description.tracing_data;
	struct file_section ours = { (uint64_t)lseek(fd, 0, SEEK_END), data->size };
	struct file_header header;

	assert_true(file_read_at(fd, &header, sizeof(header), 0));
	assert_int_equal(header.features[0] & 3, 2);
	assert_true(file_write_at(fd, data->bytes, data->size, ours.offset));
	assert_true(file_write_at(fd, &ours, sizeof(ours), header.data.offset + header.data.size));
}

TEST(nothing_without_tracepoints)
{
	parse_at("", "cpu-clock");
	describe_parsed();
	assert_ok(tracing_data_add(&description));
	assert_int_equal(description.tracing_data.size, 0);
}

TEST(each_tracepoint_once_whatever_it_is_called)
{
	keep_mounts_private();
	parse_at("", "sched:sched_switch:k,cs,sched:sched_switch,task:task_rename,ftrace:print");
	describe_parsed();
	description.events.items[3].name = "sched:sched_wakeup";
	assert_ok(tracing_data_add(&description));
	assert_ok(tracing_data_add(&description));
	assert_int_equal(occurrences("\nID: "), 3);
	assert_int_equal(occurrences("name: sched_switch\n"), 1);
	assert_int_equal(occurrences("name: task_rename\n"), 1);
	assert_int_equal(occurrences("name: print\n"), 1);
	description.events.items[3].attr.config = 1 << 20;
	assert_fails(tracing_data_add(&description), ENOENT);
	assert_int_equal(description.tracing_data.size, 0);
}

TEST(perf_prints_the_same_fields_as_from_its_own)
{
	scoped_buffer command = { 0 };
	scoped_buffer before = { 0 };
	scoped_buffer after = { 0 };

	if (access("/usr/bin/perf", X_OK) || access("/sys/bus/event_source/devices/uprobe", F_OK))
		skip_because("it needs perf and uprobes");
	keep_mounts_private();
	parse_at("", "sched:sched_process_exec,uprobe:/proc/self/exe:probed_function,"
		     "sched:sched_process_exit,raw_syscalls:sys_enter");
	assert_ok(probes_plant(&planted, &parsed));
	assert_string_equal(parsed.items[1].name, "uprobe:/proc/self/exe:probed_function");
	assert_true(event_happens_only_in_kernel(&parsed.items[1]));
	describe_parsed();
	assert_ok(tracing_data_add(&description));
	buffer_printf(
		&command,
		"/usr/bin/perf record -q -B -N --no-bpf-event -m 16 -e sched:sched_process_exec,"
		"%s:uprobe0,sched:sched_process_exit,raw_syscalls:sys_enter "
		"-o perf.data /proc/%d/exe call && /usr/bin/perf script -F trace:event,trace",
		planted.groups[PROBE_USER].name, getpid());
	run_perf(&command, &before);
	replace_tracing_data("perf.data");
	buffer_text(&command, "/usr/bin/perf script -F trace:event,trace");
	run_perf(&command, &after);
	assert_string_equal(buffer_string(&after), buffer_string(&before));
	assert_contains(buffer_string(&after), "filename=/proc/");
	assert_contains(buffer_string(&after), ":uprobe0: (");
	assert_contains(buffer_string(&after), "sys_enter: NR ");
}

#define tracing_test(name) cmocka_unit_test_setup_teardown(name, parsing_set_up, tear_down)

int main(int argc, __attribute__((unused)) char **argv)
{
	const struct CMUnitTest tests[] = {
		tracing_test(nothing_without_tracepoints),
		tracing_test(each_tracepoint_once_whatever_it_is_called),
		tracing_test(perf_prints_the_same_fields_as_from_its_own),
	};

	return argc > 1 ? probed_function() : cmocka_run_group_tests(tests, NULL, NULL);
}
