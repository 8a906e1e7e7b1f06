/* Where in its functions a profile's weight lies. */
#include "profile/hot_spots.h"

_Static_assert(sizeof(struct spot_key) == 8 + 5 * sizeof(void *) + 16, "compared as bytes");

void hot_spots_deinit(struct hot_spots *spots)
{
	map_deinit_owning(&spots->by_hash);
}

static bool has_key(const void *entry, const void *wanted)
{
	return memcmp(entry, wanted, sizeof(struct spot_key)) == 0;
}

static uint64_t hash_of(const struct spot_key *key)
{
	return hash_mix(hash_mix((uintptr_t)key->function + key->kind, key->offset + key->line),
			key->event + (uintptr_t)key->file + (key->body_start << 20));
}

const struct spot *hot_spots_of(const struct hot_spots *spots, size_t event,
				const struct function *function)
{
	struct spot_key key = { .kind = SPOT_FUNCTION, .event = event, .function = function };
	uint64_t hash = hash_of(&key);

	return map_find(&spots->by_hash, &hash, has_key, &key);
}

/* `head` is the function's spot, or NULL to stay out of its list. */
static struct spot *find_or_add(struct hot_spots *spots, const struct spot_key *key,
				struct spot *head)
{
	uint64_t hash = hash_of(key);
	struct spot *spot = map_find(&spots->by_hash, &hash, has_key, key);

	if (spot)
		return spot;
	spot = calloc(1, sizeof(*spot));
	if (!spot || !map_put(&spots->by_hash, hash, spot)) {
		free(spot);
		return NULL;
	}
	spot->key = *key;
	if (head) {
		spot->next = head->next;
		head->next = spot;
	}
	return spot;
}

static bool link_frame(struct hot_spots *spots, struct spot *frame)
{
	const struct spot_key *all = &frame->key;

	for (enum spot_kind kind = SPOT_FUNCTION; kind < SPOT_FRAME; kind++) {
		struct spot_key key = { .kind = kind,
					.event = all->event,
					.function = all->function };

		if (kind == SPOT_LINE) {
			key.source = all->source;
			key.line = all->line;
		} else if (kind != SPOT_FUNCTION) {
			key.holder = all->holder;
			key.file = all->file;
			key.body_start = all->body_start;
			key.offset = kind == SPOT_ADDRESS ? all->offset : 0;
		}
		frame->counts_for[kind] =
			find_or_add(spots, &key, frame->counts_for[SPOT_FUNCTION]);
		if (!frame->counts_for[kind])
			return false;
	}
	return true;
}

static void add_amount(struct amount *amount, const struct named_sample *sample)
{
	amount->samples += sample->count;
	amount->weight += sample->record->sample.period;
}

static bool add_frame(struct hot_spots *spots, const struct named_sample *sample,
		      const struct spot_key *key, bool is_self, bool is_innermost)
{
	struct spot *frame = find_or_add(spots, key, NULL);

	if (!frame || (!frame->counts_for[SPOT_ADDRESS] && !link_frame(spots, frame)))
		return false;
	for (enum spot_kind kind = SPOT_FUNCTION; kind < SPOT_FRAME; kind++) {
		struct spot *spot = frame->counts_for[kind];

		if (spot->last_sample == spots->samples)
			continue;
		spot->last_sample = spots->samples;
		add_amount(is_self ? &spot->weights.self : &spot->weights.callees, sample);
		if (is_innermost)
			add_amount(&spot->innermost, sample);
	}
	return true;
}

/* `callee` is the frame before, or NULL. */
static struct spot_key key_of_holder(const struct frame *holder, const struct frame *callee,
				     bool has_offsets)
{
	const struct function *function = holder->function;
	struct known_file *file = function->kind == FUNCTION_USER ? holder->file : NULL;
	uint64_t offset = file ? holder->file_offset : holder->address;
	/* Where the kernel was entered is no return address. */
	bool is_return = callee && (callee->function->kind != FUNCTION_KERNEL ||
				    function->kind == FUNCTION_KERNEL);
	/* Text may not say where a function starts. */
	bool has_start = function->naming != NAMED_BY_FILE &&
			 (holder->function_offset || file || has_offsets);

	return (struct spot_key){
		.kind = SPOT_FRAME,
		.holder = function,
		.file = file,
		.body_start = has_start ? offset - holder->function_offset : 0,
		.offset = offset - (is_return && file && holder->function_offset),
	};
}

struct tacho_error *hot_spots_add(struct hot_spots *spots, const struct named_sample *sample)
{
	const struct frame *frames = sample->frames;

	spots->samples++;
	for (size_t first = 0, last; first < sample->depth; first = last + 1) {
		for (last = first; frames[last].is_inlined && last + 1 < sample->depth;)
			last++;
		struct spot_key key = key_of_holder(
			&frames[last], first ? &frames[first - 1] : NULL, !sample->input->is_text);

		key.event = sample->event;
		for (size_t i = first; i <= last; i++) {
			key.function = frames[i].function;
			key.source = frames[i].line ? frames[i].source : NULL;
			key.line = key.source ? frames[i].line : 0;
			if (!add_frame(spots, sample, &key, !first, !i))
				return error_no_memory();
		}
	}
	return NULL;
}
