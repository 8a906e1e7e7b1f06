/* The code that a walk passes through. */
#include "agent/modules.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "agent/allowed.h"
#include "agent/threads.h"
#include "base/map.h"
#include "base/text.h"
#include "process/sleeper.h"

enum {
	MOST_ANNOUNCED = 512,
	/* After a search for an address that is no code, so many walks make none. */
	WALKS_WITHOUT_SCAN = 50,
};

/* What the recording takes to be mapped. The epoch changes when any of that is withdrawn. */
static struct {
	atomic_bool is_taken;
	_Atomic uint64_t epoch;
	_Atomic uint32_t last_id;
	size_t next;
	struct announced {
		uint64_t start, end, key;
	} ranges[MOST_ANNOUNCED];
} announced;

void modules_start_afresh(void)
{
	memset(announced.ranges, 0, sizeof(announced.ranges));
	announced.is_taken = false;
	announced.epoch++;
}

static bool announce_if_new(struct modules *modules, const struct maps_entry *entry,
			    const struct build_id *id, uint64_t key)
{
	for (size_t i = 0; i < MOST_ANNOUNCED; i++) {
		struct announced *range = &announced.ranges[i];

		if (range->start == entry->start && range->end == entry->end && range->key == key)
			return true;
		if (range->start < entry->end && entry->start < range->end) {
			*range = (struct announced){ 0 };
			announced.epoch++;
		}
	}
	struct announced *slot = &announced.ranges[announced.next++ % MOST_ANNOUNCED];

	if (!announce_mapping(entry, id, modules->record))
		return false;
	announced.epoch += slot->end != 0;
	*slot = (struct announced){ entry->start, entry->end, key };
	return true;
}

/* Gives the epoch in which it holds, or 0. */
static uint64_t ensure_announced(struct modules *modules, const struct maps_entry *entry,
				 const struct build_id *id, uint64_t fingerprint)
{
	/* Another thread is at it. Saying it twice does no harm, but then nothing vouches for the
	 * list. */
	if (atomic_exchange(&announced.is_taken, true))
		return announce_mapping(entry, id, modules->record) ? UINT64_MAX : 0;
	uint64_t epoch = announce_if_new(modules, entry, id, hash_mix(fingerprint, entry->inode))
				 ? announced.epoch
				 : 0;

	announced.is_taken = false;
	return epoch;
}

/* dlclose() unmaps an object before it forgets it, and a stale word on the stack may point there.
 */
static bool is_still_mapped(const void *start)
{
	uint8_t byte;

	return _r_debug.r_state != RT_DELETE ||
	       (may_call(CALLS_COPY) &&
		memory_copy_until_hole(threads_own_tid(), (uintptr_t)start, &byte, 1));
}

/* Gives a fingerprint that tells it from whatever else is loaded there at other times, or 0. */
static uint64_t view_object(uint64_t address, struct elf_image *elf)
{
	struct dl_find_object found;

	if (_dl_find_object((void *)address, &found))
		return 0;
	const struct link_map *object = found.dlfo_link_map;
	const Elf64_Ehdr *header = found.dlfo_map_start;

	/* The program's own segments may lie apart. */
	if (!*object->l_name && !object->l_prev)
		elf_view_loaded(elf, (const void *)getauxval(AT_PHDR), getauxval(AT_PHNUM),
				object->l_addr, getauxval(AT_ENTRY) - object->l_addr);
	else if (is_still_mapped(header) && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0)
		elf_view_loaded(elf, (const void *)((const uint8_t *)header + header->e_phoff),
				header->e_phnum, object->l_addr, header->e_entry);
	else
		return 0;
	uint64_t hash = hash_text(object->l_addr, object->l_name);

	return (elf->build_id.size ? hash_bytes(hash, elf->build_id.bytes, elf->build_id.size)
				   : hash_bytes(hash, elf->segments,
						elf->segment_count * sizeof(*elf->segments))) |
	       1;
}

bool modules_is_go(uint64_t address)
{
	struct elf_image elf;

	return view_object(address, &elf) && go_has_marked_loaded(&elf);
}

/* The program, the vDSO and the C library, through which nearly every walk passes. */
static bool is_permanent(const struct maps_entry *entry)
{
	const uint64_t inside[] = { getauxval(AT_ENTRY), getauxval(AT_SYSINFO_EHDR),
				    (uintptr_t)gnu_get_libc_version };

	for (size_t i = 0; i < COUNT_OF(inside); i++)
		if (entry->start <= inside[i] && inside[i] < entry->end)
			return true;
	return false;
}

struct search {
	struct modules *modules;
	uint64_t address, fingerprint;
	struct elf_image elf;
	struct module *module; /* to fill in */
	bool is_found;
};

/* Of a mapping that the loader does not know. Generated code may be kept in a file. */
static bool is_generated(const struct maps_entry *entry)
{
	return !entry->inode || entry->is_shared || entry->writable ||
	       starts_with(entry->path, "/memfd:");
}

/* The kernel does not know that of code which was moved to other memory. */
static uint64_t offset_of(const struct search *search, const struct maps_entry *entry)
{
	uint64_t offset;

	if (search->fingerprint &&
	    elf_offset_of(&search->elf, search->address - search->elf.load_bias, &offset))
		return offset - (search->address - entry->start);
	return search->module->code.is_generated ? entry->start : entry->file_offset;
}

static void fill_in(struct search *search, const struct maps_entry *entry)
{
	struct module *module = search->module;

	if (!search->fingerprint || module->fingerprint != search->fingerprint) {
		module->elf = search->elf;
		module->code =
			(struct code){ .id = ++announced.last_id,
				       .is_generated = !search->fingerprint && is_generated(entry),
				       .elf = search->fingerprint ? &module->elf : NULL };
		if (search->fingerprint) {
			cfi_table_view_loaded(&module->code.eh_frame, &module->elf);
			go_table_view_loaded(&module->code.go, &module->elf);
		}
	}
	module->fingerprint = search->fingerprint;
	module->is_permanent = search->fingerprint && is_permanent(entry);
	module->region = (struct code_region){ entry->start, entry->end, offset_of(search, entry),
					       &module->code };
	module->announced_in = ensure_announced(search->modules, entry, &search->elf.build_id,
						search->fingerprint);
	search->is_found = module->announced_in;
}

static void on_entry(void *context, const struct maps_entry *entry)
{
	struct search *search = context;

	if (!entry->executable)
		return;
	if (entry->start <= search->address && search->address < entry->end)
		fill_in(search, entry);
	/* A JIT compiler maps its dump for the profiler to notice, and never runs it. */
	else if (strstr(entry->path, "/jit-"))
		ensure_announced(search->modules, entry, &(struct build_id){ 0 }, 0);
}

static bool may_be_code(const struct search *search)
{
	const struct modules *modules = search->modules;

	if (search->address == modules->innermost)
		return true;
	if (!search->fingerprint)
		return modules->walk >= modules->scans_from;
	const Elf64_Phdr *segment =
		elf_segment_at(&search->elf, search->address - search->elf.load_bias);

	return segment && (segment->p_flags & PF_X);
}

/* Not one that this walk has used. */
static struct module *spare_module(struct modules *modules)
{
	for (size_t i = 0; i < modules->count; i++)
		if (!modules->items[i].region.end)
			return &modules->items[i];
	if (modules->count < MOST_MODULES)
		return &modules->items[modules->count++];
	struct module *module = &modules->items[modules->next_to_replace++ % MOST_MODULES];

	return module->checked_in == modules->walk ? NULL : module;
}

static struct module *learn(struct search *search, struct module *outdated)
{
	struct modules *modules = search->modules;

	if (!may_be_code(search) || !(search->module = outdated ?: spare_module(modules)))
		return NULL;
	search->module->region.end = search->module->region.start = 0;
	own_maps_scan(modules->text, on_entry, search);
	if (!search->is_found)
		modules->scans_from = modules->walk + WALKS_WITHOUT_SCAN;
	return search->is_found ? search->module : NULL;
}

static const struct code_region *discover(void *context, uint64_t address)
{
	struct modules *modules = context;
	struct module *module = NULL;

	for (size_t i = 0; i < modules->count && !module; i++)
		if (modules->items[i].region.start <= address &&
		    address < modules->items[i].region.end)
			module = &modules->items[i];
	if (module && module->checked_in == modules->walk)
		return &module->region;
	bool is_announced = module && module->announced_in == announced.epoch;

	if (!is_announced || !module->is_permanent) {
		struct search search = { .modules = modules, .address = address };

		search.fingerprint = view_object(address, &search.elf);
		if (!is_announced || module->fingerprint != search.fingerprint)
			module = learn(&search, module);
	}
	if (!module)
		return NULL;
	module->checked_in = modules->walk;
	return &module->region;
}

struct code_map modules_begin_walk(struct modules *modules, uint64_t pc)
{
	modules->walk++;
	modules->innermost = pc;
	return (struct code_map){ .discover = discover, .context = modules };
}
