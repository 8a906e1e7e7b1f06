/* Where the files of a recorded build may be. */
#include "symbol/search.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/scoped.h"
#include "base/text.h"
#include "process/locate.h"
#include "symbol/build_cache.h"
#include "symbol/debug_file.h"

/* Consumes `found`, which may be NULL. */
static struct elf_image *if_of_build(const struct build_id *id, struct elf_image *found)
{
	scoped(elf_release) struct elf_image *elf = found;

	return elf && id->size && build_id_equal(&elf->build_id, id) ? take(elf) : NULL;
}

/* Consumes `fd`. */
static struct elf_image *open_build(const struct build_id *id, int fd)
{
	return if_of_build(id, elf_open(fd));
}

PRINTF_LIKE(2) static struct elf_image *try_path(const struct build_id *id, const char *format, ...)
{
	char path[2 * PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	return if_of_build(id, elf_open_path(path));
}

void search_perf_cache_path(const struct build_id *id, const char *kind, struct buffer *out)
{
	const char *directory = getenv("PERF_BUILDID_DIR");
	char text[BUILD_ID_TEXT_SIZE] = "";

	build_id_format(id, text);
	if (directory && *directory)
		buffer_text(out, directory);
	else
		buffer_printf(out, "%s/.debug", getenv("HOME") ?: "");
	buffer_printf(out, "/.build-id/%.2s/%s%s%s", text, text + 2, *kind ? "/" : "", kind);
}

static struct elf_image *try_perf_cache(const struct build_id *id, const char *kind)
{
	scoped_buffer path = { 0 };

	search_perf_cache_path(id, kind, &path);
	return try_path(id, "%s", buffer_string(&path));
}

static struct elf_image *try_debug_directories(const struct search_places *places,
					       const struct build_id *id, const char *suffix)
{
	const char *roots[] = { places->symfs, "" };
	char text[BUILD_ID_TEXT_SIZE] = "";
	struct elf_image *elf = NULL;

	build_id_format(id, text);
	for (size_t i = !*places->symfs; !elf && i < COUNT_OF(roots); i++)
		elf = try_path(id, "%s" DEBUG_DIRECTORY "/.build-id/%.2s/%s%s", roots[i], text,
			       text + 2, suffix);
	return elf;
}

struct elf_image *search_path_unchecked(const struct search_places *places, const char *path)
{
	scoped_buffer whole = { 0 };

	buffer_printf(&whole, "%s%s", places->symfs, path);
	return *path == '/' ? elf_open_path(buffer_string(&whole)) : NULL;
}

/* Its debug file is the whole image, and what it boots from is of no use. */
static struct elf_image *search_kernel(struct search_places *places, const struct build_id *id)
{
	struct elf_image *elf = *places->symfs ? try_path(id, "%s/vmlinux", places->symfs) : NULL;

	elf = elf ?: try_debug_directories(places, id, ".debug");
	elf = elf ?: try_perf_cache(id, "elf");
	return elf ?: search_server_for_debug_file(places, id, "vmlinux");
}

struct elf_image *search_binary(struct search_places *places, const struct identity *identity,
				uint64_t mapped_by)
{
	const struct build_id *id = &identity->build_id;
	const char *path = identity->path;
	struct elf_image *elf = NULL;

	if (same_string(path, KERNEL_PATH))
		return search_kernel(places, id);
	if (*places->symfs) {
		elf = try_path(id, "%s/%s", places->symfs, path);
		elf = elf ?: try_path(id, "%s/%s", places->symfs, file_base_name(path));
	}
	elf = elf ?: locate_by_path(identity, mapped_by);
	if (elf || !id->size)
		return elf;
	elf = open_build(id, build_cache_open(id, CACHED_BINARY));
	elf = elf ?: try_perf_cache(id, starts_with(path, "[vdso") ? "vdso" : "elf");
	/* Before perf 4.8 an entry was the file itself. */
	elf = elf ?: try_perf_cache(id, "");
	elf = elf ?: try_debug_directories(places, id, "");
	return elf ?: open_build(id, debuginfod_fetch(&places->debuginfod, id, false, path));
}

/* Consumes `candidate`. True once the best has DWARF. */
static bool keep_better(struct elf_image **best, struct elf_image *candidate)
{
	if (debug_file_has_dwarf(candidate) ||
	    (candidate && !*best &&
	     (elf_section_of_type(candidate, SHT_SYMTAB) || debug_file_has_frames(candidate)))) {
		elf_close(*best);
		*best = candidate;
	} else {
		elf_close(candidate);
	}
	return debug_file_has_dwarf(*best);
}

struct elf_image *search_debug_file(struct search_places *places, const struct identity *identity,
				    const struct elf_image *elf)
{
	const struct build_id *id = elf ? &elf->build_id : &identity->build_id;
	struct elf_image *best = NULL;

	if (keep_better(&best, elf ? debug_file_find(elf, places->symfs, identity->path)
				   : try_debug_directories(places, id, ".debug")) ||
	    !id->size)
		return best;
	/* The binary at its path may have been stripped since a cache took it. */
	if (!keep_better(&best, open_build(id, build_cache_open(id, CACHED_DEBUG_FILE))) &&
	    !keep_better(&best, open_build(id, build_cache_open(id, CACHED_BINARY))) &&
	    !keep_better(&best, try_perf_cache(id, "debug")))
		keep_better(&best, try_perf_cache(id, "elf"));
	return best;
}

struct elf_image *search_server_for_debug_file(struct search_places *places,
					       const struct build_id *id, const char *name)
{
	return open_build(id, debuginfod_fetch(&places->debuginfod, id, true, name));
}

struct elf_image *search_supplement(struct search_places *places, const struct elf_image *debug,
				    const char *name, bool *is_needed)
{
	const Elf64_Shdr *section = elf_section(debug, ".gnu_debugaltlink");
	scoped_memory void *link =
		section ? elf_load(debug, section->sh_offset, section->sh_size) : NULL;
	struct cursor c = cursor_over(link, link ? section->sh_size : 0);
	const char *path = cursor_string(&c);
	char own[PATH_MAX] = "", descriptor[32];

	*is_needed = section || elf_section(debug, ".debug_sup");
	if (c.failed)
		return NULL;
	struct build_id id = build_id_from(c.at, c.left);

	/* A relative link counts from the debug file itself, not from a symbolic link to it. */
	snprintf(descriptor, sizeof(descriptor), "/proc/self/fd/%d", debug->fd);
	if (*path != '/' && readlink(descriptor, own, sizeof(own) - 1) < 0)
		*own = '\0';
	struct elf_image *elf =
		try_path(&id, "%.*s%s", (int)(file_base_name(own) - own), own, path);

	elf = elf ?: try_path(&id, "%s/%s", places->symfs, path);
	elf = elf
		      ?: try_path(&id, "%s%.*s%s", places->symfs,
				  (int)(file_base_name(name) - name), name, path);
	elf = elf ?: try_debug_directories(places, &id, ".debug");
	return elf ?: search_server_for_debug_file(places, &id, path);
}
