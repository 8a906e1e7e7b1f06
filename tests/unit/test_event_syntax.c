/* Generic names, modifiers, groups and breakpoints. */
#include <dlfcn.h>
#include <linux/hw_breakpoint.h>

#include "event/generic.h"
#include "support/parsing.h"

/* This comes first, as an unknown name loads the library for good. */
TEST(known_names_do_not_load_libpfm)
{
	put_server();
	parse("cycles:u,LLC-loads,r1a8,mem-loads,cpu/event=1/,sched:sched_switch,mem:8");
	assert_null(dlopen("libpfm.so.4", RTLD_NOW | RTLD_NOLOAD));
}

TEST(generic_and_raw_names)
{
	assert_true(assert_event("CPU-Cycles", PERF_TYPE_HARDWARE, 0)->is_on_core_pmu);
	assert_false(assert_event("cs", PERF_TYPE_SOFTWARE, 3)->is_on_core_pmu);
	assert_true(assert_event("r1A8", PERF_TYPE_RAW, 0x1a8)->is_on_core_pmu);
	assert_event("branch-misses", PERF_TYPE_HARDWARE, 5);
	assert_event("branch-load-misses", PERF_TYPE_HW_CACHE, 0x10005);
	assert_string_equal(parse("task-clock")->unit, "msec");
	assert_true(parsed.items->scale == 1e-6);
	assert_refused("cs,cylces:u", "unknown event 'cylces:u'", "'cycles'");
	assert_refused("LLC-laods", "unknown event", "'LLC-loads'");
	assert_refused("r12345678901234567", "unknown event", "such as");
	assert_refused("iTLB-store-misses", "has no stores", "'iTLB-load-misses'");
}

TEST(cache_events_have_names_that_parse)
{
	size_t named = 0;

	for (unsigned i = 0; i < 8 * 4 * 4; i++) {
		struct perf_event_attr attr = { .type = PERF_TYPE_HW_CACHE,
						.config = i % 8 | i / 8 % 4 << 8 | i / 32 << 16 };
		const char *name = generic_event_name(&attr);

		if (name)
			named += !!assert_event(name, attr.type, attr.config);
	}
	assert_int_equal(named, 32);
}

TEST(modifiers)
{
	assert_false(parse("cycles:p")->levels_chosen);
	assert_true(parse("cycles:uk")->levels_chosen);
	assert_true(parse("cycles:P")->wants_most_precise);
	assert_int_equal(parsed.items->attr.precise_ip, 3);
	parse("{cycles,cs}:S,faults");
	assert_true(parsed.items[0].reads_group && parsed.items[1].reads_group);
	assert_false(parsed.items[2].reads_group);
	assert_refused("cycles:U", "unknown modifier 'U'", "u (user)");
	assert_refused("{cs}:z", "unknown modifier 'z'", "u (user)");
	assert_refused("{cycles:pp}:pp", "p 4 times", "ppp");
	assert_refused("{cs,faults:D}", "does not lead", "after the group");
}

TEST(lists_and_groups)
{
	assert_names(" cs , { cycles:k , faults }:uD , {r1} ", "cs cycles:kuD|faults:u r1");
	assert_names("{cs:u,mem:8/4:w,cycles/period=9/}:u", "cs:u|mem:8/4:w:u|cycles/period=9/u");
	parse("cs");
	assert_ok(events_parse(&parsed, made_up_root, "{cs,cs}"));
	assert_int_equal(parsed.items[2].leader, 1);
}

TEST(malformed_lists)
{
	static const char *const cases[][2] = {
		{ "", "event is missing" },	  { "cs,", "event is missing" },
		{ "cs,,cs", "event is missing" }, { "{}", "event is missing" },
		{ "{cs", "not closed" },	  { "cs}", "closes no group" },
		{ "{cs}}", "closes no group" },	  { "{cs,{cs}}", "nested" },
		{ "cs{cs}", "comma is missing" }, { "{cs}cs", "colon is missing" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_refused(cases[i][0], cases[i][1], "such as");
	assert_refused("cpu/event=1,cs", "not closed", "cpu/event=0x3c/");
}

TEST(breakpoints)
{
	const struct perf_event_attr *attr = &parse("mem:4096/8:w:k,cs")->attr;

	assert_int_equal(attr->bp_addr, 4096);
	assert_int_equal(attr->bp_len, 8);
	assert_int_equal(attr->bp_type, HW_BREAKPOINT_W);
	assert_true(attr->exclude_user);
	assert_refused("mem:main", "address", "mem:ADDRESS");
	assert_refused("mem:8/0", "length", "mem:ADDRESS");
	assert_refused("mem:8:wx", "x does not go", "mem:ADDRESS");
	assert_refused("mem:8:rr", "once each", "mem:ADDRESS");
}

static void mutate(char *text, uint64_t *seed)
{
	static const char letters[] = ",,//::{}='*?[+@. 0xruDp\\\xff";
	size_t length = strlen(text), at = random_below(seed, length + 1);

	if (random_below(seed, 2) && at < length) {
		size_t gone = 1 + random_below(seed, MIN(length - at, 6));

		memmove(text + at, text + at + gone, length - at - gone + 1);
	} else {
		memmove(text + at + 1, text + at, length - at + 1);
		text[at] = letters[random_below(seed, sizeof(letters) - 1)];
	}
}

/* The sanitizers see the crashes and leaks. */
TEST(mutated_texts)
{
	static const char *const texts[] = {
		"{cycles:u,LLC-load-misses}:pD,r1a8",
		"cpu/by-unit,umask=0x2,name='a,b'/k,energy-pkg",
		"{imc/reads/,imc/writes/}:u",
		"s*:sched_[sw]*:u,irq:*",
		"mem:0x10/8:rw:u,kprobe:vfs_read+4",
		"uprobe:/bin/true:0x10:u,cs",
		"perf::CYCLES:u=1,a.b",
		"retiring/period=1/,cpu_atom/cycles/",
	};
	uint64_t seed = 0;
	size_t accepted = 0;

	put_server();
	put_hybrid();
	for (size_t round = 0; round < 8000; round++) {
		char text[128];

		strcpy(text, texts[round % COUNT_OF(texts)]);
		for (uint64_t left = 1 + random_below(&seed, 3); left; left--)
			mutate(text, &seed);
		struct tacho_error *error = events_parse(&parsed, made_up_root, text);

		if (error ? parsed.count || !tacho_error_remedy(error) : !parsed.count)
			fail_msg("'%s' gave %zu events", text, parsed.count);
		for (size_t i = 0; i < parsed.count; i += events_group_size(&parsed, i))
			assert_int_equal(parsed.items[i].leader, i);
		accepted += !error;
		tacho_error_free(error);
		events_deinit(&parsed);
	}
	assert_in_range(accepted, 100, 4000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		parsing_test(known_names_do_not_load_libpfm),
		parsing_test(generic_and_raw_names),
		parsing_test(cache_events_have_names_that_parse),
		parsing_test(modifiers),
		parsing_test(lists_and_groups),
		parsing_test(malformed_lists),
		parsing_test(breakpoints),
		parsing_test(mutated_texts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
