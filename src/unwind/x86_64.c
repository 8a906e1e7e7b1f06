/* Registers, calls and signal frames on x86-64. */
#include "unwind/x86.h"
#include "unwind/x86_64_ahead.h"

enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	RIP
};

enum {
	PROLOGUE_WORDS = 8 /* the most that a JIT puts on the stack before it links a frame */
};

static const uint8_t dwarf_by_perf_number[] = {
	RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP, [16] = R8, R9, R10, R11, R12, R13, R14, R15
};
static const uint8_t signal_context_order[] = { R8,  R9,  R10, R11, R12, R13, R14, R15, RDI,
						RSI, RBP, RBX, RDX, RAX, RCX, RSP, RIP };

/* mov $15, %rax; syscall */
static const struct signal_return signal_return = { "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 9, 40,
						    0 };

static bool ends_in_syscall(const uint8_t before[CALL_WINDOW])
{
	return before[CALL_WINDOW - 2] == 0x0f && before[CALL_WINDOW - 1] == 0x05;
}

static bool return_through(const struct bare_leaf *leaf, uint64_t slot)
{
	uint64_t address;

	if (!stack_read(leaf->stack, slot, &address) || !leaf->follows_call(leaf->context, address))
		return false;
	registers_set(leaf->registers, RIP, address);
	registers_set(leaf->registers, RSP, slot + 8);
	return true;
}

/* The stack pointer is then only a lower bound, which does for a caller with a frame pointer. */
static bool return_by_register(const struct bare_leaf *leaf, uint8_t number)
{
	static const uint8_t first_eight[] = { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI };
	uint64_t address;

	if (!registers_get(leaf->registers, number < 8 ? first_eight[number] : number, &address) ||
	    !leaf->follows_call(leaf->context, address))
		return false;
	leaf->registers->values[RIP] = address;
	leaf->registers->known &= BIT(RIP) | BIT(RBP);
	return true;
}

static bool step_as_foreseen(const struct bare_leaf *leaf, struct outlook outlook)
{
	struct registers *registers = leaf->registers;
	uint64_t sp = registers->values[RSP], fp = registers->values[RBP];

	if (outlook.kind == AHEAD_RETURNS_BY_REGISTER)
		return return_by_register(leaf, outlook.return_register);
	if (outlook.kind != AHEAD_RETURNS ||
	    (outlook.fp_slot && !stack_read(leaf->stack, outlook.fp_slot, &fp)) ||
	    !return_through(leaf, outlook.return_slot))
		return false;
	registers->values[RBP] = fp;
	/* What lay above the return address may have been the caller's registers. */
	if (outlook.return_slot != sp)
		registers->known &= BIT(RIP) | BIT(RSP) | BIT(RBP);
	return true;
}

static struct outlook look_ahead(const struct bare_leaf *leaf)
{
	const uint64_t *values = leaf->registers->values;

	return x86_look_ahead(leaf, values[RIP], values[RSP], values[RBP]);
}

/* Between push %rbp and mov %rsp, %rbp. */
static bool step_after_push(const struct bare_leaf *leaf)
{
	const uint64_t *values = leaf->registers->values;
	uint64_t top;

	return stack_read(leaf->stack, values[RSP], &top) && top == values[RBP] &&
	       return_through(leaf, values[RSP] + 8);
}

static enum leaf_step step_unlinked_in_file(const struct bare_leaf *leaf)
{
	uint64_t sp = leaf->registers->values[RSP];
	struct outlook outlook = look_ahead(leaf);

	if (outlook.frames_caller && return_through(leaf, outlook.return_slot - 8))
		return LEAF_STEPPED_TO_UNLINKED;
	if (step_as_foreseen(leaf, outlook))
		return LEAF_STEPPED;
	/*
	 * The ABI puts every return address 8 bytes off a 16-byte boundary, and a function with a
	 * frame keeps its stack pointer on one. So a stale return address among the locals is not
	 * taken for a live one.
	 */
	if (outlook.kind != AHEAD_HAS_FRAME &&
	    (sp % 16 ? return_through(leaf, sp) : step_after_push(leaf)))
		return LEAF_STEPPED;
	return LEAF_IS_LINKED;
}

/* Among the first words of the stack, short of the frame pointer. */
static bool may_have_return_address(const struct bare_leaf *leaf, unsigned words)
{
	uint64_t at = leaf->registers->values[RSP], fp = leaf->registers->values[RBP], word;

	for (; words-- && at != fp && stack_read(leaf->stack, at, &word); at += 8)
		if (leaf->follows_call(leaf->context, word))
			return true;
	return false;
}

static bool may_hold_return_address(const struct bare_leaf *leaf)
{
	uint64_t value;

	for (unsigned number = RAX; number <= R15; number++)
		if (registers_get(leaf->registers, number, &value) &&
		    leaf->follows_call(leaf->context, value))
			return true;
	return false;
}

/* V8 and HotSpot take the return address off the stack while they move the stack pointer. */
static bool step_if_in_register(const struct bare_leaf *leaf)
{
	if (!may_hold_return_address(leaf))
		return false;
	struct outlook outlook = look_ahead(leaf);

	return outlook.kind == AHEAD_RETURNS_BY_REGISTER && step_as_foreseen(leaf, outlook);
}

/* Reading generated code takes a system call, so that is done only in case of doubt. */
static enum leaf_step step_unlinked_in_generated(const struct bare_leaf *leaf)
{
	const uint64_t *values = leaf->registers->values;

	if (values[RSP] != values[RBP] && !may_have_return_address(leaf, PROLOGUE_WORDS))
		return step_if_in_register(leaf) ? LEAF_STEPPED : LEAF_IS_LINKED;
	struct outlook outlook = look_ahead(leaf);

	if (outlook.kind == AHEAD_HAS_FRAME)
		return LEAF_IS_LINKED;
	if (step_as_foreseen(leaf, outlook) || step_after_push(leaf))
		return LEAF_STEPPED;
	/* Code that cannot be read may be a prologue that has already moved the stack pointer. */
	unsigned words = leaf_read_code(leaf, values[RIP], &(uint8_t){ 0 }, 1) ? 1 : PROLOGUE_WORDS;

	return may_have_return_address(leaf, words) ? LEAF_IS_UNCLEAR : LEAF_IS_LINKED;
}

static enum leaf_step step_unlinked(const struct bare_leaf *leaf)
{
	return leaf->region->code->is_generated ? step_unlinked_in_generated(leaf)
						: step_unlinked_in_file(leaf);
}

static bool step_frameless(const struct bare_leaf *frame)
{
	if (!may_have_return_address(frame, 1))
		return false;
	struct outlook outlook = look_ahead(frame);

	return outlook.kind == AHEAD_RETURNS && !outlook.fp_slot &&
	       outlook.return_slot == frame->registers->values[RSP] &&
	       return_through(frame, outlook.return_slot);
}

static bool owns_frame(const struct bare_leaf *frame)
{
	const uint64_t *values = frame->registers->values;

	return x86_pops_frame(frame, values[RIP], values[RSP], values[RBP]);
}

static uint64_t address_mask(void)
{
	return UINT64_MAX;
}

const struct arch arch_x86_64 = {
	.elf_machine = EM_X86_64,
	.word_size = 8,
	.pc = RIP,
	.sp = RSP,
	.fp = RBP,
	.link = NO_REGISTER,
	.preserved_registers =
		BIT(RBX) | BIT(RBP) | BIT(RSP) | BIT(R12) | BIT(R13) | BIT(R14) | BIT(R15),
	.syscall_register = RAX,
	.clone_syscall = 56,
	.narrow = &arch_i386,
	.perf_register_mask = 0xff01ff,
	.dwarf_by_perf_number = dwarf_by_perf_number,
	.signal_returns = &signal_return,
	.signal_return_count = 1,
	.signal_context_order = signal_context_order,
	.signal_context_count = COUNT_OF(signal_context_order),
	.describe = x86_64_describe,
	.pushed_by_plt = x86_pushed_by_plt,
	.ends_in_call = x86_ends_in_call,
	.ends_in_syscall = ends_in_syscall,
	.step_unlinked = step_unlinked,
	.step_frameless = step_frameless,
	.owns_frame = owns_frame,
	.is_new_thread = x86_is_new_thread,
	.address_mask = address_mask,
};
