/* Finds the very file that a process mapped, even if it is deleted, replaced or in a container. */
#pragma once

#include "elf/image.h"
#include "process/identity.h"

/*
 * `mapped_at` is the time of the record on CLOCK_REALTIME. Gives NULL rather than a file that may
 * be another.
 */
struct elf_image *locate_mapped_file(const struct tacho_mmap *mmap, uint64_t mapped_at);

/* For a process that is long gone: the file at its path, if that is the same one. Without a build
 * id it must have the same inode, and be unchanged since `mapped_by`, on CLOCK_REALTIME. */
struct elf_image *locate_by_path(const struct identity *identity, uint64_t mapped_by);
