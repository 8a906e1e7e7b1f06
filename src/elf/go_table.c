/*
 * Finds and reads Go's table of functions. Its section, if it has one, says too little: only the
 * runtime's record of the module always tells where Go's code starts. So that record is sought.
 */
#include "elf/go_table.h"

#include "base/numbers.h"
#include "base/scoped.h"

#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum {
	LARGEST_HEADER = 256, /* with its padding */
	MOST_TRIES = 4
};

struct slice {
	uint64_t address, size, capacity;
};

/* How runtime.moduledata begins. */
struct module {
	uint64_t header;
	struct slice names, units, files, programs, functions, index;
	uint64_t buckets, first_pc, last_pc, text;
};

struct header {
	uint32_t magic;
	uint16_t zero;
	uint8_t instruction_unit, pointer_size;
	uint64_t count;
};

static struct cursor part_from(struct go_part part, uint64_t offset)
{
	struct cursor c = cursor_over(part.bytes, part.size);

	cursor_take(&c, offset, 1);
	return c;
}

static uint64_t read_entry(const struct go_table *table, struct cursor *c)
{
	return table->entry_size == 4 ? cursor_u32(c) : cursor_u64(c);
}

/* The index has a start and a record's offset for each function, and then the end of the last. */
static uint64_t index_word(const struct go_table *table, size_t number)
{
	struct cursor c = part_from(table->functions, number * table->entry_size);

	return read_entry(table, &c);
}

static uint64_t start_of(const struct go_table *table, size_t function)
{
	return table->base + index_word(table, 2 * function);
}

static bool load_part(const struct elf_image *elf, struct slice where, struct go_part *out)
{
	uint64_t file_offset;

	if (!elf_offset_of(elf, where.address - elf->load_bias, &file_offset))
		return false;
	const Elf64_Phdr *segment = elf_segment_at(elf, where.address - elf->load_bias);

	if (!elf->is_loaded)
		out->bytes = elf_load(elf, file_offset, where.size);
	else if (where.size <= segment->p_offset + segment->p_filesz - file_offset)
		out->bytes = (uint8_t *)where.address;
	out->size = out->bytes ? where.size : 0;
	return out->bytes;
}

static bool read_header(struct go_table *table, const struct elf_image *elf,
			const struct module *module)
{
	struct header header;
	uint64_t file_offset;

	if (!elf_offset_of(elf, module->header - elf->load_bias, &file_offset) ||
	    !elf_read(elf, file_offset, &header, sizeof(header)) ||
	    (header.magic != MAGIC_1_16 && header.magic != MAGIC_1_18 &&
	     header.magic != MAGIC_1_20) ||
	    header.pointer_size != 8 || !header.instruction_unit)
		return false;
	bool has_addresses = header.magic == MAGIC_1_16;

	*table = (struct go_table){ .count = header.count,
				    .base = (has_addresses ? 0 : module->text) - elf->load_bias,
				    .entry_size = has_addresses ? 8 : 4,
				    .flags_offset = header.magic == MAGIC_1_20 ? 37 : 33,
				    .instruction_unit = header.instruction_unit };
	return header.count < module->functions.size / 2 / table->entry_size;
}

static bool load_module(struct go_table *table, const struct elf_image *elf,
			const struct module *module)
{
	/* The ends differ if a linker has put something between parts of the code. */
	if (load_part(elf, module->functions, &table->functions) &&
	    start_of(table, 0) == module->first_pc - elf->load_bias &&
	    start_of(table, table->count) == module->last_pc - elf->load_bias &&
	    load_part(elf, module->names, &table->names) &&
	    load_part(elf, module->programs, &table->programs))
		return true;
	if (!elf->is_loaded)
		go_table_deinit(table);
	*table = (struct go_table){ 0 };
	return false;
}

static bool load_from_data(struct go_table *table, const struct elf_image *elf, const uint8_t *data,
			   size_t size)
{
	size_t tries = 0;

	for (size_t at = 0; at + sizeof(struct module) <= size && tries < MOST_TRIES; at += 8) {
		const struct module *module = (const void *)(data + at);

		if (module->names.address - module->header - 1 >= LARGEST_HEADER ||
		    module->names.size != module->names.capacity ||
		    module->index.address != module->functions.address ||
		    module->first_pc >= module->last_pc || !read_header(table, elf, module))
			continue;
		if (load_module(table, elf, module))
			return true;
		tries++;
	}
	*table = (struct go_table){ 0 };
	return false;
}

/* Some linkers leave the pointers of a position-independent program for the loader to fill in. */
static void relocate(const struct elf_image *elf, const Elf64_Phdr *segment, uint8_t *data)
{
	const Elf64_Shdr *section = elf_section(elf, ".rela.dyn");
	scoped_memory Elf64_Rela *list =
		section ? elf_load(elf, section->sh_offset, section->sh_size) : NULL;
	unsigned relative = elf->machine == EM_AARCH64 ? R_AARCH64_RELATIVE : R_X86_64_RELATIVE;

	for (size_t i = 0; list && i < section->sh_size / sizeof(*list); i++) {
		uint64_t at = list[i].r_offset - segment->p_vaddr;

		if (ELF64_R_TYPE(list[i].r_info) == relative && at < minus(segment->p_filesz, 7))
			memcpy(data + at, &list[i].r_addend, 8);
	}
}

static bool load_from_segment(struct go_table *table, const struct elf_image *elf,
			      const Elf64_Phdr *segment)
{
	scoped_memory uint8_t *data = elf_load(elf, segment->p_offset, segment->p_filesz);

	if (!data)
		return false;
	if (load_from_data(table, elf, data, segment->p_filesz))
		return true;
	relocate(elf, segment, data);
	return load_from_data(table, elf, data, segment->p_filesz);
}

static bool may_be_go(const struct elf_image *elf)
{
	return elf->is_64_bit && (!elf->section_count || elf_section(elf, ".go.buildinfo") ||
				  elf_section(elf, ".noptrdata"));
}

void go_table_load(struct go_table *table, const struct elf_image *elf)
{
	*table = (struct go_table){ 0 };
	for (size_t i = may_be_go(elf) ? elf->segment_count : 0; i--;) {
		const Elf64_Phdr *segment = &elf->segments[i];

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_W &&
		    load_from_segment(table, elf, segment))
			return;
	}
}

bool go_has_marked_loaded(const struct elf_image *elf)
{
	static const char type_and_owner[] = "\4\0\0\0Go\0";

	for (const Elf64_Phdr *note = elf->segments; note < elf->segments + elf->segment_count;
	     note++)
		if (note->p_type == PT_NOTE && elf_segment_at(elf, note->p_vaddr) &&
		    memmem((const void *)(elf->load_bias + note->p_vaddr), note->p_filesz,
			   type_and_owner, sizeof(type_and_owner)))
			return true;
	return false;
}

void go_table_view_loaded(struct go_table *table, const struct elf_image *elf)
{
	*table = (struct go_table){ 0 };
	for (size_t i = go_has_marked_loaded(elf) ? elf->segment_count : 0; i--;) {
		const Elf64_Phdr *segment = &elf->segments[i];

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_W &&
		    load_from_data(table, elf, (const void *)(elf->load_bias + segment->p_vaddr),
				   segment->p_filesz))
			return;
	}
}

void go_table_deinit(struct go_table *table)
{
	free(table->names.bytes);
	free(table->programs.bytes);
	free(table->functions.bytes);
	*table = (struct go_table){ 0 };
}

/*
 * The program is pairs: a change of the frame size, zigzag-encoded, and for how much code the new
 * size holds. It also shows where the function ends, and padding or foreign code begins.
 */
static void run_frame_sizes(const struct go_table *table, struct cursor program,
			    uint64_t elf_address, struct go_function *function)
{
	uint64_t at = function->start;
	uint32_t size = UINT32_MAX;
	bool had_frame = false;

	for (uint32_t change; at < function->end && (change = (uint32_t)cursor_uleb(&program));) {
		uint64_t length =
			(uint32_t)cursor_uleb(&program) * (uint64_t)table->instruction_unit;

		if (!length)
			break;
		size += change >> 1 ^ -(change & 1);
		if (elf_address - at < length) {
			function->frame_size = (int32_t)size;
			function->has_just_made_frame = size && !had_frame && elf_address == at;
		}
		had_frame |= size;
		at += length;
	}
	function->end = MIN(function->end, at);
}

static bool read_function(const struct go_table *table, size_t number, uint64_t elf_address,
			  struct go_function *out)
{
	struct cursor record = part_from(table->functions, index_word(table, 2 * number + 1));
	uint64_t start = table->base + read_entry(table, &record);
	struct cursor fields = cursor_split(&record, table->flags_offset);
	struct cursor name = part_from(table->names, cursor_u32(&fields));

	cursor_u64(&fields); /* the size of the arguments, and where deferred calls return */
	uint32_t frame_sizes = cursor_u32(&fields);

	*out = (struct go_function){ .start = start,
				     .end = start_of(table, number + 1),
				     .name = cursor_string(&name),
				     .flags = cursor_u8(&record),
				     .has_frame_size = frame_sizes };
	if (record.failed || start != start_of(table, number))
		return false;
	if (frame_sizes)
		run_frame_sizes(table, part_from(table->programs, frame_sizes), elf_address, out);
	return start <= elf_address && elf_address < out->end;
}

bool go_table_find(const struct go_table *table, uint64_t elf_address, struct go_function *out)
{
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (start_of(table, middle) <= elf_address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && read_function(table, low - 1, elf_address, out);
}
