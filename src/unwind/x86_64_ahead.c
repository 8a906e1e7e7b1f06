/*
 * Follows the code from the sampled instruction, tracking only the stack pointer, until it makes
 * a frame, unmakes one or leaves. The stack alone cannot tell: a word on top of it that looks like
 * a return address may be left over in a slot that the function has not used yet.
 */
#include "unwind/x86_64_ahead.h"

#include "unwind/x86_64_decode.h"

enum {
	SP = 4,
	BP = 5,
	IN_TRANSIT = 64, /* in place of a register, for a push from the stack itself */
	WINDOW = 512,	 /* bytes of code */
	MOST_INSTRUCTIONS = 2048,
	MOST_READS = 16,
	MOST_PATHS = 64
};

/* Between a register and the stack. */
struct transfer {
	uint64_t slot;
	uint8_t number;
};

struct path {
	uint64_t pc, sp;
	uint64_t fp_saved_at;		/* by a move on this path */
	bool has_lost_sp;		/* so that `sp` only tells the slots apart */
	struct transfer pushed, popped; /* the last of each */
};

struct scan {
	const struct bare_leaf *leaf;
	uint64_t fp;
	bool passes_calls, has_called;
	uint64_t first_callee; /* if called directly, with the stack as it is */
	struct path at;
	unsigned previous_opcode;
	struct path paths[MOST_PATHS]; /* the target of each jump seen */
	size_t path_count;
	unsigned instructions, reads;
	uint64_t window_start;
	uint8_t window[WINDOW];
	struct outlook outlook;
};

static bool fetch(struct scan *scan, struct x86_instruction *out)
{
	if (!scan->reads || scan->at.pc - scan->window_start > WINDOW - X86_LONGEST_INSTRUCTION) {
		if (scan->reads >= MOST_READS)
			return false;
		scan->window_start = scan->at.pc;
		scan->reads++;
		if (!leaf_read_code(scan->leaf, scan->at.pc, scan->window, WINDOW)) {
			scan->reads = MOST_READS;
			scan->instructions = MOST_INSTRUCTIONS;
			return false;
		}
	}
	struct cursor code = cursor_over(scan->window + (scan->at.pc - scan->window_start),
					 X86_LONGEST_INSTRUCTION);
	bool decoded = x86_decode(&code, true, out);

	scan->at.pc += X86_LONGEST_INSTRUCTION - code.left;
	return decoded;
}

static void add_path(struct scan *scan, int64_t distance)
{
	uint64_t target = scan->at.pc + (uint64_t)distance;

	for (size_t i = 0; i < scan->path_count; i++)
		if (scan->paths[i].pc == target)
			return;
	if (scan->path_count == MOST_PATHS)
		return;
	scan->paths[scan->path_count] = scan->at;
	scan->paths[scan->path_count++].pc = target;
}

/* From here on, each function gives whether the path goes on. */
static bool has_frame(struct scan *scan)
{
	scan->outlook.kind = AHEAD_HAS_FRAME;
	return false;
}

/* What follows a call that never returns may be any stub, so past calls this proves nothing. */
static bool leaves_frame(struct scan *scan)
{
	return !scan->passes_calls && has_frame(scan);
}

static bool returns(struct scan *scan, uint64_t return_slot, uint64_t fp_slot)
{
	const struct path *at = &scan->at;
	bool is_pushed = at->pushed.slot == return_slot;

	if (!is_pushed && at->has_lost_sp)
		return false;
	if (is_pushed && (!at->popped.slot || at->popped.number != at->pushed.number))
		scan->outlook = (struct outlook){ .kind = AHEAD_RETURNS_BY_REGISTER,
						  .return_register = at->pushed.number };
	else
		scan->outlook =
			(struct outlook){ .kind = AHEAD_RETURNS,
					  .return_slot = is_pushed ? at->popped.slot : return_slot,
					  .fp_slot = fp_slot };
	return false;
}

static bool push(struct scan *scan, uint8_t number)
{
	if (number == BP) {
		returns(scan, scan->at.sp, 0);
		scan->outlook.frames_caller = scan->outlook.return_slot == scan->at.popped.slot + 8;
		return false;
	}
	scan->at.sp -= 8;
	scan->at.pushed = (struct transfer){ scan->at.sp, number };
	return true;
}

static bool pop(struct scan *scan, uint8_t number)
{
	struct path *at = &scan->at;

	if (number == BP && at->sp == at->fp_saved_at)
		return returns(scan, at->sp + 8, 0);
	if (number == BP)
		return (at->has_lost_sp ? !scan->passes_calls : at->sp == scan->fp)
			       ? has_frame(scan)
			       : returns(scan, at->sp + 8, at->sp);
	at->popped = (struct transfer){ at->has_lost_sp ? 0 : at->sp, number };
	at->has_lost_sp |= number == SP;
	at->sp += 8;
	return true;
}

static bool adds_to(const struct x86_instruction *in, unsigned number)
{
	return (in->opcode | 2) == 0x83 && in->reg == ADD && in->is_direct && in->base == number;
}

/* HotSpot may make room first, save rbp at the far end, and point it there in two steps. */
static bool link_frame(struct scan *scan)
{
	struct x86_instruction next;
	uint64_t slot = scan->at.sp, saved;

	if (fetch(scan, &next) && adds_to(&next, BP))
		slot += (uint64_t)next.immediate;
	return (slot == scan->at.fp_saved_at ||
		(stack_read(scan->leaf->stack, slot, &saved) && saved == scan->fp)) &&
	       returns(scan, slot + 8, 0);
}

static bool move(struct scan *scan, const struct x86_instruction *in)
{
	bool is_store = in->opcode == 0x89;
	unsigned from = is_store ? in->reg : in->base, to = is_store ? in->base : in->reg;

	if (is_store && !in->is_direct) {
		if (from == BP && to == SP && !in->has_index)
			scan->at.fp_saved_at = scan->at.sp + (uint64_t)in->displacement;
		return true;
	}
	if (from == BP && (to == SP || (to == BP && !in->is_direct && !in->displacement)))
		return leaves_frame(scan);
	if (in->is_direct && from == SP && to == BP)
		return link_frame(scan);
	scan->at.has_lost_sp |= to == SP;
	return true;
}

static bool load_address(struct scan *scan, const struct x86_instruction *in)
{
	if (in->reg != SP)
		return true;
	scan->at.sp += (uint64_t)in->displacement;
	scan->at.has_lost_sp |= in->base != SP || in->has_index;
	return in->base != BP || leaves_frame(scan);
}

static bool calculate(struct scan *scan, const struct x86_instruction *in)
{
	uint64_t amount = (uint64_t)in->immediate;

	if (adds_to(in, BP) && scan->fp == scan->at.sp)
		return returns(scan, scan->fp + amount + 8, scan->fp + amount);
	if (!in->is_direct || in->base != SP || in->reg == CMP)
		return true;
	scan->at.sp += in->reg == ADD ? amount : -amount;
	scan->at.has_lost_sp |= in->reg != ADD && in->reg != SUB;
	return true;
}

/* V8 makes a few calls without a frame, so a call counts only if no other path decides. */
static bool call(struct scan *scan, uint64_t target)
{
	if (!scan->has_called && scan->at.sp == scan->paths[0].sp && !scan->at.has_lost_sp)
		scan->first_callee = target;
	scan->has_called = true;
	return scan->passes_calls;
}

static bool go_indirectly(struct scan *scan, const struct x86_instruction *in)
{
	/* Any other jump is a tail call. */
	bool uses_table = in->has_index || (in->is_direct && (scan->previous_opcode | 2) == 0x03);

	if (in->reg % 8 == CALL)
		return call(scan, 0);
	if (in->reg % 8 == JUMP)
		return uses_table ? false : returns(scan, scan->at.sp, 0);
	if (in->reg % 8 != PUSH)
		return true;
	if (in->is_direct || in->base != SP || in->has_index || scan->at.has_lost_sp) {
		scan->at.sp -= 8;
		return true;
	}
	scan->at.popped = (struct transfer){ scan->at.sp + (uint64_t)in->displacement, IN_TRANSIT };
	return push(scan, IN_TRANSIT);
}

/* Arithmetic between registers, other than a comparison, with the stack pointer as its result. */
static bool changes_sp(const struct x86_instruction *in)
{
	return in->opcode < 0x38 && in->has_modrm &&
	       (in->opcode & 2 ? in->reg == SP : in->is_direct && in->base == SP) && in->opcode & 1;
}

static bool execute(struct scan *scan, const struct x86_instruction *in)
{
	switch (in->opcode) {
	case 0x50 ... 0x57:
		return push(scan, in->base);
	case 0x68: /* other pushes */
	case 0x6a:
	case 0x9c:
		scan->at.sp -= 8;
		return true;
	case 0x58 ... 0x5f:
		return pop(scan, in->base);
	case 0x8f: /* other pops */
	case 0x9d:
		scan->at.sp += 8;
		return true;
	case 0x70 ... 0x7f: /* conditional jump */
	case X86_ESCAPE + 0x80 ... X86_ESCAPE + 0x8f:
		add_path(scan, in->immediate);
		return true;
	case 0xe9: /* jmp */
	case 0xeb:
		add_path(scan, in->immediate);
		return false;
	case 0xc2: /* ret */
	case 0xc3:
		return returns(scan, scan->at.sp, 0);
	case 0xc9: /* leave */
		return leaves_frame(scan);
	case 0xe8: /* call */
		return call(scan, scan->at.pc + (uint64_t)in->immediate);
	case 0x81:
	case 0x83:
		return calculate(scan, in);
	case 0x89:
	case 0x8b:
		return move(scan, in);
	case 0x8d:
		return load_address(scan, in);
	case 0xff:
		return go_indirectly(scan, in);
	default:
		scan->at.has_lost_sp |= changes_sp(in);
		return true;
	}
}

static struct outlook run(struct scan *scan, uint64_t pc, uint64_t sp)
{
	struct x86_instruction instruction;

	scan->paths[scan->path_count++] = (struct path){ .pc = pc, .sp = sp };
	for (size_t i = 0; i < scan->path_count && scan->outlook.kind == AHEAD_UNKNOWN; i++) {
		scan->at = scan->paths[i];
		while (scan->instructions++ < MOST_INSTRUCTIONS && fetch(scan, &instruction) &&
		       execute(scan, &instruction))
			scan->previous_opcode = instruction.opcode;
	}
	return scan->outlook;
}

struct outlook x86_look_ahead(const struct bare_leaf *leaf, uint64_t pc, uint64_t sp, uint64_t fp)
{
	struct scan scan = { .leaf = leaf, .fp = fp };
	struct outlook outlook = run(&scan, pc, sp);
	uint64_t callee = scan.first_callee, top;

	if (outlook.kind != AHEAD_UNKNOWN || !scan.has_called)
		return outlook;
	outlook.kind = AHEAD_HAS_FRAME;
	if (!callee || !leaf->region->code->is_generated || !stack_read(leaf->stack, sp, &top) ||
	    !leaf->follows_call(leaf->context, top))
		return outlook;
	scan = (struct scan){ .leaf = leaf, .fp = fp };
	return run(&scan, callee, sp - 8).frames_caller
		       ? (struct outlook){ .kind = AHEAD_RETURNS, .return_slot = sp }
		       : outlook;
}

bool x86_pops_frame(const struct bare_leaf *leaf, uint64_t pc, uint64_t sp, uint64_t fp)
{
	return run(&(struct scan){ .leaf = leaf, .fp = fp, .passes_calls = true }, pc, sp).kind ==
	       AHEAD_HAS_FRAME;
}
