/* The evaluator of DWARF expressions: each operation, its limits, and malformed input. */
#include <dwarf.h>

#include "base/scoped.h"
#include "support/check.h"
#include "unwind/cfi_row.h"
#include "unwind/expression.h"

enum {
	STACK_START = 0x1000
};

static const uint64_t words[] = { 0x1122334455667788, 42 };
static const struct stack stack = { STACK_START, (const uint8_t *)words, sizeof(words) };
static const struct registers registers = { { [0] = 5, [7] = STACK_START, [31] = 31, [32] = 32 },
					    BIT(0) | BIT(7) | BIT(31) | BIT(32) };

static enum evaluation evaluate(const uint8_t *code, size_t size, const uint64_t *cfa,
				uint64_t *result)
{
	scoped_memory void *copy = exact_copy(code, size);

	return expression_evaluate(cursor_over(copy, size), &registers, &stack, 8, cfa, result);
}

#define CODE(...) (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ })
#define N(small) DW_OP_const1s, (uint8_t)(small)

#define assert_gives(expected, ...)                                                      \
	do {                                                                             \
		uint64_t result;                                                         \
		assert_int_equal(evaluate(CODE(__VA_ARGS__), NULL, &result), EVALUATED); \
		assert_int_equal(result, (uint64_t)(expected));                          \
	} while (0)

#define assert_ends(outcome, ...) \
	assert_int_equal(evaluate(CODE(__VA_ARGS__), NULL, &(uint64_t){ 0 }), outcome)

TEST(constants)
{
	assert_gives(0, DW_OP_lit0);
	assert_gives(31, DW_OP_lit31, DW_OP_nop);
	assert_gives(0xfe, DW_OP_const1u, 0xfe);
	assert_gives(-2, DW_OP_const1s, 0xfe);
	assert_gives(0xfffe, DW_OP_const2u, 0xfe, 0xff);
	assert_gives(-2, DW_OP_const2s, 0xfe, 0xff);
	assert_gives(0xfffffffe, DW_OP_const4u, 0xfe, 0xff, 0xff, 0xff);
	assert_gives(-2, DW_OP_const4s, 0xfe, 0xff, 0xff, 0xff);
	assert_gives(0x8807060504030201, DW_OP_const8u, 1, 2, 3, 4, 5, 6, 7, 0x88);
	assert_gives(0x8807060504030201, DW_OP_const8s, 1, 2, 3, 4, 5, 6, 7, 0x88);
	assert_gives(12857, DW_OP_constu, 0xb9, 0x64);
	assert_gives(-129, DW_OP_consts, 0xff, 0x7e);
}

TEST(arithmetic)
{
	assert_gives(7, N(-7), DW_OP_abs);
	assert_gives(7, N(7), DW_OP_abs);
	assert_gives(-7, N(7), DW_OP_neg);
	assert_gives(-8, N(7), DW_OP_not);
	assert_gives(8, N(12), N(10), DW_OP_and);
	assert_gives(14, N(12), N(10), DW_OP_or);
	assert_gives(6, N(12), N(10), DW_OP_xor);
	assert_gives(22, N(12), N(10), DW_OP_plus);
	assert_gives(2, N(12), N(10), DW_OP_minus);
	assert_gives(-120, N(-12), N(10), DW_OP_mul);
	assert_gives(-3, N(-7), N(2), DW_OP_div);
	assert_gives(2, N(12), N(10), DW_OP_mod);
	assert_gives(129, N(1), DW_OP_plus_uconst, 0x80, 0x01);
	assert_gives(24, N(3), N(3), DW_OP_shl);
	assert_gives(15, N(-1), N(60), DW_OP_shr);
	assert_gives(-4, N(-16), N(2), DW_OP_shra);
}

TEST(arithmetic_that_c_leaves_undefined)
{
	assert_gives(0, N(1), N(64), DW_OP_shl);
	assert_gives(0, N(-1), N(64), DW_OP_shr);
	assert_gives(-1, N(-16), N(100), DW_OP_shra);
	assert_gives(INT64_MIN, N(1), N(63), DW_OP_shl, N(-1), DW_OP_div);
	assert_gives(INT64_MIN, N(1), N(63), DW_OP_shl, DW_OP_abs);
	assert_ends(MALFORMED, N(1), N(0), DW_OP_div);
	assert_ends(MALFORMED, N(1), N(0), DW_OP_mod);
}

TEST(comparisons_are_signed)
{
	for (int a = -1; a <= 1; a++) {
		assert_gives(a == 0, N(a), N(0), DW_OP_eq);
		assert_gives(a != 0, N(a), N(0), DW_OP_ne);
		assert_gives(a < 0, N(a), N(0), DW_OP_lt);
		assert_gives(a <= 0, N(a), N(0), DW_OP_le);
		assert_gives(a > 0, N(a), N(0), DW_OP_gt);
		assert_gives(a >= 0, N(a), N(0), DW_OP_ge);
	}
}

TEST(the_operand_stack)
{
	assert_gives(9, N(3), DW_OP_dup, DW_OP_mul);
	assert_gives(1, N(1), N(2), DW_OP_drop);
	assert_gives(1, N(1), N(2), DW_OP_over);
	assert_gives(1, N(1), N(2), N(3), DW_OP_pick, 2);
	assert_gives(4, N(1), N(5), DW_OP_swap, DW_OP_minus);
	assert_gives(2, N(1), N(2), N(3), DW_OP_rot);
	assert_gives(1, N(1), N(2), N(3), DW_OP_rot, DW_OP_drop);
	assert_gives(3, N(1), N(2), N(3), DW_OP_rot, DW_OP_drop, DW_OP_drop);
}

TEST(branches)
{
	assert_gives(1, N(1), DW_OP_skip, 1, 0, DW_OP_lit2);
	assert_gives(1, N(1), N(1), DW_OP_bra, 1, 0, DW_OP_lit2);
	assert_gives(2, N(1), N(0), DW_OP_bra, 1, 0, DW_OP_lit2);
	assert_gives(0, N(9), DW_OP_lit1, DW_OP_minus, DW_OP_dup, DW_OP_bra, (uint8_t)-6, 0xff);
}

TEST(registers_memory_and_the_cfa)
{
	uint64_t sum;

	assert_gives(3, DW_OP_breg0, 0x7e);
	assert_gives(32, DW_OP_breg31, 1);
	assert_gives(34, DW_OP_bregx, 32, 2);
	assert_gives(42, DW_OP_breg7, 8, DW_OP_deref);
	assert_gives(0x7788, DW_OP_breg7, 0, DW_OP_deref_size, 2);
	assert_ends(NEEDS_REGISTER, DW_OP_breg1, 0);
	assert_ends(NEEDS_REGISTER, DW_OP_bregx, 64, 0);
	assert_ends(NEEDS_MEMORY, DW_OP_breg7, 9, DW_OP_deref);
	assert_ends(NEEDS_MEMORY, DW_OP_breg7, 0x7f, DW_OP_deref);
	assert_int_equal(evaluate(CODE(N(2), DW_OP_plus), &(uint64_t){ 40 }, &sum), EVALUATED);
	assert_int_equal(sum, 42);
}

TEST(malformed_or_endless)
{
	uint8_t pushes[33];
	uint64_t top;

	assert_ends(MALFORMED, DW_OP_nop);
	assert_ends(MALFORMED, N(1), DW_OP_plus);
	assert_ends(MALFORMED, N(1), DW_OP_swap);
	assert_ends(MALFORMED, N(1), N(2), DW_OP_rot);
	assert_ends(MALFORMED, N(1), DW_OP_pick, 1);
	assert_ends(MALFORMED, DW_OP_const4u, 1, 2, 3);
	assert_ends(MALFORMED, DW_OP_constu, 0x80);
	assert_ends(MALFORMED, N(1), N(2), DW_OP_call_frame_cfa);
	assert_ends(MALFORMED, N(1), DW_OP_skip, 1, 0);
	assert_ends(MALFORMED, N(1), DW_OP_skip, (uint8_t)-6, 0xff);
	assert_ends(MALFORMED, N(1), DW_OP_skip, (uint8_t)-3, 0xff);
	memset(pushes, DW_OP_lit1, sizeof(pushes));
	assert_int_equal(evaluate(pushes, 32, NULL, &top), EVALUATED);
	assert_int_equal(evaluate(pushes, sizeof(pushes), NULL, &top), MALFORMED);
}

TEST(the_most_steps)
{
	uint8_t code[513];
	uint64_t top;

	memset(code, DW_OP_nop, sizeof(code));
	code[0] = DW_OP_lit1;
	assert_int_equal(evaluate(code, 512, NULL, &top), EVALUATED);
	assert_int_equal(evaluate(code, 513, NULL, &top), MALFORMED);
}

TEST(the_most_remembered_states)
{
	uint8_t program[9] = { 0 };
	struct cfi_entry entry = { .end = 1, .initial_program = cursor_over(program, 0) };
	struct cfi_row row;

	memset(program, DW_CFA_remember_state, sizeof(program));
	entry.program = cursor_over(program, 8);
	assert_true(cfi_row_at(&entry, 0, &row));
	entry.program = cursor_over(program, 9);
	assert_false(cfi_row_at(&entry, 0, &row));
}

TEST(random_bytes_are_survived)
{
	size_t outcomes[MALFORMED + 1] = { 0 };
	uint64_t seed = 0, result;

	for (int round = 0; round < 200000; round++) {
		uint8_t code[8];

		for (size_t i = 0; i < sizeof(code); i++)
			code[i] = (uint8_t)random_below(&seed, i % 2 ? 0x40 : DW_OP_nop + 1);
		outcomes[evaluate(code, random_below(&seed, sizeof(code) + 1), &seed, &result)]++;
	}
	for (size_t i = 0; i < COUNT_OF(outcomes); i++)
		assert_true(outcomes[i] > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(constants),
		cmocka_unit_test(arithmetic),
		cmocka_unit_test(arithmetic_that_c_leaves_undefined),
		cmocka_unit_test(comparisons_are_signed),
		cmocka_unit_test(the_operand_stack),
		cmocka_unit_test(branches),
		cmocka_unit_test(registers_memory_and_the_cfa),
		cmocka_unit_test(malformed_or_endless),
		cmocka_unit_test(the_most_steps),
		cmocka_unit_test(the_most_remembered_states),
		cmocka_unit_test(random_bytes_are_survived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
