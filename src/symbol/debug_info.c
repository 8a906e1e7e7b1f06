/* What a binary's DWARF says of an address. */
#include "symbol/debug_info.h"

#include <dwarf.h>

#include "base/intern.h"
#include "base/scoped.h"
#include "base/setback.h"
#include "symbol/dwarf_lines.h"
#include "symbol/dwarf_name.h"
#include "symbol/dwarf_scopes.h"
#include "symbol/dwarf_split.h"

struct debug_info {
	struct debug_sources sources;
	struct dwarf_sections sections, supplement_sections;
	struct dwarf_file *file, *supplement;
	struct split_files split;
	struct dwarf_ranges units; /* sorted; owned by offsets of units */
	bool has_read_aranges, has_read_all_units, has_bare_names;
	struct map paths; /* by libdw's pointer */
	struct string_pool strings;
	struct buffer text;
};

struct debug_info *debug_info_open(const struct debug_sources *sources)
{
	struct debug_info *info = setback_if_null(calloc(1, sizeof(*info)));
	struct section_part parts[DWARF_SECTION_COUNT];

	if (!info)
		return NULL;
	info->sources = *sources;
	info->split.root = sources->root;
	info->split.binary_path = sources->binary_path;
	if (sources->supplement) {
		dwarf_sections_open(&info->supplement_sections, sources->supplement, "", parts);
		/* libdw refuses a file of strings alone, and takes these for a line table. */
		parts[DWARF_LINE] = parts[DWARF_STR];
		info->supplement = dwarf_file_open(parts, "", NULL);
	}
	dwarf_sections_open(&info->sections, sources->elf, "", parts);
	info->file = dwarf_file_open(parts, "", info->supplement);
	if (!info->file)
		debug_info_close(take(info));
	return info;
}

void debug_info_close(struct debug_info *info)
{
	if (!info)
		return;
	split_files_deinit(&info->split);
	dwarf_file_close(info->file);
	dwarf_file_close(info->supplement);
	dwarf_sections_deinit(&info->sections);
	dwarf_sections_deinit(&info->supplement_sections);
	free(info->units.items);
	map_deinit(&info->paths);
	string_pool_deinit(&info->strings);
	buffer_deinit(&info->text);
	free(info);
}

bool debug_info_has_refused_section(const struct debug_info *info)
{
	for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
		if (info->sections.of[i].is_refused || info->supplement_sections.of[i].is_refused)
			return true;
	return false;
}

bool debug_info_lacks_split_units(const struct debug_info *info)
{
	return info->split.missing;
}

/* dwarf_getaranges() would visit every unit, and so have all of .debug_info expanded. */
static bool read_aranges(struct debug_info *info)
{
	scoped(lazy_section_deinit) struct lazy_section section = { 0 };

	lazy_section_open(&section, info->sources.elf, ".debug_aranges");
	for (struct cursor c = lazy_section_fetch_all(&section); cursor_has_more(&c);) {
		const uint8_t *start = c.at;
		uint8_t offset_size;
		struct cursor set = cursor_split(&c, dwarf_read_length(&c, &offset_size));

		cursor_u16(&set);
		struct dwarf_range range = { .owner = dwarf_read_word(&set, offset_size) };
		uint8_t size = cursor_u8(&set);

		if (cursor_u8(&set) || set.failed || (size != 4 && size != 8))
			continue;
		cursor_take(&set, (size_t)(start - set.at) % (2UL * size), 1);
		while (cursor_has_more(&set)) {
			range.start = dwarf_read_word(&set, size);
			range.end = range.start + dwarf_read_word(&set, size);
			if (!dwarf_ranges_add(&info->units, range))
				return false;
		}
	}
	return true;
}

/* Clang writes no .debug_aranges, so a program may have them for some units or for none. */
static bool read_other_units(struct debug_info *info)
{
	struct dwarf_unit *unit;
	struct dwarf_entry root;

	array_each(range, &info->units)
		if ((unit = dwarf_file_unit_at(info->file, range->owner)))
			unit->has_aranges = true;
	for (size_t i = 0; (unit = dwarf_file_unit(info->file, i)); i++)
		if (!unit->has_aranges && dwarf_unit_root(unit, &root) &&
		    !dwarf_ranges_add_entry(&info->units, &root, unit->offset))
			return false;
	return true;
}

static struct tacho_error *find_unit(struct debug_info *info, uint64_t elf_address,
				     struct dwarf_unit **out)
{
	const struct dwarf_range *range;

	while (!(range = dwarf_ranges_find(&info->units, elf_address)) &&
	       !info->has_read_all_units) {
		if (!(info->has_read_aranges ? read_other_units(info) : read_aranges(info)))
			return error_no_memory();
		info->has_read_all_units = info->has_read_aranges;
		info->has_read_aranges = true;
		dwarf_ranges_sort(&info->units);
	}
	*out = range ? dwarf_file_unit_at(info->file, range->owner) : NULL;
	return NULL;
}

struct line_table {
	struct dwarf_entry root;
	const char *directory;
	Dwarf_Files *files; /* NULL if there is no table */
};

static void open_line_table(struct dwarf_unit *unit, struct line_table *out)
{
	if (!dwarf_unit_root(unit, &out->root))
		return;
	out->directory = dwarf_entry_string(&out->root, DW_AT_comp_dir);
	errno = 0;
	if (!dwarf_lines_prepare(unit,
				 dwarf_entry_number(&out->root, DW_AT_stmt_list, UINT64_MAX)) ||
	    dwarf_getsrcfiles(&out->root.die, &out->files, NULL)) {
		setback_note();
		out->files = NULL;
	}
}

static const char *keep_text(struct debug_info *info)
{
	const char *kept = intern(&info->strings, buffer_string(&info->text));

	info->text.failed |= !kept;
	info->text.size = 0;
	return kept;
}

static void set_line(struct debug_info *info, const struct line_table *table, const char *path,
		     uint64_t line, struct source_place *place)
{
	if (!path)
		return;
	place->line = (uint32_t)line;
	place->file = map_get(&info->paths, (uintptr_t)path).pointer;
	if (place->file)
		return;
	if (*path != '/' && table->directory && *table->directory == '/')
		buffer_printf(&info->text, "%s/", table->directory);
	buffer_text(&info->text, path);
	place->file = keep_text(info);
	info->text.failed |=
		!place->file || !map_put(&info->paths, (uintptr_t)path, (void *)place->file);
}

static void set_own_line(struct debug_info *info, struct line_table *table, uint64_t elf_address,
			 struct source_place *place)
{
	Dwarf_Line *row = dwarf_getsrc_die(&table->root.die, elf_address);
	int line;

	if (row && !dwarf_lineno(row, &line))
		set_line(info, table, dwarf_linesrc(row, NULL, NULL), (uint32_t)line, place);
}

static void set_line_of_call(struct debug_info *info, const struct line_table *table,
			     struct dwarf_entry *call, struct source_place *place)
{
	uint64_t file = dwarf_entry_number(call, DW_AT_call_file, UINT64_MAX);

	set_line(info, table, dwarf_filesrc(table->files, file, NULL, NULL),
		 dwarf_entry_number(call, DW_AT_call_line, 0), place);
}

struct tacho_error *debug_info_find(struct debug_info *info, uint64_t elf_address, bool wants_lines,
				    struct source_places *out)
{
	struct dwarf_unit *unit = NULL;
	struct line_table table = { 0 };
	struct source_place place = { 0 };
	bool had_bare_names = info->has_bare_names;
	uint32_t index;

	out->count = 0;
	TRY(find_unit(info, elf_address, &unit));
	if (!unit)
		return NULL;
	struct dwarf_scopes *scopes = dwarf_scopes_of(split_files_resolve(&info->split, unit));

	if (!scopes || !dwarf_scopes_find(scopes, elf_address, &index))
		return error_no_memory();
	if (wants_lines)
		open_line_table(unit, &table);
	if (table.files)
		set_own_line(info, &table, elf_address, &place);
	while (index != NO_SCOPE && scopes->all.items[index].tag == DW_TAG_inlined_subroutine) {
		struct dwarf_scope *scope = &scopes->all.items[index];
		struct dwarf_entry call = dwarf_scopes_entry(scopes, index);

		if (!scope->name) {
			info->has_bare_names |=
				!dwarf_name_add(&info->text, call, info->sources.binary);
			scope->name = keep_text(info);
		}
		place.function = scope->name;
		/* One without a name counts as part of its caller. */
		if (!scope->name || (*scope->name && !array_add(out, place)))
			return error_no_memory();
		place = (struct source_place){ 0 };
		if (table.files)
			set_line_of_call(info, &table, &call, &place);
		index = scope->parent;
	}
	out->has_first_bare_name = info->has_bare_names && !had_bare_names;
	return array_add(out, place) ? buffer_error(&info->text) : error_no_memory();
}
