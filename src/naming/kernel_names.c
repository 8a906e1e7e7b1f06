/* Names for the kernel addresses of a recording. */
#include "naming/kernel_names.h"

#include <sys/utsname.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "naming/provenance.h"
#include "symbol/kernel_cache.h"
#include "symbol/kernel_module.h"
#include "symbol/search.h"

struct kernel_module {
	struct identity identity;
	uint64_t start, size;
	bool is_checked, is_listed;
	struct jit_table functions; /* from its file, if the list does not have it */
};

void kernel_names_deinit(struct kernel_names *names)
{
	array_each(module, &names->modules)
		jit_table_deinit(&module->functions);
	free(names->modules.items);
	jit_table_deinit(&names->announced);
	kernel_symbols_deinit(&names->list);
	buffer_deinit(&names->list_path);
}

struct tacho_error *kernel_names_map(struct kernel_names *names, const struct tacho_mmap *mmap,
				     const struct identity *identity)
{
	struct kernel_module module = { *identity, mmap->start, .size = mmap->size };

	if (!same_string(identity->path, KERNEL_PATH))
		return array_add(&names->modules, module) ? NULL : error_no_memory();
	names->identity = *identity;
	names->start = mmap->file_offset;
	names->starts_at_stext = same_string(mmap->path, KERNEL_PATH "_stext");
	return NULL;
}

struct tacho_error *kernel_names_announce(struct kernel_names *names,
					  const struct tacho_ksymbol *symbol)
{
	bool is_gone = symbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	struct jit_function function = { .start = symbol->address,
					 .size = symbol->size,
					 .rank = names->announced.links.count,
					 .name = is_gone ? "" : symbol->name };

	return jit_table_add(&names->announced, function) ? NULL : error_no_memory();
}

static struct build_id recorded_build_id(const struct kernel_names *names)
{
	return names->identity.path ? provenance_build_id(names->file, &names->identity)
				    : (struct build_id){ 0 };
}

/* For a recording without build ids. */
static bool is_from_this_boot(const struct recording_file *file)
{
	struct utsname here;

	return !uname(&here) && file->description.os_release &&
	       same_string(file->description.os_release, here.release) &&
	       provenance_latest_moment(file, 0) > clock_convert(0, CLOCK_BOOTTIME, CLOCK_REALTIME);
}

/* False if it has no addresses. */
static bool open_list(struct kernel_names *names, const char *path)
{
	kernel_symbols_deinit(&names->list);
	names->list = (struct kernel_symbols){ .root = "", .path = path };
	uint64_t start = kernel_text_start(&names->list);

	kernel_cache_load(&names->list);
	if (names->starts_at_stext)
		start = kernel_stext(&names->list);
	names->list_shift = names->start ? start - names->start : 0;
	return start;
}

static bool choose_list(struct kernel_names *names)
{
	const char *given = finder_options(names->shared->finder)->kallsyms;
	struct build_id recorded = recorded_build_id(names), running = kernel_build_id("");

	if (given && open_list(names, given))
		return true;
	if (given)
		notice(names->shared->notices,
		       "%s has no address for _text; copy /proc/kallsyms to a file as root", given);
	if (given || !names->start)
		return false;
	names->is_list_live = (recorded.size ? build_id_equal(&recorded, &running)
					     : is_from_this_boot(names->file)) &&
			      open_list(names, NULL) && !names->list_shift;
	if (names->is_list_live || !recorded.size)
		return names->is_list_live;
	search_perf_cache_path(&recorded, "kallsyms", &names->list_path);
	return open_list(names, buffer_string(&names->list_path));
}

struct tacho_error *kernel_names_seek_image(struct kernel_names *names)
{
	struct identity identity = { .path = KERNEL_PATH, .build_id = recorded_build_id(names) };
	struct binary *binary;

	if (names->is_image_sought || !names->start || !identity.build_id.size)
		return NULL;
	names->is_image_sought = true;
	struct known_file *file = finder_add(names->shared->finder, &identity, 0);

	if (!file)
		return error_no_memory();
	TRY(known_file_open(file, &binary));
	const struct elf_image *elf = binary->code.elf;
	const Elf64_Shdr *text = elf ? elf_section(elf, ".text") : NULL;
	const Elf64_Shdr *head = text ? elf_section(elf, ".head.text") : NULL;

	if (!text)
		return NULL;
	names->image = file;
	names->image_shift = (head && !names->starts_at_stext ? MIN(head->sh_addr, text->sh_addr)
							      : text->sh_addr) -
			     names->start;
	return NULL;
}

static struct tacho_error *find_in_image(struct kernel_names *names, uint64_t address,
					 struct extent *out)
{
	struct binary *binary;
	uint64_t file_offset;

	TRY(kernel_names_seek_image(names));
	if (!names->image)
		return NULL;
	TRY(known_file_open(names->image, &binary));
	if (!elf_offset_of(binary->code.elf, address + names->image_shift, &file_offset))
		return NULL;
	TRY(binary_find_extent(binary, file_offset, out));
	out->start += address - file_offset;
	return NULL;
}

static bool find_in_table(const struct jit_table *table, uint64_t address, struct extent *out)
{
	const struct jit_function *function = jit_table_find(table, address, 0).function;

	if (function && *function->name)
		*out = (struct extent){ function->start, function->size, .name = function->name };
	return out->size;
}

/* Modules come and go, and each boot puts them elsewhere. */
static struct tacho_error *check_module(struct kernel_names *names, struct kernel_module *module)
{
	struct identity identity = module->identity;
	char name[MODULE_NAME_SIZE];
	struct binary *binary;

	module->is_checked = true;
	identity.build_id = provenance_build_id(names->file, &identity);
	kernel_module_name(identity.path, name);
	module->is_listed = names->has_list && !names->list_shift &&
			    kernel_module_is_at(&names->list, name, module->start);
	if (module->is_listed && names->is_list_live && identity.build_id.size) {
		struct build_id loaded = kernel_module_build_id(name);

		module->is_listed = build_id_equal(&loaded, &identity.build_id);
	}
	if (module->is_listed)
		return NULL;
	struct known_file *file = finder_add(names->shared->finder, &identity, 0);

	if (!file)
		return error_no_memory();
	TRY(known_file_open(file, &binary));
	const struct elf_image *elf = binary->debug ?: binary->code.elf;

	return !elf || kernel_module_read_functions(elf, module->start, &module->functions)
		       ? NULL
		       : error_no_memory();
}

static struct kernel_module *module_at(const struct kernel_names *names, uint64_t address)
{
	struct kernel_module *nearest = NULL;

	/* A size counts the data too, which may lie elsewhere, so their ranges can overlap. */
	array_each(module, &names->modules)
		if (address - module->start < module->size &&
		    (!nearest || module->start >= nearest->start))
			nearest = module;
	return nearest;
}

struct tacho_error *kernel_names_find(struct kernel_names *names, uint64_t address,
				      struct extent *out)
{
	*out = (struct extent){ .name = "" };
	if (find_in_table(&names->announced, address, out) ||
	    (names->file->has_names && !finder_options(names->shared->finder)->kallsyms))
		return NULL;
	if (!names->is_list_chosen)
		names->has_list = choose_list(names);
	names->is_list_chosen = true;
	struct kernel_module *module = module_at(names, address);

	if (module && !module->is_checked)
		TRY(check_module(names, module));
	if (module && !module->is_listed) {
		find_in_table(&module->functions, address, out);
		return NULL;
	}
	if (!names->has_list)
		return find_in_image(names, address, out);
	TRY(kernel_find_extent(&names->list, address + names->list_shift, out));
	out->start -= names->list_shift;
	/* What the list has outside the kernel and the recorded modules may be of another time. */
	if (out->size && !module && names->list.found_in_module)
		*out = (struct extent){ .name = "" };
	return NULL;
}
