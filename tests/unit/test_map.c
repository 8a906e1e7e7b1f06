/* The hash table, against a plain array. */
#include "base/map.h"
#include "base/text.h"
#include "support/check.h"

static void compare_at_random(size_t keys, unsigned key_shift)
{
	uint64_t model[1000] = { 0 }, seed = 0;
	struct map map = { 0 };
	size_t present = 0;

	for (uint64_t round = 1; round <= 20000; round++) {
		uint64_t key = random_below(&seed, keys);

		present -= model[key] != 0;
		model[key] = random_below(&seed, 2) ? round : 0;
		present += model[key] != 0;
		if (model[key])
			assert_true(map_put_number(&map, key << key_shift, round));
		else
			map_remove(&map, key << key_shift);
		assert_int_equal(map.count, present);
		for (key = 0; round % 20 == 0 && key < keys; key++)
			assert_int_equal(map_get(&map, key << key_shift).number, model[key]);
	}
	map_each(slot, &map) {
		assert_int_equal(slot->value.number, model[slot->key >> key_shift]);
		present--;
	}
	assert_int_equal(present, 0);
	map_deinit(&map);
}

TEST(additions_and_removals)
{
	for (unsigned key_shift = 0; key_shift <= 54; key_shift += 18) {
		compare_at_random(12, key_shift);
		compare_at_random(1000, key_shift);
	}
}

static bool is_text(const void *entry, const void *wanted)
{
	return same_string(entry, wanted);
}

TEST(entries_with_one_hash_stay_apart)
{
	char names[][2] = { "a", "b", "c" };
	struct map map = { 0 };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		uint64_t key = UINT64_MAX;

		assert_null(map_find(&map, &key, is_text, names[i]));
		assert_true(map_put(&map, key, names[i]));
	}
	for (size_t i = 0; i < COUNT_OF(names); i++)
		assert_ptr_equal(map_find(&map, &(uint64_t){ UINT64_MAX }, is_text, names[i]),
				 names[i]);
	map_deinit(&map);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(additions_and_removals),
		cmocka_unit_test(entries_with_one_hash_stay_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
