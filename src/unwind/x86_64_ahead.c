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
	WINDOW = 512, /* bytes of code */
	MOST_INSTRUCTIONS = 512,
	MOST_READS = 8,
	MOST_PATHS = 32
};

struct path {
	uint64_t pc, sp;
};

struct scan {
	const struct bare_leaf *leaf;
	uint64_t fp;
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
	bool decoded = x86_decode(&code, out);

	scan->at.pc += X86_LONGEST_INSTRUCTION - code.left;
	return decoded;
}

static void add_path(struct scan *scan, int64_t distance)
{
	uint64_t target = scan->at.pc + (uint64_t)distance;

	for (size_t i = 0; i < scan->path_count; i++)
		if (scan->paths[i].pc == target)
			return;
	if (scan->path_count < MOST_PATHS)
		scan->paths[scan->path_count++] = (struct path){ target, scan->at.sp };
}

/* From here on, each function gives whether the path goes on. */
static bool has_frame(struct scan *scan)
{
	scan->outlook.kind = AHEAD_HAS_FRAME;
	return false;
}

static bool returns(struct scan *scan, uint64_t return_slot, uint64_t fp_slot)
{
	scan->outlook = (struct outlook){ AHEAD_RETURNS, return_slot, fp_slot };
	return false;
}

static bool pop_frame_pointer(struct scan *scan)
{
	uint64_t slot = scan->at.sp;

	return slot == scan->fp ? has_frame(scan) : returns(scan, slot + 8, slot);
}

static bool move(struct scan *scan, const struct x86_instruction *in)
{
	bool is_store = in->opcode == 0x89;
	unsigned from = is_store ? in->reg : in->base, to = is_store ? in->base : in->reg;
	uint64_t slot = scan->at.sp + (uint64_t)in->displacement, top;

	/* HotSpot may make room first, and then save rbp right below the return address. */
	if (!in->is_direct && is_store)
		return from == BP && to == SP && !in->has_index &&
				       scan->leaf->region->code->is_generated
			       ? returns(scan, slot + 8, 0)
			       : true;
	if (to == SP)
		return from == BP ? has_frame(scan) : false;
	if (in->is_direct && from == SP && to == BP &&
	    stack_read(scan->leaf->stack, scan->at.sp, &top) && top == scan->fp)
		return returns(scan, scan->at.sp + 8, 0);
	return true;
}

static bool load_address(struct scan *scan, const struct x86_instruction *in)
{
	if (in->reg != SP)
		return true;
	scan->at.sp += (uint64_t)in->displacement;
	return in->base == BP ? has_frame(scan) : in->base == SP && !in->has_index;
}

static bool calculate(struct scan *scan, const struct x86_instruction *in)
{
	enum {
		ADD = 0,
		SUB = 5,
		CMP = 7
	};
	unsigned operation = in->reg % 8;

	if (!in->is_direct || in->base != SP || operation == CMP)
		return true;
	scan->at.sp += (uint64_t)(operation == ADD ? in->immediate : -in->immediate);
	return operation == ADD || operation == SUB;
}

static bool go_indirectly(struct scan *scan, const struct x86_instruction *in)
{
	enum {
		CALL = 2,
		JUMP = 4,
		PUSH = 6
	};
	/* Any other jump is a tail call. */
	bool uses_table = in->has_index || (in->is_direct && (scan->previous_opcode | 2) == 0x03);

	if (in->reg % 8 == CALL)
		return has_frame(scan);
	if (in->reg % 8 == JUMP)
		return uses_table ? false : returns(scan, scan->at.sp, 0);
	scan->at.sp -= in->reg % 8 == PUSH ? 8 : 0;
	return true;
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
	case 0x50 ... 0x57: /* push */
		if (in->base == BP)
			return returns(scan, scan->at.sp, 0);
		/* fall through */
	case 0x68:
	case 0x6a:
	case 0x9c:
		scan->at.sp -= 8;
		return true;
	case 0x58 ... 0x5f: /* pop */
		if (in->base == BP || in->base == SP)
			return in->base == BP && pop_frame_pointer(scan);
		/* fall through */
	case 0x8f:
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
	case 0xe8: /* call */
		return has_frame(scan);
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
		return !changes_sp(in);
	}
}

struct outlook x86_look_ahead(const struct bare_leaf *leaf, uint64_t pc, uint64_t sp, uint64_t fp)
{
	struct scan scan = { .leaf = leaf, .fp = fp, .paths = { { pc, sp } }, .path_count = 1 };
	struct x86_instruction instruction;

	for (size_t i = 0; i < scan.path_count && scan.outlook.kind == AHEAD_UNKNOWN; i++) {
		scan.at = scan.paths[i];
		while (scan.instructions++ < MOST_INSTRUCTIONS && fetch(&scan, &instruction) &&
		       execute(&scan, &instruction))
			scan.previous_opcode = instruction.opcode;
	}
	return scan.outlook;
}
