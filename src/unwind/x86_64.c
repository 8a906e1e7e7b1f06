/* Registers, calls and signal frames on x86-64. */
#include "unwind/arch.h"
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
	LOOKAHEAD = 32,	    /* bytes of code */
	PROLOGUE_WORDS = 8, /* the most that a JIT puts on the stack before it links a frame */
	RET = 0xc3
};

#define R10_FROM_SP "\x4c\x8d\x54\x24\x08"	    /* lea 8(%rsp), %r10 */
#define PUSH_FROM_R10 "\x41\xff\x72\xf8"	    /* push -8(%r10) */
#define SP_FROM_R10 "\x49\x8d\x62\xf8"		    /* lea -8(%r10), %rsp */
#define RESERVE_WORD "\x48\x83\xec\x08"		    /* sub $8, %rsp */
#define DROP_WORD_AND_RETURN "\x48\x83\xc4\x08\xc3" /* add $8, %rsp; ret */

static const uint8_t dwarf_by_perf_number[] = {
	RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP, [16] = R8, R9, R10, R11, R12, R13, R14, R15
};
static const uint8_t signal_context_order[] = { R8,  R9,  R10, R11, R12, R13, R14, R15, RDI,
						RSI, RBP, RBX, RDX, RAX, RCX, RSP, RIP };

/* The length of "call r/m64" from its opcode on. */
static size_t indirect_call_size(uint8_t modrm, uint8_t sib)
{
	static const size_t displacement_sizes[] = { 0, 1, 4, 0 };
	unsigned mode = modrm >> 6, base = modrm & 7;
	bool has_sib = mode != 3 && base == 4;

	if (mode == 0 && (has_sib ? sib & 7U : base) == 5)
		return 2 + has_sib + 4;
	return 2 + has_sib + displacement_sizes[mode];
}

static bool ends_in_call(const uint8_t before[CALL_WINDOW], int64_t *distance)
{
	int32_t relative = 0;
	bool is_call = before[CALL_WINDOW - 5] == 0xe8;

	if (is_call)
		memcpy(&relative, before + CALL_WINDOW - 4, sizeof(relative));
	*distance = relative;
	for (size_t size = 2; size < CALL_WINDOW && !is_call; size++) {
		const uint8_t *call = before + CALL_WINDOW - size;

		is_call = call[0] == 0xff && (call[1] & 0x38) == 0x10 &&
			  indirect_call_size(call[1], size > 2 ? call[2] : 0) == size;
	}
	return is_call;
}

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

/* The header of a lazy PLT: push GOT+8(%rip), then jmp *GOT+16(%rip). */
static bool is_plt_header(const struct bare_leaf *leaf, uint64_t file_offset)
{
	uint8_t code[8];

	return elf_read(leaf->region->code->elf, file_offset, code, sizeof(code)) &&
	       memcmp(code, "\xff\x35", 2) == 0 && memcmp(code + 6, "\xff\x25", 2) == 0;
}

/* How many words a lazy PLT has pushed at this instruction. Some linkers give it no CFI. */
static unsigned words_pushed_by_plt(const struct bare_leaf *leaf, uint64_t file_offset,
				    const uint8_t code[5])
{
	int32_t distance;

	memcpy(&distance, code + 1, sizeof(distance));
	if (code[0] == 0xe9)
		return is_plt_header(leaf, file_offset + 5 + (uint64_t)distance);
	if (code[0] != 0xff)
		return 0;
	return is_plt_header(leaf, file_offset) ? 1 : 2 * is_plt_header(leaf, file_offset - 6);
}

/* Whether `closing` is ahead. After a return or an `opening` it would be another function's. */
static bool is_between(const uint8_t code[LOOKAHEAD], const char *opening, const char *closing)
{
	const uint8_t *found = memmem(code, LOOKAHEAD, closing, strlen(closing));
	size_t distance = found ? (size_t)(found - code) : 0;

	return found && !memchr(code, RET, distance) &&
	       !memmem(code, distance, opening, strlen(opening));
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

static bool step_out_of_idiom(const struct bare_leaf *leaf)
{
	const uint64_t *values = leaf->registers->values;
	uint64_t sp = values[RSP], file_offset = region_file_offset(leaf->region, values[RIP]);
	uint8_t code[4 + LOOKAHEAD] = { 0 };

	elf_read(leaf->region->code->elf, file_offset, code, sizeof(code));
	unsigned pushed = words_pushed_by_plt(leaf, file_offset, code);

	if (pushed)
		return return_through(leaf, sp + 8 * (uint64_t)pushed);
	/* While GCC realigns the stack, and while it undoes that, only r10 has the CFA. */
	if ((is_between(code, R10_FROM_SP, PUSH_FROM_R10) || memcmp(code, SP_FROM_R10, 4) == 0) &&
	    return_through(leaf, values[R10] - 8))
		return true;
	/* _init and _fini make no frame. */
	if (memcmp(code, RESERVE_WORD, 4) == 0 &&
	    is_between(code + 4, RESERVE_WORD, DROP_WORD_AND_RETURN) && return_through(leaf, sp))
		return true;
	return sp % 16 == 0 && is_between(code, RESERVE_WORD, DROP_WORD_AND_RETURN) &&
	       return_through(leaf, sp + 8);
}

static enum leaf_step step_unlinked_in_file(const struct bare_leaf *leaf)
{
	uint64_t sp = leaf->registers->values[RSP];

	if (step_out_of_idiom(leaf))
		return LEAF_STEPPED;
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

static bool owns_frame(const struct bare_leaf *frame)
{
	const uint64_t *values = frame->registers->values;

	return x86_pops_frame(frame, values[RIP], values[RSP], values[RBP]);
}

/* glibc ends the CFI before the system call, since none could suit both parent and child. */
static bool is_new_thread(const struct bare_leaf *leaf)
{
	static const char calls[][7] = { "\xb8\x38\x00\x00\x00\x0f\x05",
					 "\xb8\xb3\x01\x00\x00\x0f\x05" };
	const uint64_t *values = leaf->registers->values;
	uint8_t before[16];

	if (values[RAX] || !elf_read(leaf->region->code->elf,
				     region_file_offset(leaf->region, values[RIP]) - sizeof(before),
				     before, sizeof(before)))
		return false;
	return memmem(before, sizeof(before), calls[0], sizeof(calls[0])) ||
	       memmem(before, sizeof(before), calls[1], sizeof(calls[1]));
}

static uint64_t address_mask(void)
{
	return UINT64_MAX;
}

const struct arch arch_x86_64 = {
	.elf_machine = EM_X86_64,
	.pc = RIP,
	.sp = RSP,
	.fp = RBP,
	.link = NO_REGISTER,
	.perf_register_mask = 0xff01ff,
	.dwarf_by_perf_number = dwarf_by_perf_number,
	.sigreturn_code = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", /* mov $15, %rax; syscall */
	.sigreturn_size = 9,
	.signal_context_offset = 40,
	.signal_context_order = signal_context_order,
	.signal_context_count = COUNT_OF(signal_context_order),
	.ends_in_call = ends_in_call,
	.ends_in_syscall = ends_in_syscall,
	.step_unlinked = step_unlinked,
	.owns_frame = owns_frame,
	.is_new_thread = is_new_thread,
	.address_mask = address_mask,
};
