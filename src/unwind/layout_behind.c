/*
 * Finds the layout of a frame by following its function from the start. No symbols are needed: each
 * address before the frame's that nothing falls through to is tried, the nearest first. From the
 * middle of a function, the code soon pops what it has not pushed, or calls without a frame.
 */
#include "unwind/analysis.h"

enum {
	FIRST_WINDOW = 512, /* bytes of code before the frame's address */
	LAST_WINDOW = 128 * KIB,
	MOST_FALSE_RETURNS = 8,
	MOST_OTHER_FUNCTIONS = 8,
	MOST_WORK = 200000 /* instructions */
};

/* What following the code from one candidate has shown. */
struct trial {
	struct finding finding; /* of the place, if it was reached */
	bool is_refuted, returns, has_proper_call, has_improper_call, has_dispatch;
	uint64_t frame_end; /* of the code that runs within a frame */
};

struct inquiry {
	struct analysis *analysis;
	const struct arch *arch;
	struct place place;
	size_t work, other_functions, candidate_count;
	uint64_t false_returns[MOST_FALSE_RETURNS];
	size_t false_return_count;
	struct finding guess;
};

/* In terms of what a register holds now. */
static struct value relative_to(const struct path *path, unsigned number, struct value value)
{
	struct value held = path->registers[number];

	return !held.is_loaded && value_counts_from(value, held.base) && held.base != BASE_UNKNOWN
		       ? value_plus(value_of_register(number), (int64_t)value.offset - held.offset)
		       : VALUE_UNKNOWN;
}

/* The frame pointer comes first, as another path may have moved the stack pointer further. */
static struct value in_frame(const struct path *path, const struct arch *arch, struct value address)
{
	struct value found = path_has_frame_record(path, arch)
				     ? relative_to(path, arch->fp, address)
				     : VALUE_UNKNOWN;

	return found.base == BASE_UNKNOWN ? relative_to(path, arch->sp, address) : found;
}

/* Code that aligns the stack keeps the old stack pointer in its frame or in a register. */
static struct value on_first_stack(const struct path *path, const struct arch *arch,
				   struct value address)
{
	struct value found = in_frame(path, arch, address);

	for (size_t i = 0; found.base == BASE_UNKNOWN && i < path->saved_count; i++)
		if (value_counts_from(path->saved[i].value, arch->sp) && address.base == arch->sp)
			found = value_plus(value_at(in_frame(path, arch, path->saved[i].address)),
					   (int64_t)address.offset - path->saved[i].value.offset);
	for (unsigned number = TEMPORARY; found.base == BASE_UNKNOWN && number--;)
		found = relative_to(path, number, address);
	return found;
}

static struct value first_value(const struct path *path, const struct arch *arch, unsigned number)
{
	const struct saved *saved = path_saved_register(path, number);

	if (saved)
		return value_at(on_first_stack(path, arch, saved->address));
	return value_equal(path->registers[number], value_of_register(number))
		       ? value_of_register(number)
		       : VALUE_UNKNOWN;
}

static struct layout layout_of(const struct path *path, const struct arch *arch)
{
	bool has_link = arch->link != NO_REGISTER;
	struct value sp = value_plus(value_of_register(arch->sp), has_link ? 0 : arch->word_size);
	struct layout layout = { on_first_stack(path, arch, sp),
				 has_link ? first_value(path, arch, arch->link) : VALUE_UNKNOWN,
				 first_value(path, arch, arch->fp), .kind = LAYOUT_FOUND };

	if (path->is_outermost)
		return (struct layout){ .kind = LAYOUT_OUTERMOST };
	if (layout.sp.base == BASE_UNKNOWN || (has_link && layout.pc.base == BASE_UNKNOWN))
		return (struct layout){ 0 };
	return layout;
}

/* Past a proper call, a fault may only mean that the call does not return. */
static void find_fault(struct trial *trial, struct search *search)
{
	trial->is_refuted |= !search->path.has_proper_call;
	search->has_path = false;
}

static bool is_false_return(const struct inquiry *inquiry, uint64_t address)
{
	for (size_t i = 0; i < inquiry->false_return_count; i++)
		if (inquiry->false_returns[i] == address)
			return true;
	return false;
}

static void judge_call(struct inquiry *inquiry, struct trial *trial, const struct instruction *call)
{
	const struct arch *arch = inquiry->arch;
	struct search *search = &inquiry->analysis->in_function;
	struct path *path = &search->path;
	struct callee callee = analysis_callee_of(inquiry->analysis, call);
	struct value sp = path->registers[arch->sp];
	bool has_link = arch->link != NO_REGISTER, is_fixed = value_counts_from(sp, arch->sp);
	bool is_proper = has_link   ? path_saved_register(path, arch->link) != NULL
			 : is_fixed ? (sp.offset - arch->word_size) % STACK_ALIGNMENT == 0
				    : path_has_frame_record(path, arch);

	if (is_proper) {
		trial->has_proper_call |= !path->has_odd_call;
		path->has_proper_call = true;
	} else if (!path->is_outermost && (has_link || callee.kind != SURELY_RETURNS)) {
		trial->has_improper_call |= !path->has_proper_call;
		if (has_link || (is_fixed && !sp.offset)) {
			find_fault(trial, search);
			return;
		}
	}
	/* If that call does not return, what follows is another function, and proves nothing. */
	path->has_odd_call |= !path->has_proper_call && is_fixed && !sp.offset && !callee.is_leaf;
	if (is_false_return(inquiry, path->pc + call->size))
		callee.kind = NEVER_RETURNS;
	search_pass_call(search, call, callee);
}

static void judge(struct inquiry *inquiry, struct trial *trial, const struct instruction *next)
{
	const struct arch *arch = inquiry->arch;
	struct search *search = &inquiry->analysis->in_function;
	const struct path *path = &search->path;
	struct value sp = path->registers[arch->sp];
	bool is_fixed = value_counts_from(sp, arch->sp), has_frame = !is_fixed || sp.offset;

	if (has_frame)
		trial->frame_end = MAX(trial->frame_end, path->pc);
	if (!path->is_outermost &&
	    (value_counts_from(sp, arch->fp) || (is_fixed && sp.offset > 0) ||
	     (is_fixed && has_frame && next->control == RETURNS))) {
		find_fault(trial, search);
	} else if (is_call(next)) {
		judge_call(inquiry, trial, next);
	} else {
		trial->returns |= !has_frame && !path->has_odd_call &&
				  (next->control == RETURNS || next->control == JUMPS_BY_SLOT);
		if (next->control == JUMPS_INDIRECTLY && has_frame && !trial->has_dispatch) {
			trial->has_dispatch = true;
			inquiry->analysis->dispatch = *path;
		}
		search_execute(search, next);
	}
}

/* The child of clone() is on a stack of its own: it clears the frame pointer, or pops its task. */
static bool is_in_new_thread(const struct path *path, const struct arch *arch)
{
	struct value sp = path->registers[arch->sp];

	return path->has_cloned && (path->registers[arch->fp].base == BASE_ZERO ||
				    (value_counts_from(sp, arch->sp) && sp.offset > 0));
}

static struct trial follow_once(struct inquiry *inquiry, const struct path *start)
{
	struct search *search = &inquiry->analysis->in_function;
	struct path *path = &search->path;
	struct place place = inquiry->place;
	struct trial trial = { 0 };

	search_begin(search, &inquiry->analysis->reader);
	*path = *start;
	for (struct instruction next;
	     !trial.is_refuted && !search->false_return && search_next(search, &next);) {
		bool is_there = place.is_after_call ? is_call(&next) && path->pc + next.size ==
										place.elf_address
						    : path->pc == place.elf_address;

		path->is_outermost |= is_in_new_thread(path, inquiry->arch);
		if (is_there && !trial.finding.strength &&
		    !(path->is_outermost && path->doubts && path->has_unsure_call))
			trial.finding = (struct finding){ layout_of(path, inquiry->arch),
							  path->doubts ? DOUBTFUL : CERTAIN };
		judge(inquiry, &trial, &next);
		trial.is_refuted |= search->has_conflict && !start->is_outermost;
	}
	inquiry->work += search->instructions;
	trial.is_refuted |= trial.has_improper_call && !trial.returns;
	return trial;
}

/* Starts again whenever a call turns out not to return. */
static struct trial follow(struct inquiry *inquiry, const struct path *start)
{
	for (inquiry->false_return_count = 0;;) {
		struct trial trial = follow_once(inquiry, start);
		uint64_t false_return = inquiry->analysis->in_function.false_return;

		if (!false_return || trial.is_refuted)
			return trial;
		if (inquiry->false_return_count == MOST_FALSE_RETURNS)
			return (struct trial){ .is_refuted = true };
		inquiry->false_returns[inquiry->false_return_count++] = false_return;
	}
}

/* Counting back from the place. 0 if the call of a leaf falls through to it after all. */
static uint64_t candidate_at(const struct inquiry *inquiry, size_t nth)
{
	struct analysis *analysis = inquiry->analysis;
	struct candidate candidate =
		analysis->candidates[(inquiry->candidate_count - 1 - nth) % MOST_CANDIDATES];

	return candidate.callee && analysis_callee(analysis, candidate.callee).is_leaf
		       ? 0
		       : candidate.address;
}

/* What the function does not reach otherwise may be the target of its computed jump. */
static struct finding follow_dispatch(struct inquiry *inquiry, size_t nearer, uint64_t frame_end)
{
	struct path start = inquiry->analysis->dispatch;

	start.has_proper_call = false;
	start.is_at_join = true;
	for (size_t nth = 0; nth < nearer && inquiry->work < MOST_WORK; nth++) {
		start.pc = candidate_at(inquiry, nth);
		struct trial trial = start.pc ? follow(inquiry, &start) : (struct trial){ 0 };

		if (trial.is_refuted || !trial.finding.strength)
			continue;
		trial.finding.strength = trial.returns || trial.has_proper_call ||
							 inquiry->place.elf_address < frame_end
						 ? DOUBTFUL
						 : GUESSED;
		return trial.finding;
	}
	return (struct finding){ 0 };
}

static struct finding try_candidate(struct inquiry *inquiry, size_t nth, enum evidence evidence)
{
	uint64_t address = candidate_at(inquiry, nth);
	struct path start;

	if (!address)
		return (struct finding){ 0 };
	path_begin(&start, address);
	struct trial trial = follow(inquiry, &start);

	/* The entry point of a library may be just its first function. */
	if (address == inquiry->analysis->reader.code->elf->entry &&
	    (trial.is_refuted || !trial.returns)) {
		start.is_outermost = true;
		return follow(inquiry, &start).finding;
	}
	if (trial.is_refuted)
		return (struct finding){ 0 };
	if (trial.finding.strength && (trial.returns || trial.has_proper_call))
		return trial.finding;
	if (trial.finding.strength) {
		inquiry->guess = (struct finding){ trial.finding.layout, GUESSED };
		return (struct finding){ 0 };
	}
	bool is_nearest = !inquiry->other_functions;

	inquiry->other_functions += trial.has_proper_call;
	struct finding found = trial.has_dispatch && is_nearest
				       ? follow_dispatch(inquiry, nth, trial.frame_end)
				       : (struct finding){ 0 };

	return found.strength == GUESSED && inquiry->guess.strength && evidence == FROM_ANYWHERE
		       ? (struct finding){ 0 }
		       : found;
}

static bool falls_through(const struct instruction *instruction)
{
	return instruction->control < JUMPS || instruction->control == ENTERS_KERNEL;
}

/* Decoding from anywhere soon falls into step. False if it has not by the place. */
static bool list_candidates(struct inquiry *inquiry, uint64_t address, bool is_start)
{
	struct analysis *analysis = inquiry->analysis;
	uint64_t end = inquiry->place.elf_address, callee = 0;
	uint64_t entry = analysis->reader.code->elf->entry;
	struct instruction next;

	inquiry->candidate_count = 0;
	for (; address <= end; address += next.size) {
		const uint8_t *bytes = code_reader_bytes(&analysis->reader, address);

		if (!bytes || (address == end && inquiry->place.is_after_call))
			return address == end;
		inquiry->arch->describe(bytes, &next);
		/* Some linkers pad with zeros. */
		if (is_start && !*bytes && inquiry->arch->link == NO_REGISTER)
			next = (struct instruction){ .control = PADS, .size = 1 };
		if (next.control == PADS && address != end && address != entry)
			continue;
		if (is_start || address == entry)
			analysis->candidates[inquiry->candidate_count++ % MOST_CANDIDATES] =
				(struct candidate){ address, address == entry ? 0 : callee };
		if (address == end)
			return true;
		is_start = !falls_through(&next);
		callee = next.control == CALLS ? address + next.size + (uint64_t)next.distance : 0;
	}
	return false;
}

/* No function starts before its segment, or before the end of one that has CFI. */
static uint64_t lowest_start(const struct code *code, uint64_t elf_address)
{
	const Elf64_Phdr *segment = elf_segment_at(code->elf, elf_address);
	uint64_t start = segment ? segment->p_vaddr : elf_address, end = UINT64_MAX;
	struct cfi_entry entry;

	if (code_find_entry(code, elf_address, &entry))
		return entry.start;
	cfi_table_narrow_to_gap(&code->eh_frame, elf_address, &start, &end);
	cfi_table_narrow_to_gap(&code->debug_frame, elf_address, &start, &end);
	return start;
}

struct finding layout_behind(struct analysis *analysis, struct place place, enum evidence evidence)
{
	/* The first instructions of a window may be out of step. */
	const uint64_t unsure = 128;
	struct inquiry inquiry = { .analysis = analysis,
				   .arch = analysis->reader.arch,
				   .place = place };
	uint64_t lowest =
		lowest_start(analysis->reader.code, place.elf_address - place.is_after_call);
	size_t nth = 0;

	for (uint64_t window = FIRST_WINDOW, from = UINT64_MAX;
	     from != lowest && window <= LAST_WINDOW; window *= 4) {
		from = MAX(lowest, minus(place.elf_address, window));
		if (!list_candidates(&inquiry, from, from == lowest)) {
			/* From further back it would be in the same step: no instruction is there.
			 */
			if (window > FIRST_WINDOW)
				break;
			continue;
		}
		for (; nth < MIN(inquiry.candidate_count, MOST_CANDIDATES); nth++) {
			size_t index = (inquiry.candidate_count - 1 - nth) % MOST_CANDIDATES;

			if (from != lowest && analysis->candidates[index].address < from + unsure)
				break;
			struct finding found = try_candidate(&inquiry, nth, evidence);

			if (found.strength)
				return found;
			if (inquiry.work > MOST_WORK ||
			    inquiry.other_functions > MOST_OTHER_FUNCTIONS)
				return inquiry.guess;
		}
	}
	return inquiry.guess;
}
