/*
 * Finds where each PLT stub leads. Linkers order and size their stubs differently, but every
 * stub jumps through a slot of the GOT, and the slot's relocation names the target.
 */
#include "elf/plt.h"

#include "base/numbers.h"
#include "base/scoped.h"

static int compare_slots(const void *a, const void *b)
{
	return COMPARE(((const Elf64_Rela *)a)->r_offset, ((const Elf64_Rela *)b)->r_offset);
}

/* Where a stub is. 32-bit x86 reaches slots from a register that holds the address of the GOT. */
struct place {
	uint64_t elf_address, got;
};

/* A decoder gives the slot that the stub at `code` jumps through, or 0, and the stub's size. */
typedef uint64_t decoder(struct cursor code, struct place place, size_t *size);

/* Passes over what comes before the jump of an x86 stub, and gives the size of such a stub. */
static size_t skip_to_jump(struct cursor *code)
{
	static const struct {
		const char *opcode;
		size_t opcode_size, size;
	} leads[] = {
		{ "\xf3\x0f\x1e", 3, 4 }, /* endbr64 or endbr32 */
		{ "\x41\xbb", 2, 6 },	  /* mov $index, %r11d */
		{ "\xb9", 1, 5 },	  /* mov $index, %ecx */
		{ "\xf2", 1, 1 },	  /* bnd */
	};
	const uint8_t *start = code->at;

	for (size_t i = 0; i < COUNT_OF(leads); i++)
		if (code->left >= leads[i].size &&
		    memcmp(code->at, leads[i].opcode, leads[i].opcode_size) == 0)
			cursor_take(code, leads[i].size, 1);
	/* Only a bare jump that is not followed by a push fits in 8 bytes. */
	return code->at - start > 1 || (code->left > 6 && code->at[6] == 0x68) ? 16 : 8;
}

static uint64_t decode_x86_64(struct cursor code, struct place place, size_t *size)
{
	size_t left = code.left, stub_size = skip_to_jump(&code);
	uint16_t opcode = cursor_u16(&code);
	int32_t distance = (int32_t)cursor_u32(&code);

	*size = 8;
	if (code.failed || opcode != 0x25ff)
		return 0;
	*size = stub_size;
	return place.elf_address + (left - code.left) + (uint64_t)(int64_t)distance;
}

static uint64_t decode_i386(struct cursor code, struct place place, size_t *size)
{
	size_t stub_size = skip_to_jump(&code);
	uint16_t opcode = cursor_u16(&code);
	uint32_t operand = cursor_u32(&code);

	*size = 8;
	if (code.failed || (opcode != 0x25ff && opcode != 0xa3ff))
		return 0;
	*size = stub_size;
	return opcode == 0x25ff ? operand : (uint32_t)(place.got + operand);
}

static uint64_t decode_arm64(struct cursor code, struct place place, size_t *size)
{
	const uint32_t bti_c = 0xd503245f, br_x17 = 0xd61f0220;
	size_t left = code.left;
	uint32_t adrp = cursor_u32(&code);

	if (adrp == bti_c) {
		adrp = cursor_u32(&code);
		place.elf_address += 4;
	}
	uint32_t ldr = cursor_u32(&code);

	*size = 4;
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	int64_t pages = (int32_t)((adrp >> 5 & 0x7ffff) << 13 | (adrp >> 29 & 3) << 11) / 2048;

	/* An add and an authentication may come before the branch. */
	for (int i = 0; i < 3 && cursor_u32(&code) != br_x17;)
		i++;
	*size = MAX(left - code.left, 16);
	return (place.elf_address & ~(uint64_t)0xfff) + (uint64_t)pages * 4096 +
	       (uint64_t)(ldr >> 10 & 0xfff) * 8;
}

static const struct machine {
	uint16_t number;
	bool is_64_bit;
	decoder *decode;
	uint32_t jump_slot, global_data, indirect; /* the relocations that fill a slot */
} machines[] = {
	{ EM_X86_64, true, decode_x86_64, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT,
	  R_X86_64_IRELATIVE },
	{ EM_386, false, decode_i386, R_386_JMP_SLOT, R_386_GLOB_DAT, R_386_IRELATIVE },
	{ EM_AARCH64, true, decode_arm64, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT,
	  R_AARCH64_IRELATIVE },
};

struct scan {
	const struct elf_image *elf;
	const struct machine *machine;
	ARRAY(Elf64_Rela) relocations; /* by slot */
};

static Elf64_Rela read_relocation(const struct scan *scan, struct cursor *c)
{
	Elf64_Rela wide = { 0 };
	Elf32_Rel narrow = { 0 };
	uint64_t file_offset;
	uint32_t addend = 0;

	if (scan->elf->is_64_bit) {
		cursor_copy(c, &wide, sizeof(wide));
		return wide;
	}
	cursor_copy(c, &narrow, sizeof(narrow));
	/* These keep their addend in the slot. */
	if (ELF32_R_TYPE(narrow.r_info) == scan->machine->indirect &&
	    elf_offset_of(scan->elf, narrow.r_offset, &file_offset))
		elf_read(scan->elf, file_offset, &addend, sizeof(addend));
	return (Elf64_Rela){ narrow.r_offset,
			     ELF64_R_INFO(ELF32_R_SYM(narrow.r_info), ELF32_R_TYPE(narrow.r_info)),
			     addend };
}

static bool load_relocations(struct scan *scan)
{
	const struct elf_image *elf = scan->elf;
	const struct machine *machine = scan->machine;

	for (size_t i = 0; i < elf->section_count; i++) {
		const Elf64_Shdr *section = &elf->sections[i];

		if (section->sh_type != (elf->is_64_bit ? SHT_RELA : SHT_REL) ||
		    !(section->sh_flags & SHF_ALLOC))
			continue;
		scoped_memory void *all = elf_load(elf, section->sh_offset, section->sh_size);

		for (struct cursor c = cursor_over(all, all ? section->sh_size : 0);
		     cursor_has_more(&c);) {
			Elf64_Rela relocation = read_relocation(scan, &c);
			uint32_t type = ELF64_R_TYPE(relocation.r_info);

			if ((type == machine->jump_slot || type == machine->global_data ||
			     type == machine->indirect) &&
			    !array_add(&scan->relocations, relocation))
				return false;
		}
	}
	array_sort(&scan->relocations, compare_slots);
	return true;
}

static bool scan_section(const struct scan *scan, const Elf64_Shdr *section, uint64_t got,
			 struct elf_stubs *out)
{
	scoped_memory uint8_t *code = elf_load(scan->elf, section->sh_offset, section->sh_size);
	const Elf64_Rela *relocations = scan->relocations.items;
	size_t size;

	for (size_t at = 0; code && at < section->sh_size; at += size) {
		uint64_t start = section->sh_addr + at;
		uint64_t slot = scan->machine->decode(cursor_over(code + at, section->sh_size - at),
						      (struct place){ start, got }, &size);
		size_t below = count_up_to(relocations, scan->relocations.count, r_offset, slot);

		if (!below || relocations[below - 1].r_offset != slot)
			continue;
		const Elf64_Rela *relocation = &relocations[below - 1];
		struct elf_stub stub = { start, start + size, ELF64_R_SYM(relocation->r_info),
					 (uint64_t)relocation->r_addend };

		if (!array_add(out, stub))
			return false;
	}
	return true;
}

static bool scan_sections(const struct scan *scan, const char *got_name, struct elf_stubs *out)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	const Elf64_Shdr *got = elf_section(scan->elf, got_name);

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const Elf64_Shdr *section = elf_section(scan->elf, names[i]);

		if (section && !scan_section(scan, section, got ? got->sh_addr : 0, out))
			return false;
	}
	return true;
}

bool elf_stubs_find(const struct elf_image *elf, struct elf_stubs *out)
{
	struct scan scan = { .elf = elf };
	struct elf_stubs other = { 0 };

	for (size_t i = 0; i < COUNT_OF(machines); i++)
		if (machines[i].number == elf->machine && machines[i].is_64_bit == elf->is_64_bit)
			scan.machine = &machines[i];
	if (!scan.machine)
		return true;
	bool ok = load_relocations(&scan) && scan_sections(&scan, ".got.plt", out) &&
		  (elf->machine != EM_386 || scan_sections(&scan, ".got", &other));

	/* Linkers differ in where the GOT starts. From the wrong place some stubs miss a slot. */
	if (other.count > out->count) {
		free(out->items);
		*out = other;
	} else {
		free(other.items);
	}
	free(scan.relocations.items);
	return ok;
}
