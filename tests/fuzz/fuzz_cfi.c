/*
 * CFI and its expressions. The input is a byte of flags and a section, which is also the code that
 * it describes, at the ELF address 0x1000.
 */
#include "base/buffer.h"
#include "base/scoped.h"
#include "target.h"
#include "unwind/cfi_step.h"
#include "walking.h"

enum flag {
	IS_ARM64 = 1,
	IS_DEBUG_FRAME = 2,
	STARTS_WITH_HEADER = 4, /* which is .eh_frame_hdr */
	IS_EXPRESSION = 8
};

enum {
	SECTION_ADDRESS = 0x1000,
	MOST_ENTRIES = 16
};

static void evaluate(struct cursor expression)
{
	struct registers registers = { .values = { 0, 8, 16, 1, UINT64_MAX, BIT(63) },
				       .known = 0xff };
	uint64_t cfa = 24, result;
	struct stack stack = { 0, (uint8_t *)registers.values, sizeof(registers.values) };

	expression_evaluate(expression, &registers, &stack, 4, NULL, &result);
	expression_evaluate(expression, &registers, &stack, 8, &cfa, &result);
}

static struct elf_image *image_around(struct cursor section, uint8_t flags)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr load, index;
		uint8_t eh_frame_hdr[8];
	} head = { .header = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB },
			       .e_machine = flags & IS_ARM64 ? EM_AARCH64 : EM_X86_64,
			       .e_phoff = sizeof(Elf64_Ehdr),
			       .e_phnum = 2 },
		   /* It has the address of .eh_frame in four bytes, and no index. */
		   .eh_frame_hdr = { 1, 3, 0xff, 0xff, 0, SECTION_ADDRESS >> 8 } };
	uint64_t start = SECTION_ADDRESS - sizeof(head);
	uint64_t index_at = sizeof(head) - (flags & STARTS_WITH_HEADER ? 0 : 8);
	scoped_buffer file = { 0 };

	head.load = (Elf64_Phdr){ .p_type = PT_LOAD,
				  .p_flags = PF_R | PF_X,
				  .p_vaddr = start,
				  .p_filesz = sizeof(head) + section.left };
	head.index = (Elf64_Phdr){ .p_type = PT_GNU_EH_FRAME,
				   .p_offset = index_at,
				   .p_vaddr = start + index_at,
				   .p_filesz = head.load.p_filesz - index_at };
	buffer_add(&file, &head, sizeof(head));
	buffer_add(&file, section.at, section.left);
	return elf_open_memory(file.bytes, file.size);
}

static void walk_through_entries(const struct code *code, const struct cfi_table *table)
{
	uint64_t offsets[3 * MOST_ENTRIES];
	size_t count = 0;

	for (size_t i = 0; i < MIN(table->count, MOST_ENTRIES); i++) {
		uint64_t start = table->start_base + (uint64_t)table->index[i].start;
		struct cfi_entry entry = { .end = start };

		if (cfi_table_find(table, start, &entry))
			require(entry.start <= start && start < entry.end);
		uint64_t addresses[] = { start, entry.end - 1, entry.end };

		for (size_t j = 0; j < COUNT_OF(addresses); j++)
			count += elf_offset_of(code->elf, addresses[j], &offsets[count]);
	}
	walk_through(code, offsets, count);
}

void fuzz_cfi(struct cursor input)
{
	uint8_t flags = cursor_u8(&input);

	if (flags & IS_EXPRESSION) {
		evaluate(input);
		return;
	}
	scoped(elf_release) struct elf_image *elf = image_around(input, flags);
	struct code code = { .id = 1, .elf = elf };
	struct cfi_table *table = flags & IS_DEBUG_FRAME ? &code.debug_frame : &code.eh_frame;

	require(elf);
	if (flags & IS_DEBUG_FRAME)
		cfi_table_adopt_debug_frame(
			table, elf, elf_load(elf, elf->size - input.left, input.left), input.left);
	else
		cfi_table_load_eh_frame(table, elf);
	walk_through_entries(&code, table);
	cfi_table_deinit(table);
}
