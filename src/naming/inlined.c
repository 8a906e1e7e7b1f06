/* The inlined functions and source lines at the addresses of one binary. */
#include "naming/inlined.h"

#include "base/scoped.h"

void source_chains_deinit(struct source_chains *chains)
{
	map_deinit_owning(&chains->by_address);
	map_deinit(&chains->functions_by_name);
}

/* NULL when out of memory. */
static const struct function *function_named(struct source_chains *chains,
					     struct shared_names *shared,
					     const struct function *holder, const char *mangled)
{
	const struct function *function =
		map_get(&chains->functions_by_name, (uintptr_t)mangled).pointer;

	if (function)
		return function;
	function = function_table_add_symbol(&shared->functions, holder->kind, holder->file,
					     mangled, false);
	return function && map_put(&chains->functions_by_name, (uintptr_t)mangled, (void *)function)
		       ? function
		       : NULL;
}

static struct tacho_error *look_up(struct source_chains *chains, struct shared_names *shared,
				   struct known_file *file, const struct function *holder,
				   uint64_t elf_address, struct source_chain **out)
{
	const struct source_places *places;

	TRY(known_file_find_places(file, elf_address, shared->wants_lines, &places));
	size_t count = places->count;

	if (count && shared->wants_inlined && places->has_first_bare_name)
		notice(shared->notices,
		       "%s has no namespaces or classes for its inlined functions, so those of one "
		       "name count as one; compile it with -g, or use --no-inline",
		       known_file_path(file));
	if (count && !shared->wants_inlined)
		count = 1;
	if (count == 1 && !shared->wants_lines)
		count = 0;
	scoped_memory struct source_chain *chain =
		calloc(1, sizeof(*chain) + count * sizeof(*chain->links));

	if (!chain)
		return error_no_memory();
	/* Without inlined frames, the function gets the line of the instruction itself. */
	for (chain->count = 0; chain->count < count; chain->count++) {
		const struct source_place *place = &places->items[chain->count];
		struct source_link *link = &chain->links[chain->count];
		bool is_inlined = chain->count + 1 < count;

		if (is_inlined)
			link->function = function_named(chains, shared, holder, place->function);
		link->source = place->file ? intern(&shared->strings, place->file) : NULL;
		link->line = place->line;
		if ((is_inlined && !link->function) || (place->file && !link->source))
			return error_no_memory();
	}
	if (!map_put(&chains->by_address, elf_address, chain))
		return error_no_memory();
	*out = take(chain);
	return NULL;
}

struct tacho_error *source_chains_find(struct source_chains *chains, struct shared_names *shared,
				       struct known_file *file, const struct function *holder,
				       uint64_t elf_address, const struct source_chain **out)
{
	struct source_chain *chain = map_get(&chains->by_address, elf_address).pointer;

	if (!chain)
		TRY(look_up(chains, shared, file, holder, elf_address, &chain));
	*out = chain && chain->count ? chain : NULL;
	return NULL;
}

bool source_chain_add_frames(const struct source_chain *chain, struct frame frame,
			     struct frame_list *frames)
{
	const struct function *own = frame.function;

	for (const struct source_link *link = chain->links; link < chain->links + chain->count;
	     link++) {
		frame.function = link->function ?: own;
		frame.is_inlined = link->function;
		frame.source = link->source;
		frame.line = link->line;
		if (!array_add(frames, frame))
			return false;
	}
	return true;
}
