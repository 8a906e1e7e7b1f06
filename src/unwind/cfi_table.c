/* Finding the frame description for an address. */
#include "unwind/cfi_table.h"

#include "base/array.h"
#include "base/numbers.h"
#include "base/scoped.h"

enum pointer_encoding {
	PE_ABSOLUTE = 0x00,
	PE_ULEB = 0x01,
	PE_U16 = 0x02,
	PE_U32 = 0x03,
	PE_U64 = 0x04,
	PE_SLEB = 0x09,
	PE_S16 = 0x0a,
	PE_S32 = 0x0b,
	PE_S64 = 0x0c,
	PE_FORMAT = 0x0f,
	PE_FROM_HERE = 0x10,
	PE_FROM_DATA = 0x30,
};

static uint64_t read_number(const struct cfi_table *table, struct cursor *c, uint8_t encoding)
{
	switch (encoding & PE_FORMAT) {
	case PE_ABSOLUTE:
		return table->is_32_bit ? cursor_u32(c) : cursor_u64(c);
	case PE_U64:
	case PE_S64:
		return cursor_u64(c);
	case PE_ULEB:
		return cursor_uleb(c);
	case PE_SLEB:
		return (uint64_t)cursor_sleb(c);
	case PE_U16:
		return cursor_u16(c);
	case PE_S16:
		return (uint64_t)(int16_t)cursor_u16(c);
	case PE_U32:
		return cursor_u32(c);
	case PE_S32:
		return (uint64_t)(int32_t)cursor_u32(c);
	default:
		c->failed = true;
		return 0;
	}
}

uint64_t cfi_read_pointer(const struct cfi_table *table, struct cursor *c, uint8_t encoding)
{
	uint64_t here = table->elf_address + ((uintptr_t)c->at - (uintptr_t)table->bytes);
	uint64_t value = read_number(table, c, encoding);
	uint8_t base = encoding & ~PE_FORMAT;

	c->failed |= base && base != PE_FROM_HERE;
	return base ? here + value : value;
}

/* A CIE or an FDE. */
struct item {
	struct cursor body;
	bool is_cie;
	uint64_t cie_offset, next_offset;
};

static bool read_item(const struct cfi_table *table, uint64_t offset, struct item *out)
{
	struct cursor c = cursor_over(table->bytes, table->size);

	cursor_take(&c, offset, 1);
	uint64_t length = cursor_u32(&c);
	bool is_wide = length == UINT32_MAX;

	if (is_wide)
		length = cursor_u64(&c);
	uint64_t id_offset = table->size - c.left;

	out->body = cursor_split(&c, length);
	out->next_offset = id_offset + length;
	uint64_t id =
		is_wide && table->is_debug_frame ? cursor_u64(&out->body) : cursor_u32(&out->body);

	out->is_cie = table->is_debug_frame ? id == (is_wide ? UINT64_MAX : UINT32_MAX) : id == 0;
	out->cie_offset = table->is_debug_frame ? id : id_offset - id;
	return !out->body.failed;
}

static bool read_augmentation(struct cursor data, const char *letters, struct cfi_entry *out)
{
	for (; *letters; letters++) {
		if (*letters == 'R')
			out->pointer_encoding = cursor_u8(&data);
		else if (*letters == 'P')
			read_number(out->table, &data, cursor_u8(&data));
		else if (*letters == 'L')
			cursor_u8(&data);
		else if (*letters == 'S')
			out->is_signal_frame = true;
		else if (*letters != 'B' && *letters != 'G')
			return false;
	}
	return !data.failed;
}

static bool read_cie(const struct cfi_table *table, uint64_t offset, struct cfi_entry *out,
		     bool *has_data)
{
	struct item cie;

	if (!read_item(table, offset, &cie) || !cie.is_cie)
		return false;
	struct cursor *c = &cie.body;
	uint8_t version = cursor_u8(c);
	const char *letters = cursor_string(c);

	if (version >= 4)
		cursor_take(c, 2, 1); /* the sizes of addresses and segments */
	out->code_alignment = cursor_uleb(c);
	out->data_alignment = cursor_sleb(c);
	out->return_column = version == 1 ? cursor_u8(c) : cursor_uleb(c);
	*has_data = *letters == 'z';
	struct cursor data = cursor_split(c, *has_data ? cursor_uleb(c) : 0);

	out->initial_program = *c;
	return read_augmentation(data, letters + *has_data, out);
}

static bool read_fde(const struct cfi_table *table, uint64_t offset, struct cfi_entry *out)
{
	struct item fde;
	bool has_data;

	*out = (struct cfi_entry){ .table = table };
	if (!read_item(table, offset, &fde) || fde.is_cie ||
	    !read_cie(table, fde.cie_offset, out, &has_data))
		return false;
	out->start = cfi_read_pointer(table, &fde.body, out->pointer_encoding);
	out->end = out->start + read_number(table, &fde.body, out->pointer_encoding);
	if (has_data)
		cursor_take(&fde.body, cursor_uleb(&fde.body), 1);
	out->program = fde.body;
	return !fde.body.failed;
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct cfi_index_entry *)a)->start,
		       ((const struct cfi_index_entry *)b)->start);
}

static void build_index(struct cfi_table *table, const struct elf_image *elf)
{
	ARRAY(struct cfi_index_entry) index = { 0 };
	const Elf64_Phdr *first = elf_segment_of_type(elf, PT_LOAD);
	struct cfi_entry entry;
	struct item item;

	table->start_base = first ? first->p_vaddr : 0;
	table->fde_base = 0;
	for (uint64_t offset = 0; offset <= INT32_MAX && read_item(table, offset, &item);
	     offset = item.next_offset) {
		/* Linkers leave the FDEs of discarded functions behind, with a start of 0 or -1. */
		if (!read_fde(table, offset, &entry) || entry.start <= table->start_base ||
		    entry.start >= entry.end || entry.start - table->start_base > INT32_MAX)
			continue;
		if (!array_add(&index,
			       (struct cfi_index_entry){ (int32_t)(entry.start - table->start_base),
							 (int32_t)offset }))
			break;
	}
	array_sort(&index, compare_starts);
	table->index = index.items;
	table->count = index.count;
}

/* Takes the linker's index, and the place of .eh_frame, from .eh_frame_hdr. */
static void load_header(struct cfi_table *table, const struct elf_image *elf)
{
	const Elf64_Phdr *segment = elf_segment_of_type(elf, PT_GNU_EH_FRAME);
	uint8_t start[24];
	size_t size = segment ? MIN(sizeof(start), segment->p_filesz) : 0;

	if (!segment || !elf_read(elf, segment->p_offset, start, size))
		return;
	struct cfi_table header = { .bytes = start,
				    .elf_address = segment->p_vaddr,
				    .is_32_bit = !elf->is_64_bit };
	struct cursor c = cursor_over(start, size);
	uint8_t version = cursor_u8(&c), frame_encoding = cursor_u8(&c);
	uint8_t count_encoding = cursor_u8(&c), index_encoding = cursor_u8(&c);
	uint64_t frame_address = cfi_read_pointer(&header, &c, frame_encoding);

	if (c.failed || version != 1)
		return;
	table->elf_address = frame_address;
	uint32_t count = (uint32_t)read_number(&header, &c, count_encoding);

	if (c.failed || index_encoding != (PE_FROM_DATA | PE_S32))
		return;
	size_t index_at = size - c.left, index_size = count * sizeof(*table->index);

	if (!elf->is_loaded)
		table->index = elf_load(elf, segment->p_offset + index_at, index_size);
	else if (index_at + index_size <= segment->p_filesz)
		table->index = (void *)(elf->load_bias + segment->p_vaddr + index_at);
	table->count = table->index ? count : 0;
	table->start_base = segment->p_vaddr;
	table->fde_base = segment->p_vaddr - frame_address;
}

void cfi_table_load_eh_frame(struct cfi_table *table, const struct elf_image *elf)
{
	const Elf64_Shdr *section = elf_section(elf, ".eh_frame");

	*table = (struct cfi_table){ .elf_address = section ? section->sh_addr : 0,
				     .is_32_bit = !elf->is_64_bit };
	load_header(table, elf);
	const Elf64_Phdr *segment =
		table->elf_address ? elf_segment_at(elf, table->elf_address) : NULL;

	if (segment) {
		uint64_t skipped = table->elf_address - segment->p_vaddr;

		table->size = section ? section->sh_size : segment->p_filesz - skipped;
		table->bytes = elf_load(elf, segment->p_offset + skipped, table->size);
	}
	if (!table->bytes)
		cfi_table_deinit(table);
	else if (!table->index)
		build_index(table, elf);
}

void cfi_table_view_loaded(struct cfi_table *table, const struct elf_image *elf)
{
	*table = (struct cfi_table){ 0 };
	load_header(table, elf);
	const Elf64_Phdr *segment = table->index ? elf_segment_at(elf, table->elf_address) : NULL;

	if (!segment) {
		*table = (struct cfi_table){ 0 };
		return;
	}
	table->bytes = (uint8_t *)(elf->load_bias + table->elf_address);
	table->size = segment->p_filesz - (table->elf_address - segment->p_vaddr);
}

void cfi_table_adopt_debug_frame(struct cfi_table *table, const struct elf_image *elf, void *bytes,
				 size_t size)
{
	*table = (struct cfi_table){
		.bytes = bytes, .size = size, .is_debug_frame = true, .is_32_bit = !elf->is_64_bit
	};
	build_index(table, elf);
}

void cfi_table_deinit(struct cfi_table *table)
{
	free(table->bytes);
	free(table->index);
	*table = (struct cfi_table){ 0 };
}

static size_t count_starting_by(const struct cfi_table *table, uint64_t elf_address)
{
	return count_up_to(table->index, table->count, start,
			   (int64_t)(elf_address - table->start_base));
}

static bool read_indexed(const struct cfi_table *table, size_t position, struct cfi_entry *out)
{
	return read_fde(table, table->fde_base + (uint64_t)table->index[position].fde, out);
}

bool cfi_table_find(const struct cfi_table *table, uint64_t elf_address, struct cfi_entry *out)
{
	size_t below = count_starting_by(table, elf_address);

	/* An empty FDE may share its start with the real one. */
	for (size_t i = below; i && table->index[i - 1].start == table->index[below - 1].start; i--)
		if (read_indexed(table, i - 1, out) && out->start <= elf_address &&
		    elf_address < out->end)
			return true;
	return false;
}

void cfi_table_narrow_to_gap(const struct cfi_table *table, uint64_t elf_address, uint64_t *start,
			     uint64_t *end)
{
	size_t below = count_starting_by(table, elf_address);
	struct cfi_entry previous;

	if (below && read_indexed(table, below - 1, &previous))
		*start = MAX(*start, MIN(previous.end, elf_address));
	if (below < table->count)
		*end = MIN(*end, table->start_base + (uint64_t)table->index[below].start);
}
