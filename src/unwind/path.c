/* Runs the moves of instructions on symbols. */
#include "unwind/path.h"

struct value value_plus(struct value value, int64_t amount)
{
	bool overflows = value.is_loaded
				 ? __builtin_add_overflow(value.addend, amount, &value.addend)
				 : __builtin_add_overflow(value.offset, amount, &value.offset);

	return overflows || value.base == BASE_UNKNOWN ? VALUE_UNKNOWN : value;
}

struct value value_at(struct value address)
{
	if (address.is_loaded || address.base == BASE_UNKNOWN || address.base == BASE_ZERO)
		return VALUE_UNKNOWN;
	address.is_loaded = true;
	return address;
}

void path_begin(struct path *path, uint64_t elf_address)
{
	*path = (struct path){ .pc = elf_address,
			       .highest_calls = { INT32_MIN, INT32_MIN },
			       .next_base = BASE_MOVED_SP,
			       .compared = NO_REGISTER,
			       .is_at_join = true };
	for (unsigned number = 0; number < REGISTER_COUNT; number++)
		path->registers[number] = value_of_register(number);
}

const struct saved *path_saved_at(const struct path *path, struct value address)
{
	for (size_t i = 0; i < path->saved_count; i++)
		if (value_equal(path->saved[i].address, address))
			return &path->saved[i];
	return NULL;
}

const struct saved *path_saved_register(const struct path *path, unsigned number)
{
	for (size_t i = 0; i < path->saved_count; i++)
		if (value_equal(path->saved[i].value, value_of_register(number)))
			return &path->saved[i];
	return NULL;
}

bool path_has_frame_record(const struct path *path, const struct arch *arch)
{
	const struct saved *saved = path_saved_register(path, arch->fp);

	return saved && value_equal(saved->address, path->registers[arch->fp]);
}

/* Only what may matter to the caller's frame is kept track of. */
static void store(struct path *path, const struct arch *arch, const struct move *move)
{
	struct value address = value_plus(path->registers[move->base], move->offset);
	struct value value = path->registers[move->subject], sp = path->registers[arch->sp];
	const struct saved *known = path_saved_at(path, address);
	bool is_on_stack =
		!address.is_loaded && (address.base == sp.base || address.base == arch->sp);
	bool keeps_old_sp = value_counts_from(value, arch->sp) && sp.base != arch->sp;

	if (known)
		path->saved[known - path->saved].value = value;
	else if (path->saved_count < MOST_SAVED &&
		 (move->kind == MOVE_PUSH ||
		  (is_on_stack && (keeps_old_sp || move->subject == arch->link ||
				   (move->subject == arch->fp && value.base != BASE_UNKNOWN)))))
		path->saved[path->saved_count++] = (struct saved){ address, value };
}

static struct value load(const struct path *path, const struct arch *arch, struct value address)
{
	const struct saved *saved = path_saved_at(path, address);

	if (saved)
		return saved->value;
	/* What lay below the stack pointer at the beginning is not there to be read. */
	return value_counts_from(address, arch->sp) && address.offset < 0 ? VALUE_UNKNOWN
									  : value_at(address);
}

static void set_sp(struct path *path, const struct arch *arch, struct value sp)
{
	uint8_t kept = 0;

	if (sp.base == BASE_UNKNOWN || sp.base == BASE_ZERO) {
		sp = value_of_register(path->next_base);
		path->next_base += path->next_base < UINT8_MAX;
	}
	path->registers[arch->sp] = sp;
	for (size_t i = 0; i < path->saved_count; i++) {
		struct value address = path->saved[i].address;
		bool is_gone = address.base == sp.base
				       ? address.offset < sp.offset
				       : address.base >= BASE_MOVED_SP && address.base > sp.base;

		if (!is_gone || sp.is_loaded)
			path->saved[kept++] = path->saved[i];
	}
	path->saved_count = kept;
}

static struct value result_of(const struct path *path, const struct arch *arch,
			      const struct move *move)
{
	struct value base = path->registers[move->base];

	switch (move->kind) {
	case MOVE_SUM:
		return value_plus(base, move->offset);
	case MOVE_LOAD:
		return load(path, arch, value_plus(base, move->offset));
	case MOVE_CONSTANT:
		return (struct value){ .base = BASE_ZERO, .offset = move->offset };
	case MOVE_PLUS_REGISTER:
	case MOVE_MINUS_REGISTER: {
		struct value amount = path->registers[move->offset];

		if (amount.base != BASE_ZERO)
			return VALUE_UNKNOWN;
		return value_plus(base, move->kind == MOVE_PLUS_REGISTER ? amount.offset
									 : -(int64_t)amount.offset);
	}
	default:
		return VALUE_UNKNOWN;
	}
}

void path_move(struct path *path, const struct arch *arch, const struct instruction *instruction)
{
	for (const struct move *move = instruction->moves;
	     move < instruction->moves + instruction->move_count; move++)
		if (move->kind == MOVE_STORE || move->kind == MOVE_PUSH)
			store(path, arch, move);
		else if (move->subject == arch->sp)
			set_sp(path, arch, result_of(path, arch, move));
		else
			path->registers[move->subject] = result_of(path, arch, move);
}

void path_pass_call(struct path *path, const struct arch *arch, struct callee callee)
{
	struct value sp = path->registers[arch->sp];
	int32_t *highest = &path->highest_calls[callee.kind == SURELY_RETURNS];

	if (value_counts_from(sp, arch->sp)) {
		*highest = MAX(*highest, sp.offset);
		path->call_alignments |= !callee.is_leaf << (uint32_t)sp.offset % STACK_ALIGNMENT;
	}
	/* The leaf that gives 32-bit code its address is called with anything in the registers. */
	for (unsigned number = 0; number < REGISTER_COUNT; number++)
		if (!(arch->preserved_registers & BIT(number)) &&
		    !(callee.is_leaf && arch->word_size == 4))
			path->registers[number] = VALUE_UNKNOWN;
	set_sp(path, arch, value_plus(sp, callee.popped));
	path->has_unsure_call |= callee.kind != SURELY_RETURNS;
	path->fell_through = path->pc;
	path->is_at_join = true;
}
