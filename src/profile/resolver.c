/* Names the addresses of a recording. */
#include "profile/resolver.h"

#include "base/file.h"
#include "base/text.h"
#include "profile/inlined.h"
#include "profile/provenance.h"
#include "symbol/binary.h"
#include "symbol/demangle.h"
#include "symbol/jit_process.h"

enum {
	CACHE_BITS = 14
};

struct cached_frame {
	uint64_t stamp, lookup_address;
	struct frame frame;		  /* for the lookup address */
	const struct source_chain *chain; /* NULL if the frame is all there is */
	bool is_generated;
};

struct cached_jit_function {
	const struct named_object *names;
	uint64_t address;
	struct jit_answer answer;
	const struct function *function; /* NULL if it has no name */
};

/* A file that is mapped somewhere in the recording. */
struct object {
	struct code code;
	struct identity identity;
	const struct named_object *names;
	uint64_t first_mapped;
	struct known_file
		*file; /* NULL until it is needed: in a pipe, its build id may come late */
	struct source_chains chains;
	bool has_code;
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
		.kernel_names = names_find_object(&file->names,
						  &(struct identity){ .path = KERNEL_PATH }, 0),
		.local_kernel.root = "",
		.cache = calloc(BIT(CACHE_BITS), sizeof(*resolver->cache)),
		.jit_cache = calloc(BIT(CACHE_BITS), sizeof(*resolver->jit_cache)),
	};
	process_table_init(&resolver->processes);
	return resolver->cache && resolver->jit_cache ? NULL : error_no_memory();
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
	kernel_symbols_deinit(&resolver->local_kernel);
	buffer_deinit(&resolver->text);
	free(resolver->cache);
	free(resolver->jit_cache);
}

static bool is_same_object(const void *entry, const void *wanted)
{
	const struct object *a = entry, *b = wanted;

	return a->names == b->names && identity_equal(&a->identity, &b->identity);
}

static struct object *find_or_add_object(struct resolver *resolver, const struct identity *identity,
					 uint64_t time)
{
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
	object->code.id = (uint32_t)resolver->objects.count;
	object->code.is_generated =
		identity_is_anonymous(identity) ||
		(resolver->file->has_names && !object->names && jit_may_be_in(identity));
	return object;
}

/* The same build at the same address. */
static bool is_running_kernel(struct resolver *resolver, const struct identity *identity,
			      uint64_t start)
{
	struct build_id recorded = provenance_build_id(resolver->file, identity),
			running = kernel_build_id("");

	return recorded.size && build_id_equal(&recorded, &running) &&
	       start == kernel_text_start(&resolver->local_kernel);
}

struct tacho_error *resolver_follow(struct resolver *resolver, const struct tacho_record *record)
{
	/* Only the present is ever asked for, and the past would slow every change. */
	if (++resolver->records_followed % 64 == 0)
		process_table_forget(&resolver->processes, record->time);
	if (record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2)
		return process_table_follow(&resolver->processes, record);
	if (record->misc & PERF_RECORD_MISC_MMAP_DATA)
		return NULL;
	struct identity identity = identity_of(&record->mmap);

	resolver->epoch += record->mmap.pid == KERNEL_PID;
	if (starts_with(identity.path, KERNEL_PATH)) {
		identity.path = KERNEL_PATH;
		resolver->kernel_is_local =
			!resolver->file->has_names &&
			is_running_kernel(resolver, &identity, record->mmap.file_offset);
	}
	struct object *object = find_or_add_object(resolver, &identity, record->time);

	return object ? process_table_map(&resolver->processes, record, &object->code)
		      : error_no_memory();
}

static struct tacho_error *know_file(struct resolver *resolver, struct object *object)
{
	struct identity identity = object->identity;

	if (object->file || object->code.is_generated)
		return NULL;
	identity.build_id = provenance_build_id(resolver->file, &identity);
	object->file = finder_add(resolver->shared->finder, &identity,
				  provenance_latest_moment(resolver->file, object->first_mapped));
	return object->file ? NULL : error_no_memory();
}

static struct tacho_error *open_local(struct resolver *resolver, struct object *object,
				      struct binary **out)
{
	TRY(know_file(resolver, object));
	TRY(known_file_open(object->file, out));
	if (!(*out)->code.elf && object->path[0] == '/')
		known_file_mention_missing(object->file,
					   resolver->file->has_names ? "unwind tables" : "names");
	return NULL;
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
		TRY(open_local(resolver, object, &binary));
		binary_load_frames(binary);
		uint32_t id = object->code.id;

		object->code = binary->code;
		object->code.id = id;
		object->has_code = true;
	}
	resolver->loaded_stamp = view->stamp;
	return NULL;
}

/* `object` is NULL for the kernel. Leaves out->size 0 if nothing is known of the offset. */
static struct tacho_error *find_extent(struct resolver *resolver, struct object *object,
				       uint64_t offset, struct extent *out)
{
	const struct named_object *names = object ? object->names : resolver->kernel_names;
	const struct extent *stored = names ? named_object_find(names, offset) : NULL;

	*out = stored ? *stored : (struct extent){ .name = "" };
	if (resolver->file->has_names)
		return NULL;
	if (!object)
		return resolver->kernel_is_local
			       ? kernel_find_extent(&resolver->local_kernel, offset, out)
			       : NULL;
	if (object->code.is_generated)
		return NULL;
	struct binary *binary;

	TRY(open_local(resolver, object, &binary));
	return binary_find_extent(binary, offset, out);
}

static void add_nameless(struct buffer *text, const char *file, uint64_t address)
{
	size_t length = strlen(file);
	bool has_brackets = length > 2 && file[0] == '[' && file[length - 1] == ']';

	buffer_char(text, '[');
	buffer_add(text, file + has_brackets, length - (has_brackets ? 2 : 0));
	buffer_printf(text, "+0x%lx]", address);
}

static const struct function *function_of(struct resolver *resolver, enum function_kind kind,
					  const char *path, const struct extent *extent)
{
	const char *file = file_base_name(path);
	struct buffer *text = &resolver->text;
	enum naming naming = *extent->name  ? NAMED_BY_SYMBOL
			     : extent->size ? NAMED_BY_ADDRESS
					    : NAMED_BY_FILE;

	text->size = 0;
	if (naming == NAMED_BY_SYMBOL)
		demangle(extent->name, text);
	else if (naming == NAMED_BY_ADDRESS)
		add_nameless(text, file, extent->elf_address);
	else
		buffer_printf(text, *file == '[' ? "%s" : "[%s]", file);
	if (extent->is_stub)
		buffer_text(text, "@plt");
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
	    !(shared->wants_inlined || shared->wants_lines))
		return NULL;
	return source_chains_find(&object->chains, shared, frame,
				  extent->elf_address + frame->function_offset, &slot->chain);
}

static struct tacho_error *name_slowly(struct resolver *resolver, const struct view *view,
				       bool in_kernel, uint64_t address, struct cached_frame *slot)
{
	struct frame *out = &slot->frame;
	const struct code_region *region = code_map_find(&view->code, address);
	struct object *object = region ? (struct object *)region->code : NULL;
	struct extent extent = { .name = "" };

	slot->chain = NULL;
	slot->is_generated = object && object->code.is_generated;
	*out = (struct frame){ .path = object	   ? object->path
				       : in_kernel ? KERNEL_PATH
						   : NULL,
			       .address = address,
			       .file_offset =
				       region ? region_file_offset(region, address) : address };
	if (object || in_kernel)
		TRY(find_extent(resolver, in_kernel ? NULL : object,
				in_kernel ? address : out->file_offset, &extent));
	uint64_t key = hash_mix(hash_mix(in_kernel, (uintptr_t)object),
				extent.size ? extent.start : UINT64_MAX);

	out->function_offset = out->file_offset - (extent.start - extent.lead);
	out->function = map_get(&resolver->functions_by_extent, key).pointer;
	if (!out->function) {
		out->function = function_of(resolver, in_kernel ? FUNCTION_KERNEL : FUNCTION_USER,
					    out->path ?: "[unknown]", &extent);
		if (!out->function ||
		    !map_put(&resolver->functions_by_extent, key, (void *)out->function))
			return error_no_memory();
	}
	return object && !in_kernel ? add_source(resolver, object, &extent, slot) : NULL;
}

/* Leaves the frame as it is if the compiler gave it no name. */
static struct tacho_error *name_generated(struct resolver *resolver, uint32_t pid,
					  struct frame *frame)
{
	struct identity identity = names_jit_identity(pid);
	uint64_t time = resolver->time, address = frame->address;
	const struct named_object *names = resolver->jit_names =
		resolver->jit_names ?: names_find_object(&resolver->file->names, &identity, time);
	struct cached_jit_function *slot =
		&resolver->jit_cache[hash_slot((uintptr_t)names ^ address, CACHE_BITS)];

	if (!names)
		return NULL;
	resolver->sample_depends_on_time = true;
	if (slot->names != names || slot->address != address || time < slot->answer.from ||
	    time >= slot->answer.until) {
		struct jit_answer answer = jit_table_find(&names->generated, address, time);
		const char *name = answer.function ? answer.function->name : "";
		/* Not demangled: to a compiler's own names, "@" and "_R" mean nothing special. */
		const struct function *function =
			*name ? function_table_add(&resolver->shared->functions, FUNCTION_JIT,
						   JIT_PATH, name, NAMED_BY_SYMBOL)
			      : NULL;

		if (*name && !function)
			return error_no_memory();
		*slot = (struct cached_jit_function){ names, address, answer, function };
	}
	if (slot->function) {
		frame->function = slot->function;
		frame->function_offset = address - slot->answer.function->start;
	}
	return NULL;
}

struct tacho_error *resolver_name(struct resolver *resolver, const struct view *view,
				  const struct callchain_frame *raw, struct frame_list *frames)
{
	if (!array_add(frames, (struct frame){ 0 }))
		return error_no_memory();
	struct frame *out = &frames->items[frames->count - 1];
	bool in_kernel = raw->context == PERF_CONTEXT_KERNEL;
	uint64_t stamp = in_kernel ? 1 : view->stamp, back = raw->address - raw->lookup_address;
	struct cached_frame *slot =
		&resolver->cache[hash_slot(stamp ^ raw->lookup_address, CACHE_BITS)];

	if (raw->address == CALLCHAIN_TRUNCATED) {
		*out = (struct frame){ .path = "[truncated]",
				       .address = raw->address,
				       .file_offset = raw->address };
		out->function = function_table_add(&resolver->shared->functions, FUNCTION_TRUNCATED,
						   "", out->path, NAMED_BY_ADDRESS);
		return out->function ? NULL : error_no_memory();
	}
	if (!slot->frame.function || slot->stamp != stamp ||
	    slot->lookup_address != raw->lookup_address) {
		if (in_kernel &&
		    !(view = views_find(&resolver->kernel_views, KERNEL_PID, UINT64_MAX - 1)))
			return error_no_memory();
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
