/* Where a JIT's function on x86-64 finds its caller, at the instructions where that is hard. */
#include <unistd.h>

#include "support/check.h"
#include "unwind/callchain.h"
#include "unwind/walker.h"

enum {
	RCX = 2,
	STACK_START = 0x7000000,
	/* Of the frame that the frame pointer is at. Its record ends the stack. */
	RECORD = 6,
	FP = STACK_START + 8 * RECORD,
	/* Return addresses, as offsets into the code. */
	NEAR = 0x100,
	FAR = 0x200,
	CUT = 0
};

struct moment {
	const char *code;
	size_t size;
	uint64_t words[RECORD];
	int pid;
	uint64_t rcx; /* as an offset into the code */
};

#define AT(text, ...) ((struct moment){ text, sizeof(text) - 1, { __VA_ARGS__ }, getpid(), 0 })

/* The offset of the leaf's caller, or CUT if the stack has none. */
static uint64_t caller_at(struct moment moment)
{
	static uint8_t text[1024];
	static uint64_t entries[WALK_MOST_ENTRIES];
	const uint64_t start = (uintptr_t)text;
	const struct code code = { .id = 1, .is_generated = true };
	const struct code_region region = { start, start + sizeof(text), start, &code };
	uint64_t words[RECORD + 4] = { [RECORD] = FP + 16, start + FAR };
	struct registers registers = { 0 };
	struct walk_input input = { &(struct code_map){ .regions = &region, .count = 1 },
				    &registers,
				    { STACK_START, (uint8_t *)words, sizeof(words) },
				    moment.pid };
	struct walker walker;
	size_t count;

	memset(text, 0xcc, sizeof(text));
	memcpy(text, moment.code, moment.size);
	for (size_t i = 0; i < RECORD; i++)
		words[i] = moment.words[i] + (moment.words[i] == NEAR ? start : 0);
	registers_set(&registers, arch_x86_64.pc, start);
	registers_set(&registers, arch_x86_64.sp, STACK_START);
	registers_set(&registers, arch_x86_64.fp, FP);
	registers_set(&registers, RCX, moment.rcx ? start + moment.rcx : 0);
	assert_ok(walker_init(&walker, &arch_x86_64));
	walker_walk(&walker, &input, entries, &count);
	walker_deinit(&walker);
	return entries[2] == CALLCHAIN_TRUNCATED ? CUT : entries[2] + 1 - start;
}

TEST(prologues_keep_the_caller)
{
	/* test %eax, %eax; jne; push %rbp */
	assert_int_equal(caller_at(AT("\x85\xc0\x75\x10\x55", NEAR)), NEAR);
	/* call to: pop %r15; push %rbp */
	assert_int_equal(caller_at(AT("\xe8\1\0\0\0\xcc\x41\x5f\x55", NEAR)), NEAR);
	/* mov %rsp, %rbp */
	assert_int_equal(caller_at(AT("\x48\x8b\xec", FP, NEAR)), NEAR);
	/* mov %rbp, 16(%rsp); mov %rsp, %rbp; add $16, %rbp */
	assert_int_equal(
		caller_at(AT("\x48\x89\x6c\x24\x10\x48\x8b\xec\x48\x83\xc5\x10", 0, 0, 0, NEAR)),
		NEAR);
	/* mov %rsp, %rbp; add $16, %rbp */
	assert_int_equal(caller_at(AT("\x48\x8b\xec\x48\x83\xc5\x10", 0, 0, FP, NEAR)), NEAR);
}

TEST(epilogues_and_stubs_keep_the_caller)
{
	/* ret $16 */
	assert_int_equal(caller_at(AT("\xc2\x10\x00", NEAR)), NEAR);
	/* pop %rcx; add %rbx, %rsp; push %rcx; ret */
	assert_int_equal(caller_at(AT("\x59\x48\x03\xe3\x51\xc3", NEAR)), NEAR);
	/* mov (%rsi), %rbx; jmp *64(%rbx) */
	assert_int_equal(caller_at(AT("\x48\x8b\x1e\xff\x63\x40", NEAR)), NEAR);
}

static uint64_t caller_with_near_in_rcx(struct moment moment)
{
	moment.rcx = NEAR;
	return caller_at(moment);
}

TEST(a_return_address_in_a_register_keeps_the_caller)
{
	/* add %rbx, %rsp; push %rcx; ret */
	assert_int_equal(caller_with_near_in_rcx(AT("\x48\x03\xe3\x51\xc3", 0)), NEAR);
	/* push %rcx; ret */
	assert_int_equal(caller_with_near_in_rcx(AT("\x51\xc3", 0)), NEAR);
	/* push %rcx; call *%rcx; leave */
	assert_int_equal(caller_with_near_in_rcx(AT("\x51\xff\xd1\xc9", 0)), FAR);
}

TEST(a_stale_return_address_is_no_caller)
{
	/* A loop with its way out, and then: mov %rbp, %rsp */
	assert_int_equal(caller_at(AT("\x74\x02\xeb\xfc\x48\x8b\xe5", NEAR)), FAR);
	/* call to: push %rbp */
	assert_int_equal(caller_at(AT("\xe8\1\0\0\0\xcc\x55", NEAR)), FAR);
	/* add $48, %rsp; pop %rbp */
	assert_int_equal(caller_at(AT("\x48\x83\xc4\x30\x5d", NEAR)), FAR);
}

TEST(doubt_cuts_the_stack)
{
	struct moment unreadable = AT("\xc3", NEAR);

	unreadable.pid = 0;
	assert_int_equal(caller_at(unreadable), CUT);
	/* After sub $24, %rsp, in a process that has ended since. */
	unreadable = AT("\x48\x89\x6c\x24\x10", 0, 0, 0, NEAR);
	unreadable.pid = 0;
	assert_int_equal(caller_at(unreadable), CUT);
	/* An endless loop. */
	assert_int_equal(caller_at(AT("\xeb\xfe", NEAR)), CUT);
	assert_int_equal(caller_at(AT("\xeb\xfe", 0)), FAR);
}

TEST(a_frame_that_only_saved_the_interpreters_pointer_cuts_the_stack)
{
	/* call; the interpreter's note is the stack pointer, or its distance in words */
	assert_int_equal(caller_at(AT("\xe8\0\0\0\0", 0, FP, NEAR, 0, STACK_START + 24)), CUT);
	assert_int_equal(caller_at(AT("\xe8\0\0\0\0", 0, FP, NEAR, 0, (uint64_t)-3)), CUT);
	assert_int_equal(caller_at(AT("\xe8\0\0\0\0", 0, FP, NEAR, 0, 0)), FAR);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(prologues_keep_the_caller),
		cmocka_unit_test(epilogues_and_stubs_keep_the_caller),
		cmocka_unit_test(a_return_address_in_a_register_keeps_the_caller),
		cmocka_unit_test(a_stale_return_address_is_no_caller),
		cmocka_unit_test(doubt_cuts_the_stack),
		cmocka_unit_test(a_frame_that_only_saved_the_interpreters_pointer_cuts_the_stack),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
