/* The names that a recording carries, and the blocks that hold them. */
#include "base/scoped.h"
#include "recorder/parcel.h"
#include "recording/names.h"
#include "recording/trailer.h"
#include "support/check.h"

static const struct identity by_inode = { "/a b", .major = 8, .minor = 1, .inode = BIT(40),
					  .inode_generation = 3 };
static const struct identity by_build_id = { "/a b", .build_id = { 3, { 1, 2, 3 } } };
static const struct extent first = { 0x1000, 0x20, 0, 0x401000, "first", false };
static const struct extent stub = { 0x2010, 0x10, 0x10, 0x100, "stub", true };

static void add_entries(struct buffer *entries)
{
	names_add_owner(entries, 0xfeedbeef);
	names_add_object(entries, &by_inode, 10);
	names_add_object(entries, &by_build_id, 10);
	names_add_object(entries, &by_inode, 20);
	names_add_extent(entries, 0, &stub);
	names_add_extent(entries, 0, &first);
	names_add_extent(entries, 2, &stub);
	names_add_sideband_loss(entries, 5);
}

static void assert_extent(const struct extent *found, const struct extent *expected)
{
	assert_non_null(found);
	assert_memory_equal(found, expected, offsetof(struct extent, name));
	assert_string_equal(found->name, expected->name);
	assert_int_equal(found->is_stub, expected->is_stub);
}

TEST(entries_are_read_back)
{
	scoped(names_deinit) struct names names = { 0 };

	/* An entry of a kind from the future. */
	buffer_add(&names.entries, "\x7f\x02??", 4);
	add_entries(&names.entries);
	assert_ok(names_parse(&names));
	assert_true(names.owner == 0xfeedbeef && names.sideband_lost == 5);
	const struct named_object *object = names_find_object(&names, &by_inode, 19);

	assert_extent(named_object_find(object, 0x101f), &first);
	assert_extent(named_object_find(object, 0x2010), &stub);
	assert_null(named_object_find(object, 0xfff));
	assert_null(named_object_find(object, 0x1020));
	assert_null(named_object_find(names_find_object(&names, &by_inode, 20), 0x1000));
	assert_int_equal(names_find_object(&names, &by_build_id, 10)->extents.count, 0);
	assert_null(names_find_object(&names, &by_inode, 9));
}

TEST(malformed_entries_are_refused)
{
	scoped(names_deinit) struct names orphan = { 0 };
	scoped(names_deinit) struct names cut = { 0 };

	names_add_extent(&orphan.entries, 0, &first);
	assert_fails(names_parse(&orphan), EBADMSG);
	names_add_object(&cut.entries, &by_inode, 0);
	cut.entries.size--;
	assert_fails(names_parse(&cut), EBADMSG);
}

TEST(damaged_entries_are_survived)
{
	uint64_t seed = 0, refused = 0;

	for (int round = 0; round < 20000; round++) {
		scoped(names_deinit) struct names names = { 0 };

		add_entries(&names.entries);
		names.entries.bytes[random_below(&seed, names.entries.size)] =
			(uint8_t)random_below(&seed, 256);
		struct tacho_error *error = names_parse(&names);

		refused += error != NULL;
		tacho_error_free(error);
	}
	assert_in_range(refused, 1000, 19000);
}

static struct tacho_error *take_block(const void *bytes, size_t size, struct cursor *stored)
{
	struct cursor blocks = cursor_over(bytes, size);

	return block_take(&blocks, &(struct block_header){ 0 }, stored);
}

TEST(any_flipped_bit_or_cut_spoils_a_block)
{
	scoped_buffer block = { 0 };
	struct cursor stored;

	block_add(&block, 0, "contents", 8, 8);
	assert_ok(take_block(block.bytes, block.size, &stored));
	assert_int_equal(stored.left, 8);
	assert_memory_equal(stored.at, "contents", 8);
	for (size_t bit = 0; bit < 8 * block.size; bit++) {
		scoped_memory uint8_t *copy = exact_copy(block.bytes, block.size);

		assert_fails(take_block(copy, bit / 8, &stored), EBADMSG);
		copy[bit / 8] ^= (uint8_t)BIT(bit % 8);
		assert_fails(take_block(copy, block.size, &stored), EBADMSG);
	}
}

TEST(a_block_from_the_future_is_not_called_damaged)
{
	scoped_buffer block = { 0 };

	block_add(&block, 0x80, "contents", 8, 8);
	assert_fails(take_block(block.bytes, block.size, &(struct cursor){ 0 }), ENOTSUP);
}

TEST(entries_that_ran_out_of_memory_are_not_handed_on)
{
	scoped(parcel_deinit) struct parcel parcel = { 0 };
	struct parcel *moved;

	add_entries(&parcel.names);
	parcel.names.failed = true;
	assert_fails(parcel_move(&parcel, &moved), ENOMEM);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(entries_are_read_back),
		cmocka_unit_test(malformed_entries_are_refused),
		cmocka_unit_test(damaged_entries_are_survived),
		cmocka_unit_test(any_flipped_bit_or_cut_spoils_a_block),
		cmocka_unit_test(a_block_from_the_future_is_not_called_damaged),
		cmocka_unit_test(entries_that_ran_out_of_memory_are_not_handed_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
