/* Names the addresses of a recording. */
#include "naming/resolver.h"

#include <sys/mman.h>

#include "base/cache_size.h"
#include "base/dense.h"
#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"
#include "elf/twins.h"
#include "naming/provenance.h"
#include "process/locate.h"
#include "symbol/binary.h"
#include "symbol/jit_process.h"

enum {
	FIRST_CACHE_BITS = CACHE_SIZE_BITS(14),
	MOST_CACHE_BITS = FIRST_CACHE_BITS + 3
};

struct cached_frame {
	uint64_t stamp, lookup_address;
	struct frame frame;		  /* for the lookup address */
	const struct source_chain *chain; /* NULL if the frame is all there is */
	bool is_generated;
};

/* A file that is mapped somewhere in the recording. */
struct object {
	struct code code;
	struct identity identity;
	const struct named_object *names;
	const struct stored_symbols *symbols; /* from simpleperf */
	uint64_t first_mapped;
	struct known_file *file; /* NULL until needed: in a pipe, its build id comes late */
	struct source_chains chains;
	bool has_code;
	bool may_have_members;
	struct plain_file plain;
	const char *path;
};

struct tacho_error *resolver_init(struct resolver *resolver, const struct recording_file *file,
				  struct shared_names *shared)
{
	*resolver = (struct resolver){
		.file = file,
		.shared = shared,
		.views.table = &resolver->processes,
		.kernel_views.table = &resolver->processes,
		.stored_kernel = names_find_object(&file->names,
						   &(struct identity){ .path = KERNEL_PATH }, 0),
		.kernel = { .file = file, .shared = shared },
		.generated.maps = { .file = file, .shared = shared },
		.cache = calloc_dense(BIT(FIRST_CACHE_BITS), sizeof(*resolver->cache)),
		.cache_bits = FIRST_CACHE_BITS,
	};
	process_table_init(&resolver->processes);
	return resolver->cache ? simpleperf_symbols_load(file, &resolver->simpleperf)
			       : error_no_memory();
}

void resolver_deinit(struct resolver *resolver)
{
	if (!resolver->file)
		return;
	map_each(slot, &resolver->objects)
		source_chains_deinit(&((struct object *)slot->value.pointer)->chains);
	map_deinit_owning(&resolver->objects);
	map_deinit(&resolver->functions_by_extent);
	views_deinit(&resolver->views);
	views_deinit(&resolver->kernel_views);
	process_table_deinit(&resolver->processes);
	kernel_names_deinit(&resolver->kernel);
	source_chains_deinit(&resolver->kernel_chains);
	generated_names_deinit(&resolver->generated);
	simpleperf_symbols_deinit(&resolver->simpleperf);
	buffer_deinit(&resolver->text);
	free(resolver->cache);
}

static bool is_same_object(const void *entry, const void *wanted)
{
	const struct object *a = entry, *b = wanted;

	return a->names == b->names && identity_equal(&a->identity, &b->identity);
}

static bool is_other_than_elf(const char *path)
{
	scoped_fd fd = file_open_regular(path);

	return fd >= 0 && !fd_starts_with(fd, ELFMAG);
}

/* A JIT compiler may keep its code in a file, to map it once for writing and once to run. */
static void classify(const struct resolver *resolver, struct object *object,
		     const struct tacho_mmap *mmap)
{
	const struct recording_file *file = resolver->file;
	const char *path = object->path;

	object->code.is_generated = identity_is_anonymous(&object->identity);
	if (object->code.is_generated || *path != '/' || mmap->pid == KERNEL_PID ||
	    object->identity.build_id.size || object->symbols)
		return;
	/* A recording with names lists every file that was hit. */
	if (file->has_names) {
		object->code.is_generated = !object->names;
	} else if (!provenance_build_id(file, &object->identity).size) {
		object->may_have_members =
			provenance_latest_moment(file, 0) && is_other_than_elf(path);
		object->code.is_generated =
			object->may_have_members || jit_may_be_in(&object->identity) ||
			((mmap->flags & MAP_SHARED) &&
			 (starts_with(path, "/dev/shm/") || strstr(path, " (deleted)")));
	}
}

static struct object *find_or_add_object(struct resolver *resolver, const struct identity *identity,
					 const struct tacho_record *record)
{
	uint64_t time = record->time;
	struct object wanted = { .identity = *identity,
				 .first_mapped = time,
				 .names = names_find_object(&resolver->file->names, identity,
							    time) };
	uint64_t key = identity_hash(identity);
	struct object *object = map_find(&resolver->objects, &key, is_same_object, &wanted);

	if (object)
		return object;
	wanted.path = wanted.identity.path = intern(&resolver->shared->strings, identity->path);
	object = wanted.path ? malloc(sizeof(*object)) : NULL;
	if (!object || !map_put(&resolver->objects, key, object)) {
		free(object);
		return NULL;
	}
	*object = wanted;
	object->symbols = simpleperf_symbols_of(&resolver->simpleperf, object->path);
	object->code.id = (uint32_t)resolver->objects.count;
	classify(resolver, object, &record->mmap);
	return object;
}

/* Where the mapping is of an ELF file inside the object, it changes both to say so. */
static bool enter_member(struct resolver *resolver, struct tacho_record *record,
			 struct object **object)
{
	scoped(elf_release) struct elf_image *member = locate_member_by_path(
		&record->mmap, provenance_latest_moment(resolver->file, record->time),
		&(*object)->plain);
	scoped_buffer path = { 0 };

	if (!member)
		return true;
	struct identity identity = identity_of_member(&record->mmap, member, &path);

	record->mmap.file_offset -= member->base;
	*object = path.failed ? NULL : find_or_add_object(resolver, &identity, record);
	return *object;
}

static struct tacho_error *follow_mapping(struct resolver *resolver, struct tacho_record record)
{
	struct identity identity = identity_of(&record.mmap);

	if (starts_with(identity.path, KERNEL_PATH))
		identity.path = KERNEL_PATH;
	struct object *object = find_or_add_object(resolver, &identity, &record);

	if (!object || (object->may_have_members && !enter_member(resolver, &record, &object)))
		return error_no_memory();
	if (record.mmap.pid == KERNEL_PID) {
		resolver->epoch++;
		TRY(kernel_names_map(&resolver->kernel, &record.mmap, &object->identity));
	} else if (object->code.is_generated) {
		TRY(generated_names_follow(&resolver->generated, &record));
	}
	return process_table_map(&resolver->processes, &record, &object->code);
}

struct tacho_error *resolver_follow(struct resolver *resolver, const struct tacho_record *record)
{
	/* Only the present is ever asked for, and the past would slow every change. */
	if (++resolver->records_followed % 64 == 0)
		process_table_forget(&resolver->processes, record->time);
	if (record->type == PERF_RECORD_KSYMBOL) {
		resolver->epoch++;
		return kernel_names_announce(&resolver->kernel, &record->ksymbol);
	}
	if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
		return record->misc & PERF_RECORD_MISC_MMAP_DATA
			       ? NULL
			       : follow_mapping(resolver, *record);
	TRY(generated_names_follow(&resolver->generated, record));
	return process_table_follow(&resolver->processes, record);
}

static struct tacho_error *know_file(struct resolver *resolver, struct object *object)
{
	struct identity identity = object->identity;

	if (object->file || object->code.is_generated)
		return NULL;
	identity.build_id = provenance_build_id(resolver->file, &identity);
	identity.path = identity_listed_path(&identity);
	object->file = finder_add(resolver->shared->finder, &identity,
				  provenance_latest_moment(resolver->file, object->first_mapped));
	return object->file ? NULL : error_no_memory();
}

static void mention_if_missing(struct resolver *resolver, struct object *object,
			       const struct binary *binary)
{
	if (!binary->code.elf && !object->symbols && object->path[0] == '/')
		known_file_mention_missing(object->file,
					   resolver->file->has_names ? "unwind tables" : "names");
}

struct tacho_error *resolver_load_code(struct resolver *resolver, const struct view *view)
{
	for (size_t i = 0; view->stamp != resolver->loaded_stamp && i < view->code.count; i++) {
		struct object *object = (struct object *)view->code.regions[i].code;
		struct binary *binary;

		/* A recording with names lists all that its stacks lead through. */
		if (object->has_code || object->code.is_generated ||
		    (resolver->file->has_names && !object->names))
			continue;
		TRY(know_file(resolver, object));
		TRY(known_file_open_to_unwind(object->file, &binary));
		mention_if_missing(resolver, object, binary);
		uint32_t id = object->code.id;

		object->code = binary->code;
		object->code.id = id;
		object->has_code = true;
	}
	resolver->loaded_stamp = view->stamp;
	return NULL;
}

/* Leaves out->size 0 if nothing is known of the frame. */
static struct tacho_error *find_extent(struct resolver *resolver, const struct code_region *region,
				       bool in_kernel, const struct frame *frame,
				       struct extent *out)
{
	struct object *object = region ? (struct object *)region->code : NULL;
	const struct named_object *names = in_kernel ? resolver->stored_kernel
					   : object  ? object->names
						     : NULL;
	const struct extent *stored = names ? named_object_find(names, frame->file_offset) : NULL;
	struct binary *binary;

	*out = stored ? *stored : (struct extent){ .name = "" };
	if (stored ||
	    (object && object->symbols &&
	     stored_symbols_find(object->symbols,
				 (struct mapped_place){ frame->address, frame->file_offset,
							frame->address - region->start },
				 out)))
		return NULL;
	if (in_kernel)
		return kernel_names_find(&resolver->kernel, frame->address, out);
	/* A raw stack may be followed further here than it was while recording. */
	if (!object || object->code.is_generated ||
	    (resolver->file->has_names && !object->code.elf))
		return NULL;
	TRY(know_file(resolver, object));
	TRY(known_file_open(object->file, &binary));
	mention_if_missing(resolver, object, binary);
	return binary_find_extent(binary, frame->file_offset, out);
}

static const struct function *function_of(struct resolver *resolver, enum function_kind kind,
					  const char *path, const struct extent *extent)
{
	const char *file = file_base_name(path);
	struct buffer *text = &resolver->text;
	enum naming naming = extent->size ? NAMED_BY_ADDRESS : NAMED_BY_FILE;

	if (*extent->name)
		return function_table_add_symbol(&resolver->shared->functions, kind, file,
						 extent->name, extent->is_stub);
	text->size = 0;
	if (naming == NAMED_BY_ADDRESS)
		name_by_address(text, file, extent->elf_address);
	else
		name_by_file(text, file);
	const char *name = buffer_string(text);

	return text->failed
		       ? NULL
		       : function_table_add(&resolver->shared->functions, kind, file, name, naming);
}

static struct tacho_error *add_source(struct resolver *resolver, struct object *object,
				      const struct extent *extent, struct cached_frame *slot)
{
	struct shared_names *shared = resolver->shared;
	struct frame *frame = &slot->frame;

	TRY(know_file(resolver, object));
	frame->file = object->file;
	if (!frame->file || !extent->size || extent->is_stub ||
	    !(shared->wants_inlined || shared->wants_lines) || names_twins(extent->name))
		return NULL;
	return source_chains_find(&object->chains, shared, object->file, frame->function,
				  extent->elf_address + frame->function_offset, &slot->chain);
}

static struct tacho_error *add_kernel_source(struct resolver *resolver, struct cached_frame *slot)
{
	struct shared_names *shared = resolver->shared;
	struct kernel_names *kernel = &resolver->kernel;

	if (!shared->wants_inlined && !shared->wants_lines)
		return NULL;
	TRY(kernel_names_seek_image(kernel));
	return kernel->image
		       ? source_chains_find(&resolver->kernel_chains, shared, kernel->image,
					    slot->frame.function,
					    slot->frame.address + kernel->image_shift, &slot->chain)
		       : NULL;
}

/* Unlike that of any view. */
static uint64_t kernel_stamp(const struct resolver *resolver)
{
	return ~resolver->epoch;
}

static struct tacho_error *name_slowly(struct resolver *resolver, const struct view *view,
				       bool in_kernel, uint64_t address, struct cached_frame *slot)
{
	struct frame *out = &slot->frame;
	const struct code_region *region = code_map_find(&view->code, address);
	struct object *object = region ? (struct object *)region->code : NULL;
	struct extent extent;

	slot->chain = NULL;
	slot->is_generated = object && object->code.is_generated;
	*out = (struct frame){ .path = object	   ? object->path
				       : in_kernel ? KERNEL_PATH
						   : NULL,
			       .address = address,
			       .file_offset = region && !in_kernel
						      ? region_file_offset(region, address)
						      : address };
	TRY(find_extent(resolver, region, in_kernel, out, &extent));
	uint64_t key = hash_mix(hash_mix(in_kernel ? kernel_stamp(resolver) : 0, (uintptr_t)object),
				extent.size ? extent.start : UINT64_MAX);

	out->function_offset = out->file_offset - (extent.start - extent.lead);
	out->function = map_get(&resolver->functions_by_extent, key).pointer;
	if (!out->function) {
		out->function = function_of(resolver, in_kernel ? FUNCTION_KERNEL : FUNCTION_USER,
					    out->path ?: UNKNOWN_NAME, &extent);
		if (!out->function ||
		    !map_put(&resolver->functions_by_extent, key, (void *)out->function))
			return error_no_memory();
	}
	if (in_kernel)
		return extent.size ? add_kernel_source(resolver, slot) : NULL;
	return object ? add_source(resolver, object, &extent, slot) : NULL;
}

static struct tacho_error *name_generated(struct resolver *resolver, uint32_t pid,
					  struct frame *frame)
{
	if (!resolver->sample_depends_on_time)
		TRY(generated_names_of(&resolver->generated, pid, resolver->time,
				       &resolver->jit_names));
	/* Even without names: another process may have the same stamp, and names. */
	resolver->sample_depends_on_time = true;
	return generated_names_apply(&resolver->generated, resolver->jit_names, resolver->time,
				     frame);
}

static uint64_t stamp_of(const struct resolver *resolver, const struct view *view,
			 const struct callchain_frame *raw)
{
	return raw->context == PERF_CONTEXT_KERNEL ? kernel_stamp(resolver) : view->stamp;
}

static struct cached_frame *slot_for(struct resolver *resolver, uint64_t stamp, uint64_t address)
{
	return &resolver->cache[hash_slot(stamp ^ address, resolver->cache_bits)];
}

void resolver_prefetch(struct resolver *resolver, const struct view *view,
		       const struct callchain_frame *raw)
{
	const struct cached_frame *slot =
		slot_for(resolver, stamp_of(resolver, view, raw), raw->lookup_address);

	__builtin_prefetch(slot);
	__builtin_prefetch(&slot->is_generated);
}

/* A large program has more hot addresses than are worth setting up room for every time. */
static struct tacho_error *grow_cache(struct resolver *resolver)
{
	struct cached_frame *cache = calloc_dense(BIT(MOST_CACHE_BITS), sizeof(*cache));

	if (!cache)
		return error_no_memory();
	free(resolver->cache);
	resolver->cache = cache;
	resolver->cache_bits = MOST_CACHE_BITS;
	return NULL;
}

static struct tacho_error *name_mark(struct resolver *resolver, uint64_t mark, struct frame *out)
{
	bool is_cut = mark == CALLCHAIN_TRUNCATED;

	*out = (struct frame){ .path = is_cut ? TRUNCATED_NAME : UNSAMPLED_NAME,
			       .address = mark,
			       .file_offset = mark };
	out->function = function_table_add(&resolver->shared->functions,
					   is_cut ? FUNCTION_TRUNCATED : FUNCTION_UNSAMPLED, "",
					   out->path, NAMED_BY_ADDRESS);
	return out->function ? NULL : error_no_memory();
}

struct tacho_error *resolver_name(struct resolver *resolver, const struct view *view,
				  const struct callchain_frame *raw, struct frame_list *frames)
{
	if (!array_add(frames, (struct frame){ 0 }))
		return error_no_memory();
	struct frame *out = &frames->items[frames->count - 1];
	bool in_kernel = raw->context == PERF_CONTEXT_KERNEL;
	uint64_t stamp = stamp_of(resolver, view, raw), back = raw->address - raw->lookup_address;
	struct cached_frame *slot = slot_for(resolver, stamp, raw->lookup_address);

	if (raw->address == CALLCHAIN_TRUNCATED || raw->address == CALLCHAIN_UNSAMPLED)
		return name_mark(resolver, raw->address, out);
	if (!slot->frame.function || slot->stamp != stamp ||
	    slot->lookup_address != raw->lookup_address) {
		if (in_kernel &&
		    !(view = views_find(&resolver->kernel_views, KERNEL_PID, RESOLVER_NOW)))
			return error_no_memory();
		if (++resolver->misses == 2 * BIT(MOST_CACHE_BITS)) {
			TRY(grow_cache(resolver));
			slot = slot_for(resolver, stamp, raw->lookup_address);
		}
		TRY(name_slowly(resolver, view, in_kernel, raw->lookup_address, slot));
		slot->stamp = stamp;
		slot->lookup_address = raw->lookup_address;
	}
	*out = slot->frame;
	if (slot->is_generated)
		TRY(name_generated(resolver, view->pid, out));
	out->address += back;
	out->file_offset += back;
	out->function_offset += back;
	if (!slot->chain)
		return NULL;
	frames->count--;
	return source_chain_add_frames(slot->chain, *out, frames) ? NULL : error_no_memory();
}
