/* Split DWARF. libdw's own search maps files, opens pipes, and before 0.191 knows no packages. */
#include "symbol/dwarf_split.h"

#include <dwarf.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/scoped.h"
#include "base/setback.h"

struct split_file {
	struct elf_image *elf; /* of a .dwo, only until it is read */
	struct dwarf_sections sections;
	struct section_part parts[DWARF_SECTION_COUNT];
	struct lazy_section index; /* of a package */
};

static void split_file_free(struct split_file *file)
{
	if (!file)
		return;
	dwarf_sections_deinit(&file->sections);
	lazy_section_deinit(&file->index);
	elf_close(file->elf);
	free(file);
}

void split_files_deinit(struct split_files *files)
{
	array_each(view, &files->views)
		dwarf_file_close(*view);
	array_each(file, &files->opened)
		split_file_free(*file);
	free(files->views.items);
	free(files->opened.items);
}

/* Empties `path` for the next try. */
static struct split_file *open_file(struct split_files *files, struct buffer *path)
{
	scoped(elf_release) struct elf_image *elf =
		elf_open(file_open_regular(buffer_string(path)));
	struct split_file *file = elf ? setback_if_null(calloc(1, sizeof(*file))) : NULL;

	path->size = 0;
	if (!file || !array_add(&files->opened, file)) {
		free(file);
		return NULL;
	}
	file->elf = take(elf);
	dwarf_sections_open(&file->sections, file->elf, ".dwo", file->parts);
	lazy_section_open(&file->index, file->elf, ".debug_cu_index");
	return file;
}

static void narrow(struct section_part *part, uint64_t offset, uint64_t size)
{
	offset = MIN(offset, part->size);
	part->offset += offset;
	part->size = MIN(size, part->size - offset);
}

static uint64_t id_of(struct dwarf_unit *unit)
{
	struct dwarf_entry root;

	return unit->version < 5 && dwarf_unit_root(unit, &root)
		       ? dwarf_entry_number(&root, DW_AT_GNU_dwo_id, 0)
		       : unit->split_id;
}

/* Addresses stay with the skeleton, and before version 5 so do ranges. */
static void borrow_tables(struct section_part *parts, struct dwarf_entry *skeleton)
{
	const struct section_part *own = skeleton->unit->file->parts;
	bool is_old = skeleton->unit->version < 5;

	parts[DWARF_ADDR] = own[DWARF_ADDR];
	narrow(&parts[DWARF_ADDR],
	       dwarf_entry_number(skeleton, is_old ? DW_AT_GNU_addr_base : DW_AT_addr_base, 0),
	       UINT64_MAX);
	if (is_old) {
		parts[DWARF_RANGES] = own[DWARF_RANGES];
		narrow(&parts[DWARF_RANGES], dwarf_entry_number(skeleton, DW_AT_GNU_ranges_base, 0),
		       UINT64_MAX);
	}
}

static struct dwarf_unit *find_unit(struct split_files *files, struct section_part *parts,
				    struct dwarf_entry *skeleton)
{
	borrow_tables(parts, skeleton);
	struct dwarf_file *view = dwarf_file_open(parts, ".dwo", NULL);
	struct dwarf_unit *unit = NULL;
	uint64_t id = id_of(skeleton->unit);

	for (size_t i = 0; view && (unit = dwarf_file_unit(view, i)) && id_of(unit) != id;)
		i++;
	if (!unit || !array_add(&files->views, view)) {
		dwarf_file_close(view);
		return NULL;
	}
	unit->skeleton = skeleton->unit;
	return unit;
}

static uint32_t word_at(struct cursor table, uint64_t index)
{
	cursor_take(&table, index, sizeof(uint32_t));
	return cursor_u32(&table);
}

/* The row of an id in a package's hash table, counting from 1; 0 if it is absent. */
static uint32_t find_row(struct cursor ids, struct cursor rows, uint64_t slots, uint64_t id)
{
	for (uint64_t i = 0; i < slots; i++) {
		uint64_t slot = (id + i * (id >> 32 | 1)) & (slots - 1);
		uint64_t found =
			(uint64_t)word_at(ids, 2 * slot + 1) << 32 | word_at(ids, 2 * slot);

		if (found == id || !word_at(rows, slot))
			return word_at(rows, slot);
	}
	return 0;
}

static struct dwarf_unit *find_in_package(struct split_files *files, struct dwarf_entry *skeleton)
{
	struct cursor c = lazy_section_fetch_all(&files->package->index);
	uint32_t version = cursor_u32(&c);
	uint64_t columns = cursor_u32(&c), units = cursor_u32(&c), slots = cursor_u32(&c);
	struct cursor ids = cursor_split(&c, slots * 8), rows = cursor_split(&c, slots * 4);
	struct cursor kinds = cursor_split(&c, columns * 4);
	uint64_t row = c.failed ? 0 : find_row(ids, rows, slots, id_of(skeleton->unit));
	struct section_part parts[DWARF_SECTION_COUNT];

	if (!row || row > units)
		return NULL;
	memcpy(parts, files->package->parts, sizeof(parts));
	for (uint64_t column = 0; column < columns; column++) {
		uint32_t kind = word_at(kinds, column);
		uint64_t cell = (row - 1) * columns + column;
		struct section_part *part =
			kind == DW_SECT_INFO			   ? &parts[DWARF_INFO]
			: kind == DW_SECT_ABBREV		   ? &parts[DWARF_ABBREV]
			: kind == DW_SECT_STR_OFFSETS		   ? &parts[DWARF_STR_OFFSETS]
			: kind == DW_SECT_RNGLISTS && version >= 5 ? &parts[DWARF_RNGLISTS]
								   : NULL;

		if (part)
			narrow(part, word_at(c, cell), word_at(c, units * columns + cell));
	}
	return find_unit(files, parts, skeleton);
}

static struct dwarf_unit *find_in_file(struct split_files *files, struct buffer *path,
				       struct dwarf_entry *skeleton)
{
	struct split_file *file = open_file(files, path);
	struct dwarf_unit *unit = file ? find_unit(files, file->parts, skeleton) : NULL;

	if (unit) {
		/* A program may have more of them than a process has descriptors. */
		for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
			lazy_section_fetch_all(&file->sections.of[i]);
		elf_close(take(file->elf));
	} else if (file) {
		split_file_free(files->opened.items[--files->opened.count]);
	}
	return unit;
}

static struct dwarf_unit *search(struct split_files *files, struct dwarf_entry *skeleton,
				 const char *name)
{
	const char *directory = *name == '/' ? "" : dwarf_entry_string(skeleton, DW_AT_comp_dir);
	const char *binary = files->binary_path;
	scoped_buffer path = { 0 };

	if (!files->is_package_sought) {
		buffer_printf(&path, "%s.dwp", binary);
		files->package = open_file(files, &path);
		files->is_package_sought = true;
	}
	struct dwarf_unit *unit = files->package ? find_in_package(files, skeleton) : NULL;

	if (unit)
		return unit;
	buffer_printf(&path, "%s%s/%s", files->root, directory ?: ".", name);
	unit = find_in_file(files, &path, skeleton);
	buffer_printf(&path, "%.*s%s", (int)(file_base_name(binary) - binary), binary,
		      file_base_name(name));
	return unit ?: find_in_file(files, &path, skeleton);
}

struct dwarf_unit *split_files_resolve(struct split_files *files, struct dwarf_unit *unit)
{
	struct dwarf_entry root;

	if (!unit->is_split_sought && dwarf_unit_root(unit, &root)) {
		const char *name = dwarf_entry_string(&root, DW_AT_dwo_name)
					   ?: dwarf_entry_string(&root, DW_AT_GNU_dwo_name);

		unit->split = name ? search(files, &root, name) : NULL;
		files->missing += name && !unit->split;
	}
	unit->is_split_sought = true;
	return unit->split ?: unit;
}
