/* Events of PMUs, on made-up machines and on this one. */
#include <locale.h>
#include <stdio.h>
#include <unistd.h>

#include "support/parsing.h"
#include "system/sysfile.h"

static void assert_variant(const struct event *event, size_t index, int core_type, uint32_t type,
			   uint64_t config, uint64_t cpus)
{
	assert_true(index < event->variants.count);
	const struct event_variant *variant = &event->variants.items[index];

	assert_int_equal(variant->core_type, core_type);
	assert_int_equal(variant->type, type);
	assert_int_equal(variant->config, config);
	assert_int_equal(variant->cpus.words[0], cpus);
}

TEST(terms)
{
	put_server();
	assert_true(assert_event("cpu/event=0x1c2, UMASK=3,edge/", 4, 0x1000403c2)->is_on_core_pmu);
	assert_int_equal(parsed.items->variants.count, 0);
	assert_int_equal(parse("cpu/wide=0xffffffffffffffff/")->attr.config2, UINT64_MAX);
	assert_int_equal(assert_event("CPU/config=5,config1=6/", 4, 5)->attr.config1, 6);
	assert_event("cpu/r1a8,edge/", 4, 0x401a8);
	assert_event("cpu/cycles/", PERF_TYPE_HARDWARE, 0);
	assert_true(parse("cpu/event=1,freq=99/")->attr.freq);
	assert_int_equal(parse("cs/period=1000/")->attr.sample_period, 1000);
	assert_names("cpu/event=1,name='a,b/c'/u,cpu//:k", "a,b/c cpu//k");
	assert_true(parsed.items->attr.exclude_kernel);
}

TEST(bad_terms)
{
	put_server();
	assert_refused("cpu/event=0x1000/", "too wide", "0xfff");
	assert_refused("cpu/event=-1/", "not a 64-bit number", "decimal");
	assert_refused("cpu/event=1,/", "missing", "as in");
	assert_refused("cpu/umsak=1/", "unknown term 'umsak'", "'umask'");
	assert_refused("cpu/mem-laods/", "'mem-laods'", "'mem-loads'");
	assert_refused("cpu/later=1/", "config3", "leave it out");
	assert_refused("cpu/stalls,mem-loads/", "both", "of its own");
	assert_refused("cpu/cycles,edge/", "generic event", "number");
	assert_refused("power/cycles/", "'cycles'", "the terms are");
	assert_refused("pwoer/event=1/", "no PMU 'pwoer'", "'power'");
	assert_refused("uncore_icm/reads/", "no PMU", "'uncore_imc'");
}

TEST(aliases)
{
	put_server();
	assert_int_equal(assert_event("cpu/mem-loads/", 4, 0x1cd)->attr.config1, 3);
	assert_int_equal(parse("cpu/ldlat=64,mem-loads/")->attr.config1, 64);
	assert_event("cpu/by-unit,umask=2/", 4, 0x210);
	assert_refused("by-unit", "needs a value for 'umask'", "umask=1");
	assert_event("stalls", 4, 0xa3);
	assert_names("Mem-Loads:u,mem-loads/ldlat=9/", "Mem-Loads:u mem-loads/ldlat=9/");
	assert_string_equal(assert_event("energy-pkg", 11, 2)->unit, "Joules");
	assert_variant(parsed.items, 0, NO_CORE_TYPE, 11, 2, 1);
	assert_false(parsed.items->is_on_core_pmu);
	assert_refused("energy-pkg.unit", "unknown event", "");
	assert_refused("enrgy-pkg", "unknown event", "'energy-pkg'");
}

TEST(case_matters_only_where_it_must)
{
	put_pmu("odd", "type 30", "events/Hit config=1", "events/hit config=2");
	assert_event("odd/Hit/", 30, 1);
	assert_event("hit", 30, 2);
	assert_refused("odd/HIT/", "'Hit'", "exact case");
	assert_refused("HIT", "'hit'", "exact case");
}

TEST(numbered_instances)
{
	put_server();
	assert_names("uncore_imc/reads/",
		     "uncore_imc_0/reads/ uncore_imc_2/reads/ uncore_imc_10/reads/");
	assert_variant(&parsed.items[2], 0, NO_CORE_TYPE, 22, 3, 0x11);
	assert_names("{imc_?/reads/,imc_?/writes/}:D", "uncore_imc_0/reads/D|uncore_imc_0/writes/ "
						       "uncore_imc_2/reads/D|uncore_imc_2/writes/");
	parse("writes");
	assert_int_equal(parsed.count, 4);
}

TEST(hybrid_cores)
{
	put_hybrid();
	assert_variant(assert_event("instructions", 0, 1), 0, 0, 0, 0xa00000001, 0x30);
	assert_variant(parsed.items, 1, 1, 0, 0x400000001, 0xf);
	assert_variant(assert_event("LLC-loads", 3, 2), 1, 1, 3, 0x400000002, 0xf);
	assert_variant(assert_event("r3c", PERF_TYPE_RAW, 0x3c), 0, 0, 10, 0x3c, 0x30);
	assert_variant(parse("retiring"), 0, 0, 10, 0xc2, 0x30);
	assert_variant(parsed.items, 1, 1, 4, 0x80, 0xf);
	assert_names("retiring:u", "retiring:u");
	assert_variant(parse("slots"), 0, 1, 4, 4, 0xf);
	assert_variant(assert_event("cpu_core/cycles/", 0, 0), 0, 1, 0, 0x400000000, 0xf);
	assert_int_equal(parsed.items->variants.count, 1);
	assert_int_equal(parse("cs")->variants.count, 0);
	assert_refused("cpu/event=1/", "no PMU 'cpu'", "cpu_atom");
}

TEST(one_arm_core_type_has_no_variants)
{
	put_pmu("armv8_pmuv3_0", "type 8", "cpus 0-3", "events/inst_retired config=8");
	assert_int_equal(parse("cycles")->variants.count, 0);
	assert_true(assert_event("inst_retired", 8, 8)->is_on_core_pmu);
	assert_int_equal(parsed.items->variants.count, 0);
}

/* Turkish has a decimal comma, and its I is not the capital of i. */
TEST(the_locale_does_not_matter)
{
	char command[128];

	snprintf(command, sizeof(command), "localedef -i tr_TR -f ISO-8859-9 %s/tr", made_up_root);
	if (system(command) != 0 || setenv("LOCPATH", made_up_root, 1) || !setlocale(LC_ALL, "tr"))
		skip_because("localedef cannot make a Turkish locale");
	put_server();
	assert_true(parse("energy-pkg,INSTRUCTIONS")->scale == 0x1p-32);
	assert_string_equal(localeconv()->decimal_point, ",");
	setlocale(LC_ALL, "C");
	unsetenv("LOCPATH");
}

TEST(this_machine)
{
	long type = sysfile_number("", "/sys/bus/event_source/devices/msr/type", -1);

	assert_string_equal(parse_at("", "software/config=1/")->unit, "msec");
	if (type >= 0)
		assert_int_equal(parse_at("", "tsc")->attr.type, type);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		parsing_test(terms),
		parsing_test(bad_terms),
		parsing_test(aliases),
		parsing_test(case_matters_only_where_it_must),
		parsing_test(numbered_instances),
		parsing_test(hybrid_cores),
		parsing_test(one_arm_core_type_has_no_variants),
		parsing_test(the_locale_does_not_matter),
		parsing_test(this_machine),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
