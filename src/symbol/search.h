/* Where the files of a recorded build may be: its path, caches, debug directories and servers. */
#pragma once

#include "process/identity.h"
#include "symbol/debuginfod.h"

struct search_places {
	const char *symfs; /* "" for none */
	struct debuginfod debuginfod;
};

/* Each gives NULL rather than a file that may be of another build. */
struct elf_image *search_binary(struct search_places *places, const struct identity *identity,
				uint64_t mapped_by);
/* On this machine: one with DWARF, else one with symbols. `elf` is the binary, or NULL. */
struct elf_image *search_debug_file(struct search_places *places, const struct identity *identity,
				    const struct elf_image *elf);
struct elf_image *search_server_for_debug_file(struct search_places *places,
					       const struct build_id *id, const char *name);
/* The file that dwz made for several debug files to share. Sets `is_needed` if there is a link. */
struct elf_image *search_supplement(struct search_places *places, const struct elf_image *debug,
				    const char *name, bool *is_needed);
/* Whatever is at the path, under --symfs if that was given. */
struct elf_image *search_path_unchecked(const struct search_places *places, const char *path);
/* Where perf's cache has the `kind` of file for a build: "elf", "debug", "vdso" or "kallsyms". */
void search_perf_cache_path(const struct build_id *id, const char *kind, struct buffer *out);
