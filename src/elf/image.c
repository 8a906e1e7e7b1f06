/* The headers of an ELF image. */
#include "elf/image.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/numbers.h"
#include "base/scoped.h"
#include "base/setback.h"
#include "base/text.h"

#if defined(__x86_64__)
#define ELF_OWN_MACHINE EM_X86_64
#else
#define ELF_OWN_MACHINE EM_AARCH64
#endif

bool elf_is_unchanged(const struct elf_image *elf)
{
	const struct stat *then = &elf->status;
	struct build_id id = elf->build_id;
	struct stat now;

	if (elf->memory)
		return true;
	if (fstat(elf->fd, &now)) {
		setback_note();
		return false;
	}
	if (now.st_size != then->st_size)
		return false;
	bool same_mtime = timespec_ns(now.st_mtim) == timespec_ns(then->st_mtim);

	if (same_mtime && timespec_ns(now.st_ctim) == timespec_ns(then->st_ctim))
		return true;
	/* It may only have been touched, renamed or unlinked; or overwritten, and its time set
	 * back. */
	if (!id.size)
		return same_mtime && now.st_nlink != then->st_nlink;
	return elf_read(elf, elf->build_id_offset, id.bytes, id.size) &&
	       build_id_equal(&id, &elf->build_id);
}

static bool within(const struct elf_image *elf, uint64_t file_offset, uint64_t size)
{
	return file_offset <= elf->size && size <= elf->size - file_offset;
}

/* What lies beside a segment in the file is not loaded, and reads as zeros. */
static bool read_loaded(const struct elf_image *elf, uint64_t file_offset, uint8_t *out,
			size_t size)
{
	bool has_any = false;

	memset(out, 0, size);
	for (const Elf64_Phdr *segment = elf->segments;
	     segment < elf->segments + elf->segment_count; segment++) {
		uint64_t start = MAX(file_offset, segment->p_offset),
			 end = MIN(file_offset + size, segment->p_offset + segment->p_filesz);

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_R) || start >= end)
			continue;
		memcpy(out + (start - file_offset),
		       (const void *)(elf->load_bias + segment->p_vaddr +
				      (start - segment->p_offset)),
		       end - start);
		has_any = true;
	}
	return has_any;
}

bool elf_read(const struct elf_image *elf, uint64_t file_offset, void *out, size_t size)
{
	if (elf->is_loaded)
		return read_loaded(elf, file_offset, out, size);
	if (!within(elf, file_offset, size))
		return false;
	if (elf->memory) {
		memcpy(out, elf->memory + file_offset, size);
	} else if (!file_read_at(elf->fd, out, size, elf->base + file_offset)) {
		setback_note();
		return false;
	}
	return true;
}

void *elf_load(const struct elf_image *elf, uint64_t file_offset, uint64_t size)
{
	scoped_memory uint8_t *copy =
		within(elf, file_offset, size) ? setback_if_null(malloc(size + 1)) : NULL;

	if (!copy || !elf_read(elf, file_offset, copy, size) || !elf_is_unchanged(elf))
		return NULL;
	copy[size] = 0;
	return take(copy);
}

static bool read_header(const struct elf_image *elf, Elf64_Ehdr *header)
{
	Elf32_Ehdr narrow;

	if (!elf_read(elf, 0, header, sizeof(*header)) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_ident[EI_DATA] != ELFDATA2LSB)
		return false;
	if (header->e_ident[EI_CLASS] == ELFCLASS64)
		return true;
	memcpy(&narrow, header, sizeof(narrow));
	header->e_entry = narrow.e_entry;
	header->e_phoff = narrow.e_phoff;
	header->e_phnum = narrow.e_phnum;
	header->e_shoff = narrow.e_shoff;
	header->e_shnum = narrow.e_shnum;
	header->e_shstrndx = narrow.e_shstrndx;
	return header->e_ident[EI_CLASS] == ELFCLASS32;
}

static Elf64_Phdr *load_segments(const struct elf_image *elf, uint64_t file_offset, size_t count)
{
	if (elf->is_64_bit)
		return elf_load(elf, file_offset, count * sizeof(Elf64_Phdr));
	scoped_memory Elf32_Phdr *narrow = elf_load(elf, file_offset, count * sizeof(*narrow));
	Elf64_Phdr *wide = narrow ? calloc(count + 1, sizeof(*wide)) : NULL;

	for (size_t i = 0; wide && i < count; i++)
		wide[i] = (Elf64_Phdr){ .p_type = narrow[i].p_type,
					.p_flags = narrow[i].p_flags,
					.p_offset = narrow[i].p_offset,
					.p_vaddr = narrow[i].p_vaddr,
					.p_filesz = narrow[i].p_filesz };
	return wide;
}

static Elf64_Shdr *load_sections(const struct elf_image *elf, uint64_t file_offset, size_t count)
{
	if (elf->is_64_bit)
		return elf_load(elf, file_offset, count * sizeof(Elf64_Shdr));
	scoped_memory Elf32_Shdr *narrow = elf_load(elf, file_offset, count * sizeof(*narrow));
	Elf64_Shdr *wide = narrow ? calloc(count + 1, sizeof(*wide)) : NULL;

	for (size_t i = 0; wide && i < count; i++)
		wide[i] = (Elf64_Shdr){ .sh_name = narrow[i].sh_name,
					.sh_type = narrow[i].sh_type,
					.sh_flags = narrow[i].sh_flags,
					.sh_addr = narrow[i].sh_addr,
					.sh_offset = narrow[i].sh_offset,
					.sh_size = narrow[i].sh_size,
					.sh_link = narrow[i].sh_link };
	return wide;
}

/* A program runs without section headers, so an image without them is still usable. */
static void read_sections(struct elf_image *elf, const Elf64_Ehdr *header)
{
	if (header->e_shstrndx >= header->e_shnum || elf->is_copy)
		return;
	elf->sections = load_sections(elf, header->e_shoff, header->e_shnum);
	if (!elf->sections)
		return;
	const Elf64_Shdr *names = &elf->sections[header->e_shstrndx];

	if (names->sh_type == SHT_STRTAB)
		elf->section_names = elf_load(elf, names->sh_offset, names->sh_size);
	if (elf->section_names) {
		elf->section_names_size = names->sh_size;
		elf->section_count = header->e_shnum;
	}
}

static void look_for_build_id(struct elf_image *elf, uint64_t file_offset, uint64_t size)
{
	if (elf->build_id.size)
		return;
	scoped_memory uint8_t *notes = elf_load(elf, file_offset, size);

	if (!notes)
		return;
	elf->build_id = build_id_in_notes(cursor_over(notes, size));
	elf->build_id_offset =
		file_offset +
		(uint64_t)((uint8_t *)memmem(notes, size, elf->build_id.bytes, elf->build_id.size) -
			   notes);
}

static bool read_headers(struct elf_image *elf)
{
	Elf64_Ehdr header;

	if (!read_header(elf, &header))
		return false;
	elf->is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
	elf->machine = header.e_machine;
	elf->entry = header.e_entry;
	elf->segments = load_segments(elf, header.e_phoff, header.e_phnum);
	if (!elf->segments)
		return false;
	elf->segment_count = header.e_phnum;
	read_sections(elf, &header);

	/* The section first: the segments of a separate debug file may point at nothing. */
	const Elf64_Shdr *section = elf_section(elf, ".note.gnu.build-id");

	if (section)
		look_for_build_id(elf, section->sh_offset, section->sh_size);
	for (size_t i = 0; i < elf->segment_count; i++)
		if (elf->segments[i].p_type == PT_NOTE)
			look_for_build_id(elf, elf->segments[i].p_offset,
					  elf->segments[i].p_filesz);
	return true;
}

/* Nothing in a member says where it ends, but for its parts. */
static void trim_member(struct elf_image *elf)
{
	Elf64_Ehdr header;

	if (!read_header(elf, &header))
		return;
	uint64_t end = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);

	for (size_t i = 0; i < elf->segment_count; i++)
		end = MAX(end, elf->segments[i].p_offset + elf->segments[i].p_filesz);
	for (size_t i = 0; i < elf->section_count; i++)
		if (elf->sections[i].sh_type != SHT_NOBITS)
			end = MAX(end, elf->sections[i].sh_offset + elf->sections[i].sh_size);
	elf->size = MIN(elf->size, end);
}

struct elf_image *elf_open_member(int fd, uint64_t base)
{
	scoped(elf_release) struct elf_image *elf =
		fd >= 0 ? setback_if_null(calloc(1, sizeof(*elf))) : NULL;

	if (!elf) {
		fd_release(&fd);
		return NULL;
	}
	elf->fd = fd;
	if (fstat(fd, &elf->status)) {
		setback_note();
		return NULL;
	}
	elf->base = base;
	elf->size = minus((uint64_t)elf->status.st_size, base);
	if (!read_headers(elf))
		return NULL;
	if (base)
		trim_member(elf);
	return take(elf);
}

struct elf_image *elf_open(int fd)
{
	return elf_open_member(fd, 0);
}

struct elf_image *elf_open_path(const char *path)
{
	int fd = file_open_regular(path);
	const char *mark = fd < 0 ? strrchr(path, '@') : NULL;

	if (!mark || !starts_with(mark, "@0x"))
		return elf_open(fd);
	char *end;
	uint64_t base = strtoull(mark + 1, &end, 16);
	scoped_memory char *holder = *end ? NULL : strndup(path, (size_t)(mark - path));

	return holder ? elf_open_member(file_open_regular(holder), base) : NULL;
}

static struct elf_image *open_copy(const void *bytes, struct elf_image image)
{
	scoped(elf_release) struct elf_image *elf =
		setback_if_null(malloc(sizeof(*elf) + image.size));

	if (!elf)
		return NULL;
	*elf = image;
	elf->fd = -1;
	elf->memory = memcpy(elf + 1, bytes, image.size);
	return read_headers(elf) ? take(elf) : NULL;
}

struct elf_image *elf_open_memory(const void *bytes, size_t size)
{
	return open_copy(bytes, (struct elf_image){ .size = size });
}

struct elf_image *elf_open_loaded_copy(const void *bytes, size_t size, uint64_t load_bias)
{
	return open_copy(
		bytes, (struct elf_image){ .size = size, .is_copy = true, .load_bias = load_bias });
}

void elf_view_loaded(struct elf_image *out, const Elf64_Phdr *segments, size_t count,
		     uint64_t load_bias, uint64_t entry)
{
	*out = (struct elf_image){ .fd = -1,
				   .is_loaded = true,
				   .is_64_bit = true,
				   .machine = ELF_OWN_MACHINE,
				   .entry = entry,
				   .load_bias = load_bias,
				   .segments = (Elf64_Phdr *)segments,
				   .segment_count = count };
	for (const Elf64_Phdr *note = segments; note < segments + count && !out->build_id.size;
	     note++)
		if (note->p_type == PT_NOTE && elf_segment_at(out, note->p_vaddr))
			out->build_id = build_id_in_notes(cursor_over(
				(const void *)(load_bias + note->p_vaddr), note->p_filesz));
}

void elf_close(struct elf_image *elf)
{
	if (!elf)
		return;
	fd_release(&elf->fd);
	free(elf->segments);
	free(elf->sections);
	free(elf->section_names);
	free(elf);
}

bool elf_is_whole(const struct elf_image *elf)
{
	for (size_t i = 0; i < elf->segment_count; i++)
		if (elf->segments[i].p_type == PT_LOAD && elf->segments[i].p_filesz &&
		    !within(elf, elf->segments[i].p_offset, elf->segments[i].p_filesz))
			return false;
	return true;
}

bool elf_has_code_in(const struct elf_image *elf, uint64_t file_offset, uint64_t size)
{
	for (size_t i = 0; i < elf->segment_count; i++) {
		const Elf64_Phdr *segment = &elf->segments[i];

		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
		    segment->p_offset < file_offset + size &&
		    file_offset < segment->p_offset + segment->p_filesz)
			return true;
	}
	return false;
}

const Elf64_Shdr *elf_section(const struct elf_image *elf, const char *name)
{
	for (size_t i = 0; i < elf->section_count; i++) {
		const Elf64_Shdr *section = &elf->sections[i];

		if (section->sh_type != SHT_NOBITS && section->sh_size &&
		    section->sh_name < elf->section_names_size &&
		    same_string(elf->section_names + section->sh_name, name))
			return section;
	}
	return NULL;
}

const Elf64_Shdr *elf_section_of_type(const struct elf_image *elf, uint32_t type)
{
	for (size_t i = 0; i < elf->section_count; i++)
		if (elf->sections[i].sh_type == type)
			return &elf->sections[i];
	return NULL;
}

const Elf64_Phdr *elf_segment_of_type(const struct elf_image *elf, uint32_t type)
{
	for (size_t i = 0; i < elf->segment_count; i++)
		if (elf->segments[i].p_type == type)
			return &elf->segments[i];
	return NULL;
}

const Elf64_Phdr *elf_segment_at(const struct elf_image *elf, uint64_t elf_address)
{
	for (size_t i = 0; i < elf->segment_count; i++) {
		const Elf64_Phdr *segment = &elf->segments[i];

		if (segment->p_type == PT_LOAD &&
		    elf_address - segment->p_vaddr < segment->p_filesz)
			return segment;
	}
	return NULL;
}

bool elf_address_of(const struct elf_image *elf, uint64_t file_offset, uint64_t *elf_address)
{
	for (size_t i = 0; i < elf->segment_count; i++) {
		const Elf64_Phdr *segment = &elf->segments[i];

		if (segment->p_type == PT_LOAD &&
		    file_offset - segment->p_offset < segment->p_filesz) {
			*elf_address = file_offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

bool elf_offset_of(const struct elf_image *elf, uint64_t elf_address, uint64_t *file_offset)
{
	const Elf64_Phdr *segment = elf_segment_at(elf, elf_address);

	if (segment)
		*file_offset = elf_address - segment->p_vaddr + segment->p_offset;
	return segment;
}
