/* Finds compiled code in executable memory that is no ELF file's. */
#include "process/copied_code.h"

#include <limits.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/scoped.h"
#include "base/text.h"
#include "process/adopt.h"
#include "process/locate.h"
#include "process/memory.h"

enum {
	PAGE = 4 * KIB, /* the smallest */
	CHUNK = 256 * KIB,
	/* How far the other parts of an image are sought from its code. */
	MOST_MAPPINGS_AWAY = 6,
	LARGEST_IMAGE = 1 << 30
};

struct search {
	uint32_t pid;
	uint64_t start, end;
	const struct maps *maps;
	const struct maps_entry *entry; /* that holds the start */
	int memory;
	struct copied_code *out;
	bool failed;
};

void copied_code_deinit(struct copied_code *code)
{
	elf_close(code->elf);
	buffer_deinit(&code->path);
	free(code->stretches.items);
	*code = (struct copied_code){ 0 };
}

static bool is_blank(const uint8_t *bytes, size_t size)
{
	return !size || (!*bytes && memcmp(bytes, bytes + 1, size - 1) == 0);
}

/* The part of the range that a segment of code would fill; empty if none. */
static struct copied_stretch part_in(const struct search *search, const Elf64_Phdr *segment,
				     uint64_t bias)
{
	uint64_t base = bias + segment->p_vaddr, start = MAX(search->start, base),
		 end = MIN(search->end, base + segment->p_filesz);

	if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) || start >= end)
		return (struct copied_stretch){ 0 };
	return (struct copied_stretch){ start, end, segment->p_offset + (start - base) };
}

static bool has_code_in_range(const struct search *search, const struct elf_image *elf,
			      uint64_t bias)
{
	for (size_t i = 0; i < elf->segment_count; i++)
		if (part_in(search, &elf->segments[i], bias).end)
			return true;
	return false;
}

/* In whole pages, as the kernel would report it. */
static void add_stretch(struct search *search, struct copied_stretch part)
{
	__auto_type stretches = &search->out->stretches;
	uint64_t lead = MIN(part.start % PAGE, part.file_offset);

	part = (struct copied_stretch){ part.start - lead, (part.end + PAGE - 1) & -PAGE,
					part.file_offset - lead };
	if (stretches->count) {
		struct copied_stretch *last = &stretches->items[stretches->count - 1];

		if (last->end >= part.start &&
		    part.start - last->start == part.file_offset - last->file_offset)
			last->end = part.end;
		if (last->end > part.start)
			return;
	}
	search->failed |= !array_add(stretches, part);
}

static void compare(struct search *search, const struct elf_image *elf, struct copied_stretch part)
{
	scoped_memory uint8_t *file = malloc((size_t)2 * CHUNK);
	bool follows_match = false;

	search->failed |= !file;
	for (uint64_t at = part.start, size; file && at < part.end; at += size) {
		uint64_t file_offset = part.file_offset + (at - part.start);
		uint8_t *memory = file + CHUNK;

		size = MIN(CHUNK - at % PAGE, part.end - at);
		if (!elf_read(elf, file_offset, file, size) ||
		    !file_read_at(search->memory, memory, size, at))
			return;
		for (size_t i = 0, count; i < size; i += count) {
			count = MIN(PAGE - (at + i) % PAGE, size - i);
			bool is_same = memcmp(file + i, memory + i, count) == 0;

			/* Fresh memory is like padding, and may become anything. */
			follows_match = is_same && (follows_match || !is_blank(file + i, count));
			if (follows_match)
				add_stretch(search, (struct copied_stretch){ at + i, at + i + count,
									     file_offset + i });
			search->out->is_under_way |= !is_same && search->entry->writable;
		}
	}
}

static void name_file(struct search *search, const struct elf_image *elf, const char *path,
		      struct identity numbers)
{
	struct copied_code *out = search->out;

	buffer_text(&out->path, path);
	out->identity =
		elf->build_id.size ? (struct identity){ .build_id = elf->build_id } : numbers;
	out->identity.path = buffer_string(&out->path);
}

/* Gives whether the range is where the file's code belongs, whatever is there now. */
static bool try_bias(struct search *search, const struct elf_image *elf, uint64_t bias)
{
	for (size_t i = 0; i < elf->segment_count; i++) {
		struct copied_stretch part = part_in(search, &elf->segments[i], bias);

		if (part.end)
			compare(search, elf, part);
	}
	return has_code_in_range(search, elf, bias);
}

/* `entry` maps some other part of the file. */
static bool try_file(struct search *search, const struct maps_entry *entry)
{
	struct tacho_record record = { .pid = search->pid };
	bool belongs = false;

	adopt_describe_mapping(entry, &record);
	scoped(elf_release) struct elf_image *elf =
		locate_whole_file(&record.mmap, clock_ns(CLOCK_REALTIME));

	/* Segments may share a page of the file. */
	for (size_t i = 0; elf && elf_is_whole(elf) && i < elf->segment_count; i++) {
		const Elf64_Phdr *segment = &elf->segments[i];

		if (segment->p_type == PT_LOAD && !search->out->stretches.count &&
		    entry->file_offset + getpagesize() > segment->p_offset &&
		    entry->file_offset < segment->p_offset + segment->p_filesz)
			belongs |= try_bias(search, elf,
					    entry->start - entry->file_offset + segment->p_offset -
						    segment->p_vaddr);
	}
	if (belongs) {
		name_file(search, elf, entry->path, identity_of(&record.mmap));
		search->out->elf = take(elf);
	}
	return belongs;
}

/* One of an ordinary file; NULL if none is near. */
static const struct maps_entry *file_beside(const struct search *search, int step)
{
	const struct maps_entry *first = search->maps->entries.items;
	ptrdiff_t count = (ptrdiff_t)search->maps->entries.count, at = search->entry - first + step;

	for (int away = 0; away < MOST_MAPPINGS_AWAY && at >= 0 && at < count; away++, at += step)
		if (first[at].inode && first[at].inode != search->entry->inode &&
		    !identity_is_anonymous(&(struct identity){ .path = first[at].path }))
			return &first[at];
	return NULL;
}

/* Only its headers. Gives NULL unless its code is in the range. */
static struct elf_image *read_header(const struct search *search, uint64_t address, uint64_t *bias)
{
	uint8_t page[PAGE];

	if (!file_read_at(search->memory, page, sizeof(page), address) ||
	    memcmp(page, ELFMAG, SELFMAG) != 0)
		return NULL;
	scoped(elf_release) struct elf_image *elf = elf_open_memory(page, sizeof(page));
	const Elf64_Phdr *first = elf ? elf_segment_of_type(elf, PT_LOAD) : NULL;

	if (!first)
		return NULL;
	*bias = address - (first->p_vaddr - first->p_offset);
	return has_code_in_range(search, elf, *bias) ? take(elf) : NULL;
}

static struct elf_image *find_header(const struct search *search, uint64_t *bias)
{
	const struct maps_entry *entry = search->entry, *first = search->maps->entries.items;
	struct elf_image *elf =
		search->start != entry->start ? read_header(search, search->start, bias) : NULL;

	for (int away = 0; !elf && away < MOST_MAPPINGS_AWAY && away <= entry - first; away++)
		if (entry[-away].readable && *entry[-away].path != '[')
			elf = read_header(search, entry[-away].start, bias);
	/* The kernel may have merged its page with the memory below. */
	if (!elf && entry > first && entry[-1].end == entry->start && entry[-1].readable)
		elf = read_header(search, entry->start - PAGE, bias);
	return elf;
}

static bool read_program_path(const struct search *search, char link[static 32],
			      char path[static PATH_MAX])
{
	snprintf(link, 32, "/proc/%d/exe", thread_still_running((int)search->pid));
	ssize_t length = readlink(link, path, PATH_MAX - 1);

	path[MAX(length, 0)] = '\0';
	return length > 0;
}

/* For a program that has moved all of itself. */
static bool try_program(struct search *search, const struct elf_image *header, uint64_t bias)
{
	char link[32], path[PATH_MAX];
	scoped(elf_release) struct elf_image *elf =
		read_program_path(search, link, path) ? elf_open(file_open_regular(link)) : NULL;

	if (!elf || elf->segment_count != header->segment_count ||
	    memcmp(elf->segments, header->segments, elf->segment_count * sizeof(Elf64_Phdr)) != 0 ||
	    !try_bias(search, elf, bias))
		return false;
	name_file(search, elf, path, identity_of_status(&elf->status));
	search->out->elf = take(elf);
	return true;
}

/* Loaders go from the first segment to the last. */
static bool is_loaded(const struct search *search, const struct elf_image *header, uint64_t bias)
{
	const Elf64_Phdr *last = NULL;
	uint8_t bytes[PAGE];

	for (const Elf64_Phdr *segment = header->segments;
	     segment < header->segments + header->segment_count; segment++) {
		bool is_table = segment->p_type == PT_DYNAMIC || segment->p_type == PT_GNU_EH_FRAME;

		if (is_table &&
		    (!file_read_at(search->memory, bytes, 1, bias + segment->p_vaddr) || !*bytes))
			return false;
		if (segment->p_type == PT_LOAD && segment->p_filesz)
			last = segment;
	}
	size_t size = last ? MIN(last->p_filesz, sizeof(bytes)) : 0;

	return size && file_read_at(search->memory, bytes, size, bias + last->p_vaddr) &&
	       !is_blank(bytes, size);
}

/* Puts the segments back at their offsets. That has its CFI and its exported names. */
static struct elf_image *copy_image(struct search *search, const struct elf_image *header,
				    uint64_t bias, uint64_t *hash)
{
	scoped_buffer image = { 0 };

	for (size_t i = 0; i < header->segment_count; i++) {
		const Elf64_Phdr *segment = &header->segments[i];
		uint64_t end = segment->p_offset + segment->p_filesz;

		if (segment->p_type != PT_LOAD)
			continue;
		if (end > LARGEST_IMAGE || end < segment->p_offset)
			return NULL;
		buffer_fill(&image, 0, minus(end, image.size));
		search->failed |= image.failed;
		if (image.failed || !file_read_at(search->memory, image.bytes + segment->p_offset,
						  segment->p_filesz, bias + segment->p_vaddr))
			return NULL;
		if (!header->build_id.size && (segment->p_flags & PF_X))
			*hash = hash_bytes(*hash, image.bytes + segment->p_offset,
					   segment->p_filesz);
	}
	return image.size ? elf_open_loaded_copy(image.bytes, image.size, bias) : NULL;
}

static void try_image(struct search *search, const struct elf_image *header, uint64_t bias)
{
	struct copied_code *out = search->out;
	char link[32], path[PATH_MAX];
	uint64_t hash = 0;

	out->is_under_way = !is_loaded(search, header, bias);
	if (out->is_under_way || !read_program_path(search, link, path) ||
	    !(out->elf = copy_image(search, header, bias, &hash)))
		return;
	out->is_unpacked = true;
	buffer_printf(&out->path, "%s" UNPACKED_SUFFIX, path);
	name_file(search, out->elf, "", (struct identity){ .inode = hash });
	for (size_t i = 0; i < header->segment_count; i++) {
		struct copied_stretch part = part_in(search, &header->segments[i], bias);

		if (part.end)
			add_stretch(search, part);
	}
}

static void look(struct search *search)
{
	const struct maps_entry *below = file_beside(search, -1), *above = file_beside(search, 1);
	uint64_t bias;

	if (below && above && below->inode == above->inode && try_file(search, below))
		return;
	scoped(elf_release) struct elf_image *header = find_header(search, &bias);

	/* Where there is a file, only that can vouch for the code. */
	if (header && !(below && try_file(search, below)) && !(above && try_file(search, above)) &&
	    !try_program(search, header, bias))
		try_image(search, header, bias);
}

bool copied_code_find(const struct tacho_mmap *mmap, const struct maps *maps,
		      struct copied_code *out)
{
	const struct maps_entry *entry = maps_find(maps, mmap->start);

	if (!entry || !entry->executable)
		return true;
	scoped_fd memory = process_memory_open(mmap->pid);
	struct search search = { mmap->pid, mmap->start, mmap->start + mmap->size, maps, entry,
				 memory,    .out = out };

	if (memory < 0)
		return true;
	out->is_writable = entry->writable;
	look(&search);
	return !search.failed && !out->path.failed;
}
