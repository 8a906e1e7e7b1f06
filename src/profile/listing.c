/* One function's source lines and instructions, with their weights. */
#include "profile/listing.h"

void listing_deinit(struct listing *listing)
{
	array_each(body, &listing->bodies)
		free(body->instructions.items);
	free(listing->bodies.items);
	free(listing->lines.items);
	string_pool_deinit(&listing->strings);
}

static int compare_lines(const void *left, const void *right)
{
	const struct listed_line *a = left, *b = right;

	if (!a->source || !b->source)
		return COMPARE(!a->source, !b->source);
	return strcmp(a->source, b->source) ?: COMPARE(a->line, b->line);
}

void listing_merge_lines(struct listing *listing)
{
	struct listed_line *lines = listing->lines.items;
	size_t kept = 0;

	array_sort(&listing->lines, compare_lines);
	array_each(line, &listing->lines)
		if (kept && compare_lines(&lines[kept - 1], line) == 0)
			spot_weights_add(&lines[kept - 1].weights, &line->weights);
		else
			lines[kept++] = *line;
	listing->lines.count = kept;
}

static int compare_bodies(const void *left, const void *right)
{
	const struct spot *a = ((const struct listed_body *)left)->spot;
	const struct spot *b = ((const struct listed_body *)right)->spot;

	return COMPARE(total_weight(&b->weights), total_weight(&a->weights))
		       ?: COMPARE(a->key.body_start, b->key.body_start);
}

static int compare_addresses(const void *left, const void *right)
{
	const struct listed_instruction *a = left, *b = right;

	return COMPARE(a->address, b->address);
}

static bool add_address(struct listing *listing, const struct spot *spot)
{
	const struct spot_key *key = &spot->key;
	struct listed_instruction instruction = {
		.address = key->offset,
		.function_offset = key->body_start ? key->offset - key->body_start : 0,
		.weights = spot->weights,
	};

	array_each(body, &listing->bodies)
		if (body->spot->key.body_start == key->body_start &&
		    body->spot->key.holder == key->holder && body->spot->key.file == key->file)
			return array_add(&body->instructions, instruction);
	return true;
}

struct tacho_error *listing_init(struct listing *listing, const struct spot *function)
{
	bool ok = true;

	*listing = (struct listing){ .function = function };
	for (const struct spot *spot = function; ok && spot; spot = spot->next)
		if (spot->key.kind == SPOT_LINE)
			ok = array_add(&listing->lines,
				       (struct listed_line){ spot->key.source, spot->key.line,
							     spot->weights });
		else if (spot->key.kind == SPOT_BODY)
			ok = array_add(&listing->bodies, (struct listed_body){ .spot = spot });
	for (const struct spot *spot = function; ok && spot; spot = spot->next)
		ok = spot->key.kind != SPOT_ADDRESS || add_address(listing, spot);
	listing_merge_lines(listing);
	array_sort(&listing->bodies, compare_bodies);
	array_each(body, &listing->bodies)
		array_sort(&body->instructions, compare_addresses);
	return ok ? NULL : error_no_memory();
}

bool listing_build_time(const struct listing *listing, struct timespec *out)
{
	*out = (struct timespec){ 0 };
	array_each(body, &listing->bodies) {
		struct timespec built;

		if (body->spot->key.file && known_file_build_time(body->spot->key.file, &built) &&
		    built.tv_sec > out->tv_sec)
			*out = built;
	}
	return out->tv_sec;
}
