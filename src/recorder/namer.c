/* Looks up the functions that samples hit. */
#include "recorder/namer.h"

#include "symbol/kernel_cache.h"

struct listed_object {
	uint32_t number;
	struct map named; /* the starts of its extents */
};

static void object_free(struct listed_object *object)
{
	if (object)
		map_deinit(&object->named);
	free(object);
}

void namer_restart(struct namer *namer, struct buffer *entries, struct description *description)
{
	jit_namer_clear(&namer->jit);
	map_each(slot, &namer->objects)
		object_free(slot->value.pointer);
	map_deinit(&namer->objects);
	map_deinit(&namer->described);
	string_pool_deinit(&namer->paths);
	namer->object_count = 0;
	namer->entries = entries;
	namer->description = description;
}

void namer_deinit(struct namer *namer)
{
	namer_restart(namer, NULL, NULL);
	if (namer->fills_cache)
		cache_keeper_deinit(&namer->keeper);
	kernel_symbols_deinit(&namer->kernel);
	map_deinit(&namer->mentioned);
}

static void mention_if_unreadable(struct namer *namer, const struct binary *binary)
{
	enum {
		MOST_MENTIONED = 3
	};

	if (!binary || binary->code.is_generated ||
	    (binary->code.elf && (binary->symbols.full_from || elf_is_unchanged(binary->code.elf))))
		return;
	uint64_t key = identity_hash(&binary->identity);

	if (namer->mentioned.count < MOST_MENTIONED && !map_get(&namer->mentioned, key).number &&
	    map_put_number(&namer->mentioned, key, 1))
		limit_notice(namer->limits, namer->notices, "missing-names", "%s has no names: %s",
			     binary->path,
			     binary->lacked_descriptor
				     ? "there was no descriptor left to open it; raise `ulimit -n`"
				     : "it was gone, changed or unreadable");
}

static void mention_if_packed(struct namer *namer, const struct binary *binary)
{
	if (!binary || binary->runtime != RUNTIME_UPX || namer->has_mentioned_upx)
		return;
	namer->has_mentioned_upx = true;
	limit_notice(namer->limits, namer->notices, "missing-names",
		     "a program is packed with UPX, which hides the names of its "
		     "functions; `upx -d FILE` unpacks it");
}

static bool describe(struct namer *namer, const struct identity *identity)
{
	uint64_t key = identity_hash(identity);

	if (!identity->build_id.size || map_get(&namer->described, key).number)
		return true;
	/* The description may outlive the binary. */
	struct described_binary described = {
		.path = intern(&namer->paths, identity->path),
		.build_id = identity->build_id,
	};

	return described.path && array_add(&namer->description->binaries, described) &&
	       map_put_number(&namer->described, key, 1);
}

/*
 * Even a binary that could not be read is listed, lest a reader take another build for it. NULL
 * when out of memory.
 */
static struct listed_object *find_object(struct namer *namer, const struct binary *binary)
{
	static const struct identity kernel = { .path = KERNEL_PATH };
	const struct identity *identity = binary ? &binary->identity : &kernel;
	uint64_t key = binary ? binary->code.id : 0;
	struct listed_object *object = map_get(&namer->objects, key).pointer;

	if (object)
		return object;
	object = calloc(1, sizeof(*object));
	if (!object || !map_put(&namer->objects, key, object)) {
		free(object);
		return NULL;
	}
	object->number = namer->object_count++;
	mention_if_unreadable(namer, binary);
	mention_if_packed(namer, binary);
	if (binary && namer->fills_cache)
		cache_keeper_offer(&namer->keeper, binary);
	names_add_object(namer->entries, identity, binary ? binary->since : 0);
	struct identity known = *identity;

	known.path = identity_listed_path(identity);
	/* The kernel gives none for the vDSO, nor before Linux 5.12 for any file. */
	if (binary && binary->code.elf)
		known.build_id = binary->code.elf->build_id;
	return describe(namer, &known) ? object : NULL;
}

struct tacho_error *namer_add(struct namer *namer, struct hit hit)
{
	struct listed_object *object = find_object(namer, hit.binary);
	struct extent extent;

	if (!object)
		return error_no_memory();
	if (hit.binary && hit.binary->jit)
		return jit_namer_add(&namer->jit, hit.binary, object->number, hit.offset)
			       ? NULL
			       : error_no_memory();
	if (!hit.binary && namer->kernel.awaits_cache)
		kernel_cache_load(&namer->kernel);
	TRY(hit.binary ? binary_find_extent(hit.binary, hit.offset, &extent)
		       : kernel_find_extent(&namer->kernel, hit.offset, &extent));
	if (!extent.size || map_get(&object->named, extent.start).number)
		return NULL;
	names_add_extent(namer->entries, object->number, &extent);
	return map_put_number(&object->named, extent.start, 1) ? NULL : error_no_memory();
}

struct tacho_error *namer_refresh(struct namer *namer)
{
	return jit_namer_refresh(&namer->jit, namer->entries) ? NULL : error_no_memory();
}

struct tacho_error *namer_flush(struct namer *namer)
{
	return jit_namer_flush(&namer->jit, namer->entries, namer->notices, namer->limits)
		       ? NULL
		       : error_no_memory();
}

void namer_forget(struct namer *namer, const struct binary *binary)
{
	if (!jit_namer_forget(&namer->jit, binary, namer->entries, namer->notices, namer->limits))
		namer->entries->failed = true;
	object_free(map_get(&namer->objects, binary->code.id).pointer);
	map_remove(&namer->objects, binary->code.id);
}
