/*
 * Sends the program's calls of a few functions to ours. Objects that are loaded already get their
 * offset tables rewritten. For later ones, the symbol is changed where the loader will find it.
 */
#include "agent/redirect.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/text.h"

#if defined(__x86_64__)
#define IS_FUNCTION_SLOT(type) ((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT)
#else
#define IS_FUNCTION_SLOT(type) ((type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_GLOB_DAT)
#endif

struct work {
	const struct redirection *table;
	size_t count;
	uint64_t defined; /* a bit for each whose first definition has been changed */
	bool failed;
};

struct pages {
	uintptr_t start;
	size_t size;
	int protection;
};

struct object {
	const struct dl_phdr_info *info;
	struct pages unprotected;
	Elf64_Sym *symbols;
	const char *names;
	const uint32_t *hash;
	const Elf64_Rela *relocations, *call_relocations;
	size_t relocations_size, call_relocations_size, relative_count;
};

/* Empty outside the object. Of what is read-only after relocation, only whole pages are protected.
 */
static struct pages pages_around(const struct dl_phdr_info *info, uintptr_t address)
{
	uintptr_t within_page = (uintptr_t)getpagesize() - 1;
	struct pages pages = { 0 };

	for (const Elf64_Phdr *segment = info->dlpi_phdr;
	     segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
		uintptr_t start = info->dlpi_addr + segment->p_vaddr,
			  end = start + segment->p_memsz;

		if (address < start || address >= end)
			continue;
		start &= ~within_page;
		if (segment->p_type == PT_GNU_RELRO && address < (end & ~within_page))
			return (struct pages){ start, (end & ~within_page) - start, PROT_READ };
		if (segment->p_type == PT_LOAD)
			pages = (struct pages){ start, end - start,
						PROT_READ |
							(segment->p_flags & PF_W ? PROT_WRITE : 0) |
							(segment->p_flags & PF_X ? PROT_EXEC : 0) };
	}
	return pages;
}

static void protect_again(struct object *object)
{
	const struct pages *pages = &object->unprotected;

	if (pages->size)
		mprotect((void *)pages->start, pages->size, pages->protection);
	object->unprotected = (struct pages){ 0 };
}

/* The pages stay writable for the next word, since changing their protection is what takes time. */
static bool overwrite(struct object *object, uint64_t *word, uint64_t value)
{
	struct pages pages = pages_around(object->info, (uintptr_t)word);

	if (!pages.size)
		return false;
	if (!(pages.protection & PROT_WRITE) && pages.start != object->unprotected.start) {
		protect_again(object);
		if (mprotect((void *)pages.start, pages.size, pages.protection | PROT_WRITE))
			return false;
		object->unprotected = pages;
	}
	__atomic_store_n(word, value, __ATOMIC_RELEASE);
	return true;
}

static void note_entry(struct object *object, const Elf64_Dyn *entry)
{
	uintptr_t bias = object->info->dlpi_addr, value = entry->d_un.d_val;
	/* The loader has made these absolute, unless it could not write there. */
	void *address = (void *)(value < bias ? value + bias : value);

	switch (entry->d_tag) {
	case DT_SYMTAB:
		object->symbols = address;
		break;
	case DT_STRTAB:
		object->names = address;
		break;
	case DT_GNU_HASH:
		object->hash = address;
		break;
	case DT_RELA:
		object->relocations = address;
		break;
	case DT_RELASZ:
		object->relocations_size = value;
		break;
	case DT_RELACOUNT:
		object->relative_count = value;
		break;
	case DT_JMPREL:
		object->call_relocations = address;
		break;
	case DT_PLTRELSZ:
		object->call_relocations_size = value;
		break;
	default:
		break;
	}
}

static void rewrite_slots(struct work *work, struct object *object, const Elf64_Rela *relocations,
			  size_t first, size_t size)
{
	for (size_t i = first; relocations && i < size / sizeof(*relocations); i++) {
		if (!IS_FUNCTION_SLOT(ELF64_R_TYPE(relocations[i].r_info)))
			continue;
		const Elf64_Sym *symbol = &object->symbols[ELF64_R_SYM(relocations[i].r_info)];
		const char *name = object->names + symbol->st_name;

		for (size_t j = 0; symbol->st_shndx == SHN_UNDEF && j < work->count; j++)
			if (*name == *work->table[j].name && same_string(name, work->table[j].name))
				work->failed |= !overwrite(object,
							   (uint64_t *)(object->info->dlpi_addr +
									relocations[i].r_offset),
							   (uintptr_t)work->table[j].target);
	}
}

/* Every version of the name. Gives whether the object defines it. */
static bool rewrite_definition(struct work *work, struct object *object,
			       const struct redirection *redirection)
{
	const uint32_t bucket_count = object->hash[0], first_symbol = object->hash[1];
	const uint32_t *buckets = object->hash + 4 + 2 * (size_t)object->hash[2],
		       *chain = buckets + bucket_count;
	uint32_t hash = 5381;
	bool is_defined = false;

	for (const char *at = redirection->name; *at; at++)
		hash = hash * 33 + (uint8_t)*at;
	for (uint32_t i = bucket_count ? buckets[hash % bucket_count] : 0; i && i >= first_symbol;
	     i++) {
		Elf64_Sym *symbol = &object->symbols[i];

		if (symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
		    same_string(object->names + symbol->st_name, redirection->name)) {
			work->failed |= !overwrite(object, &symbol->st_value,
						   (uintptr_t)redirection->target -
							   object->info->dlpi_addr);
			is_defined = true;
		}
		if (chain[i - first_symbol] & 1)
			break;
	}
	return is_defined;
}

static int visit_object(struct dl_phdr_info *info, __attribute__((unused)) size_t size,
			void *context)
{
	struct work *work = context;
	struct object object = { .info = info };

	if (pages_around(info, (uintptr_t)visit_object).size)
		return 0;
	for (const Elf64_Phdr *segment = info->dlpi_phdr;
	     segment < info->dlpi_phdr + info->dlpi_phnum; segment++)
		for (const Elf64_Dyn *entry = (void *)(info->dlpi_addr + segment->p_vaddr);
		     segment->p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; entry++)
			note_entry(&object, entry);
	if (!object.symbols || !object.names)
		return 0;
	/* Only the first, to which our own calls go: a wrapper's calls of the next must not come
	 * back. */
	for (size_t i = 0; object.hash && i < work->count; i++)
		if (!(work->defined & BIT(i)) && rewrite_definition(work, &object, &work->table[i]))
			work->defined |= BIT(i);
	rewrite_slots(work, &object, object.relocations, object.relative_count,
		      object.relocations_size);
	rewrite_slots(work, &object, object.call_relocations, 0, object.call_relocations_size);
	protect_again(&object);
	return 0;
}

bool redirect_calls(const struct redirection *table, size_t count)
{
	struct work work = { .table = table, .count = count };

	dl_iterate_phdr(visit_object, &work);
	return !work.failed;
}
