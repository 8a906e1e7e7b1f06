/* Follows all the paths from one instruction. */
#include "unwind/search.h"

enum {
	MOST_INSTRUCTIONS = 50000,
	SP_VARIES = INT32_MIN
};

void search_begin(struct search *search, struct code_reader *reader)
{
	search->reader = reader;
	search->has_path = true;
	search->is_incomplete = search->has_conflict = false;
	search->false_return = 0;
	search->instructions = search->waiting_count = search->join_count = 0;
	if (!++search->generation) {
		memset(search->joins, 0, sizeof(search->joins));
		search->generation = 1;
	}
}

/* Neighbours get neighbouring places, so that a small function touches little memory. */
static struct join *find_join(struct search *search, uint64_t address)
{
	for (uint64_t place = address / 4;; place++) {
		struct join *join = &search->joins[place % MOST_JOINS];

		if (join->generation != search->generation || join->address == (uint32_t)address)
			return join;
	}
}

static int32_t fixed_sp(const struct path *path, const struct arch *arch)
{
	struct value sp = path->registers[arch->sp];

	return value_counts_from(sp, arch->sp) && !path_has_frame_record(path, arch) ? sp.offset
										     : SP_VARIES;
}

/* Whether no path has been at the address before. If one has, they should agree. */
static bool is_first_at(struct search *search, const struct join *join, uint64_t address,
			uint64_t fell_through)
{
	if (join->generation != search->generation)
		return true;
	int32_t sp = fixed_sp(&search->path, search->reader->arch);

	if (sp == join->sp || sp == SP_VARIES || join->sp == SP_VARIES || fell_through)
		return false;
	if (join->padding)
		search->false_return = address - (join->padding - 1);
	else
		search->has_conflict |= !join->has_proper_call && !search->path.has_proper_call;
	return false;
}

static bool join_here(struct search *search)
{
	struct path *path = &search->path;
	struct join *join = find_join(search, path->pc);

	if (!is_first_at(search, join, path->pc, path->fell_through))
		return false;
	if (++search->join_count > MOST_JOINS / 2) {
		search->is_incomplete = true;
		return false;
	}
	*join = (struct join){
		search->generation, (uint32_t)path->pc, fixed_sp(path, search->reader->arch),
		(uint16_t)(path->fell_through ? path->pc - path->fell_through + 1 : 0),
		path->has_proper_call
	};
	path->fell_through = 0;
	path->is_at_join = false;
	return true;
}

static void put_off(struct search *search, uint64_t address)
{
	size_t place = search->waiting_count;

	if (place == MOST_WAITING_PATHS) {
		search->is_incomplete = true;
		return;
	}
	search->waiting[place] = search->path;
	search->waiting[place].pc = address;
	search->waiting[place].is_at_join = true;
	search->waiting_doubts[place] = search->path.doubts;
	search->waiting_count++;
}

static bool take_up(struct search *search)
{
	if (!search->waiting_count)
		return false;
	size_t last = --search->waiting_count, best = last;

	for (size_t i = last; i-- && search->waiting_doubts[best];)
		if (search->waiting_doubts[i] < search->waiting_doubts[best])
			best = i;
	search->path = search->waiting[best];
	if (best != last) {
		search->waiting[best] = search->waiting[last];
		search->waiting_doubts[best] = search->waiting_doubts[last];
	}
	return search->has_path = true;
}

bool search_next(struct search *search, struct instruction *out)
{
	while (search->has_path || take_up(search)) {
		if (++search->instructions > MOST_INSTRUCTIONS) {
			search->is_incomplete = true;
			return false;
		}
		code_reader_describe(search->reader, search->path.pc, out);
		if (!search->path.is_at_join || out->control == PADS || join_here(search))
			return true;
		search->has_path = false;
	}
	return false;
}

static void branch(struct search *search, const struct instruction *instruction, uint64_t target)
{
	const struct arch *arch = search->reader->arch;
	struct path *path = &search->path;

	/* A loop that touches each page of a large frame ends where a register says. */
	if (instruction->control == BRANCHES_IF_UNEQUAL && path->compared != NO_REGISTER &&
	    instruction->distance < 0) {
		struct instruction end = { 0 };

		instruction_add(&end, MOVE_SUM, arch->sp, path->compared, 0);
		path_move(path, arch, &end);
		path->has_probed = true;
	} else if (is_first_at(search, find_join(search, target), target, 0)) {
		put_off(search, target);
	}
	path->is_at_join = true;
}

static void enter_kernel(struct path *path, const struct arch *arch)
{
	struct value number = path->registers[arch->syscall_register];

	path->has_cloned |= number.base == BASE_ZERO && number.offset == arch->clone_syscall;
	path->registers[0] = VALUE_UNKNOWN;
}

void search_execute(struct search *search, const struct instruction *instruction)
{
	const struct arch *arch = search->reader->arch;
	struct path *path = &search->path;
	uint64_t target = search_target(search, instruction);

	path->pc += instruction->size;
	switch (instruction->control) {
	case GOES_ON:
	case PADS:
		path_move(path, arch, instruction);
		break;
	case COMPARES_SP:
		path->compared = instruction->compared;
		break;
	case BRANCHES:
	case BRANCHES_IF_UNEQUAL:
		branch(search, instruction, target);
		path->compared = NO_REGISTER;
		break;
	case JUMPS:
		path->pc = target;
		path->is_at_join = true;
		break;
	case ENTERS_KERNEL:
		enter_kernel(path, arch);
		break;
	default:
		search->has_path = false;
	}
}

void search_pass_call(struct search *search, const struct instruction *call, struct callee callee)
{
	const struct arch *arch = search->reader->arch;
	struct path *path = &search->path;

	path->pc += call->size;
	path_pass_call(path, arch, callee);
	/*
	 * What is called through a pointer nearly always returns, unlike abort() and its kin. In
	 * 32-bit code, arguments on the stack make the mistake too costly for any callee but a
	 * leaf.
	 */
	if (callee.kind == NEVER_RETURNS) {
		search->has_path = false;
	} else if (call->control != CALLS_INDIRECTLY &&
		   (callee.kind == MAY_RETURN || (arch->word_size == 4 && !callee.is_leaf))) {
		path->doubts += path->doubts < UINT8_MAX;
		put_off(search, path->pc);
		search->has_path = false;
	}
}
