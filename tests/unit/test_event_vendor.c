/* Vendors' names, from the real libpfm4, which is told that this is a Skylake. */
#include <dlfcn.h>

#include "event/libpfm.h"
#include "support/parsing.h"

static void require_libpfm(void)
{
#ifndef __x86_64__
	skip_because("libpfm4 has the tables for x86 only there");
#endif
	if (!dlopen("libpfm.so.4", RTLD_NOW))
		skip_because("libpfm4 is not installed");
	assert_true(libpfm_knows("skl::INST_RETIRED"));
}

TEST(spellings)
{
	require_libpfm();
	put_server();
	assert_true(assert_event("skl::MEM_LOAD_RETIRED:L1_MISS", 4, 0x8d1)->is_on_core_pmu);
	assert_event("MEM_LOAD_RETIRED:L1_MISS", 4, 0x8d1);
	assert_false(assert_event("mem_load_retired.l1_miss", 4, 0x8d1)->levels_chosen);
	assert_event("mem_load_retired.l1_miss:c=2", 4, 0x20008d1);
	assert_int_not_equal(parse("OFFCORE_RESPONSE_0:DMND_DATA_RD")->attr.config1, 0);
}

TEST(modifiers_apply)
{
	require_libpfm();
	assert_names("{mem_load_retired.l1_miss:pp,skl::INST_RETIRED:ANY_P}:u",
		     "mem_load_retired.l1_miss:ppu|skl::INST_RETIRED:ANY_P:u");
	assert_int_equal(parsed.items[0].attr.precise_ip, 2);
	assert_true(parsed.items[1].attr.exclude_kernel);
	assert_true(parse("INST_RETIRED:k=1:ANY_P")->attr.exclude_user);
}

TEST(only_the_core_type_that_libpfm_names)
{
	require_libpfm();
	put_hybrid();
	assert_int_equal(parse("mem_load_retired.l1_miss")->variants.count, 1);
	assert_int_equal(parsed.items->variants.items->type, 4);
}

TEST(mistakes)
{
	require_libpfm();
	assert_refused("mem_load_retierd.l1_miss", "unknown event", "'MEM_LOAD_RETIRED'");
	assert_refused("MEM_LOAD_RETIERD:L1_MISS", "unknown event", "'MEM_LOAD_RETIRED'");
	assert_refused("slk::INST_RETIRED", "unknown event", "'skl::INST_RETIRED'");
	assert_refused("mem_load_retired.l1_mis", "libpfm4 refuses", "'L1_MISS'");
	assert_refused("mem_load_retired", "libpfm4 refuses", "its unit masks are L1_HIT");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		parsing_test(spellings),
		parsing_test(modifiers_apply),
		parsing_test(only_the_core_type_that_libpfm_names),
		parsing_test(mistakes),
	};

	setenv("LIBPFM_FORCE_PMU", "skl", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
