/* Names stubs and twins, and marks the names of other languages. */
#include "elf/made_names.h"

#include "base/scoped.h"
#include "base/text.h"
#include "elf/clone_suffix.h"
#include "elf/plt.h"
#include "elf/twins.h"

struct pass {
	struct elf_symbols *symbols;
	bool may_fold_exports;
	size_t room; /* for made names: a crafted table has one long name for every symbol */
	struct buffer text;
	struct map twins; /* their joined names, by the hash of each */
};

static void pass_deinit(struct pass *pass)
{
	buffer_deinit(&pass->text);
	map_deinit(&pass->twins);
}

/* Empties `text`. Gives "" if there is no room. */
static const char *keep_text(struct pass *pass)
{
	struct buffer *text = &pass->text;
	const char *kept = text->size <= pass->room
				   ? intern(&pass->symbols->made_names, buffer_string(text))
				   : "";

	pass->room -= MIN(text->size, pass->room);
	text->failed |= !kept;
	text->size = 0;
	return kept ?: "";
}

static const char *with_language(struct pass *pass, const char *name)
{
	const char *mark = languages_mark(&pass->symbols->languages, name);

	if (!*mark || !pass->room)
		return name;
	buffer_text(&pass->text, mark);
	buffer_text(&pass->text, name);
	return keep_text(pass);
}

/* Gives how many start at the address, and the first of them. */
static size_t find_group(const struct elf_symbols *symbols, uint64_t elf_address,
			 const struct elf_symbol **first)
{
	const struct elf_symbol *all = symbols->sorted.items;
	size_t count = symbols->sorted.count;
	size_t before = elf_address ? count_up_to(all, count, start, elf_address - 1) : 0;

	*first = count ? all + before : NULL;
	return count_up_to(all, count, start, elf_address) - before;
}

static const char *name_of_group(struct pass *pass, const struct elf_symbol *group, size_t count)
{
	return count > 1 && pass->room &&
			       twins_join(group, count, pass->may_fold_exports, &pass->text)
		       ? keep_text(pass)
		       : group->name;
}

/* lld moves the symbol of an indirect function to its stub, and mold adds one such as f$pltgot. */
static const char *name_by_label(struct pass *pass, const struct elf_symbol *label)
{
	const char *suffix = strstr(label->name, "$plt");

	if (!suffix)
		return label->name;
	buffer_add(&pass->text, label->name, (size_t)(suffix - label->name));
	return keep_text(pass);
}

static const char *name_of_stub(struct pass *pass, const struct elf_stub *stub)
{
	const struct elf_symtab *dynamic = &pass->symbols->dynamic;
	const struct elf_symbol *group;

	if (stub->dynamic_index && stub->dynamic_index < dynamic->count) {
		Elf64_Sym entry = elf_symtab_entry(dynamic, stub->dynamic_index);

		return with_language(pass, elf_symtab_name(dynamic, &entry));
	}
	if (find_group(pass->symbols, stub->start, &group))
		return name_by_label(pass, group);
	/* The resolver has a symbol at this address too, but is not where the stub leads. */
	size_t count = find_group(pass->symbols, stub->resolver, &group);

	for (size_t i = 0; i < count; i++)
		if (group[i].is_indirect)
			return name_of_group(pass, group + i, count - i);
	return "";
}

static bool name_stubs(struct pass *pass, const struct elf_image *elf, struct elf_symbol_list *out)
{
	struct elf_stubs stubs = { 0 };
	bool ok = elf_stubs_find(elf, &stubs);

	array_each(stub, &stubs) {
		struct elf_symbol symbol = { .start = stub->start,
					     .end = stub->end,
					     .name = name_of_stub(pass, stub),
					     .is_stub = true };

		if (*symbol.name)
			ok = ok && array_add(out, symbol);
	}
	free(stubs.items);
	return ok;
}

static uint64_t hash_of_stem(const char *name)
{
	return hash_bytes(0, name, length_without_clone_suffix(name));
}

static bool name_twins(struct pass *pass)
{
	struct elf_symbol *all = pass->symbols->sorted.items;
	size_t count = pass->symbols->sorted.count;

	for (size_t first = 0, after = 0; first < count; first = after) {
		while (after < count && all[after].start == all[first].start)
			after++;
		const char *name = name_of_group(pass, all + first, after - first);

		for (size_t i = first; name != all[first].name && *name && i < after; i++)
			if (!strchr(all[i].name, '.') &&
			    !map_put(&pass->twins, hash_of_stem(all[i].name), (void *)name))
				return false;
		all[first].name = name;
	}
	return true;
}

/* GCC splits and copies a function after folding, and names the pieces after one twin alone. */
static void name_pieces_of_twins(struct pass *pass)
{
	if (!pass->twins.count)
		return;
	array_each(symbol, &pass->symbols->sorted) {
		const char *twins =
			symbol->is_static && strchr(symbol->name, '.')
				? map_get(&pass->twins, hash_of_stem(symbol->name)).pointer
				: NULL;

		if (twins && !names_twins(symbol->name))
			symbol->name = twins;
	}
}

bool elf_symbols_make_names(struct elf_symbols *symbols, const struct elf_image *elf,
			    struct elf_symbol_list *stubs)
{
	scoped(pass_deinit) struct pass pass = {
		.symbols = symbols,
		.may_fold_exports = elf_may_fold_exports(elf),
		.room = 8 * (symbols->dynamic.strings_size + symbols->full.strings_size),
	};

	if (symbols->languages.found)
		array_each(symbol, &symbols->sorted)
			symbol->name = with_language(&pass, symbol->name);
	if (!name_stubs(&pass, elf, stubs) || !name_twins(&pass))
		return false;
	name_pieces_of_twins(&pass);
	return !pass.text.failed;
}
