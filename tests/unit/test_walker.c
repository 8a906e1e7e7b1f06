/* Where and how a walk ends, on made-up stacks of frame pointers, for both architectures. */
#include "support/check.h"
#include "unwind/callchain.h"
#include "unwind/sample.h"

enum {
	CODE_START = 0x10000,
	CODE_END = 0x20000,
	STACK_START = 0x7000000
};

struct frame_record {
	uint64_t caller_fp, return_address;
};

static const struct arch *const arches[] = { &arch_x86_64, &arch_arm64 };
static struct frame_record records[2000];
static uint64_t entries[WALK_MOST_ENTRIES];

static uint64_t address_of_record(size_t frame)
{
	return STACK_START + frame * sizeof(*records);
}

/* Frame N is at CODE_START + 4N, and the outermost has a record of zeros. */
static void make_stack(size_t depth)
{
	memset(records, 0, sizeof(records));
	for (size_t i = 1; i < depth; i++)
		records[i - 1] = (struct frame_record){ address_of_record(i), CODE_START + 4 * i };
}

static void assert_walk(size_t stack_size, enum walk_end expected_end, size_t expected_depth)
{
	const struct code code = { .id = 1, .is_generated = true };
	const struct code_region region = { CODE_START, CODE_END, CODE_START, &code };

	for (size_t a = 0; a < COUNT_OF(arches); a++) {
		struct registers registers = { 0 };
		struct walk_input input = { &(struct code_map){ .regions = &region, .count = 1 },
					    &registers,
					    { STACK_START, (uint8_t *)records, stack_size },
					    0 };
		struct walker walker;
		size_t count;

		registers_set(&registers, arches[a]->pc, CODE_START);
		registers_set(&registers, arches[a]->sp, STACK_START);
		registers_set(&registers, arches[a]->fp, STACK_START);
		assert_ok(walker_init(&walker, arches[a]));
		assert_int_equal(walker_walk(&walker, &input, entries, &count), expected_end);
		walker_deinit(&walker);
		assert_int_equal(callchain_is_truncated(entries, count),
				 expected_end != WALK_WHOLE);
		assert_int_equal(count, 1 + expected_depth + (expected_end != WALK_WHOLE));
		assert_int_equal(entries[0], PERF_CONTEXT_USER);
		for (size_t i = 0; i < expected_depth; i++)
			assert_int_equal(entries[1 + i], CODE_START + 4 * i - (i > 0));
	}
}

TEST(is_whole_up_to_the_limit)
{
	make_stack(WALK_MOST_FRAMES);
	assert_walk(sizeof(records), WALK_WHOLE, 1024);
}

TEST(is_marked_past_the_limit)
{
	make_stack(WALK_MOST_FRAMES + 1);
	assert_walk(sizeof(records), WALK_TOO_DEEP, 1024);
}

TEST(is_marked_where_the_copy_ends)
{
	make_stack(100);
	assert_walk(0, WALK_OUT_OF_STACK, 1);
	assert_walk(10 * sizeof(*records) - 1, WALK_OUT_OF_STACK, 10);
	assert_walk(10 * sizeof(*records), WALK_OUT_OF_STACK, 11);
}

TEST(does_not_follow_a_cycle)
{
	make_stack(100);
	records[5].caller_fp = address_of_record(5);
	assert_walk(sizeof(records), WALK_IN_GENERATED_CODE, 7);
}

TEST(leaves_out_a_caller_outside_all_code)
{
	make_stack(100);
	records[5].return_address = CODE_END + 4;
	assert_walk(sizeof(records), WALK_IN_GENERATED_CODE, 6);
}

TEST(takes_no_frame_pointer_of_zero_for_the_end_of_generated_code)
{
	make_stack(100);
	records[5].caller_fp = 0;
	assert_walk(sizeof(records), WALK_IN_GENERATED_CODE, 7);
}

TEST(gives_only_the_leaf_of_a_32_bit_arm_thread)
{
	const struct perf_event_attr attr = { .sample_regs_user = arch_arm64.perf_register_mask };
	const uint64_t values[REGISTER_COUNT] = {
		[29] = STACK_START, CODE_START + 4, STACK_START, CODE_START
	};
	const struct code code = { .id = 1, .is_generated = true };
	const struct code_region region = { CODE_START, CODE_END, CODE_START, &code };
	const struct tacho_record record = {
		.sample = { .user_registers = { .abi = PERF_SAMPLE_REGS_ABI_32, .values = values },
			    .user_stack = { .data = (void *)records, .size = sizeof(records) } }
	};
	struct walker walker;
	size_t count;

	make_stack(100);
	assert_ok(walker_init(&walker, &arch_arm64));
	assert_int_equal(walk_sample(&walker, &(struct code_map){ .regions = &region, .count = 1 },
				     &record, &attr, false, entries, &count),
			 WALK_IN_FOREIGN_CODE);
	walker_deinit(&walker);
	assert_int_equal(count, 3);
	assert_int_equal(entries[1], CODE_START);
	assert_true(callchain_is_truncated(entries, count));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(is_whole_up_to_the_limit),
		cmocka_unit_test(is_marked_past_the_limit),
		cmocka_unit_test(is_marked_where_the_copy_ends),
		cmocka_unit_test(gives_only_the_leaf_of_a_32_bit_arm_thread),
		cmocka_unit_test(does_not_follow_a_cycle),
		cmocka_unit_test(takes_no_frame_pointer_of_zero_for_the_end_of_generated_code),
		cmocka_unit_test(leaves_out_a_caller_outside_all_code),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
