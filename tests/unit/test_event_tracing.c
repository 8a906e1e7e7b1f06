/* Tracepoints and probes. */
#include <dlfcn.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/binaries.h"
#include "support/parsing.h"
#include "system/maps.h"
#include "system/sysfile.h"

#define SELF "/proc/self/exe"

static volatile int calls;

__attribute__((noipa)) static void probed_function(void)
{
	calls++;
}

static uint64_t file_offset_of(const void *code)
{
	uint64_t address = (uintptr_t)code, file_offset = 0;
	struct maps maps = { 0 };

	assert_true(maps_read("", getpid(), &maps));
	array_each(entry, &maps.entries)
		if (entry->start <= address && address < entry->end)
			file_offset = address - entry->start + entry->file_offset;
	maps_deinit(&maps);
	return file_offset;
}

/* Valid until the next call. */
PRINTF_LIKE(1) static const char *text_of(const char *format, ...)
{
	static char text[2 * PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return text;
}

TEST(tracepoints)
{
	put_server();
	assert_event("SCHED:Sched_Switch", PERF_TYPE_TRACEPOINT, 300);
	assert_names("*:*:k", "irq:softirq_entry:k sched:sched_switch:k sched:sched_wakeup:k");
	assert_names("{s?hed:*,cs}:D", "sched:sched_switch:D|sched:sched_wakeup|cs");
	assert_names("sched:*WAKE*", "sched:sched_wakeup");
	assert_refused("sched:sched_swich", "no tracepoint", "'sched_switch'");
	assert_refused("shced:sched_switch", "unknown event", "'sched'");
	assert_refused("sched:enable", "no tracepoint", "available_events");
	assert_refused("sched:x*", "no tracepoint", "available_events");
}

TEST(where_tracefs_is)
{
	assert_refused("a:b", "not mounted", "mount -t tracefs");
	put_file("/proc/mounts", "nodev /my\\040trace tracefs rw 0 0");
	put_file("/my trace/events/a/b/id", "1");
	assert_event("a:b", PERF_TYPE_TRACEPOINT, 1);
	put_file("/sys/kernel/debug/tracing/events/a/b/id", "2");
	assert_event("a:b", PERF_TYPE_TRACEPOINT, 2);
}

TEST(unreadable_tracefs)
{
	uid_t user = geteuid();

	put_server();
	assert_int_equal(chmod(made_up_root, 0755), 0);
	assert_int_equal(chmod(text_of("%s/sys/kernel/tracing", made_up_root), 0), 0);
	if (user == 0 && seteuid(65534))
		skip_because("root cannot become another user here");
	assert_refused("sched:sched_switch", "cannot read tracefs", "remount");
	assert_int_equal(seteuid(user), 0);
	assert_int_equal(chmod(text_of("%s/sys/kernel/tracing", made_up_root), 0755), 0);
}

TEST(kprobes)
{
	assert_refused("kprobe:vfs_read", "no kprobe PMU", "CONFIG_KPROBE_EVENTS");
	put_server();
	assert_int_equal(assert_event("kprobe:VFS_read+0x10:k", 8, 0)->attr.config2, 16);
	assert_string_equal(parsed.items->probe, "vfs_read");
	assert_string_equal(assert_event("kretprobe:ext4_sync", 8, 1)->probe, "ext4_sync");
	assert_refused("kprobe:vfs_raed", "no function", "'vfs_read'");
	assert_refused("kprobe:jiffies", "no function", "kallsyms");
	assert_refused("kretprobe:vfs_read+4", "return probe", "offset");
	put_file("/proc/kallsyms", "");
	assert_string_equal(parse("kprobe:unlisted")->probe, "unlisted");
}

TEST(uprobes)
{
	uint64_t expected = file_offset_of(probed_function);
	char self[PATH_MAX];

	put_server();
	assert_int_equal(assert_event("uprobe:" SELF ":probed_function", 9, 0)->attr.config2,
			 expected);
	assert_int_equal(parsed.items->attr.config1, 0);
	assert_int_equal(parse("uprobe:" SELF ":Probed_Function+4:u")->attr.config2, expected + 4);
	assert_int_equal(assert_event("uretprobe:" SELF ":0x100", 9, 1)->attr.config2, 0x100);
	assert_int_equal(chdir(made_up_root), 0);
	assert_int_equal(symlink(realpath(SELF, self), "a:b"), 0);
	assert_names("{uprobe:a:b:main,cs}:u", "uprobe:a:b:main:u|cs:u");
	assert_string_equal(parsed.items->probe, self);
	assert_refused("uprobe:proc/kallsyms:main", "not an ELF file", "compiled");
	assert_int_equal(chdir("/"), 0);
	assert_refused("uprobe:" SELF ":probed_fuction", "no function", "'probed_function'");
	assert_refused("uprobe:" SELF ":probed_function+99999", "end of the function", "bytes");
	assert_refused("uprobe:" SELF ":0xffffffffff", "end of the file", "not an address");
	assert_refused("uprobe:/no/such:main:u", "cannot find /no/such: No", "path");
	assert_refused("uprobe:" SELF, "lacks", "PATH:FUNCTION");
}

TEST(versions_and_indirect_functions)
{
#ifdef __x86_64__
	scoped_buffer storage = { 0 };
	const char *libc = toolchain_path(&storage, "file", "libc.so.6");
	void *library = dlopen("libc.so.6", RTLD_NOW);
	uint64_t old = file_offset_of(dlvsym(library, "realpath", "GLIBC_2.2.5"));
	uint64_t current = file_offset_of(dlsym(library, "realpath"));

	put_server();
	assert_int_not_equal(old, current);
	assert_int_equal(parse(text_of("uprobe:%s:realpath", libc))->attr.config2, current);
	assert_int_equal(parse(text_of("uprobe:%s:realpath@@GLIBC_2.3", libc))->attr.config2,
			 current);
	assert_int_equal(parse(text_of("uprobe:%s:realpath@GLIBC_2.2.5", libc))->attr.config2, old);
	assert_refused(text_of("uprobe:%s:memcpy", libc), "IFUNC", "implementation");
#else
	skip_because("the versions that it names are those of x86-64");
#endif
}

TEST(the_kernel_counts_a_uprobe)
{
	if (geteuid() != 0 || access("/sys/bus/event_source/devices/uprobe", F_OK))
		skip_because("a uprobe needs root and the uprobe PMU");
	struct perf_event_attr attr = parse_at("", "uprobe:" SELF ":probed_function")->attr;
	uint64_t count = 0;

	attr.config1 = (uintptr_t)parsed.items->probe;
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

	if (fd < 0 && (errno == EACCES || errno == EPERM))
		skip_because("root may not open a uprobe here");
	for (int i = 0; i < 7; i++)
		probed_function();
	assert_int_equal(read(fd, &count, sizeof(count)), sizeof(count));
	assert_int_equal(count, 7);
	close(fd);
}

TEST(the_real_tracefs)
{
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("nodev", made_up_root, "tracefs", 0, NULL))
		skip_because("mounting tracefs in a private namespace needs root");
	long id = sysfile_number(made_up_root, "/events/sched/sched_switch/id", -1);
	struct tacho_error *error = events_parse(&parsed, "", "sched:sched_switch,sched:*");

	/* Before any check can fail, as tearing down removes what is in the directory. */
	assert_int_equal(umount2(made_up_root, MNT_DETACH), 0);
	assert_ok(error);
	assert_int_equal(parsed.items->attr.config, id);
	assert_true(parsed.count > 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		parsing_test(tracepoints),
		parsing_test(where_tracefs_is),
		parsing_test(unreadable_tracefs),
		parsing_test(kprobes),
		parsing_test(uprobes),
		parsing_test(versions_and_indirect_functions),
		parsing_test(the_kernel_counts_a_uprobe),
		parsing_test(the_real_tracefs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
