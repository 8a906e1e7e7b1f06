/* The binaries that running processes map. */
#include "symbol/store.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "process/locate.h"
#include "system/threads.h"

void binary_store_deinit(struct binary_store *store)
{
	array_each(binary, &store->all)
		binary_free(*binary);
	free(store->all.items);
	map_deinit(&store->current);
}

static bool has_identity(const void *entry, const void *wanted)
{
	return identity_equal(&((const struct binary *)entry)->identity, wanted);
}

static bool is_packaged(const char *path)
{
	return starts_with(path, "/usr/lib") || starts_with(path, "/usr/bin/") ||
	       starts_with(path, "/lib");
}

struct tacho_error *binary_store_open(struct binary_store *store, const struct tacho_record *record,
				      struct binary **out)
{
	struct identity identity = identity_of(&record->mmap);
	uint64_t key = identity_hash(&identity);
	struct binary *known = *out = map_find(&store->current, &key, has_identity, &identity);
	bool is_anonymous = identity_is_anonymous(&identity);
	char root[32];

	if (known && known->code.elf && elf_is_unchanged(known->code.elf))
		return NULL;
	struct elf_image *elf =
		is_anonymous ? NULL
			     : locate_mapped_file(
				       &record->mmap,
				       clock_convert(record->time, store->clock, CLOCK_REALTIME));

	bool lacked_descriptor = !elf && errno == EMFILE;

	if (known && !known->code.elf && !elf)
		return NULL;
	snprintf(root, sizeof(root), "/proc/%d/root", thread_still_running((int)record->mmap.pid));
	struct binary *binary = *out = binary_new(&identity, elf, root);

	if (!binary || !array_add(&store->all, binary)) {
		binary_free(binary);
		return error_no_memory();
	}
	binary->since = record->time;
	binary->lacked_descriptor = lacked_descriptor;
	binary->code.id = (uint32_t)store->all.count;
	/* A JIT compiler may also keep its code in a file that exists only in memory. */
	binary->code.is_generated = is_anonymous || (!elf && !identity.build_id.size &&
						     starts_with(identity.path, "/memfd:"));
	/* Packages replace their files, and never overwrite them. */
	if (!is_packaged(identity.path))
		binary_read_symbols(binary);
	return map_put(&store->current, key, binary) ? NULL : error_no_memory();
}
