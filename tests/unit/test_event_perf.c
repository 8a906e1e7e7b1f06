/* The installed perf as an oracle: `perf stat -vv` prints each attr that it is about to open. */
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "support/parsing.h"

#define HEADING "perf_event_attr:"

/* A field that perf leaves out is 0. */
static uint64_t field(const char *attr, const char *name)
{
	const char *at = strstr(attr, name);

	return at && at < (strstr(attr, "\n---") ?: at + 1) ? strtoull(at + strlen(name), NULL, 0)
							    : 0;
}

#define assert_field(label, value)                                                              \
	do {                                                                                    \
		if (field(theirs, label) != (uint64_t)(value))                                  \
			fail_msg("%s differs from perf in '%s':\n%.600s", text, label, theirs); \
	} while (0)

static void compare(const char *text, const struct perf_event_attr *ours, const char *theirs)
{
	assert_field("  type ", ours->type);
	assert_field("  config ", ours->config);
	assert_field("config1 } ", ours->config1);
	assert_field("config2 } ", ours->config2);
	assert_field("  bp_type ", ours->bp_type);
	assert_field("  exclude_user ", ours->exclude_user);
	assert_field("  exclude_kernel ", ours->exclude_kernel);
	assert_field("  exclude_hv ", ours->exclude_hv);
	assert_field("  exclude_idle ", ours->exclude_idle);
	assert_field("  exclude_host ", ours->exclude_host);
	assert_field("  precise_ip ", ours->precise_ip);
	assert_field("  pinned ", ours->pinned);
	assert_field("  exclusive ", ours->exclusive);
	/* Whether perf leaves out guests unasked depends on its version. */
	if (strpbrk(strrchr(text, ':') ?: "", "GH"))
		assert_field("  exclude_guest ", ours->exclude_guest);
}

static bool is_hybrid(void)
{
	glob_t cores = { 0 };
	bool has_several = !glob("/sys/bus/event_source/devices/*/cpus", 0, NULL, &cores) &&
			   cores.gl_pathc > 1;

	globfree(&cores);
	return has_several;
}

static void assert_agrees(const char *text)
{
	static char output[1 << 16];
	char command[256];

	if (is_hybrid())
		skip_because("perf splits events on a hybrid machine");
	parse_at("", text);
	snprintf(command, sizeof(command), "perf stat -vv -e '%s' true 2>&1", text);
	FILE *perf = popen(command, "r");

	assert_non_null(perf);
	output[fread(output, 1, sizeof(output) - 1, perf)] = '\0';
	pclose(perf);
	const char *theirs = output;

	array_each(event, &parsed) {
		theirs = strstr(theirs + 1, HEADING);
		assert_non_null(theirs);
		compare(text, &event->attr, theirs);
	}
}

static void require_perf(void)
{
	if (system("perf stat -e cs:k true >/dev/null 2>&1") != 0)
		skip_because("perf is missing, or may not count in the kernel");
}

TEST(names)
{
	static const char *const texts[] = {
		"cycles",
		"branches",
		"branch-misses",
		"idle-cycles-backend",
		"ref-cycles",
		"task-clock",
		"migrations",
		"L1-dcache-load-misses",
		"L1-icache-prefetches",
		"LLC-loads",
		"l1d-write-miss",
		"dTLB-store-misses",
		"iTLB-misses",
		"branch-load-misses",
		"node-prefetch-misses",
		"LLC",
		"r1a8",
		"software/config=3,config1=0x10/",
		"mem:0x1000",
		"mem:0x1000:x",
		"mem:0x1000/2:w:u",
	};

	require_perf();
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		assert_agrees(texts[i]);
	if (access("/sys/bus/event_source/devices/msr/events/tsc", R_OK) == 0)
		assert_agrees("msr/tsc/");
}

TEST(modifiers)
{
	static const char *const texts[] = {
		"cs:u",
		"cs:kh",
		"cs:G",
		"cs:H",
		"cs:GH",
		"cs:I",
		"cs:ppp",
		"cs:D",
		"cs:e",
		"{cs:k,faults}:u",
		"{cs:p,faults}:pD",
		"{cs:G,faults}:H",
		"{cs,faults}:e",
	};

	require_perf();
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		assert_agrees(texts[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		parsing_test(names),
		parsing_test(modifiers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
