/* Finds the layout of a frame by following its code to a return. */
#include "unwind/analysis.h"

static bool is_expressible(struct value value)
{
	return value.base < TEMPORARY;
}

/* Where a call pushes the return address. */
static bool take_return_address(const struct path *path, const struct arch *arch,
				struct layout *layout)
{
	const struct saved *pushed = path_saved_at(path, layout->sp);
	struct value slot = layout->sp;

	/* It may have been taken off the stack, and pushed again elsewhere. */
	if (pushed && !pushed->value.is_loaded) {
		layout->pc = pushed->value;
		layout->sp = value_plus(slot, arch->word_size);
		return !layout->pc.offset && is_expressible(layout->pc);
	}
	if (pushed)
		slot = (struct value){ .base = pushed->value.base, .offset = pushed->value.offset };
	layout->pc = VALUE_UNKNOWN;
	layout->sp = value_plus(slot, arch->word_size);
	return !(pushed && pushed->value.addend) &&
	       !(value_counts_from(slot, arch->sp) && slot.offset < 0);
}

/* For a path that is about to return, or to jump to a function that will. */
static struct finding at_exit(const struct path *path, const struct arch *arch)
{
	struct layout layout = { path->registers[arch->sp], VALUE_UNKNOWN,
				 path->registers[arch->fp], .kind = LAYOUT_FOUND };
	bool is_odd = false;

	if (arch->link != NO_REGISTER) {
		layout.pc = path->registers[arch->link];
		if (!is_expressible(layout.pc) ||
		    (value_counts_from(layout.sp, arch->sp) && layout.sp.offset < 0))
			return (struct finding){ 0 };
	} else if (!take_return_address(path, arch, &layout)) {
		return (struct finding){ 0 };
	} else if (value_counts_from(layout.sp, arch->sp)) {
		/*
		 * A call with nothing but the return address on the stack breaks the ABI's
		 * alignment. So it did not return, and the path has run into the next function.
		 * GCC makes such calls only to functions that it knows.
		 */
		int32_t slot = layout.sp.offset - arch->word_size;

		if (path->highest_calls[false] >= slot || path->highest_calls[true] > slot)
			return (struct finding){ 0 };
		is_odd = path->call_alignments & ~BIT((uint32_t)layout.sp.offset % STACK_ALIGNMENT);
	}
	/* V8 has code that makes a frame for its caller, and returns with a new frame pointer. */
	if (!is_expressible(layout.sp) || value_counts_from(layout.fp, arch->sp))
		return (struct finding){ 0 };
	/* Any other value of the stack pointer may be that of another stack. */
	is_odd |= !value_counts_from(layout.sp, arch->sp) &&
		  !value_counts_from(layout.sp, arch->fp) && !path->has_probed;
	return (struct finding){ layout, is_odd ? GUESSED : path->doubts ? DOUBTFUL : CERTAIN };
}

static bool pass_first_call(struct analysis *analysis)
{
	struct search *search = &analysis->in_function;
	struct instruction call;

	if (!code_reader_call_before(&analysis->reader, search->path.pc, &call))
		return false;
	search->path.pc -= call.size;
	search_pass_call(search, &call, analysis_callee_of(analysis, &call));
	return true;
}

struct finding layout_ahead(struct analysis *analysis, struct place place)
{
	struct search *search = &analysis->in_function;
	const struct arch *arch = analysis->reader.arch;
	struct finding best = { 0 };

	search_begin(search, &analysis->reader);
	path_begin(&search->path, place.elf_address);
	if (place.is_after_call && !pass_first_call(analysis))
		return best;
	for (struct instruction next; best.strength < DOUBTFUL && search_next(search, &next);) {
		if (next.control == RETURNS || next.control == JUMPS_BY_SLOT ||
		    next.control == JUMPS_INDIRECTLY) {
			struct finding found = at_exit(&search->path, arch);

			/* It may be a jump within the function, unless the frame has been left. */
			if (next.control == JUMPS_INDIRECTLY &&
			    !value_equal(found.layout.fp, value_at(value_of_register(arch->fp))))
				found.strength = MIN(found.strength, GUESSED);
			if (found.strength > best.strength)
				best = found;
		}
		if (is_call(&next))
			search_pass_call(search, &next, analysis_callee_of(analysis, &next));
		else
			search_execute(search, &next);
	}
	return best;
}
