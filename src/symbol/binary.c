/* A mapped file, and the function at each of its offsets. */
#include "symbol/binary.h"

#include "base/file.h"
#include "base/text.h"
#include "symbol/debug_file.h"
#include "symbol/debug_section.h"

bool binary_lacks_eh_frame(const struct binary *binary)
{
	const uint64_t header = 12, entry = 8, few = 8;
	const struct elf_image *elf = binary->code.elf;
	const Elf64_Phdr *index = elf ? elf_segment_of_type(elf, PT_GNU_EH_FRAME) : NULL;

	return elf && (!index || index->p_filesz < header + few * entry);
}

static void load_debug_frame(struct binary *binary)
{
	const struct elf_image *elf = binary->code.elf;
	size_t size = 0;
	void *bytes = debug_section_load(elf, ".debug_frame", &size);

	if (!bytes && !binary->debug && binary_lacks_eh_frame(binary))
		binary->debug = debug_section_unpack_symbols(elf);
	if (!bytes && binary->debug)
		bytes = debug_section_load(binary->debug, ".debug_frame", &size);
	if (bytes)
		cfi_table_adopt_debug_frame(&binary->code.debug_frame, elf, bytes, size);
}

void binary_load_frames(struct binary *binary)
{
	struct code *code = &binary->code;

	if (binary->has_frames || !code->elf)
		return;
	binary->has_frames = true;
	cfi_table_load_eh_frame(&code->eh_frame, code->elf);
	/* Without C in the program, it would only repeat Go's table. */
	if (!code->go.count || code->eh_frame.count)
		load_debug_frame(binary);
}

struct binary *binary_new_bare(const struct identity *identity, struct elf_image *elf,
			       struct elf_image *debug)
{
	size_t path_size = strlen(identity->path) + 1;
	struct binary *binary = calloc(1, sizeof(*binary) + path_size);

	if (!binary) {
		elf_close(elf);
		elf_close(debug);
		return NULL;
	}
	binary->identity = *identity;
	binary->identity.path = memcpy(binary->path, identity->path, path_size);
	binary->code.elf = elf;
	binary->debug = debug;
	if (elf && elf->is_64_bit)
		go_table_load(&binary->code.go, elf);
	return binary;
}

/* It leaves no sections, and its mark after the program headers. */
static bool is_packed_by_upx(const struct elf_image *elf)
{
	char start[KIB];

	return elf && !elf->section_count && elf_read(elf, 0, start, sizeof(start)) &&
	       memmem(start, sizeof(start), "UPX!", strlen("UPX!"));
}

static enum runtime runtime_of(const struct binary *binary)
{
	const char *name = file_base_name(binary->path);

	if (starts_with(name, "libjvm.so"))
		return RUNTIME_JVM;
	if (same_string(name, "node") || same_string(name, "nodejs") ||
	    starts_with(name, "libnode.so"))
		return RUNTIME_NODE;
	return is_packed_by_upx(binary->code.elf) ? RUNTIME_UPX : RUNTIME_UNKNOWN;
}

struct binary *binary_new(const struct identity *identity, struct elf_image *elf, const char *root)
{
	struct binary *binary = binary_new_bare(
		identity, elf, elf ? debug_file_find(elf, root, identity->path) : NULL);

	if (!binary)
		return NULL;
	binary_load_frames(binary);
	binary->runtime = runtime_of(binary);
	return binary;
}

void binary_free(struct binary *binary)
{
	if (!binary)
		return;
	cfi_table_deinit(&binary->code.eh_frame);
	cfi_table_deinit(&binary->code.debug_frame);
	go_table_deinit(&binary->code.go);
	elf_symbols_deinit(&binary->symbols);
	function_starts_deinit(&binary->starts);
	elf_close(binary->code.elf);
	elf_close(binary->debug);
	free(binary);
}

void binary_read_symbols(struct binary *binary)
{
	const struct elf_image *elf = binary->code.elf;

	if (!elf || binary->symbols.full_from)
		return;
	if (!binary->debug && !elf_section_of_type(elf, SHT_SYMTAB))
		binary->debug = debug_section_unpack_symbols(elf);
	elf_symbols_read(elf, binary->debug, &binary->symbols);
}

static bool index_symbols(struct binary *binary)
{
	if (binary->is_indexed || !binary->code.elf)
		return true;
	binary->is_indexed = true;
	binary_read_symbols(binary);
	return elf_symbols_index(&binary->symbols, binary->code.elf);
}

const char *binary_symbol_at(struct binary *binary, uint64_t elf_address)
{
	if (!index_symbols(binary))
		return NULL;
	const struct elf_symbol *symbols = binary->symbols.sorted.items;
	size_t below = count_up_to(symbols, binary->symbols.sorted.count, start, elf_address);

	return below && symbols[below - 1].start == elf_address ? symbols[below - 1].name : NULL;
}

/* By ELF address. */
struct span {
	uint64_t start, end;
};

/* A function's symbol may have smaller ones inside it. */
static const struct elf_symbol *enclosing_symbol(const struct elf_symbol *symbols, size_t below,
						 uint64_t address, struct span *stretch)
{
	enum {
		MOST_NESTED = 16
	};

	for (size_t i = below; i && below - i < MOST_NESTED; i--) {
		const struct elf_symbol *symbol = &symbols[i - 1];

		if (!symbol->is_label && address < symbol->end)
			return symbol;
		stretch->start =
			MAX(stretch->start, symbol->is_label ? symbol->start : symbol->end);
	}
	return NULL;
}

/*
 * A label has no size, so it names only what nothing else claims: the rest of the FDE that it is
 * in, or of the gap between FDEs. An exported one may be far from the next, so it needs an FDE.
 */
static bool label_covers(const struct elf_symbol *label, uint64_t address, struct span frame,
			 bool described)
{
	return label->is_label && address < label->end && label->start >= frame.start &&
	       (!label->is_dynamic || (described && label->start == frame.start));
}

/* The FDE around the address, or else the gap between FDEs. */
static bool find_frame(const struct code *code, uint64_t address, struct span *frame)
{
	struct cfi_entry entry;

	if (code_find_entry(code, address, &entry)) {
		*frame = (struct span){ entry.start, entry.end };
		return true;
	}
	*frame = (struct span){ 0, UINT64_MAX };
	cfi_table_narrow_to_gap(&code->eh_frame, address, &frame->start, &frame->end);
	cfi_table_narrow_to_gap(&code->debug_frame, address, &frame->start, &frame->end);
	return false;
}

static void narrow(struct span *span, uint64_t start, uint64_t end)
{
	*span = (struct span){ MAX(span->start, start), MIN(span->end, end) };
}

/* Go's table comes first, as symbols spell some names otherwise and may be stripped. */
static bool find_go_extent(const struct code *code, uint64_t file_offset, uint64_t address,
			   struct extent *out)
{
	struct go_function function;

	if (!go_table_find(&code->go, address, &function) || !function.has_frame_size)
		return false;
	*out = (struct extent){ .start = file_offset - (address - function.start),
				.size = function.end - function.start,
				.elf_address = function.start,
				.name = function.name };
	return true;
}

struct tacho_error *binary_find_extent(struct binary *binary, uint64_t file_offset,
				       struct extent *out)
{
	uint64_t address;

	*out = (struct extent){ .name = "" };
	if (!binary->code.elf || !elf_address_of(binary->code.elf, file_offset, &address) ||
	    find_go_extent(&binary->code, file_offset, address, out))
		return NULL;
	if (!index_symbols(binary))
		return error_no_memory();
	const struct elf_symbol *symbols = binary->symbols.sorted.items;
	size_t count = binary->symbols.sorted.count,
	       below = count_up_to(symbols, count, start, address);
	struct span stretch = { 0, below < count ? symbols[below].start : UINT64_MAX }, frame;
	const struct elf_symbol *symbol = enclosing_symbol(symbols, below, address, &stretch);

	if (!symbol) {
		binary_load_frames(binary);
		bool described = find_frame(&binary->code, address, &frame);

		if (below && label_covers(&symbols[below - 1], address, frame, described))
			symbol = &symbols[below - 1];
		if (!symbol && !described) {
			narrow(&frame, stretch.start, stretch.end);
			if (!function_starts_narrow(&binary->starts, &binary->code, address,
						    &frame.start, &frame.end))
				return error_no_memory();
		}
		narrow(&stretch, frame.start, frame.end);
		out->elf_address = frame.start;
	}
	if (symbol) {
		narrow(&stretch, symbol->start, symbol->end);
		out->elf_address = symbol->start;
		out->name = symbol->name;
		out->is_stub = symbol->is_stub;
	}
	out->start = file_offset - (address - stretch.start);
	out->size = stretch.end - stretch.start;
	out->lead = stretch.start - out->elf_address;
	return NULL;
}
