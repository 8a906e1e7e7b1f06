/* Names for generated code. */
#include "naming/generated.h"

#include "base/cache_size.h"

enum {
	CACHE_BITS = CACHE_SIZE_BITS(14),
	/* So many functions at an address are not searched again for each change of the time. */
	MANY_FUNCTIONS = 16
};

struct cached_jit_function {
	const void *source;
	uint64_t address;
	uint64_t from, until, start;
	const struct function *function; /* NULL if it has no name */
};

/* All that were at one address, in the order in which they took over. */
struct timeline {
	const struct jit_table *table;
	uint64_t address;
	ARRAY(struct turn {
		uint64_t time;
		const struct jit_function *function;
	}) turns;
};

void generated_names_deinit(struct generated_names *names)
{
	perf_maps_deinit(&names->maps);
	map_each(slot, &names->timelines)
		free(((struct timeline *)slot->value.pointer)->turns.items);
	map_deinit_owning(&names->timelines);
	free(names->cache);
}

struct tacho_error *generated_names_follow(struct generated_names *names,
					   const struct tacho_record *record)
{
	return names->maps.file->has_names ? NULL : perf_maps_follow(&names->maps, record);
}

struct tacho_error *generated_names_of(struct generated_names *names, uint32_t pid, uint64_t time,
				       struct generated_source *out)
{
	const struct recording_file *file = names->maps.file;

	if (!file->has_names) {
		*out = (struct generated_source){ .map = perf_maps_of(&names->maps, pid) };
		return out->map ? NULL : error_no_memory();
	}
	struct identity identity = names_jit_identity(pid);
	const struct named_object *object = names_find_object(&file->names, &identity, time);

	*out = (struct generated_source){ .stored = object ? &object->generated : NULL };
	return NULL;
}

static bool is_same_timeline(const void *entry, const void *wanted)
{
	const struct timeline *a = entry, *b = wanted;

	return a->table == b->table && a->address == b->address;
}

static int compare_turns(const void *left, const void *right)
{
	const struct turn *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->function->rank, b->function->rank);
}

static bool has_many(const struct jit_table *table, uint64_t address)
{
	struct jit_search search = { .table = table, .address = address };
	size_t count = 0;

	while (count < MANY_FUNCTIONS && jit_search_next(&search))
		count++;
	return count == MANY_FUNCTIONS;
}

/* NULL when out of memory. */
static struct timeline *add_timeline(struct generated_names *names, uint64_t key,
				     const struct timeline *wanted)
{
	struct jit_search search = { .table = wanted->table, .address = wanted->address };
	struct timeline *timeline = malloc(sizeof(*timeline));

	if (!timeline || !map_put(&names->timelines, key, timeline)) {
		free(timeline);
		return NULL;
	}
	*timeline = *wanted;
	for (const struct jit_function *function; (function = jit_search_next(&search));)
		if (!array_add(&timeline->turns, (struct turn){ function->time, function }))
			return NULL;
	array_sort(&timeline->turns, compare_turns);
	return timeline;
}

static struct tacho_error *find_stored(struct generated_names *names, const struct jit_table *table,
				       uint64_t address, uint64_t time, struct jit_answer *out)
{
	struct timeline wanted = { table, .address = address };
	uint64_t key = hash_mix((uintptr_t)table, address);
	const struct timeline *timeline =
		map_find(&names->timelines, &key, is_same_timeline, &wanted);

	if (!timeline && !has_many(table, address)) {
		*out = jit_table_find(table, address, time);
		return NULL;
	}
	if (!timeline && !(timeline = add_timeline(names, key, &wanted)))
		return error_no_memory();
	const struct turn *turns = timeline->turns.items;
	size_t begun = count_up_to(turns, timeline->turns.count, time, time);

	*out = (struct jit_answer){ begun ? turns[begun - 1].function : NULL,
				    begun ? turns[begun - 1].time : 0,
				    begun < timeline->turns.count ? turns[begun].time
								  : UINT64_MAX };
	return NULL;
}

static struct tacho_error *look_up(struct generated_names *names, struct generated_source source,
				   uint64_t address, uint64_t time, struct cached_jit_function *out)
{
	struct jit_function listed = { 0 };
	struct jit_answer answer = { &listed, 0, UINT64_MAX };

	TRY(source.map ? perf_maps_find(&names->maps, source.map, address, &listed)
		       : find_stored(names, source.stored, address, time, &answer));
	*out = (struct cached_jit_function){ .address = address,
					     .from = answer.from,
					     .until = answer.until };
	if (!answer.function || !answer.function->name || !*answer.function->name)
		return NULL;
	out->start = answer.function->start;
	/* Not demangled: to a compiler's own names, "@" and "_R" mean nothing special. */
	out->function = function_table_add(&names->maps.shared->functions, FUNCTION_JIT, JIT_PATH,
					   answer.function->name, NAMED_BY_SYMBOL);
	return out->function ? NULL : error_no_memory();
}

struct tacho_error *generated_names_apply(struct generated_names *names,
					  struct generated_source source, uint64_t time,
					  struct frame *frame)
{
	const void *key = source.map ? (const void *)source.map : source.stored;
	uint64_t address = frame->address;

	if (!key)
		return NULL;
	names->cache = names->cache ?: calloc(BIT(CACHE_BITS), sizeof(*names->cache));
	if (!names->cache)
		return error_no_memory();
	struct cached_jit_function *slot =
		&names->cache[hash_slot((uintptr_t)key ^ address, CACHE_BITS)];

	if (slot->source != key || slot->address != address || time < slot->from ||
	    time >= slot->until) {
		TRY(look_up(names, source, address, time, slot));
		slot->source = key;
	}
	if (slot->function) {
		frame->function = slot->function;
		frame->function_offset = address - slot->start;
	}
	return NULL;
}
