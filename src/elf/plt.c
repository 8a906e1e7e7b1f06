/*
 * Finds where each PLT stub leads. Linkers order and size their stubs differently, but every
 * stub jumps through a slot of the GOT, and the slot's relocation names the target.
 */
#include "elf/plt.h"

#include "base/numbers.h"
#include "base/scoped.h"

struct relocations {
	Elf64_Rela *items;
	size_t count, capacity;
};

static int compare_slots(const void *a, const void *b)
{
	return COMPARE(((const Elf64_Rela *)a)->r_offset, ((const Elf64_Rela *)b)->r_offset);
}

static bool fills_stub_slot(const struct elf_image *elf, uint32_t type)
{
	if (elf->machine == EM_X86_64)
		return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
		       type == R_X86_64_IRELATIVE;
	return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT ||
	       type == R_AARCH64_IRELATIVE;
}

static bool load_relocations(const struct elf_image *elf, struct relocations *out)
{
	for (size_t i = 0; i < elf->section_count; i++) {
		const Elf64_Shdr *section = &elf->sections[i];

		if (section->sh_type != SHT_RELA || !(section->sh_flags & SHF_ALLOC))
			continue;
		scoped_memory Elf64_Rela *all = elf_load(elf, section->sh_offset, section->sh_size);

		for (size_t k = 0; all && k < section->sh_size / sizeof(*all); k++)
			if (fills_stub_slot(elf, ELF64_R_TYPE(all[k].r_info)) &&
			    !array_add(out, all[k]))
				return false;
	}
	array_sort(out, compare_slots);
	return true;
}

/* A decoder gives the slot that the stub at `code` jumps through, or 0, and the stub's size. */
static uint64_t decode_x86_64(struct cursor code, uint64_t elf_address, size_t *size)
{
	static const struct {
		const char *prefix;
		size_t prefix_size, skipped;
	} forms[] = {
		{ "", 0, 0 },
		{ "\xf2", 1, 0 },	      /* bnd */
		{ "\xf3\x0f\x1e\xfa", 4, 0 }, /* endbr64 */
		{ "\xf3\x0f\x1e\xfa\xf2", 5, 0 },
		{ "\xf3\x0f\x1e\xfa\x41\xbb", 6, 4 }, /* and mov $index, %r11d */
		{ "\x41\xbb", 2, 4 },
	};

	*size = 8;
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		struct cursor c = code;
		const void *prefix = cursor_take(&c, forms[i].prefix_size + forms[i].skipped, 1);
		uint16_t opcode = cursor_u16(&c);
		int32_t distance = (int32_t)cursor_u32(&c);
		uint64_t next = elf_address + (code.left - c.left);

		if (c.failed || opcode != 0x25ff ||
		    memcmp(prefix, forms[i].prefix, forms[i].prefix_size) != 0)
			continue;
		/* Only a bare jump that is not followed by a push fits in 8 bytes. */
		if (forms[i].prefix_size > 1 || cursor_u8(&c) == 0x68)
			*size = 16;
		return next + (uint64_t)(int64_t)distance;
	}
	return 0;
}

static uint64_t decode_arm64(struct cursor code, uint64_t elf_address, size_t *size)
{
	uint32_t adrp = cursor_u32(&code), ldr = cursor_u32(&code);

	*size = 4;
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	int64_t pages = (int32_t)((adrp >> 5 & 0x7ffff) << 13 | (adrp >> 29 & 3) << 11) / 2048;

	*size = 16;
	return (elf_address & ~(uint64_t)0xfff) + (uint64_t)pages * 4096 +
	       (uint64_t)(ldr >> 10 & 0xfff) * 8;
}

static bool scan_section(const struct elf_image *elf, const Elf64_Shdr *section,
			 const struct relocations *relocations, struct elf_stubs *out)
{
	scoped_memory uint8_t *code = elf_load(elf, section->sh_offset, section->sh_size);
	size_t size;

	for (size_t at = 0; code && at < section->sh_size; at += size) {
		uint64_t start = section->sh_addr + at;
		uint64_t slot = (elf->machine == EM_X86_64 ? decode_x86_64 : decode_arm64)(
			cursor_over(code + at, section->sh_size - at), start, &size);
		size_t below = count_up_to(relocations->items, relocations->count, r_offset, slot);

		if (!below || relocations->items[below - 1].r_offset != slot)
			continue;
		const Elf64_Rela *relocation = &relocations->items[below - 1];
		struct elf_stub stub = { start, start + size, ELF64_R_SYM(relocation->r_info),
					 (uint64_t)relocation->r_addend };

		if (!array_add(out, stub))
			return false;
	}
	return true;
}

bool elf_stubs_find(const struct elf_image *elf, struct elf_stubs *out)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	struct relocations relocations = { 0 };

	if (!elf->is_64_bit || (elf->machine != EM_X86_64 && elf->machine != EM_AARCH64))
		return true;
	bool ok = load_relocations(elf, &relocations);

	for (size_t i = 0; ok && i < COUNT_OF(names); i++) {
		const Elf64_Shdr *section = elf_section(elf, names[i]);

		ok = !section || scan_section(elf, section, &relocations, out);
	}
	free(relocations.items);
	return ok;
}
