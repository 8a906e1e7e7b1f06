/* An ELF image: its headers, symbols, PLT, Go's table and its CFI. DWARF is left to libdw. */
#include "base/scoped.h"
#include "elf/lookup.h"
#include "scratch.h"
#include "symbol/binary.h"
#include "symbol/demangle.h"
#include "symbol/kernel_module.h"
#include "target.h"
#include "walking.h"

enum {
	PLACES = 48
};

static size_t choose_places(const struct elf_image *elf, uint64_t offsets[PLACES])
{
	size_t count = 0;

	for (size_t i = 0; i < elf->segment_count; i++) {
		const Elf64_Phdr *segment = &elf->segments[i];

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			for (; count < PLACES; count++)
				offsets[count] =
					segment->p_offset + segment->p_filesz / PLACES * count;
	}
	return count;
}

static void name_places(struct binary *binary, const uint64_t *file_offsets, size_t count)
{
	const char *last = "";
	struct elf_function function;

	for (size_t i = 0; i < count; i++) {
		scoped_buffer name = { 0 };
		struct extent extent;

		require(succeeds(binary_find_extent(binary, file_offsets[i], &extent)));
		require(!extent.size || file_offsets[i] - extent.start < extent.size);
		demangle(extent.name, &name);
		last = *extent.name ? extent.name : last;
	}
	succeeds(elf_lookup_function(binary->code.elf, last, &function));
}

void fuzz_elf(struct cursor input)
{
	struct elf_image *elf = elf_open_memory(input.at, input.left);
	scoped(jit_table_deinit) struct jit_table module = { 0 };
	uint64_t offsets[PLACES];

	if (!elf)
		return;
	struct binary *binary =
		binary_new(&(struct identity){ .path = "/a.out" }, elf, scratch_root());
	size_t count = choose_places(elf, offsets);

	require(binary);
	binary->code.id = 1;
	name_places(binary, offsets, count);
	walk_through(&binary->code, offsets, count);
	require(kernel_module_read_functions(elf, 0x1000, &module));
	binary_free(binary);
}
