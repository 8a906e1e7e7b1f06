/* Looks up the functions that samples hit. */
#include "recorder/namer.h"

void namer_deinit(struct namer *namer)
{
	kernel_symbols_deinit(&namer->kernel);
	map_deinit(&namer->objects);
	map_deinit(&namer->named);
}

static void mention_if_unreadable(struct namer *namer, const struct binary *binary)
{
	enum {
		MOST_MENTIONED = 3
	};

	if (!binary || binary->code.is_generated ||
	    (binary->code.elf && (binary->symbols.full_from || elf_is_unchanged(binary->code.elf))))
		return;
	if (namer->unreadable++ < MOST_MENTIONED)
		notice(namer->notices, "%s has no names: %s", binary->path,
		       binary->lacked_descriptor
			       ? "there was no descriptor left to open it; raise `ulimit -n`"
			       : "it was gone, changed or unreadable");
}

/* Even a binary that could not be read is listed, lest a reader take another build for it. */
static struct tacho_error *find_object(struct namer *namer, const struct binary *binary,
				       uint32_t *object)
{
	static const struct identity kernel = { .path = KERNEL_PATH };
	const struct identity *identity = binary ? &binary->identity : &kernel;
	uint64_t key = binary ? binary->code.id : 0, known = map_get(&namer->objects, key).number;

	*object = (uint32_t)(known ? known - 1 : namer->objects.count);
	if (known)
		return NULL;
	mention_if_unreadable(namer, binary);
	names_add_object(namer->entries, identity, binary ? binary->since : 0);
	struct described_binary described = { .path = identity->path,
					      .build_id = identity->build_id };

	if (described.build_id.size && !array_add(&namer->description->binaries, described))
		return error_no_memory();
	return map_put_number(&namer->objects, key, *object + 1) ? NULL : error_no_memory();
}

struct tacho_error *namer_add(struct namer *namer, struct hit hit)
{
	struct extent extent;
	uint32_t object;

	TRY(find_object(namer, hit.binary, &object));
	TRY(hit.binary ? binary_find_extent(hit.binary, hit.offset, &extent)
		       : kernel_find_extent(&namer->kernel, hit.offset, &extent));
	uint64_t key = hash_mix(hash_mix(0, object), extent.start);

	if (!extent.size || map_get(&namer->named, key).number)
		return NULL;
	names_add_extent(namer->entries, object, &extent);
	return map_put_number(&namer->named, key, 1) ? NULL : error_no_memory();
}
