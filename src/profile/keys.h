/* What the keys of a sort mean: which origins and places they take for the same, and their text. */
#pragma once

#include "profile/profile.h"

/* In the order of their columns. */
struct sort_keys {
	enum sort_key items[SORT_KEY_COUNT];
	size_t count;
	uint64_t set;
};

/* perf's names, with commas between them. Appends those that are new. */
struct tacho_error *sort_keys_parse(struct sort_keys *keys, const char *text);
const char *sort_key_name(enum sort_key key);
/* Fails for a key of which the input says nothing. */
struct tacho_error *sort_keys_check(const struct sort_keys *keys, const struct profile *profile);

/* Whether it says which files its functions are in, as folded stacks do not. */
bool profile_has_files(const struct profile *profile);
/* Its file's name as people are shown it. */
const char *function_file(const struct function *function);
/* Adds the key's value, not yet made safe to print. */
void key_add_text(struct buffer *out, const struct profile *profile, enum sort_key key,
		  const struct origin *origin, const struct place *place);

/* For each origin and each place, the index of one that stands for all that equal it. */
struct classes {
	uint32_t *of_origin, *of_place;
};

/* False when out of memory. Call classes_deinit() either way. */
bool classes_init(struct classes *classes, const struct profile *profile, uint64_t keys);
void classes_deinit(struct classes *classes);
/* An order that is the same in every run. */
int keys_compare(uint64_t keys, const struct origin *a_origin, const struct place *a,
		 const struct origin *b_origin, const struct place *b);
