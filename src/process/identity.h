/* What an MMAP record says about the file that was mapped. */
#pragma once

#include <sys/stat.h>
#include <tacho/record.h>

#include "elf/build_id.h"

/* The kernel gives either a build id or the four numbers; the others are zero. */
struct identity {
	const char *path;
	struct build_id build_id;
	uint32_t major, minor;
	uint64_t inode, inode_generation;
};

#define KERNEL_PATH "[kernel.kallsyms]"
#define VDSO_PATH "[vdso]"
/* Stands in for an inode, to tell the vDSO of 32-bit processes from the other. */
#define VDSO_32_INODE 32
#define VDSO_32_PATH "[vdso32]"
/* After a program's path, it stands for an image that the program has put into memory itself. */
#define UNPACKED_SUFFIX "@memory"

/* The path is borrowed from the record. */
struct identity identity_of(const struct tacho_mmap *mmap);
/* Its name in a recording's list of build ids. */
const char *identity_listed_path(const struct identity *identity);
/* Only the numbers. */
struct identity identity_of_status(const struct stat *status);
bool identity_equal(const struct identity *a, const struct identity *b);
uint64_t identity_hash(const struct identity *identity);
/* Whether the mapping is plain memory, so that its code was generated at run time. */
bool identity_is_anonymous(const struct identity *identity);
/* Whether it is in the system's own directories, where files are replaced and not written over. */
bool path_is_packaged(const char *path);
