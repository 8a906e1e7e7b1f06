/*
 * The walk. Most frames need only the stack and frame pointers, and are stepped over by a cached
 * rule. If one turns out to need another register, the walk starts again and tracks them all.
 */
#include "unwind/walker.h"

#include <sys/mman.h>

#include "unwind/cfi_step.h"
#include "unwind/walk.h"

enum {
	CACHE_LINE = 64,
	LINES_AHEAD = 12,
	LINES_A_FRAME = 3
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

bool walker_is_after_syscall(struct walker *walker, const struct code_map *code, uint64_t address)
{
	return call_site_at(walker, code, address) == SYSTEM_CALL;
}

/* After a step by frame pointer with a link register, the stack pointer follows from the rule. */
static void recover_sp(struct walk *walk, struct rule rule)
{
	if (rule.kind == RULE_FROM_SP && rule.fp_offset && knows(walk, walk->arch->fp))
		registers_set(&walk->registers, walk->arch->sp,
			      *register_at(walk, walk->arch->fp) -
				      (uint64_t)(rule.fp_offset + rule.cfa_offset));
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

static int step_out_of_signal(struct walk *walk, struct rule rule)
{
	const struct arch *arch = walk->arch;

	restate_as_exact(walk);
	if (!knows(walk, arch->sp) && arch->find_signal_frame)
		arch->find_signal_frame(&walk->registers, &walk->stack);
	if (!knows(walk, arch->sp))
		return WALK_NO_WAY_ON;
	uint64_t context = *register_at(walk, arch->sp) + (uint64_t)rule.cfa_offset, value;

	for (size_t i = 0; i < arch->signal_context_count; i++) {
		if (!walk_read(walk, context + arch->word_size * i, &value))
			return WALK_OUT_OF_STACK;
		if (arch->signal_context_order[i] != NO_REGISTER)
			registers_set(&walk->registers, arch->signal_context_order[i], value);
	}
	walk->is_interrupted = true;
	walk->came_by_frame_pointer = false;
	return STEPPED;
}

static inline int step(struct walk *walk, uint64_t address)
{
	struct rule rule = cached(walk->walker, walk->region, address, ASK_RULE);

	switch (rule.kind) {
	case RULE_FROM_SP:
	case RULE_FROM_FP:
		/* Code without a frame seldom calls. */
		if (rule.kind == RULE_FROM_SP && rule.cfa_offset <= walk->arch->word_size &&
		    ends_at_planted_address(walk))
			return WALK_WHOLE;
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
		return step_out_of_signal(walk, rule);
	case RULE_UNREADABLE:
		return WALK_NO_WAY_ON;
	case RULE_GO_EXIT ... RULE_GO_SCHEDULER:
		return step_over_go_frame(walk, rule);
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

		if (rule.kind > RULE_FROM_FP || cfa <= sp + 8 || !rule.return_address_offset ||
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
	       !walk->came_by_frame_pointer && !walk->tracks_all_registers &&
	       walk->arch->word_size == 8;
}

/* Wrong CFI, as in hand-written code that calls nothing, may also lead to a word that is 0. */
static bool ends_at_zero(struct walk *walk, size_t frames)
{
	return frames > 1 || !*register_at(walk, walk->arch->fp) ||
	       *register_at(walk, walk->arch->sp) % 16 == 0;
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
			return !*pc && ends_at_zero(walk, frames) ? WALK_WHOLE : WALK_NO_WAY_ON;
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

/* `address` is that of the last frame that was stored. */
static enum walk_end explain_dead_end(struct walk *walk, uint64_t address)
{
	const struct code_region *region = code_map_find(walk->code, address);

	if (!region)
		return WALK_NO_WAY_ON;
	if (region->code->is_generated)
		return WALK_IN_GENERATED_CODE;
	if (!region->code->elf)
		return WALK_IN_UNREADABLE_CODE;
	if (!arch_runs(walk->arch, region->code->elf))
		return WALK_IN_FOREIGN_CODE;
	return cached(walk->walker, region, address, ASK_RULE).kind == RULE_NO_CFI
		       ? WALK_WITHOUT_TABLE
		       : WALK_NO_WAY_ON;
}

enum walk_end walker_walk_noting(struct walker *walker, const struct walk_input *input,
				 uint64_t *entries, size_t *count, uint64_t *missed)
{
	uint64_t pc = input->registers->values[walker->arch->pc];
	const struct code_region *region = code_map_find(input->code, pc);
	struct walk walk;

	walk.region = region;
	walk.walker = walker;
	walk.missed = 0;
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
	if (outcome == WALK_NO_WAY_ON)
		outcome = explain_dead_end(&walk, walk.next_entry[-1]);
	if (outcome != WALK_WHOLE)
		*walk.next_entry++ = CALLCHAIN_TRUNCATED;
	*count = (size_t)(walk.next_entry - entries);
	*missed = walk.missed;
	return outcome;
}

enum walk_end walker_walk(struct walker *walker, const struct walk_input *input, uint64_t *entries,
			  size_t *count)
{
	return walker_walk_noting(walker, input, entries, count, &(uint64_t){ 0 });
}

const struct code *walk_cut_in(const struct code_map *code, const uint64_t *entries, size_t count)
{
	const struct code_region *region = count > 1 && callchain_is_truncated(entries, count)
						   ? code_map_find(code, entries[count - 2])
						   : NULL;

	return region ? region->code : NULL;
}
