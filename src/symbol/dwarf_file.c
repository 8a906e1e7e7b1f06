/* One file's DWARF, as libdw sees it. */
#include "symbol/dwarf_file.h"

#include <dwarf.h>
#include <stdio.h>

#include "base/numbers.h"
#include "base/setback.h"
#include "symbol/dwarf_scopes.h"

static const char *const section_names[DWARF_SECTION_COUNT] = {
	"info", "abbrev", "str", "str_offsets", "addr", "ranges", "rnglists", "line", "line_str",
};

void dwarf_sections_open(struct dwarf_sections *sections, const struct elf_image *elf,
			 const char *suffix, struct section_part parts[DWARF_SECTION_COUNT])
{
	for (size_t i = 0; i < DWARF_SECTION_COUNT; i++) {
		char name[32];

		snprintf(name, sizeof(name), ".debug_%s%s", section_names[i], suffix);
		lazy_section_open(&sections->of[i], elf, name);
		parts[i] = (struct section_part){ &sections->of[i], 0, sections->of[i].size };
	}
}

void dwarf_sections_deinit(struct dwarf_sections *sections)
{
	for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
		lazy_section_deinit(&sections->of[i]);
}

struct cursor section_part_fetch(const struct section_part *part, uint64_t offset, uint64_t size)
{
	return offset < part->size ? lazy_section_fetch(part->section, part->offset + offset,
							MIN(size, part->size - offset))
				   : cursor_over(NULL, 0);
}

uint64_t dwarf_read_length(struct cursor *c, uint8_t *offset_size)
{
	uint64_t length = cursor_u32(c);

	*offset_size = length == UINT32_MAX ? 8 : 4;
	return length == UINT32_MAX ? cursor_u64(c) : length;
}

/* An ELF file in which each section has one byte, until it is pointed at the real ones. */
static void draw_outline(struct dwarf_file *file, const char *suffix)
{
	const size_t names_offset = offsetof(typeof(file->outline), names);
	Elf64_Shdr *sections = file->outline.sections;
	size_t used = 1;

	file->outline.header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_version = EV_CURRENT,
		.e_shoff = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = COUNT_OF(file->outline.sections),
		.e_shstrndx = DWARF_SECTION_COUNT + 1,
	};
	for (size_t i = 0; i < DWARF_SECTION_COUNT; i++) {
		sections[i + 1] = (Elf64_Shdr){ .sh_name = (uint32_t)used,
						.sh_type = SHT_PROGBITS,
						.sh_offset = names_offset,
						.sh_size = 1 };
		used += 1 + (size_t)snprintf(file->outline.names + used,
					     sizeof(file->outline.names) - used, ".debug_%s%s",
					     section_names[i], suffix);
	}
	sections[DWARF_SECTION_COUNT + 1] =
		(Elf64_Shdr){ .sh_type = SHT_STRTAB, .sh_offset = names_offset, .sh_size = used };
}

static bool point_at_parts(struct dwarf_file *file)
{
	for (size_t i = 0; i < DWARF_SECTION_COUNT; i++) {
		const struct section_part *part = &file->parts[i];
		Elf_Scn *section = elf_getscn(file->elf, i + 1);
		/* Which of them libdw takes depends on its version. */
		Elf_Data *cooked = elf_getdata(section, NULL), *raw = elf_rawdata(section, NULL);

		if (!cooked || !raw)
			return false;
		cooked->d_buf = raw->d_buf =
			part->size ? part->section->bytes + part->offset : NULL;
		cooked->d_size = raw->d_size = part->size;
	}
	return true;
}

struct dwarf_file *dwarf_file_open(const struct section_part parts[DWARF_SECTION_COUNT],
				   const char *suffix, struct dwarf_file *supplement)
{
	struct dwarf_file *file = setback_if_null(calloc(1, sizeof(*file)));

	if (!file)
		return NULL;
	memcpy(file->parts, parts, sizeof(file->parts));
	file->supplement = supplement;
	draw_outline(file, suffix);
	elf_version(EV_CURRENT);
	errno = 0;
	file->elf = elf_memory((char *)&file->outline, sizeof(file->outline));
	if (file->elf && point_at_parts(file))
		file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	if (!file->dwarf) {
		setback_note();
		dwarf_file_close(file);
		return NULL;
	}
	if (supplement)
		dwarf_setalt(file->dwarf, supplement->dwarf);
	return file;
}

void dwarf_file_close(struct dwarf_file *file)
{
	if (!file)
		return;
	array_each(unit, &file->units) {
		dwarf_scopes_free((*unit)->scopes);
		free(*unit);
	}
	free(file->units.items);
	dwarf_end(file->dwarf);
	elf_end(file->elf);
	free(file);
}

static uint64_t end_of_known_units(const struct dwarf_file *file)
{
	return file->units.count ? file->units.items[file->units.count - 1]->end : 0;
}

/* To reach a unit, libdw reads the header and the first DIE of every one before it. */
static bool add_unit(struct dwarf_file *file)
{
	const size_t room_for_first_die = 4 * KIB;
	const struct section_part *info = &file->parts[DWARF_INFO];
	struct dwarf_unit unit = { .file = file, .offset = end_of_known_units(file) };
	struct cursor c = section_part_fetch(info, unit.offset, room_for_first_die);
	size_t fetched = c.left;
	uint64_t length = dwarf_read_length(&c, &unit.offset_size);
	uint64_t body = unit.offset + fetched - c.left;
	uint8_t type = DW_UT_compile;

	unit.version = (uint8_t)cursor_u16(&c);
	if (unit.version >= 5) {
		type = cursor_u8(&c);
		unit.address_size = cursor_u8(&c);
	}
	uint64_t abbreviations = dwarf_read_word(&c, unit.offset_size);

	if (unit.version < 5)
		unit.address_size = cursor_u8(&c);
	if (type == DW_UT_skeleton || type == DW_UT_split_compile)
		unit.split_id = cursor_u64(&c);
	if (type == DW_UT_type || type == DW_UT_split_type)
		cursor_take(&c, 1, 8U + unit.offset_size);
	unit.die_offset = unit.offset + fetched - c.left;
	unit.end = body + length;
	if (c.failed || unit.version < 2 || unit.version > 5 || length > info->size - body ||
	    unit.end < unit.die_offset)
		return false;
	/* Nothing says how long they are, and real ones are far shorter. */
	section_part_fetch(&file->parts[DWARF_ABBREV], abbreviations, 128 * KIB);
	struct dwarf_unit *copy = setback_if_null(malloc(sizeof(*copy)));

	if (!copy || !array_add(&file->units, copy)) {
		free(copy);
		return false;
	}
	*copy = unit;
	return true;
}

struct dwarf_unit *dwarf_file_unit(struct dwarf_file *file, size_t index)
{
	while (file->units.count <= index)
		if (!add_unit(file))
			return NULL;
	return file->units.items[index];
}

struct dwarf_unit *dwarf_file_unit_at(struct dwarf_file *file, uint64_t offset)
{
	while (end_of_known_units(file) <= offset)
		if (!add_unit(file))
			return NULL;
	size_t low = 0;

	for (size_t high = file->units.count - 1; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (file->units.items[middle]->end <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return file->units.items[low];
}

bool dwarf_unit_root(struct dwarf_unit *unit, struct dwarf_entry *out)
{
	static const enum dwarf_section tables[] = { DWARF_STR_OFFSETS, DWARF_ADDR, DWARF_RANGES,
						     DWARF_RNGLISTS };

	/* They are small beside the rest. A split unit's ranges are not read by libdw. */
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		section_part_fetch(&unit->file->parts[tables[i]], 0, UINT64_MAX);
	out->unit = unit;
	return unit->die_offset < unit->end &&
	       dwarf_offdie(unit->file->dwarf, unit->die_offset, &out->die);
}

struct cursor dwarf_unit_fetch(struct dwarf_unit *unit)
{
	return section_part_fetch(&unit->file->parts[DWARF_INFO], unit->die_offset,
				  unit->end - unit->die_offset);
}

bool dwarf_entry_follow(struct dwarf_entry *entry, unsigned attribute, struct dwarf_entry *out)
{
	struct dwarf_unit *unit = entry->unit;
	struct dwarf_file *file = unit->file;
	Dwarf_Attribute value;
	uint8_t size = unit->offset_size;

	if (!dwarf_attr(&entry->die, attribute, &value) || value.form == DW_FORM_ref_sig8)
		return false;
	if (value.form == DW_FORM_ref_sup4 || value.form == DW_FORM_ref_sup8) {
		size = value.form == DW_FORM_ref_sup4 ? 4 : 8;
		file = file->supplement;
	} else if (value.form == DW_FORM_GNU_ref_alt) {
		file = file->supplement;
	} else if (value.form != DW_FORM_ref_addr) {
		out->unit = unit;
		return dwarf_formref_die(&value, &out->die);
	} else if (unit->version == 2) {
		size = unit->address_size;
	}
	/* Its unit must be fetched before libdw goes there. */
	struct cursor c = dwarf_unit_fetch(unit);

	cursor_take(&c, (uintptr_t)value.valp - (uintptr_t)c.at, 1);
	uint64_t offset = dwarf_read_word(&c, size);

	unit = file && !c.failed ? dwarf_file_unit_at(file, offset) : NULL;
	return unit && offset >= unit->die_offset && dwarf_unit_fetch(unit).left &&
	       dwarf_unit_root(unit, out) && dwarf_offdie(file->dwarf, offset, &out->die);
}

const char *dwarf_entry_string(struct dwarf_entry *entry, unsigned attribute)
{
	Dwarf_Attribute value;
	const char *text = dwarf_formstring(dwarf_attr(&entry->die, attribute, &value));

	for (struct dwarf_file *file = entry->unit->file; text && file; file = file->supplement) {
		lazy_section_fetch_string(file->parts[DWARF_STR].section, text);
		lazy_section_fetch_string(file->parts[DWARF_LINE_STR].section, text);
	}
	return text && *text ? text : NULL;
}

uint64_t dwarf_entry_number(struct dwarf_entry *entry, unsigned attribute, uint64_t otherwise)
{
	Dwarf_Attribute value;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(&entry->die, attribute, &value), &number) ? otherwise
										    : number;
}
