/* Which functions of two profiles are the same, though the builds differ. */
#include "profile/matching.h"

#include "base/text.h"
#include "profile/lasting_name.h"

enum {
	/* Files of two names are one if they share 1 in so many of the smaller's functions. */
	SHARED_ONE_IN = 3,
	MOST_NAMED_IN_NOTICE = 3,
};

/* The files of one name in one profile. */
struct build {
	const char *file;
	struct known_file *known; /* one of them; NULL in text */
	struct build *partner;	  /* in the other profile */
	struct build_id build_id; /* of size 0 unless all its places have the same */
	struct map names;	  /* the hashes of its functions' lasting names */
	bool has_addresses, has_inlined;
	bool is_without_inlined, is_without_names; /* in the comparison */
};

struct matcher {
	const struct profile *const *profiles;
	bool ignores_files;
	struct map builds[SIDE_COUNT]; /* by the hash of the file's name */
	struct buffer text;
};

static void matcher_deinit(struct matcher *matcher)
{
	each_side(side) {
		map_each(slot, &matcher->builds[side])
			map_deinit(&((struct build *)slot->value.pointer)->names);
		map_deinit_owning(&matcher->builds[side]);
	}
	buffer_deinit(&matcher->text);
}

void matching_deinit(struct matching *matching)
{
	function_table_deinit(&matching->functions);
	each_side(side)
		free(matching->function_of_place[side]);
}

/* Text gives such a name like any other. */
static const char *address_in_name(const struct function *function)
{
	return *function->name == '[' ? strstr(function->name, "+0x") : NULL;
}

static bool has_symbol(const struct function *function)
{
	return function->naming == NAMED_BY_SYMBOL && !address_in_name(function);
}

static const char *file_of(const struct matcher *matcher, const struct function *function)
{
	return matcher->ignores_files ? "" : function->file;
}

static bool has_file(const void *build, const void *file)
{
	return same_string(((const struct build *)build)->file, file);
}

static struct build *find_build(const struct matcher *matcher, enum side side, const char *file)
{
	uint64_t key = hash_text(0, file);

	return map_find(&matcher->builds[side], &key, has_file, file);
}

static struct tacho_error *survey_place(struct matcher *matcher, enum side side,
					const struct place *place)
{
	const struct function *function = place->function;
	const char *file = file_of(matcher, function);
	struct build_id id =
		place->file ? *known_file_build_id(place->file) : (struct build_id){ 0 };
	uint64_t key = hash_text(0, file);
	struct build *build = map_find(&matcher->builds[side], &key, has_file, file);

	if (!build) {
		build = malloc(sizeof(*build));
		if (!build || !map_put(&matcher->builds[side], key, build)) {
			free(build);
			return error_no_memory();
		}
		*build = (struct build){ .file = file, .build_id = id };
	}
	if (!build_id_equal(&build->build_id, &id))
		build->build_id.size = 0;
	build->has_inlined |= place->is_inlined;
	if (place->file)
		build->known = place->file;
	build->has_addresses |= !has_symbol(function);
	if (has_symbol(function) && !place->is_inlined &&
	    !map_put_number(&build->names,
			    hash_text(0, lasting_name(function->name, &matcher->text)), 1))
		return error_no_memory();
	return NULL;
}

static bool is_same_build(const struct build *a, const struct build *b)
{
	return a->build_id.size && build_id_equal(&a->build_id, &b->build_id);
}

/* 0 if they are not alike. */
static size_t likeness(const struct build *a, const struct build *b)
{
	size_t shared = 0;

	if (is_same_build(a, b))
		return SIZE_MAX;
	map_each(slot, &a->names)
		shared += map_get(&b->names, slot->key).number;
	return shared * SHARED_ONE_IN >= MIN(a->names.count, b->names.count) ? shared : 0;
}

/* Among those of the side that have no partner. */
static struct build *most_alike(const struct matcher *matcher, enum side side,
				const struct build *build)
{
	struct build *best = NULL;
	size_t most = 0;

	map_each(slot, &matcher->builds[side]) {
		struct build *other = slot->value.pointer;
		size_t shared = other->partner ? 0 : likeness(build, other);

		if (shared > most) {
			best = other;
			most = shared;
		}
	}
	return best;
}

/* With debug information, no inline frames means that no inlined code was hit. */
static bool shows_inlining(const struct build *build)
{
	return build->has_inlined ||
	       (build->known && known_file_debug_state(build->known) == DEBUG_PRESENT);
}

/* A stripped file keeps the names that it exports. */
static bool lacks_names_of(const struct build *build, const struct build *other)
{
	if (!build->has_addresses || !other->names.count)
		return false;
	if (!build->names.count)
		return true;
	if (!build->known || !other->known ||
	    known_file_debug_state(build->known) != DEBUG_NO_SYMBOLS)
		return false;
	enum debug_state state = known_file_debug_state(other->known);

	return state == DEBUG_PRESENT || state == DEBUG_INCOMPLETE || state == DEBUG_NO_INFO ||
	       state == DEBUG_UNUSABLE;
}

static void pair(struct build *old, struct build *new)
{
	old->partner = new;
	new->partner = old;
	old->is_without_inlined = new->is_without_inlined =
		(old->has_inlined || new->has_inlined) && !is_same_build(old, new) &&
		!(shows_inlining(old) && shows_inlining(new));
	old->is_without_names = new->is_without_names =
		old->file[0] && (lacks_names_of(old, new) || lacks_names_of(new, old));
}

static void pair_builds(struct matcher *matcher)
{
	map_each(slot, &matcher->builds[SIDE_OLD]) {
		struct build *old = slot->value.pointer,
			     *new = find_build(matcher, SIDE_NEW, old->file);

		if (new)
			pair(old, new);
	}
	map_each(slot, &matcher->builds[SIDE_OLD]) {
		struct build *old = slot->value.pointer;
		struct build *best = old->partner ? NULL : most_alike(matcher, SIDE_NEW, old);

		if (best && most_alike(matcher, SIDE_OLD, best) == old)
			pair(old, best);
	}
}

static void mention_what_one_side_lacks(struct matcher *matcher, bool of_names,
					const struct notices *notices)
{
	const struct filter *filter = matcher->profiles[SIDE_NEW]->source->options.filter;
	struct buffer *files = &matcher->text;
	size_t count = 0;

	files->size = 0;
	map_each(slot, &matcher->builds[SIDE_NEW]) {
		const struct build *build = slot->value.pointer;

		if ((of_names ? build->is_without_names
			      : build->is_without_inlined && !build->is_without_names) &&
		    count++ < MOST_NAMED_IN_NOTICE && *build->file)
			buffer_printf(files, "%s%s", files->size ? ", " : " for ", build->file);
	}
	if (count > MOST_NAMED_IN_NOTICE)
		buffer_printf(files, " and %zu more", count - MOST_NAMED_IN_NOTICE);
	if (!count)
		return;
	notice(notices, "only one side has %s%s, so both are compared without",
	       of_names ? "symbols" : "inline frames", buffer_string(files));
	if (filter->focus.is_set || filter->ignore.is_set)
		notice(notices,
		       "--focus and --ignore still see them on that side, which may look like a "
		       "change%s",
		       of_names ? "" : "; add --no-inline");
}

/* An address means nothing in another build, so there all nameless code of a file is one. */
static const struct function *common_function(struct matcher *matcher, struct matching *matching,
					      const struct function *function,
					      const struct build *build, const char *file)
{
	const char *address = address_in_name(function);
	struct buffer *name = &matcher->text;
	enum naming naming = function->naming;

	lasting_name(function->name, name);
	if (address && !build->is_without_names && build->partner &&
	    is_same_build(build, build->partner)) {
		name->size = 0;
		if (*file == '[')
			buffer_text(name, function->name);
		else
			buffer_printf(name, "[%s%s", file, address);
	} else if (address || build->is_without_names || naming == NAMED_BY_FILE) {
		naming = NAMED_BY_FILE;
		name->size = 0;
		if (*file)
			name_by_file(name, file);
		else if (address)
			buffer_printf(name, "%.*s]", (int)(address - function->name),
				      function->name);
		else
			buffer_text(name, function->name);
	}
	return function_table_add(&matching->functions, function->kind, file, buffer_string(name),
				  naming);
}

static struct tacho_error *match_places(struct matcher *matcher, struct matching *matching,
					enum side side)
{
	const struct profile *profile = matcher->profiles[side];
	uint32_t *indexes = matching->function_of_place[side] =
		calloc(profile->places.count + 1, sizeof(*indexes));

	if (!indexes)
		return error_no_memory();
	array_each(place, &profile->places) {
		const struct build *build =
			find_build(matcher, side, file_of(matcher, place->function));
		const struct function *common = common_function(
			matcher, matching, place->function, build,
			side == SIDE_OLD && build->partner ? build->partner->file : build->file);

		if (!common)
			return error_no_memory();
		*indexes++ = place->is_inlined && build->is_without_inlined ? PLACE_AS_CALLER
									    : common->index;
	}
	return NULL;
}

struct tacho_error *matching_init(struct matching *matching,
				  const struct profile *const profiles[SIDE_COUNT],
				  const struct notices *notices)
{
	scoped(matcher_deinit) struct matcher matcher = {
		.profiles = profiles,
		.ignores_files = !profile_has_files(profiles[SIDE_OLD]) ||
				 !profile_has_files(profiles[SIDE_NEW]),
	};

	each_side(side)
		array_each(place, &profiles[side]->places)
			TRY(survey_place(&matcher, side, place));
	pair_builds(&matcher);
	mention_what_one_side_lacks(&matcher, false, notices);
	mention_what_one_side_lacks(&matcher, true, notices);
	each_side(side)
		TRY(match_places(&matcher, matching, side));
	return buffer_error(&matcher.text);
}
