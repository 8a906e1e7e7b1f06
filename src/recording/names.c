/* The entries of the trailer and the journal. */
#include "recording/names.h"

enum entry_kind {
	ENTRY_OBJECT = 1,
	ENTRY_EXTENT,
	ENTRY_OWNER,
	ENTRY_SIDEBAND_LOSS,
	ENTRY_LABEL,
	ENTRY_FEATURE = 7,
	ENTRY_JIT_FUNCTION,
	ENTRY_RUN,
	ENTRY_LIMIT,
	ENTRY_PUBLIC_WORDS,
};

enum {
	EXTENT_IS_STUB = 1
};

static void add_entry(struct buffer *entries, enum entry_kind kind, struct buffer *body)
{
	entries->failed |= body->failed;
	buffer_uleb(entries, kind);
	buffer_uleb(entries, body->size);
	buffer_add(entries, body->bytes, body->size);
}

static void add_numbers(struct buffer *body, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		buffer_uleb(body, numbers[i]);
}

void names_add_object(struct buffer *entries, const struct identity *identity, uint64_t since)
{
	uint64_t numbers[] = { since,
			       identity->major,
			       identity->minor,
			       identity->inode,
			       identity->inode_generation,
			       identity->build_id.size };
	scoped_buffer body = { 0 };

	add_numbers(&body, numbers, COUNT_OF(numbers));
	buffer_add(&body, identity->build_id.bytes, identity->build_id.size);
	buffer_add(&body, identity->path, strlen(identity->path) + 1);
	add_entry(entries, ENTRY_OBJECT, &body);
}

void names_add_extent(struct buffer *entries, uint32_t object, const struct extent *extent)
{
	/* The address goes as a distance from the offset: the same for a whole segment. */
	uint64_t numbers[] = { object,
			       extent->start,
			       extent->size,
			       extent->lead,
			       extent->elf_address - (extent->start - extent->lead),
			       extent->is_stub ? EXTENT_IS_STUB : 0 };
	scoped_buffer body = { 0 };

	add_numbers(&body, numbers, COUNT_OF(numbers));
	buffer_add(&body, extent->name, strlen(extent->name) + 1);
	add_entry(entries, ENTRY_EXTENT, &body);
}

void names_add_jit_function(struct buffer *entries, uint32_t object,
			    const struct jit_function *function)
{
	uint64_t numbers[] = { object, function->start, function->size, function->time,
			       function->rank };
	scoped_buffer body = { 0 };

	add_numbers(&body, numbers, COUNT_OF(numbers));
	buffer_add(&body, function->name, strlen(function->name) + 1);
	add_entry(entries, ENTRY_JIT_FUNCTION, &body);
}

static void add_number_entry(struct buffer *entries, enum entry_kind kind, uint64_t number)
{
	scoped_buffer body = { 0 };

	buffer_uleb(&body, number);
	add_entry(entries, kind, &body);
}

void names_add_owner(struct buffer *entries, uint32_t attrs_checksum)
{
	add_number_entry(entries, ENTRY_OWNER, attrs_checksum);
}

void names_add_sideband_loss(struct buffer *entries, uint64_t records)
{
	add_number_entry(entries, ENTRY_SIDEBAND_LOSS, records);
}

void names_add_limit(struct buffer *entries, const struct limit *limit)
{
	scoped_buffer body = { 0 };

	add_numbers(&body, (uint64_t[]){ limit->count, limit->time }, 2);
	buffer_add(&body, limit->kind, strlen(limit->kind) + 1);
	buffer_add(&body, limit->text, strlen(limit->text) + 1);
	add_entry(entries, ENTRY_LIMIT, &body);
}

void names_add_run(struct buffer *entries, const char *engine, uint64_t start_time,
		   uint64_t end_time)
{
	scoped_buffer body = { 0 };

	add_numbers(&body, (uint64_t[]){ start_time, end_time }, 2);
	buffer_add(&body, engine, strlen(engine) + 1);
	add_entry(entries, ENTRY_RUN, &body);
}

void names_add_public_words(struct buffer *entries, const uint64_t *indices, size_t count)
{
	scoped_buffer body = { 0 };

	buffer_uleb(&body, count);
	add_numbers(&body, indices, count);
	add_entry(entries, ENTRY_PUBLIC_WORDS, &body);
}

void names_add_label(struct buffer *entries, uint64_t number, const char *text)
{
	scoped_buffer body = { 0 };

	buffer_uleb(&body, number);
	buffer_add(&body, text, strlen(text) + 1);
	add_entry(entries, ENTRY_LABEL, &body);
}

void names_add_feature(struct buffer *entries, unsigned feature, const struct buffer *section)
{
	scoped_buffer body = { .failed = section->failed };

	buffer_uleb(&body, feature);
	buffer_add(&body, section->bytes, section->size);
	add_entry(entries, ENTRY_FEATURE, &body);
}

/* The parsers give false when out of memory, and fail the cursor when the entry is malformed. */
static bool parse_object(struct names *names, struct cursor *c)
{
	struct named_object object = { .since = cursor_uleb(c) };
	struct identity *identity = &object.identity;

	identity->major = (uint32_t)cursor_uleb(c);
	identity->minor = (uint32_t)cursor_uleb(c);
	identity->inode = cursor_uleb(c);
	identity->inode_generation = cursor_uleb(c);
	struct cursor id = cursor_split(c, cursor_uleb(c));

	identity->build_id = build_id_from(id.at, id.left);
	identity->path = cursor_string(c);
	return c->failed || array_add(&names->objects, object);
}

static bool parse_extent(struct names *names, struct cursor *c)
{
	uint64_t object = cursor_uleb(c);
	struct extent extent;

	extent.start = cursor_uleb(c);
	extent.size = cursor_uleb(c);
	extent.lead = cursor_uleb(c);
	extent.elf_address = cursor_uleb(c) + extent.start - extent.lead;
	extent.is_stub = cursor_uleb(c) & EXTENT_IS_STUB;
	extent.name = cursor_string(c);
	c->failed |= object >= names->objects.count;
	return c->failed || array_add(&names->objects.items[object].extents, extent);
}

static bool parse_jit_function(struct names *names, struct cursor *c)
{
	uint64_t object = cursor_uleb(c);
	struct jit_function function;

	function.start = cursor_uleb(c);
	function.size = cursor_uleb(c);
	function.time = cursor_uleb(c);
	function.rank = cursor_uleb(c);
	function.name = cursor_string(c);
	c->failed |= object >= names->objects.count;
	return c->failed || jit_table_add(&names->objects.items[object].generated, function);
}

static bool parse_label(struct names *names, struct cursor *c)
{
	uint64_t number = cursor_uleb(c);
	const char *text = cursor_string(c);

	return c->failed || map_put(&names->labels, number, (void *)text);
}

static bool parse_feature(struct names *names, struct cursor *c)
{
	uint64_t number = cursor_uleb(c);

	return c->failed || array_add(&names->features, (struct early_feature){ number, *c });
}

static void parse_limit(struct names *names, struct cursor *c)
{
	uint64_t count = cursor_uleb(c), time = cursor_uleb(c);
	const char *kind = cursor_string(c), *text = cursor_string(c);

	if (!c->failed)
		limit_list_add(&names->limits, kind, text, count, time);
}

static void parse_run(struct names *names, struct cursor *c)
{
	names->start_time = cursor_uleb(c);
	names->end_time = cursor_uleb(c);
	names->engine = cursor_string(c);
}

int extent_compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct extent *)a)->start, ((const struct extent *)b)->start);
}

const struct extent *extent_find(const struct extent *ascending, size_t count, uint64_t offset)
{
	size_t below = count_up_to(ascending, count, start, offset);
	const struct extent *extent = below ? &ascending[below - 1] : NULL;

	return extent && offset - extent->start < extent->size ? extent : NULL;
}

static int compare_objects(const void *left, const void *right)
{
	const struct named_object *a = left, *b = right;

	return COMPARE(a->hash, b->hash) ?: COMPARE(a->since, b->since);
}

struct tacho_error *names_parse(struct names *names)
{
	struct cursor c = cursor_over(names->entries.bytes, names->entries.size);
	bool has_memory = true;

	while (has_memory && cursor_has_more(&c)) {
		uint64_t kind = cursor_uleb(&c);
		struct cursor body = cursor_split(&c, cursor_uleb(&c));

		if (kind == ENTRY_OBJECT)
			has_memory = parse_object(names, &body);
		else if (kind == ENTRY_EXTENT)
			has_memory = parse_extent(names, &body);
		else if (kind == ENTRY_JIT_FUNCTION)
			has_memory = parse_jit_function(names, &body);
		else if (kind == ENTRY_LABEL)
			has_memory = parse_label(names, &body);
		else if (kind == ENTRY_FEATURE)
			has_memory = parse_feature(names, &body);
		else if (kind == ENTRY_LIMIT)
			parse_limit(names, &body);
		else if (kind == ENTRY_RUN)
			parse_run(names, &body);
		else if (kind == ENTRY_PUBLIC_WORDS)
			names->public_words = body;
		else if (kind == ENTRY_OWNER)
			names->owner = (uint32_t)cursor_uleb(&body);
		else if (kind == ENTRY_SIDEBAND_LOSS)
			names->sideband_lost += cursor_uleb(&body);
		c.failed |= body.failed;
	}
	array_each(object, &names->objects) {
		object->hash = identity_hash(&object->identity);
		array_sort(&object->extents, extent_compare_starts);
	}
	array_sort(&names->objects, compare_objects);
	if (!has_memory)
		return error_no_memory();
	return c.failed ? error_new(EBADMSG, "an entry is malformed") : NULL;
}

void names_deinit(struct names *names)
{
	array_each(object, &names->objects) {
		free(object->extents.items);
		jit_table_deinit(&object->generated);
	}
	free(names->objects.items);
	free(names->features.items);
	map_deinit(&names->labels);
	buffer_deinit(&names->entries);
	*names = (struct names){ 0 };
}

const struct named_object *names_find_object(const struct names *names,
					     const struct identity *identity, uint64_t time)
{
	const struct named_object *objects = names->objects.items;
	uint64_t hash = identity_hash(identity);

	for (size_t i = count_up_to(objects, names->objects.count, hash, hash);
	     i && objects[i - 1].hash == hash; i--)
		if (objects[i - 1].since <= time &&
		    identity_equal(&objects[i - 1].identity, identity))
			return &objects[i - 1];
	return NULL;
}

const struct extent *named_object_find(const struct named_object *object, uint64_t offset)
{
	return extent_find(object->extents.items, object->extents.count, offset);
}
