/* The protocol of a user-space read, on a made-up control page and made-up hardware. */
#include "count/user_read.h"
#include "support/check.h"

static struct perf_event_mmap_page page;
static uint64_t hardware_value, clock_value;
static uint32_t counter_asked, counter_reads;
static void (*interrupt)(void);

static bool fake_counter(uint32_t number, uint64_t *value)
{
	void (*pending)(void) = interrupt;

	counter_asked = number;
	counter_reads++;
	*value = hardware_value;
	interrupt = NULL;
	if (pending)
		pending();
	return number != UINT32_MAX;
}

static uint64_t fake_clock(void)
{
	return clock_value;
}

static void reset(void)
{
	page = (struct perf_event_mmap_page){
		.index = 3, .pmc_width = 48, .time_enabled = 500, .time_running = 500
	};
	page.cap_user_rdpmc = 1;
	hardware_value = clock_value = counter_reads = 0;
}

static bool try_read(struct reading *out)
{
	return user_read_with(&page, ANY_CLOCK, fake_counter, fake_clock, out);
}

static struct reading read_page(void)
{
	struct reading reading = { 0 };

	assert_true(try_read(&reading));
	return reading;
}

TEST(the_count_is_the_offset_plus_the_counter_before_the_index)
{
	reset();
	page.offset = 1000;
	hardware_value = 234;
	assert_int_equal(read_page().raw, 1234);
	assert_int_equal(counter_asked, 2);
	/* Intel's fixed counters. */
	page.index = (1U << 30) + 2;
	read_page();
	assert_int_equal(counter_asked, (1U << 30) + 1);
}

TEST(a_counter_with_its_top_bit_set_is_negative_at_every_width)
{
	for (unsigned width = 32; width <= 64; width += 8) {
		uint64_t mask = UINT64_MAX >> (64 - width);

		reset();
		page.pmc_width = (uint16_t)width;
		page.offset = 5000000;
		hardware_value = -(uint64_t)1000 & mask;
		assert_int_equal(read_page().raw, 4999000);
		/* Bits above the width may hold anything. */
		hardware_value = 7 | ~mask;
		assert_int_equal(read_page().raw, 5000007);
	}
}

TEST(without_an_index_or_the_right_it_declines)
{
	struct reading reading;

	reset();
	page.index = 0;
	assert_false(try_read(&reading));
	reset();
	page.cap_user_rdpmc = 0;
	assert_false(try_read(&reading));
	assert_int_equal(counter_reads, 0);
}

static void move_to_another_counter(void)
{
	page.lock += 2;
	page.index = 1;
	page.offset = 900;
	hardware_value = 11;
}

static void switch_out(void)
{
	page.lock += 2;
	page.index = 0;
}

TEST(an_update_in_the_middle_starts_it_again)
{
	struct reading reading;

	reset();
	hardware_value = 800;
	interrupt = move_to_another_counter;
	assert_int_equal(read_page().raw, 911);
	assert_true(counter_reads == 2 && counter_asked == 0);
	interrupt = switch_out;
	assert_false(try_read(&reading));
}

TEST(times_are_extrapolated_even_where_the_product_overflows)
{
	reset();
	page.cap_user_time = 1;
	page.time_running = 200;
	page.time_mult = 0xd1234567;
	page.time_shift = 31;
	clock_value = 0x0123456789abcdef;
	page.time_offset = 77 - (uint64_t)((unsigned __int128)clock_value * page.time_mult >> 31);
	assert_true(read_page().enabled == 577 && read_page().running == 277);
}

TEST(a_short_clock_may_have_wrapped)
{
	reset();
	page.cap_user_time = page.cap_user_time_short = 1;
	page.time_mult = 3 << 10;
	page.time_shift = 10;
	page.time_mask = UINT32_MAX;
	page.time_cycles = 0xfffffff0;
	page.time_offset = -3 * page.time_cycles;
	clock_value = 0x10;
	assert_int_equal(read_page().enabled, 500 + 3 * 0x20);
	assert_true(clock_may_wrap(&page));
	page.time_mask = BIT(56) - 1;
	assert_false(clock_may_wrap(&page));
}

TEST(without_a_clock_a_multiplexed_count_is_left_to_the_kernel)
{
	struct reading reading;

	reset();
	assert_int_equal(read_page().enabled, 500);
	assert_false(user_read_with(&page, LONG_CLOCK, fake_counter, fake_clock, &reading));
	page.time_running = 499;
	assert_false(try_read(&reading));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_count_is_the_offset_plus_the_counter_before_the_index),
		cmocka_unit_test(a_counter_with_its_top_bit_set_is_negative_at_every_width),
		cmocka_unit_test(without_an_index_or_the_right_it_declines),
		cmocka_unit_test(an_update_in_the_middle_starts_it_again),
		cmocka_unit_test(times_are_extrapolated_even_where_the_product_overflows),
		cmocka_unit_test(a_short_clock_may_have_wrapped),
		cmocka_unit_test(without_a_clock_a_multiplexed_count_is_left_to_the_kernel),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
