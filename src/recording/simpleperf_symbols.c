/* The symbols that simpleperf stores: in fixed fields at first, and later as protocol buffers. */
#include "recording/simpleperf_symbols.h"

#include "base/text.h"
#include "recording/stored_text.h"

enum {
	FEATURE_FILES = 128,
	FEATURE_FILES_2 = 132
};

enum {
	KIND_KERNEL,
	KIND_MODULE,
	KIND_ELF,
	KIND_DEX,
	KIND_SYMBOL_MAP
};

void simpleperf_symbols_deinit(struct simpleperf_symbols *symbols)
{
	array_each(file, &symbols->files)
		free(file->symbols.items);
	free(symbols->files.items);
	string_pool_deinit(&symbols->strings);
}

static bool read_fixed(struct cursor c, struct string_pool *strings, struct stored_symbols *out)
{
	out->path = intern(strings, cursor_string(&c));
	out->kind = cursor_u32(&c);
	out->lowest_address = cursor_u64(&c);
	for (uint32_t left = cursor_u32(&c); left && !c.failed; left--) {
		struct extent symbol = { .start = cursor_u64(&c) };

		symbol.size = cursor_u32(&c);
		symbol.name = intern(strings, cursor_string(&c));
		if (!symbol.name || (!c.failed && !array_add(&out->symbols, symbol)))
			return false;
	}
	if (out->kind != KIND_DEX && c.left >= sizeof(uint64_t))
		out->lowest_offset = cursor_u64(&c);
	return out->path;
}

struct field {
	uint64_t key, number;
	struct cursor bytes;
};

/* Only numbers and strings of bytes occur. */
static bool next_field(struct cursor *c, struct field *out)
{
	uint64_t tag = cursor_uleb(c);

	*out = (struct field){ .key = tag >> 3, .number = cursor_uleb(c) };
	if ((tag & 7) == 2)
		out->bytes = cursor_split(c, out->number);
	return !c->failed && ((tag & 7) == 0 || (tag & 7) == 2);
}

static bool read_symbol(struct cursor c, struct string_pool *strings, struct stored_symbols *out)
{
	struct extent symbol = { .name = "" };

	for (struct field field; next_field(&c, &field);)
		if (field.key == 1)
			symbol.start = field.number;
		else if (field.key == 2)
			symbol.size = field.number;
		else if (field.key == 3)
			symbol.name = intern_stored(strings, field.bytes);
	return symbol.name && array_add(&out->symbols, symbol);
}

static bool read_message(struct cursor c, struct string_pool *strings, struct stored_symbols *out)
{
	for (struct field field; next_field(&c, &field);)
		if (field.key == 1)
			out->path = intern_stored(strings, field.bytes);
		else if (field.key == 2)
			out->kind = field.number;
		else if (field.key == 3)
			out->lowest_address = field.number;
		else if (field.key == 4 && !read_symbol(field.bytes, strings, out))
			return false;
		else if (field.key == 6 || field.key == 7) {
			struct field inner;

			out->lowest_offset = next_field(&field.bytes, &inner) ? inner.number : 0;
		}
	return out->path;
}

struct tacho_error *simpleperf_symbols_load(const struct recording_file *file,
					    struct simpleperf_symbols *out)
{
	bool is_new = header_has_feature(&file->header, FEATURE_FILES_2);
	scoped_buffer bytes = { 0 };

	if (!recording_file_read_feature(file, is_new ? FEATURE_FILES_2 : FEATURE_FILES, &bytes))
		return buffer_error(&bytes);
	for (struct cursor c = cursor_over(bytes.bytes, bytes.size); cursor_has_more(&c);) {
		struct stored_symbols stored = { .path = "", .lowest_offset = UINT64_MAX };
		bool ok = (is_new ? read_message : read_fixed)(cursor_split(&c, cursor_u32(&c)),
							       &out->strings, &stored);

		array_sort(&stored.symbols, extent_compare_starts);
		if (!ok || (stored.symbols.count && !array_add(&out->files, stored))) {
			free(stored.symbols.items);
			return error_no_memory();
		}
	}
	return NULL;
}

const struct stored_symbols *simpleperf_symbols_of(const struct simpleperf_symbols *symbols,
						   const char *path)
{
	array_each(file, &symbols->files)
		if (same_string(file->path, path))
			return file;
	return NULL;
}

static uint64_t address_for(const struct stored_symbols *file, struct mapped_place place)
{
	bool has_offset = file->lowest_offset != UINT64_MAX;

	if (file->kind == KIND_DEX)
		return place.file_offset;
	/* A file that stands for Android's compiled methods has them at their runtime addresses. */
	if (file->kind == KIND_KERNEL || file->kind == KIND_SYMBOL_MAP ||
	    (!file->lowest_address &&
	     (strstr(file->path, "TemporaryFile") || strstr(file->path, "jit_app_cache") ||
	      strstr(file->path, "jit_zygote_cache"))))
		return place.address;
	return (file->kind == KIND_ELF && has_offset ? place.file_offset
						     : place.offset_in_mapping) -
	       (has_offset ? file->lowest_offset : 0) + file->lowest_address;
}

bool stored_symbols_find(const struct stored_symbols *file, struct mapped_place place,
			 struct extent *out)
{
	uint64_t address = address_for(file, place);
	const struct extent *symbol =
		extent_find(file->symbols.items, file->symbols.count, address);

	if (symbol)
		*out = (struct extent){ .start = place.file_offset - (address - symbol->start),
					.size = symbol->size,
					.elf_address = symbol->start,
					.name = symbol->name };
	return symbol;
}
