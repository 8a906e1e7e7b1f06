/* Sampling a loop of known length. On cycles, as QEMU is late with other counters' interrupts. */
#include "pmu.h"

enum {
	CYCLES = 100 * MILLION,
	LOOP_BYTES = 16
};

static struct tacho_sampler *sample_loop(const char *text, uint64_t period)
{
	struct tacho_sampler_options options = { .size = sizeof(options), .period = period };
	struct tacho_events *events = parse(text);
	struct tacho_sampler *sampler;

	assert_ok(tacho_sampler_open(events, NULL, &options, &sampler));
	tacho_events_free(events);
	assert_ok(tacho_sampler_enable(sampler));
	execute((CYCLES + period / 2) / CYCLES_PER_INSTRUCTION);
	assert_ok(tacho_sampler_disable(sampler));
	return sampler;
}

static const struct tacho_record *next_sample(struct tacho_sampler *sampler)
{
	const struct tacho_record *record;

	assert_ok(tacho_sampler_next(sampler, &record));
	if (record) {
		assert_int_equal(record->type, PERF_RECORD_SAMPLE);
		assert_in_range(record->sample.ip - (uintptr_t)execute, 0, LOOP_BYTES);
	}
	return record;
}

TEST(one_sample_for_each_period)
{
	for (uint64_t period = 100000; period <= 10 * MILLION; period *= 10) {
		struct tacho_sampler *sampler = sample_loop("cycles:u", period);
		uint64_t samples = 0;

		for (const struct tacho_record *record; (record = next_sample(sampler)); samples++)
			assert_int_equal(record->sample.period, period);
		assert_int_equal(samples, CYCLES / period);
		assert_int_equal(tacho_sampler_lost(sampler), 0);
		tacho_sampler_close(sampler);
	}
}

TEST(a_group_gives_each_member_its_period)
{
	struct tacho_sampler *sampler = sample_loop("{cycles,instructions}:uS", MILLION);
	uint64_t samples = 0;

	for (; next_sample(sampler); samples++) {
		uint64_t cycles = tacho_sampler_period(sampler, 0);

		assert_about(cycles, MILLION, OVERHEAD);
		assert_int_equal(tacho_sampler_period(sampler, 1) * CYCLES_PER_INSTRUCTION, cycles);
	}
	assert_int_equal(samples, CYCLES / MILLION);
	tacho_sampler_close(sampler);
}

int main(__attribute__((unused)) int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_sample_for_each_period),
		cmocka_unit_test(a_group_gives_each_member_its_period),
	};

	return run_tests_named(argv, tests);
}
