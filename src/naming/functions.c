/* The functions of a profile. */
#include "naming/functions.h"

#include "base/text.h"
#include "symbol/demangle.h"

struct function_key {
	enum function_kind kind;
	const char *file, *name;
};

void function_table_deinit(struct function_table *table)
{
	map_deinit_owning(&table->by_hash);
	free(table->all.items);
}

static bool has_key(const void *entry, const void *wanted)
{
	const struct function *function = entry;
	const struct function_key *key = wanted;

	return function->kind == key->kind && same_string(function->name, key->name) &&
	       same_string(function->file, key->file);
}

static const struct function *add(struct function_table *table, enum function_kind kind,
				  const char *file, const char *name, enum naming naming,
				  const struct buffer *twins)
{
	uint64_t hash = hash_text(hash_text(kind, file), name);
	struct function *function = map_find(&table->by_hash, &hash, has_key,
					     &(struct function_key){ kind, file, name });

	if (function)
		return function;
	size_t name_size = strlen(name) + 1, file_size = strlen(file) + 1;

	function = malloc(sizeof(*function) + name_size + file_size + twins->size + 1);
	if (!function || !map_put(&table->by_hash, hash, function)) {
		free(function);
		return NULL;
	}
	function->index = (uint32_t)table->all.count;
	function->kind = kind;
	function->naming = naming;
	memcpy(function->name, name, name_size);
	function->file = memcpy(function->name + name_size, file, file_size);
	char *list = function->name + name_size + file_size;

	if (twins->size)
		memcpy(list, twins->bytes, twins->size);
	list[twins->size] = '\0';
	function->twins = list;
	return array_add(&table->all, function) ? function : NULL;
}

const struct function *function_table_add(struct function_table *table, enum function_kind kind,
					  const char *file, const char *name, enum naming naming)
{
	return add(table, kind, file, name, naming, &(struct buffer){ 0 });
}

const struct function *function_table_add_symbol(struct function_table *table,
						 enum function_kind kind, const char *file,
						 const char *symbol, bool is_stub)
{
	scoped_buffer text = { 0 };
	scoped_buffer twins = { 0 };

	demangle_with_twins(symbol, &text, &twins);
	buffer_text(&text, is_stub ? "@plt" : "");
	const char *name = buffer_string(&text);

	return text.failed || twins.failed ? NULL
					   : add(table, kind, file, name, NAMED_BY_SYMBOL, &twins);
}

void name_by_address(struct buffer *out, const char *file, uint64_t elf_address)
{
	size_t length = strlen(file);
	bool has_brackets = length > 2 && file[0] == '[' && file[length - 1] == ']';

	buffer_char(out, '[');
	buffer_add(out, file + has_brackets, length - (has_brackets ? 2 : 0));
	buffer_printf(out, "+0x%lx]", elf_address);
}

void name_by_file(struct buffer *out, const char *file)
{
	buffer_printf(out, *file == '[' ? "%s" : "[%s]", file);
}
