/* Finds a symbol table, through section headers or else the dynamic section. */
#include "elf/symtab.h"

#include "base/numbers.h"
#include "base/scoped.h"

struct location {
	uint64_t entries_offset, count, strings_offset, strings_size;
};

static size_t entry_size(const struct elf_image *elf)
{
	return elf->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static bool locate_section(const struct elf_image *elf, uint32_t type, struct location *out)
{
	const Elf64_Shdr *entries = elf_section_of_type(elf, type);

	if (!entries || entries->sh_link >= elf->section_count)
		return false;
	const Elf64_Shdr *strings = &elf->sections[entries->sh_link];

	*out = (struct location){ entries->sh_offset, entries->sh_size / entry_size(elf),
				  strings->sh_offset, strings->sh_size };
	return true;
}

/* The table has no stated length: its last symbol ends the hash chain that starts last. */
static uint64_t count_by_gnu_hash(const struct elf_image *elf, uint64_t file_offset)
{
	struct {
		uint32_t bucket_count, first_hashed, bloom_words, bloom_shift;
	} header;

	if (!elf_read(elf, file_offset, &header, sizeof(header)))
		return 0;
	uint64_t buckets_offset = file_offset + sizeof(header) + 8 * (uint64_t)header.bloom_words;
	uint64_t buckets_size = 4 * (uint64_t)header.bucket_count, last = 0;
	scoped_memory uint32_t *buckets = elf_load(elf, buckets_offset, buckets_size);

	for (size_t i = 0; buckets && i < header.bucket_count; i++)
		last = MAX(last, buckets[i]);
	if (last < header.first_hashed)
		return 0;
	for (uint32_t link = 0; !(link & 1); last++)
		if (!elf_read(elf, buckets_offset + buckets_size + 4 * (last - header.first_hashed),
			      &link, sizeof(link)))
			return 0;
	return last;
}

static bool locate_dynamic(const struct elf_image *elf, struct location *out)
{
	const Elf64_Phdr *segment = elf->is_64_bit ? elf_segment_of_type(elf, PT_DYNAMIC) : NULL;
	scoped_memory Elf64_Dyn *tags =
		segment ? elf_load(elf, segment->p_offset, segment->p_filesz) : NULL;

	*out = (struct location){ 0 };
	for (size_t i = 0; tags && i < segment->p_filesz / sizeof(*tags) && tags[i].d_tag; i++) {
		uint64_t value = tags[i].d_un.d_val, file_offset = 0;
		uint32_t count;

		if (!elf_offset_of(elf, value, &file_offset))
			elf_offset_of(elf, value - elf->load_bias, &file_offset);
		if (tags[i].d_tag == DT_SYMTAB)
			out->entries_offset = file_offset;
		else if (tags[i].d_tag == DT_STRTAB)
			out->strings_offset = file_offset;
		else if (tags[i].d_tag == DT_STRSZ)
			out->strings_size = value;
		else if (tags[i].d_tag == DT_GNU_HASH && file_offset)
			out->count = count_by_gnu_hash(elf, file_offset);
		else if (tags[i].d_tag == DT_HASH && file_offset &&
			 elf_read(elf, file_offset + 4, &count, sizeof(count)))
			out->count = count;
	}
	return out->entries_offset && out->strings_offset;
}

void elf_symtab_load(const struct elf_image *elf, uint32_t type, struct elf_symtab *out)
{
	struct location where;

	*out = (struct elf_symtab){ .is_64_bit = elf->is_64_bit };
	if (!locate_section(elf, type, &where) &&
	    !(type == SHT_DYNSYM && locate_dynamic(elf, &where)))
		return;
	out->entries = elf_load(elf, where.entries_offset, where.count * entry_size(elf));
	out->strings = elf_load(elf, where.strings_offset, where.strings_size);
	if (out->entries && out->strings) {
		out->count = where.count;
		out->strings_size = where.strings_size;
	}
}

void elf_symtab_deinit(struct elf_symtab *table)
{
	free(table->entries);
	free(table->strings);
	*table = (struct elf_symtab){ 0 };
}

Elf64_Sym elf_symtab_entry(const struct elf_symtab *table, size_t index)
{
	if (table->is_64_bit)
		return ((const Elf64_Sym *)table->entries)[index];
	Elf32_Sym narrow = ((const Elf32_Sym *)table->entries)[index];

	return (Elf64_Sym){ .st_name = narrow.st_name,
			    .st_info = narrow.st_info,
			    .st_shndx = narrow.st_shndx,
			    .st_value = narrow.st_value,
			    .st_size = narrow.st_size };
}
