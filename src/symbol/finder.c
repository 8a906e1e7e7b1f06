/* Finds the binaries that recordings name. */
#include "symbol/finder.h"

#include "base/scoped.h"
#include "base/setback.h"
#include "symbol/debug_file.h"
#include "symbol/search.h"

enum {
	MOST_MENTIONED = 5
};

struct finder {
	struct finder_options options;
	const struct notices *notices;
	struct search_places places;
	struct map files; /* by identity */
	struct source_places answer;
	size_t missing_count, unchecked_count;
};

struct known_file {
	struct finder *finder;
	struct identity identity;
	uint64_t mapped_by;
	struct binary *binary; /* NULL until it is opened */
	struct elf_image *supplement;
	struct elf_image *downloaded; /* unless it became the binary's debug file */
	struct debug_info *info;
	bool has_asked_server, is_info_sought, needs_supplement, was_mentioned;
	char local_path[]; /* --symfs, and the recorded path */
};

struct tacho_error *finder_new(const struct finder_options *options, const struct notices *notices,
			       struct finder **out)
{
	struct stat status;

	if (options->symfs && (stat(options->symfs, &status) || !S_ISDIR(status.st_mode)))
		return error_advise(error_new(ENOTDIR, "%s is not a directory", options->symfs),
				    "give --symfs a copy of the recorded machine's root");
	if (options->kallsyms && access(options->kallsyms, R_OK))
		return error_advise(
			error_os(errno, "cannot read %s", options->kallsyms),
			"give --kallsyms a copy of the recorded machine's /proc/kallsyms");
	*out = malloc(sizeof(**out));
	if (!*out)
		return error_no_memory();
	**out = (struct finder){
		.options = *options,
		.notices = notices,
		.places = { options->symfs ?: "",
			    { .notices = notices, .on_download = options->on_download } },
	};
	return NULL;
}

void finder_free(struct finder *finder)
{
	if (!finder)
		return;
	setback_mention(finder->notices);
	map_each(slot, &finder->files) {
		struct known_file *file = slot->value.pointer;

		debug_info_close(file->info);
		elf_close(file->supplement);
		elf_close(file->downloaded);
		binary_free(file->binary);
	}
	map_deinit_owning(&finder->files);
	debuginfod_deinit(&finder->places.debuginfod);
	free(finder->answer.items);
	free(finder);
}

const struct finder_options *finder_options(const struct finder *finder)
{
	return &finder->options;
}

size_t finder_file_count(const struct finder *finder)
{
	return finder->files.count;
}

static bool is_same_file(const void *entry, const void *wanted)
{
	const struct known_file *a = entry, *b = wanted;

	return identity_equal(&a->identity, &b->identity) && a->mapped_by == b->mapped_by;
}

struct known_file *finder_add(struct finder *finder, const struct identity *identity,
			      uint64_t mapped_by)
{
	struct known_file wanted = { finder, *identity, .mapped_by = mapped_by };

	if (identity->build_id.size) {
		wanted.identity =
			(struct identity){ .path = identity->path, .build_id = identity->build_id };
		wanted.mapped_by = 0;
	}
	uint64_t key = identity_hash(&wanted.identity);
	struct known_file *file = map_find(&finder->files, &key, is_same_file, &wanted);
	size_t root_length = strlen(finder->places.symfs), path_size = strlen(identity->path) + 1;

	if (file)
		return file;
	file = malloc(sizeof(*file) + root_length + path_size);
	if (!file || !map_put(&finder->files, key, file)) {
		free(file);
		return NULL;
	}
	*file = wanted;
	file->identity.path = memcpy(mempcpy(file->local_path, finder->places.symfs, root_length),
				     identity->path, path_size);
	return file;
}

const char *known_file_path(const struct known_file *file)
{
	return file->identity.path;
}

const struct build_id *known_file_build_id(const struct known_file *file)
{
	return &file->identity.build_id;
}

void known_file_mention_missing(struct known_file *file, const char *what)
{
	struct finder *finder = file->finder;

	if (file->was_mentioned)
		return;
	file->was_mentioned = true;
	if (finder->missing_count < MOST_MENTIONED)
		notice(finder->notices, "no %s for %s: %s", what, file->identity.path,
		       file->identity.build_id.size
			       ? "no file with the recorded build id is there"
			       : "the recording has no build id for it, and the file is gone, has "
				 "changed or is on another host");
	else if (finder->missing_count == MOST_MENTIONED)
		notice(finder->notices,
		       "more binaries are missing; --symfs DIRECTORY says where copies are");
	finder->missing_count++;
}

/* The user vouches for what is under --symfs. */
static struct elf_image *open_on_trust(struct known_file *file)
{
	struct finder *finder = file->finder;
	struct elf_image *elf =
		finder->options.symfs && !file->identity.build_id.size
			? search_path_unchecked(&finder->places, file->identity.path)
			: NULL;

	if (elf && !finder->unchecked_count++)
		notice(finder->notices,
		       "the recording has no build id for %s: files like it are taken from %s "
		       "unchecked, and another build would give wrong names",
		       file->identity.path, finder->options.symfs);
	return elf;
}

static bool open_binary(struct known_file *file)
{
	struct search_places *places = &file->finder->places;

	if (file->binary)
		return true;
	struct elf_image *elf =
		search_binary(places, &file->identity, file->mapped_by) ?: open_on_trust(file);

	file->binary =
		binary_new_bare(&file->identity, elf,
				debug_file_has_dwarf(elf) && elf_section_of_type(elf, SHT_SYMTAB)
					? NULL
					: search_debug_file(places, &file->identity, elf));
	return file->binary;
}

static void download_debug_file(struct known_file *file)
{
	struct binary *binary = file->binary;
	const struct elf_image *elf = binary->code.elf;

	if (file->has_asked_server)
		return;
	file->has_asked_server = true;
	*(binary->debug ? &file->downloaded : &binary->debug) = search_server_for_debug_file(
		&file->finder->places, elf ? &elf->build_id : &file->identity.build_id,
		file->identity.path);
}

struct tacho_error *known_file_open(struct known_file *file, struct binary **out)
{
	if (!open_binary(file))
		return error_no_memory();
	const struct elf_image *elf = file->binary->code.elf;

	if (elf && !file->binary->debug && !elf_section_of_type(elf, SHT_SYMTAB))
		download_debug_file(file);
	*out = file->binary;
	return NULL;
}

struct tacho_error *known_file_open_to_unwind(struct known_file *file, struct binary **out)
{
	if (!open_binary(file))
		return error_no_memory();
	if (!file->binary->debug && !file->binary->code.go.count &&
	    binary_lacks_eh_frame(file->binary) && !debug_file_has_frames(file->binary->code.elf))
		download_debug_file(file);
	binary_load_frames(file->binary);
	*out = file->binary;
	return NULL;
}

static const struct elf_image *image_with_dwarf(const struct known_file *file)
{
	const struct elf_image *images[] = { file->binary->debug, file->binary->code.elf,
					     file->downloaded };

	for (size_t i = 0; i < COUNT_OF(images); i++)
		if (debug_file_has_dwarf(images[i]))
			return images[i];
	return NULL;
}

static void open_debug_info(struct known_file *file)
{
	struct search_places *places = &file->finder->places;
	struct binary *binary = file->binary;

	if (file->is_info_sought)
		return;
	file->is_info_sought = true;
	if (!image_with_dwarf(file))
		download_debug_file(file);
	const struct elf_image *elf = image_with_dwarf(file);

	if (!elf)
		return;
	file->supplement =
		search_supplement(places, elf, file->identity.path, &file->needs_supplement);
	file->info = debug_info_open(&(struct debug_sources){ elf, file->supplement, binary,
							      places->symfs, file->local_path });
}

struct debug_images known_file_debug_images(const struct known_file *file)
{
	return (struct debug_images){ file->info ? image_with_dwarf(file) : NULL,
				      file->supplement };
}

struct tacho_error *known_file_find_places(struct known_file *file, uint64_t elf_address,
					   bool wants_lines, const struct source_places **out)
{
	struct source_places *answer = &file->finder->answer;

	*out = answer;
	answer->count = 0;
	if (!open_binary(file))
		return error_no_memory();
	open_debug_info(file);
	return file->info ? debug_info_find(file->info, elf_address, wants_lines, answer) : NULL;
}

struct tacho_error *known_file_find_source(struct known_file *file, uint64_t file_offset,
					   const struct source_place **places, size_t *count)
{
	const struct source_places *found;
	uint64_t elf_address;

	*places = NULL;
	*count = 0;
	if (!open_binary(file))
		return error_no_memory();
	if (!file->binary->code.elf ||
	    !elf_address_of(file->binary->code.elf, file_offset, &elf_address))
		return NULL;
	TRY(known_file_find_places(file, elf_address, true, &found));
	*places = found->items;
	*count = found->count;
	return NULL;
}

static bool has_unusable_packed_symbols(struct binary *binary)
{
	const struct elf_image *elf = binary->code.elf;

	if (!elf || elf_section_of_type(elf, SHT_SYMTAB) || !elf_section(elf, ".gnu_debugdata"))
		return false;
	binary_read_symbols(binary);
	return !binary->debug;
}

enum debug_state known_file_debug_state(struct known_file *file)
{
	if (!open_binary(file))
		return DEBUG_NO_BINARY;
	const struct binary *binary = file->binary;

	open_debug_info(file);
	if (file->info && !debug_info_has_refused_section(file->info))
		return (file->needs_supplement && !file->supplement) ||
				       debug_info_lacks_split_units(file->info)
			       ? DEBUG_INCOMPLETE
			       : DEBUG_PRESENT;
	if (image_with_dwarf(file) || has_unusable_packed_symbols(file->binary))
		return DEBUG_UNUSABLE;
	if (binary->code.elf)
		return binary->debug || binary->code.go.count ||
				       elf_section_of_type(binary->code.elf, SHT_SYMTAB)
			       ? DEBUG_NO_INFO
			       : DEBUG_NO_SYMBOLS;
	scoped(elf_release) struct elf_image *other =
		search_path_unchecked(&file->finder->places, file->identity.path);

	return other ? DEBUG_OTHER_BUILD : DEBUG_NO_BINARY;
}

bool known_file_build_time(struct known_file *file, struct timespec *out)
{
	struct binary *binary = NULL;

	tacho_error_free(known_file_open(file, &binary));
	if (!binary || !binary->code.elf)
		return false;
	*out = binary->code.elf->status.st_mtim;
	return true;
}
