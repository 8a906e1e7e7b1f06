/*
 * One little-endian ELF image, in a file or in memory. Files are read, not mapped: a program that
 * is rebuilt in place would change under a mapping, or end the reader with SIGBUS.
 */
#pragma once

#include <elf.h>
#include <sys/stat.h>

#include "elf/build_id.h"

/* The headers of a 32-bit image are widened. Nothing changes after opening. */
struct elf_image {
	int fd;
	struct stat status; /* of the file when it was opened */
	uint64_t base;	    /* where in the file it starts; all other offsets count from there */
	const uint8_t *memory;
	uint64_t size;
	bool is_loaded; /* in this process, and read where the loader put it */
	bool is_copy;	/* of what a loader put into another process */
	bool is_64_bit;
	uint16_t machine;
	uint64_t entry;
	/* What a loader added to the addresses in the dynamic section of an image in memory. */
	uint64_t load_bias;
	Elf64_Phdr *segments;
	Elf64_Shdr *sections;
	size_t segment_count, section_count;
	char *section_names;
	size_t section_names_size;
	struct build_id build_id;
	uint64_t build_id_offset;
};

/* The path of the file that holds a member, and the member's base. */
#define ELF_MEMBER_FORMAT "%s@0x%lx"

/* These give NULL for what is not ELF. The first consumes `fd`; the second copies `bytes`. */
struct elf_image *elf_open(int fd);
struct elf_image *elf_open_memory(const void *bytes, size_t size);
/* For one that is stored `base` bytes into an archive or any other file. */
struct elf_image *elf_open_member(int fd, uint64_t base);
/* For the segments of a loaded one, put back at their offsets. It has no sections. */
struct elf_image *elf_open_loaded_copy(const void *bytes, size_t size, uint64_t load_bias);
/* Opens a file, or a member that is named as ELF_MEMBER_FORMAT says. */
struct elf_image *elf_open_path(const char *path);
/* For an object that is loaded here. It allocates nothing and is not closed. Signal-safe. */
void elf_view_loaded(struct elf_image *out, const Elf64_Phdr *segments, size_t count,
		     uint64_t load_bias, uint64_t entry);
void elf_close(struct elf_image *elf);

static inline void elf_release(struct elf_image **elf)
{
	elf_close(*elf);
}

/* False once the file has been written to since it was opened. */
bool elf_is_unchanged(const struct elf_image *elf);
/* Whether it has all that its segments load. */
bool elf_is_whole(const struct elf_image *elf);
/* Whether a mapping of these offsets has any of its code. */
bool elf_has_code_in(const struct elf_image *elf, uint64_t file_offset, uint64_t size);
/* Signal-safe. */
bool elf_read(const struct elf_image *elf, uint64_t file_offset, void *out, size_t size);
/* A copy with a zero byte after it, for the caller to free; NULL if out of bounds or changed. */
void *elf_load(const struct elf_image *elf, uint64_t file_offset, uint64_t size);

/* NULL if there is no such section, or it has no contents. */
const Elf64_Shdr *elf_section(const struct elf_image *elf, const char *name);
const Elf64_Shdr *elf_section_of_type(const struct elf_image *elf, uint32_t type);
const Elf64_Phdr *elf_segment_of_type(const struct elf_image *elf, uint32_t type);
/* The loaded segment whose file contents include `elf_address`. */
const Elf64_Phdr *elf_segment_at(const struct elf_image *elf, uint64_t elf_address);

bool elf_address_of(const struct elf_image *elf, uint64_t file_offset, uint64_t *elf_address);
bool elf_offset_of(const struct elf_image *elf, uint64_t elf_address, uint64_t *file_offset);
