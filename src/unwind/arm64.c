/* Registers, calls and signal frames on arm64. */
#include "unwind/arch.h"
#include "unwind/instruction.h"

enum {
	FP = 29,
	LR,
	SP,
	PC
};

#define PLT_PUSH 0xa9bf7bf0 /* stp x16, x30, [sp, #-16]! */
#define PLT_JUMP 0xd61f0220 /* br x17 */

enum {
	PLT_PUSH_SIZE = 16,
	/* In instructions, after any push and before the jump. */
	LONGEST_STUB = 5,
	SIGNAL_CONTEXT_OFFSET = 312,
	SMALLEST_SIGNAL_FRAME = 4688
};

/* DWARF, perf and the signal context all number the registers alike. */
static const uint8_t in_order[] = { 0,	1,  2,	3,  4,	5,  6,	7,  8,	9,  10,
				    11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
				    22, 23, 24, 25, 26, 27, 28, FP, LR, SP, PC };

/* mov x8, #139; svc #0 */
static const struct signal_return signal_return = { "\x68\x11\x80\xd2\x01\x00\x00\xd4", 8,
						    SIGNAL_CONTEXT_OFFSET, 0 };

static uint32_t last_instruction(const uint8_t before[CALL_WINDOW])
{
	uint32_t instruction;

	memcpy(&instruction, before + CALL_WINDOW - 4, sizeof(instruction));
	return instruction;
}

static int64_t branch_distance(uint32_t instruction)
{
	return (int32_t)(instruction << 6) / 16;
}

static bool is_direct_call(uint32_t instruction)
{
	return (instruction & 0xfc000000) == 0x94000000;
}

/* bl, or blr with or without authentication. */
static bool is_any_call(uint32_t instruction)
{
	return is_direct_call(instruction) || (instruction & 0xfefff000) == 0xd63f0000;
}

static bool ends_in_call(const uint8_t before[CALL_WINDOW], int64_t *distance)
{
	uint32_t instruction = last_instruction(before);

	*distance = is_direct_call(instruction) ? branch_distance(instruction) - 4 : 0;
	return is_any_call(instruction);
}

static bool ends_in_syscall(const uint8_t before[CALL_WINDOW])
{
	return last_instruction(before) == 0xd4000001;
}

enum link_state {
	UNDECIDED,
	UNREADABLE,
	IN_REGISTER,
	IN_FRAME
};

/* What an instruction that is yet to run says of where the return address is now. */
static enum link_state judge(uint32_t instruction)
{
	bool is_pair_with_lr = (instruction & 0xfe007c00) == 0xa8007800;
	bool is_load = instruction & BIT(22);
	bool is_return = (instruction & 0xfffff000) == 0xd65f0000;
	bool is_plt_jump = instruction == PLT_JUMP;
	bool sets_frame_pointer = (instruction & 0xffc003ff) == 0x910003fd;

	if (is_any_call(instruction) || (is_pair_with_lr && is_load))
		return IN_FRAME;
	return is_pair_with_lr || is_return || is_plt_jump || sets_frame_pointer ? IN_REGISTER
										 : UNDECIDED;
}

/* Reads ahead, through unconditional branches. */
static enum link_state find_return_address(const struct bare_leaf *leaf)
{
	uint64_t address = leaf->registers->values[PC];

	for (int stretch = 0; stretch < 8; stretch++) {
		uint32_t code[32];
		size_t i = 0;

		if (!leaf_read_code(leaf, address, code, sizeof(code)))
			return stretch ? UNDECIDED : UNREADABLE;
		for (; i < COUNT_OF(code) && (code[i] & 0xfc000000) != 0x14000000; i++)
			if (judge(code[i]) != UNDECIDED)
				return judge(code[i]);
		address += 4 * i + (i < COUNT_OF(code) ? (uint64_t)branch_distance(code[i]) : 0);
	}
	return UNDECIDED;
}

/* It writes x16 or x17, which the ABI leaves to the linker, or it is a hint such as bti. */
static bool is_stub_instruction(uint32_t instruction)
{
	bool is_adrp = (instruction & 0x9f00001f) == 0x90000010;
	bool is_load = (instruction & 0xffc003ff) == 0xf9400211;
	bool is_add = (instruction & 0xffc003ff) == 0x91000210;

	return is_adrp || is_load || is_add || (instruction & 0xfffff01f) == 0xd503201f;
}

/* Linkers describe no PLT here. */
static unsigned pushed_by_plt(const struct elf_image *elf, uint64_t file_offset)
{
	uint32_t code[2 * LONGEST_STUB + 1];
	const uint32_t *ahead = code + LONGEST_STUB, *behind = ahead - 1;

	if (!elf_read(elf, file_offset - sizeof(*code) * LONGEST_STUB, code, sizeof(code)))
		return 0;
	while (ahead < &code[COUNT_OF(code) - 1] && is_stub_instruction(*ahead))
		ahead++;
	if (*ahead != PLT_JUMP)
		return 0;
	while (behind > code && is_stub_instruction(*behind))
		behind--;
	return *behind == PLT_PUSH ? PLT_PUSH_SIZE : 0;
}

static enum leaf_step step_unlinked(const struct bare_leaf *leaf)
{
	bool is_generated = leaf->region->code->is_generated;
	uint64_t address;

	if (!registers_get(leaf->registers, LR, &address) ||
	    !leaf->follows_call(leaf->context, address))
		return LEAF_IS_LINKED;
	enum link_state state = find_return_address(leaf);

	/* The process has ended, and its code with it. */
	if (state == UNREADABLE && is_generated && leaf->pid)
		return LEAF_IS_UNCLEAR;
	/* An interpreter jumps on from one instruction to the next, all within its frame. */
	if (state == IN_FRAME || (state != IN_REGISTER && is_generated))
		return LEAF_IS_LINKED;
	registers_set(leaf->registers, PC, address);
	/* It may have moved the stack pointer by any amount. */
	leaf->registers->known &= ~BIT(SP);
	return LEAF_STEPPED;
}

/* mov x8, #220; svc #0; and a branch on the result, which is 0 in the child. */
static bool is_new_thread(const struct bare_leaf *leaf, uint64_t pc)
{
	uint32_t before[2];
	uint64_t result;

	return registers_get(leaf->registers, 0, &result) && !result &&
	       leaf_read_code(leaf, pc - sizeof(before), before, sizeof(before)) &&
	       before[0] == 0xd2801b88 && before[1] == 0xd4000001;
}

/* glibc's lazy resolver leaves what the PLT pushed out of its frame, but finds the link there. */
static bool omits_plt_push(const struct cfi_row *row)
{
	return row->cfa_register == SP && !row->cfa_expression &&
	       row->registers[LR].kind == CFI_AT_OFFSET &&
	       row->registers[LR].operand == PLT_PUSH_SIZE - 8;
}

static void mend_row(const struct cfi_entry *entry, uint64_t elf_address, struct cfi_row *row)
{
	struct cfi_row next;

	/* The resolver and _start say how they were entered only after their landing pad. */
	if (elf_address == entry->start && cfi_row_at(entry, elf_address + 4, &next) &&
	    (omits_plt_push(&next) || next.registers[LR].kind == CFI_UNDEFINED))
		*row = next;
	if (entry->is_signal_frame || !omits_plt_push(row))
		return;
	row->cfa_offset += PLT_PUSH_SIZE;
	for (size_t i = 0; i < COUNT_OF(row->registers); i++)
		if (row->registers[i].kind == CFI_AT_OFFSET)
			row->registers[i].operand -= PLT_PUSH_SIZE;
	if (!row->cfa_offset)
		row->registers[LR].kind = CFI_SAME;
}

/*
 * The kernel points the frame pointer at a copy of the interrupted x29 and x30, just above the
 * signal frame. That frame grows with the vector registers, so look for the same pair in it.
 */
static void find_signal_frame(struct registers *registers, const struct stack *stack)
{
	uint64_t record, fp, lr, saved_fp, saved_lr;

	if (!registers_get(registers, FP, &record) || !stack_read(stack, record, &fp) ||
	    !stack_read(stack, record + 8, &lr))
		return;
	for (uint64_t sp = record - SMALLEST_SIGNAL_FRAME;
	     stack_read(stack, sp + SIGNAL_CONTEXT_OFFSET + 8 * FP, &saved_fp) &&
	     stack_read(stack, sp + SIGNAL_CONTEXT_OFFSET + 8 * LR, &saved_lr);
	     sp -= 16) {
		if (saved_fp == fp && saved_lr == lr) {
			registers_set(registers, SP, sp);
			return;
		}
	}
}

static uint64_t address_mask(void)
{
#if defined(__aarch64__)
	register uint64_t address __asm__("x30") = BIT(52) - 1;

	__asm__("hint #7" : "+r"(address)); /* xpaclri, which does nothing without signatures */
	return address;
#else
	return BIT(48) - 1;
#endif
}

const struct arch arch_arm64 = {
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.pc = PC,
	.sp = SP,
	.fp = FP,
	.link = LR,
	.preserved_registers = (BIT(FP + 1) - BIT(19)) | BIT(SP),
	.syscall_register = 8,
	.clone_syscall = 220,
	.perf_register_mask = BIT(PC + 1) - 1,
	.dwarf_by_perf_number = in_order,
	.signal_returns = &signal_return,
	.signal_return_count = 1,
	.signal_context_order = in_order,
	.signal_context_count = COUNT_OF(in_order),
	.find_signal_frame = find_signal_frame,
	.describe = arm64_describe,
	.pushed_by_plt = pushed_by_plt,
	.is_new_thread = is_new_thread,
	.ends_in_call = ends_in_call,
	.ends_in_syscall = ends_in_syscall,
	.step_unlinked = step_unlinked,
	.address_mask = address_mask,
	.mend_row = mend_row,
};
