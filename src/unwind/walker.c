/*
 * The walk. Most frames need only the stack and frame pointers, and are stepped over by a cached
 * rule. If one turns out to need another register, the walk starts again and tracks them all.
 */
#include "unwind/walker.h"

#include "unwind/callchain.h"
#include "unwind/cfi_step.h"

enum {
	CACHE_BITS = 15
};

/* Keyed by binary and offset, so all processes share it and no mapping ever makes it stale. */
struct cached_rule {
	uint64_t key;
	struct rule rule;
};

enum {
	KEY_OFFSET_BITS = 36
};

enum step {
	STEPPED = WALK_END_COUNT,
	NEEDS_ALL_REGISTERS
};

struct walk {
	struct walker *walker;
	const struct arch *arch;
	const struct code_map *code;
	struct stack stack;
	struct registers registers;
	const struct code_region *region; /* of the current frame */
	bool is_interrupted; /* the frame was stopped by a sample or a signal, not in a call */
	bool came_by_frame_pointer;
	bool tracks_all_registers;
	uint64_t *next_entry;
};

struct tacho_error *walker_init(struct walker *walker, const struct arch *arch)
{
	*walker = (struct walker){ arch, arch->address_mask(),
				   calloc(BIT(CACHE_BITS), sizeof(*walker->cache)) };
	return walker->cache ? NULL : error_no_memory();
}

void walker_deinit(struct walker *walker)
{
	free(walker->cache);
	walker->cache = NULL;
}

/* Call sites share the cache with rules, as a kind under a key of their own. */
static inline struct rule cached(struct walker *walker, const struct code_region *region,
				 uint64_t address, bool wants_call_site)
{
	uint64_t file_offset = region_file_offset(region, address);
	uint64_t key = ((uint64_t)region->code->id << 1 | wants_call_site) << KEY_OFFSET_BITS ^
		       file_offset;
	struct cached_rule *slot = &walker->cache[hash_slot(key, CACHE_BITS)];

	if (__builtin_expect(slot->key == key, 1))
		return slot->rule;
	struct rule rule =
		wants_call_site ? (struct rule){ .kind = call_site_before(
							 walker->arch, region->code, file_offset) }
				: rule_make(walker->arch, region->code, file_offset);

	if (file_offset < BIT(KEY_OFFSET_BITS))
		*slot = (struct cached_rule){ key, rule };
	return rule;
}

static enum call_site call_site_at(struct walker *walker, const struct code_map *code,
				   uint64_t address)
{
	const struct code_region *region = code_map_find(code, address - 1);

	return region ? cached(walker, region, address, true).kind : NOT_A_CALL;
}

bool walker_is_after_syscall(struct walker *walker, const struct code_map *code, uint64_t address)
{
	return call_site_at(walker, code, address) == SYSTEM_CALL;
}

/* A call, or the return from a signal handler, which nothing called. */
static bool may_return_to(void *context, uint64_t address)
{
	struct walk *walk = context;

	address &= walk->walker->address_mask;
	enum call_site site = call_site_at(walk->walker, walk->code, address);
	const struct code_region *region = code_map_find(walk->code, address - 1);

	return site == CALL || site == CALL_TO_DESCRIBED_FRAME ||
	       (region &&
		cached(walk->walker, region, address - 1, false).kind == RULE_SIGNAL_RETURN);
}

static uint64_t *register_at(struct walk *walk, unsigned number)
{
	return &walk->registers.values[number];
}

static bool knows(const struct walk *walk, unsigned number)
{
	return walk->registers.known & BIT(number);
}

static void keep_only(struct walk *walk, uint64_t registers)
{
	walk->registers.known &= registers;
}

static uint64_t frame_registers(const struct arch *arch)
{
	return BIT(arch->pc) | BIT(arch->sp) | BIT(arch->fp);
}

/* For a frame that was returned to but never called from: it is at its address, not before it. */
static void restate_as_exact(struct walk *walk)
{
	if (walk->is_interrupted)
		return;
	walk->next_entry[-1] = PERF_CONTEXT_USER;
	*walk->next_entry++ = *register_at(walk, walk->arch->pc);
}

/* After a step by frame pointer with a link register, the stack pointer follows from the rule. */
static void recover_sp(struct walk *walk, struct rule rule)
{
	if (rule.kind == RULE_FROM_SP && rule.fp_offset && knows(walk, walk->arch->fp))
		registers_set(&walk->registers, walk->arch->sp,
			      *register_at(walk, walk->arch->fp) -
				      (uint64_t)(rule.fp_offset + rule.cfa_offset));
}

static inline int step_by_rule(struct walk *walk, struct rule rule)
{
	const struct arch *arch = walk->arch;
	unsigned base = rule.kind == RULE_FROM_SP ? arch->sp : arch->fp;
	uint64_t *pc = register_at(walk, arch->pc), *sp = register_at(walk, arch->sp);
	uint64_t cfa = *register_at(walk, base) + (uint64_t)rule.cfa_offset;

	/* Only a function that has called nothing can be without a frame. */
	if (!knows(walk, base) || cfa < *sp + !walk->is_interrupted)
		return WALK_NO_WAY_ON;
	if (!rule.return_address_offset) {
		if (!walk->is_interrupted || !registers_get(&walk->registers, arch->link, pc))
			return WALK_NO_WAY_ON;
	} else if (!stack_read(&walk->stack, cfa + (uint64_t)rule.return_address_offset, pc)) {
		return WALK_OUT_OF_STACK;
	}
	/* A slot that is not on the stack any more has been popped into its register. */
	if (rule.fp_offset &&
	    stack_read(&walk->stack, cfa + (uint64_t)rule.fp_offset, register_at(walk, arch->fp)))
		walk->registers.known |= BIT(arch->fp);
	registers_set(&walk->registers, arch->sp, cfa);
	keep_only(walk, frame_registers(arch));
	walk->is_interrupted = walk->came_by_frame_pointer = false;
	return STEPPED;
}

static int step_by_cfi(struct walk *walk, uint64_t address)
{
	const struct code *code = walk->region->code;
	uint64_t elf_address, sp = *register_at(walk, walk->arch->sp);
	struct cfi_entry entry;

	if (!elf_address_of(code->elf, region_file_offset(walk->region, address), &elf_address) ||
	    !code_find_entry(code, elf_address, &entry))
		return WALK_NO_WAY_ON;
	if (entry.is_signal_frame)
		restate_as_exact(walk);
	enum evaluation outcome =
		cfi_step(walk->arch, &entry, elf_address, &walk->stack, &walk->registers);

	if (outcome == NEEDS_REGISTER && !walk->tracks_all_registers)
		return NEEDS_ALL_REGISTERS;
	if (outcome != EVALUATED)
		return outcome == NEEDS_MEMORY ? WALK_OUT_OF_STACK : WALK_NO_WAY_ON;
	if (!entry.is_signal_frame &&
	    *register_at(walk, walk->arch->sp) < sp + !walk->is_interrupted)
		return WALK_NO_WAY_ON;
	walk->is_interrupted = entry.is_signal_frame;
	walk->came_by_frame_pointer = false;
	return STEPPED;
}

static int step_out_of_signal(struct walk *walk)
{
	const struct arch *arch = walk->arch;
	uint64_t context = *register_at(walk, arch->sp) + arch->signal_context_offset, value;

	restate_as_exact(walk);
	if (!knows(walk, arch->sp))
		return WALK_NO_WAY_ON;
	for (size_t i = 0; i < arch->signal_context_count; i++) {
		if (!stack_read(&walk->stack, context + 8 * i, &value))
			return WALK_OUT_OF_STACK;
		registers_set(&walk->registers, arch->signal_context_order[i], value);
	}
	walk->is_interrupted = true;
	walk->came_by_frame_pointer = false;
	return STEPPED;
}

static int step_by_frame_pointer(struct walk *walk)
{
	const struct arch *arch = walk->arch;
	uint64_t fp = *register_at(walk, arch->fp), caller_fp, return_address;

	if (!knows(walk, arch->fp) || fp % 8 || fp < *register_at(walk, arch->sp))
		return WALK_NO_WAY_ON;
	if (!stack_read(&walk->stack, fp, &caller_fp) ||
	    !stack_read(&walk->stack, fp + 8, &return_address))
		return fp - walk->stack.start < 8 * MIB ? WALK_OUT_OF_STACK : WALK_NO_WAY_ON;
	if (!return_address && !caller_fp && walk->came_by_frame_pointer)
		return WALK_WHOLE;
	/* If the call went to a function with CFI, the frame is that one's: we would skip to it. */
	if (!may_return_to(walk, return_address) ||
	    call_site_at(walk->walker, walk->code, return_address & walk->walker->address_mask) ==
		    CALL_TO_DESCRIBED_FRAME)
		return WALK_NO_WAY_ON;
	*register_at(walk, arch->pc) = return_address;
	*register_at(walk, arch->fp) = caller_fp;
	registers_set(&walk->registers, arch->sp, fp + 16);
	/* With a link register the pair may be anywhere in its frame: this is only a lower bound.
	 */
	keep_only(walk, frame_registers(arch) & ~(arch->link != NO_REGISTER ? BIT(arch->sp) : 0));
	walk->is_interrupted = false;
	walk->came_by_frame_pointer = true;
	return STEPPED;
}

static int step_without_cfi(struct walk *walk, enum rule_kind kind)
{
	struct bare_leaf leaf = { &walk->registers, &walk->stack, walk->region, may_return_to,
				  walk };
	bool is_readable_leaf = walk->is_interrupted && walk->region->code->elf;

	if (kind == RULE_BEFORE_PLANTED && !walk->is_interrupted) {
		restate_as_exact(walk);
		return WALK_WHOLE;
	}
	if (is_readable_leaf && walk->arch->step_unlinked(&leaf)) {
		walk->is_interrupted = false;
		return STEPPED;
	}
	if (is_readable_leaf && walk->arch->is_new_thread && walk->arch->is_new_thread(&leaf))
		return WALK_WHOLE;
	/* The ABIs mark the outermost frame with a frame pointer of 0. */
	if (knows(walk, walk->arch->fp) && !*register_at(walk, walk->arch->fp) &&
	    (walk->came_by_frame_pointer || kind == RULE_NO_CFI_NEAR_ENTRY))
		return WALK_WHOLE;
	return step_by_frame_pointer(walk);
}

static inline int step(struct walk *walk, uint64_t address)
{
	struct rule rule = cached(walk->walker, walk->region, address, false);

	switch (rule.kind) {
	case RULE_FROM_SP:
	case RULE_FROM_FP:
		if (!knows(walk, walk->arch->sp))
			recover_sp(walk, rule);
		return walk->tracks_all_registers ? step_by_cfi(walk, address)
						  : step_by_rule(walk, rule);
	case RULE_OUTERMOST:
		return WALK_WHOLE;
	case RULE_GENERAL:
		return step_by_cfi(walk, address);
	case RULE_SIGNAL_RETURN:
		return step_out_of_signal(walk);
	case RULE_UNREADABLE:
		return WALK_NO_WAY_ON;
	default:
		return step_without_cfi(walk, rule.kind);
	}
}

static int walk_frames(struct walk *walk)
{
	uint64_t *pc = register_at(walk, walk->arch->pc);
	int outcome = STEPPED;

	for (size_t frames = 0; outcome == STEPPED; frames++) {
		if (frames)
			*pc &= walk->walker->address_mask;
		uint64_t address = *pc - !walk->is_interrupted;

		if (!walk->region ||
		    address - walk->region->start >= walk->region->end - walk->region->start)
			walk->region = code_map_find(walk->code, address);
		/* A caller outside all code is a misreading, and is left out. */
		if (!walk->region && frames)
			return !*pc && !*register_at(walk, walk->arch->fp) ? WALK_WHOLE
									   : WALK_NO_WAY_ON;
		if (frames == WALK_MOST_FRAMES)
			return WALK_TOO_DEEP;
		if (walk->is_interrupted)
			*walk->next_entry++ = PERF_CONTEXT_USER;
		*walk->next_entry++ = address;
		outcome = walk->region ? step(walk, address) : WALK_NO_WAY_ON;
	}
	return outcome;
}

enum walk_end walker_walk(struct walker *walker, const struct walk_input *input, uint64_t *entries,
			  size_t *count)
{
	struct walk walk;
	int outcome = STEPPED;

	do {
		walk = (struct walk){
			.walker = walker,
			.arch = walker->arch,
			.code = input->code,
			.stack = input->stack,
			.registers = *input->registers,
			.is_interrupted = true,
			.tracks_all_registers = outcome == NEEDS_ALL_REGISTERS,
			.next_entry = entries,
		};
		outcome = walk_frames(&walk);
	} while (outcome == NEEDS_ALL_REGISTERS);
	if (outcome != WALK_WHOLE)
		*walk.next_entry++ = CALLCHAIN_TRUNCATED;
	*count = (size_t)(walk.next_entry - entries);
	return outcome;
}
