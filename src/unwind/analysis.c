/* Weighs what the code ahead of a frame and the code behind it say of its layout. */
#include "unwind/analysis.h"

static bool contradict(const struct layout *a, const struct layout *b)
{
	return a->kind == b->kind && a->sp.base == b->sp.base &&
	       a->sp.is_loaded == b->sp.is_loaded && !value_equal(a->sp, b->sp);
}

static struct finding weigh(struct analysis *analysis, struct place place)
{
	struct finding ahead = layout_ahead(analysis, place);

	if (ahead.strength == CERTAIN)
		return ahead;
	struct finding behind = layout_behind(analysis, place, FROM_ANYWHERE);

	if (ahead.strength > behind.strength)
		return ahead;
	if (ahead.strength == DOUBTFUL && behind.strength == DOUBTFUL &&
	    contradict(&ahead.layout, &behind.layout))
		return (struct finding){ 0 };
	return behind;
}

/* A fiber's first code may call its function through a pointer, with a trap in case it returns. */
static bool starts_fiber(struct analysis *analysis, struct place place)
{
	enum {
		MOST_BEFORE_TRAP = 6
	};
	struct instruction next;
	uint64_t address = place.elf_address;

	if (!place.is_after_call || !code_reader_call_before(&analysis->reader, address, &next) ||
	    next.control != CALLS_INDIRECTLY)
		return false;
	for (int i = 0; i < MOST_BEFORE_TRAP && (next.control == GOES_ON || is_call(&next)); i++) {
		code_reader_describe(&analysis->reader, address, &next);
		address += next.size;
	}
	return next.control == TRAPS && !layout_behind(analysis, place, FROM_ENTRY).strength;
}

static struct layout derive(struct analysis *analysis, uint64_t file_offset, bool is_after_call,
			    enum evidence evidence)
{
	const struct arch *arch = analysis->reader.arch;
	const struct elf_image *elf = analysis->reader.code->elf;
	struct place place = { .is_after_call = is_after_call };
	/* The stubs of a lazy PLT jump backwards with words on the stack, unlike all other code. */
	int pushed = is_after_call ? 0 : (int)arch->pushed_by_plt(elf, file_offset);
	bool has_link = arch->link != NO_REGISTER;

	if (pushed)
		return (struct layout){ value_plus(value_of_register(arch->sp),
						   pushed + (has_link ? 0 : arch->word_size)),
					has_link ? value_of_register(arch->link) : VALUE_UNKNOWN,
					value_of_register(arch->fp), .kind = LAYOUT_FOUND };
	if (!elf_address_of(elf, file_offset - is_after_call, &place.elf_address))
		return (struct layout){ 0 };
	place.elf_address += is_after_call;
	struct finding found = evidence == FROM_ENTRY ? layout_behind(analysis, place, evidence)
						      : weigh(analysis, place);

	found.layout.is_guess = found.strength == GUESSED;
	if (found.layout.kind == LAYOUT_UNKNOWN && starts_fiber(analysis, place))
		found.layout.kind = LAYOUT_OUTERMOST;
	return found.layout;
}

struct layout analysis_layout(struct analysis *analysis, const struct arch *arch,
			      const struct code *code, uint64_t file_offset, bool is_after_call,
			      enum evidence evidence)
{
	analysis->reader.arch = arch;
	analysis->reader.code = code;
	uint64_t key = analysis_key(analysis, file_offset << 2 | is_after_call << 1 | evidence);
	struct known_layout *set = analysis->layouts[hash_slot(key, LAYOUT_BITS - 1)];

	if (set[0].key != key) {
		struct known_layout newest = set[1];

		if (newest.key != key)
			newest = (struct known_layout){ key, derive(analysis, file_offset,
								    is_after_call, evidence) };
		set[1] = set[0];
		set[0] = newest;
	}
	return set[0].layout;
}
