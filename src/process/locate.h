/* Finds the very file that a process mapped, even if it is deleted, replaced or in a container. */
#pragma once

#include "base/buffer.h"
#include "elf/image.h"
#include "process/identity.h"

/* What is known of a file that is no ELF file. */
struct plain_file {
	uint64_t bare_until; /* no ELF image starts below this offset */
	bool was_seen;	     /* and the mapping is of no image inside it */
};

/*
 * The image that the mapping has code of: the file, or a member inside it. `mapped_at` is the time
 * of the record on CLOCK_REALTIME. Gives NULL rather than a file that may be another. It updates
 * `plain`, which starts zeroed for each file.
 */
struct elf_image *locate_mapped_code(const struct tacho_mmap *mmap, uint64_t mapped_at,
				     struct plain_file *plain);
/* The same for any mapping of a file that is ELF from its first byte. */
struct elf_image *locate_whole_file(const struct tacho_mmap *mmap, uint64_t mapped_at);

/* That of a member that was located for the mapping. Its path is in `path`, unless that failed. */
struct identity identity_of_member(const struct tacho_mmap *mmap, const struct elf_image *member,
				   struct buffer *path);
/* The member of a file at its path that a mapping has code of, under the same conditions as below.
 */
struct elf_image *locate_member_by_path(const struct tacho_mmap *mmap, uint64_t mapped_by,
					struct plain_file *plain);

/* For a process that is long gone: the file at its path, if that is the same one. Without a build
 * id it must have the same inode, and be unchanged since `mapped_by`, on CLOCK_REALTIME. */
struct elf_image *locate_by_path(const struct identity *identity, uint64_t mapped_by);
