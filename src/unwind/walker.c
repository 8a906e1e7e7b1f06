/*
 * The walk. Most frames need only the stack and frame pointers, and are stepped over by a cached
 * rule. If one turns out to need another register, the walk starts again and tracks them all.
 */
#include "unwind/walker.h"

#include <sys/mman.h>

#include "unwind/callchain.h"
#include "unwind/cfi_step.h"
#include "unwind/go_rule.h"

enum {
	CACHE_LINE = 64,
	LINES_AHEAD = 12,
	LINES_A_FRAME = 3,
	ENTRY_STUB_FRAME = 96 /* the least that HotSpot's takes below its frame pointer */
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
	uint64_t unlinked_sp; /* a frame with this stack pointer is only a return address */
	int pid;
};

struct tacho_error *walker_init(struct walker *walker, const struct arch *arch)
{
	void *cache = mmap(NULL, sizeof(*walker->cache), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*walker = (struct walker){ arch, arch->address_mask(), cache == MAP_FAILED ? NULL : cache,
				   WALK_MOST_FRAMES };
	return walker->cache ? NULL : error_no_memory();
}

void walker_deinit(struct walker *walker)
{
	if (walker->cache)
		munmap(walker->cache, sizeof(*walker->cache));
	walker->cache = NULL;
}

static inline struct rule cached(struct walker *walker, const struct code_region *region,
				 uint64_t address, enum rule_question question)
{
	return rule_cache_get(walker->cache, walker->arch, region->code,
			      region_file_offset(region, address), question);
}

static enum call_site call_site_at(struct walker *walker, const struct code_map *code,
				   uint64_t address)
{
	const struct code_region *region = code_map_find(code, address - 1);

	return region ? cached(walker, region, address, ASK_CALL_SITE).kind : NOT_A_CALL;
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
		cached(walk->walker, region, address - 1, ASK_RULE).kind == RULE_SIGNAL_RETURN);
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

	restate_as_exact(walk);
	if (!knows(walk, arch->sp) && arch->find_signal_frame)
		arch->find_signal_frame(&walk->registers, &walk->stack);
	if (!knows(walk, arch->sp))
		return WALK_NO_WAY_ON;
	uint64_t context = *register_at(walk, arch->sp) + arch->signal_context_offset, value;

	for (size_t i = 0; i < arch->signal_context_count; i++) {
		if (!stack_read(&walk->stack, context + 8 * i, &value))
			return WALK_OUT_OF_STACK;
		registers_set(&walk->registers, arch->signal_context_order[i], value);
	}
	walk->is_interrupted = true;
	walk->came_by_frame_pointer = false;
	return STEPPED;
}

static int step_over_large_go_frame(struct walk *walk, struct rule rule)
{
	uint64_t *sp = register_at(walk, walk->arch->sp);

	if (!knows(walk, walk->arch->sp))
		return WALK_NO_WAY_ON;
	if (!stack_read(&walk->stack, *sp, register_at(walk, walk->arch->pc)))
		return WALK_OUT_OF_STACK;
	*sp += (uint64_t)rule.cfa_offset;
	keep_only(walk, frame_registers(walk->arch));
	walk->is_interrupted = walk->came_by_frame_pointer = false;
	return STEPPED;
}

static int step_out_of_injected_call(struct walk *walk, struct rule rule)
{
	const struct arch *arch = walk->arch;
	uint64_t *sp = register_at(walk, arch->sp), link;

	rule.kind = RULE_FROM_SP;
	int outcome = step_by_rule(walk, rule);

	if (outcome != STEPPED)
		return outcome;
	walk->is_interrupted = true;
	if (arch->link == NO_REGISTER)
		return STEPPED;
	/* The handler pushed the link register, since the call overwrites it. */
	if (!stack_read(&walk->stack, *sp, &link))
		return WALK_OUT_OF_STACK;
	registers_set(&walk->registers, arch->link, link);
	*sp += 16;
	return STEPPED;
}

/* Steps only if, with that stack pointer, the rule finds a call to this very function. */
static bool try_go_switch(struct walk *walk, struct rule rule, uint64_t sp)
{
	const struct code_region *region = walk->region;
	struct walk trial = *walk;

	rule.kind = RULE_FROM_SP;
	registers_set(&trial.registers, walk->arch->sp, sp);
	if (step_by_rule(&trial, rule) != STEPPED)
		return false;
	uint64_t caller = *register_at(&trial, walk->arch->pc);
	uint64_t callee = *register_at(walk, walk->arch->pc) - !walk->is_interrupted;

	if (code_map_find(walk->code, caller) != region ||
	    !go_is_call_to(walk->arch, region->code, region_file_offset(region, caller),
			   region_file_offset(region, callee)))
		return false;
	*walk = trial;
	return true;
}

/* Its frame is at the stack pointer unless that has moved, or else at the frame pointer. */
static int step_over_go_switch(struct walk *walk, struct rule rule)
{
	const struct arch *arch = walk->arch;
	uint64_t sp, fp;

	/* By the time that it calls, it has moved; what lies there then is stale. */
	if (walk->is_interrupted && registers_get(&walk->registers, arch->sp, &sp) &&
	    try_go_switch(walk, rule, sp))
		return STEPPED;
	if (rule.kind == RULE_GO_SCHEDULER)
		return WALK_WHOLE;
	if (rule.fp_offset && registers_get(&walk->registers, arch->fp, &fp) &&
	    try_go_switch(walk, rule, fp - (uint64_t)(rule.fp_offset + rule.cfa_offset)))
		return STEPPED;
	return WALK_ON_OTHER_STACK;
}

static bool is_generated(const struct walk *walk, uint64_t return_address)
{
	const struct code_region *region =
		code_map_find(walk->code, (return_address & walk->walker->address_mask) - 1);

	return region && region->code->is_generated;
}

static bool has_cfi(struct walk *walk, uint64_t return_address)
{
	uint64_t address = (return_address & walk->walker->address_mask) - 1;
	const struct code_region *region = code_map_find(walk->code, address);

	return region && region->code->elf &&
	       cached(walk->walker, region, address, ASK_RULE).kind <= RULE_GENERAL;
}

/*
 * Compiled Java may save the frame pointer without setting it, so that it stays that of the
 * interpreter or the entry stub further out. The saved copy and its return address give that away,
 * but such a pair may also be left over in a frame's unused slots. So it counts only under those
 * two: the stub returns to native code, and the interpreter notes the stack pointer of its call.
 */
static bool may_hide_frames(struct walk *walk, uint64_t fp, uint64_t return_address)
{
	uint64_t sp = *register_at(walk, walk->arch->sp), end = fp - ENTRY_STUB_FRAME, word;

	if (!has_cfi(walk, return_address)) {
		if (!stack_read(&walk->stack, fp - 16, &end))
			return false;
		/* Later versions count it in words from the frame pointer. */
		end = (int64_t)end < 0 ? fp + 8 * end : end;
		if (end > fp)
			return false;
	}
	/* An adapter that aligns the stack leaves a copy of the call that the walk came by. */
	for (uint64_t at = sp; at + 16 <= end && stack_read(&walk->stack, at, &word); at += 8)
		if (word == fp && stack_read(&walk->stack, at + 8, &word) &&
		    word != *register_at(walk, walk->arch->pc) && is_generated(walk, word))
			return true;
	return false;
}

static int step_by_frame_pointer(struct walk *walk, const struct bare_leaf *frame)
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
	if (walk->region->code->is_generated && may_hide_frames(walk, fp, return_address) &&
	    !(arch->owns_frame && arch->owns_frame(frame)))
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
	const struct arch *arch = walk->arch;
	struct bare_leaf leaf = { &walk->registers, &walk->stack,  walk->region,
				  walk->pid,	    may_return_to, walk };
	bool is_compiled = !walk->region->code->is_generated;

	if (kind == RULE_BEFORE_PLANTED && !walk->is_interrupted) {
		restate_as_exact(walk);
		return WALK_WHOLE;
	}
	if (walk->unlinked_sp && walk->unlinked_sp == *register_at(walk, arch->sp))
		return step_by_rule(walk,
				    (struct rule){ .cfa_offset = 8, .return_address_offset = -8 });
	enum leaf_step outcome = walk->is_interrupted ? arch->step_unlinked(&leaf) : LEAF_IS_LINKED;

	if (outcome == LEAF_IS_UNCLEAR)
		return WALK_NO_WAY_ON;
	if (outcome == LEAF_STEPPED_TO_UNLINKED)
		walk->unlinked_sp = *register_at(walk, arch->sp);
	if (outcome != LEAF_IS_LINKED) {
		walk->is_interrupted = false;
		return STEPPED;
	}
	if (is_compiled && walk->is_interrupted && arch->is_new_thread &&
	    arch->is_new_thread(&leaf))
		return WALK_WHOLE;
	/* The ABIs mark the outermost frame with a frame pointer of 0. To a JIT it is just a 0. */
	if (is_compiled && knows(walk, arch->fp) && !*register_at(walk, arch->fp) &&
	    (walk->came_by_frame_pointer || kind == RULE_NO_CFI_NEAR_ENTRY))
		return WALK_WHOLE;
	return step_by_frame_pointer(walk, &leaf);
}

/* Go's functions preserve no registers, so their rules say all there is. */
static bool is_in_go(const struct walk *walk, uint64_t address)
{
	const struct code *code = walk->region->code;
	struct go_function function;
	uint64_t elf_address;

	return code->go.count &&
	       elf_address_of(code->elf, region_file_offset(walk->region, address), &elf_address) &&
	       go_table_find(&code->go, elf_address, &function) && function.has_frame_size;
}

static inline int step(struct walk *walk, uint64_t address)
{
	struct rule rule = cached(walk->walker, walk->region, address, ASK_RULE);

	switch (rule.kind) {
	case RULE_FROM_SP:
	case RULE_FROM_FP:
		if (!knows(walk, walk->arch->sp))
			recover_sp(walk, rule);
		return walk->tracks_all_registers && !is_in_go(walk, address)
			       ? step_by_cfi(walk, address)
			       : step_by_rule(walk, rule);
	case RULE_OUTERMOST:
		return WALK_WHOLE;
	case RULE_GENERAL:
		return step_by_cfi(walk, address);
	case RULE_SIGNAL_RETURN:
		return step_out_of_signal(walk);
	case RULE_UNREADABLE:
		return WALK_NO_WAY_ON;
	case RULE_GO_EXIT:
		restate_as_exact(walk);
		return WALK_WHOLE;
	case RULE_GO_LARGE:
		return step_over_large_go_frame(walk, rule);
	case RULE_GO_INJECTED:
		return step_out_of_injected_call(walk, rule);
	case RULE_GO_SWITCH:
	case RULE_GO_SCHEDULER:
		return step_over_go_switch(walk, rule);
	default:
		return step_without_cfi(walk, rule.kind);
	}
}

/* Each return address is on another cache line, whose place is not known until the last is read. */
static inline void prefetch_stack(const struct stack *stack, uint64_t address, unsigned lines)
{
#pragma GCC unroll 16
	for (unsigned line = 0; line < lines; line++)
		__builtin_prefetch((const void *)((uintptr_t)stack->bytes +
						  (address - stack->start) + line * CACHE_LINE));
}

/*
 * Steps over a run of plain callers, as step_by_rule() would, but with its state in registers. It
 * stops before the first frame that needs anything more, and gives how many it stored.
 */
__attribute__((noinline)) static size_t skim_callers(struct walk *walk, size_t most)
{
	const struct arch *arch = walk->arch;
	const struct stack stack = walk->stack;
	struct rule_cache *cache = walk->walker->cache;
	struct code_region region = { 0 };
	uint64_t mask = walk->walker->address_mask,
		 address = (*register_at(walk, arch->pc) & mask) - 1;
	uint64_t sp = *register_at(walk, arch->sp), fp = *register_at(walk, arch->fp), key_bias = 0;
	uint64_t *entry = walk->next_entry, *end = entry + most;

	for (uint64_t return_address; entry < end; address = (return_address & mask) - 1) {
		if (__builtin_expect(address - region.start >= region.end - region.start, 0)) {
			walk->region = code_map_find(walk->code, address);
			if (!walk->region || region_file_offset(walk->region, walk->region->end) >
						     BIT(RULE_KEY_OFFSET_BITS))
				break;
			region = *walk->region;
			key_bias = rule_key(region.code, region_file_offset(&region, 0), ASK_RULE);
		}
		struct cached_rule *front = rule_cache_front(cache, address + key_bias);

		if (__builtin_expect(front->key != address + key_bias, 0))
			*front = (struct cached_rule){ address + key_bias,
						       cached(walk->walker, walk->region, address,
							      ASK_RULE) };
		struct rule rule = front->rule;
		uint64_t cfa = (rule.kind == RULE_FROM_SP ? sp : fp) + (uint64_t)rule.cfa_offset;

		if (rule.kind > RULE_FROM_FP || cfa <= sp || !rule.return_address_offset ||
		    !stack_read(&stack, cfa + (uint64_t)rule.return_address_offset,
				&return_address))
			break;
		/* Without a branch, as whether a function saves that register is a toss-up. */
		uint64_t saved_fp = fp, is_saved = -(uint64_t)(rule.fp_offset != 0);

		stack_read(&stack, cfa + (uint64_t)rule.fp_offset, &saved_fp);
		fp ^= (fp ^ saved_fp) & is_saved;
		sp = cfa;
		*entry++ = address;
		prefetch_stack(&stack, sp + (LINES_AHEAD - LINES_A_FRAME) * CACHE_LINE,
			       LINES_A_FRAME);
	}
	size_t count = (size_t)(entry - walk->next_entry);

	*register_at(walk, arch->pc) = address + 1;
	*register_at(walk, arch->sp) = sp;
	*register_at(walk, arch->fp) = fp;
	walk->next_entry = entry;
	return count;
}

static bool can_skim(const struct walk *walk)
{
	return walk->registers.known == frame_registers(walk->arch) && !walk->is_interrupted &&
	       !walk->came_by_frame_pointer && !walk->tracks_all_registers;
}

static int walk_frames(struct walk *walk)
{
	uint64_t *pc = register_at(walk, walk->arch->pc);
	int outcome = STEPPED;

	for (size_t frames = 0; outcome == STEPPED; frames++) {
		if (can_skim(walk))
			frames += skim_callers(walk, walk->walker->most_frames - frames);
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
		if (frames == walk->walker->most_frames)
			return WALK_TOO_DEEP;
		if (walk->is_interrupted)
			*walk->next_entry++ = PERF_CONTEXT_USER;
		*walk->next_entry++ = address;
		outcome = walk->region ? step(walk, address) : WALK_NO_WAY_ON;
	}
	return outcome;
}

/* Field by field: a compound literal would zero and copy the registers twice over. */
static int walk_from_start(struct walk *walk, const struct walk_input *input, uint64_t *entries,
			   bool tracks_all_registers)
{
	walk->code = input->code;
	walk->stack = input->stack;
	memcpy(walk->registers.values, input->registers->values,
	       (walk->arch->pc + 1U) * sizeof(uint64_t));
	walk->registers.known = input->registers->known;

	walk->unlinked_sp = 0;
	walk->is_interrupted = true;
	walk->came_by_frame_pointer = false;
	walk->tracks_all_registers = tracks_all_registers;
	walk->next_entry = entries;
	return walk_frames(walk);
}

enum walk_end walker_walk(struct walker *walker, const struct walk_input *input, uint64_t *entries,
			  size_t *count)
{
	uint64_t pc = input->registers->values[walker->arch->pc];
	const struct code_region *region = code_map_find(input->code, pc);
	struct walk walk;

	walk.region = region;
	walk.walker = walker;
	walk.pid = input->pid;
	walk.arch = walker->arch;
	/* The innermost address is the least likely to have been seen lately. */
	if (region)
		__builtin_prefetch(rule_cache_set(
			walker->cache,
			rule_key(region->code, region_file_offset(region, pc), ASK_RULE)));
	prefetch_stack(&input->stack, input->stack.start, LINES_AHEAD);
	int outcome = walk_from_start(&walk, input, entries, false);

	if (outcome == NEEDS_ALL_REGISTERS)
		outcome = walk_from_start(&walk, input, entries, true);
	if (outcome == WALK_NO_WAY_ON && walk.region && !walk.region->code->elf)
		outcome = walk.region->code->is_generated ? WALK_IN_GENERATED_CODE
							  : WALK_IN_UNREADABLE_CODE;
	if (outcome != WALK_WHOLE)
		*walk.next_entry++ = CALLCHAIN_TRUNCATED;
	*count = (size_t)(walk.next_entry - entries);
	return outcome;
}
