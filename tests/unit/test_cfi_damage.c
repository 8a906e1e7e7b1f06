/* Damaged CFI may give wrong stacks, but never a crash, a hang or a read out of bounds. */
#include "support/binaries.h"
#include "support/check.h"
#include "unwind/callchain.h"
#include "unwind/cfi_row.h"
#include "unwind/walker.h"

enum {
	STACK_START = 0x7000000,
	LOAD_ADDRESS = 0x10000000
};

struct victim {
	const struct code *intact;
	uint64_t seed;
	size_t ends[WALK_END_COUNT];
};

static uint64_t any_function(struct victim *victim)
{
	const struct cfi_table *table = &victim->intact->eh_frame;

	return table->start_base +
	       (uint64_t)table->index[random_below(&victim->seed, table->count)].start;
}

static uint64_t any_word(struct victim *victim)
{
	if (random_below(&victim->seed, 4))
		return LOAD_ADDRESS + any_function(victim) + random_below(&victim->seed, 64);
	return STACK_START + 8 * random_below(&victim->seed, 256);
}

static void damage(struct victim *victim, void *bytes, size_t size, size_t count)
{
	while (count--)
		((uint8_t *)bytes)[random_below(&victim->seed, size)] =
			(uint8_t)random_below(&victim->seed, 256);
}

static void walk_at_random(struct victim *victim, const struct code *code)
{
	struct code_region region = { LOAD_ADDRESS, LOAD_ADDRESS + code->elf->size, 0, code };
	struct registers registers = { .known = BIT(ARCH_NATIVE->pc + 1) - 1 };
	uint64_t words[256], entries[WALK_MOST_ENTRIES];
	struct walk_input input = { &(struct code_map){ .regions = &region, .count = 1 },
				    &registers,
				    { STACK_START, (uint8_t *)words, sizeof(words) },
				    0 };
	struct walker walker;

	assert_ok(walker_init(&walker, ARCH_NATIVE));
	for (size_t i = 0; i < COUNT_OF(words); i++)
		words[i] = any_word(victim);
	for (int round = 0; round < 200; round++) {
		size_t count;

		for (size_t i = 0; i < REGISTER_COUNT; i++)
			registers.values[i] = any_word(victim);
		registers.values[ARCH_NATIVE->sp] = STACK_START;
		enum walk_end end = walker_walk(&walker, &input, entries, &count);

		assert_in_range(end, 0, WALK_END_COUNT - 1);
		assert_in_range(count, 2, WALK_MOST_ENTRIES);
		assert_int_equal(callchain_is_truncated(entries, count), end != WALK_WHOLE);
		victim->ends[end]++;
	}
	walker_deinit(&walker);
}

TEST(walks_through_a_damaged_libc)
{
	scoped_buffer path = { 0 };
	struct binary *libc = open_binary(toolchain_path(&path, "file", "libc.so.6"));
	struct victim victim = { .intact = &libc->code };

	for (size_t round = 0; round < 200; round++) {
		struct code code = libc->code;
		struct cfi_table *table = &code.eh_frame;
		size_t index_size = table->count * sizeof(*table->index);

		if (round % 8 == 0)
			table->size = 1 + random_below(&victim.seed, table->size);
		table->bytes = exact_copy(table->bytes, table->size);
		table->index = exact_copy(table->index, index_size);
		damage(&victim, table->bytes, table->size, table->size / 40);
		damage(&victim, table->index, index_size, round % 4 * 20);
		/* The first CIE serves most FDEs. */
		damage(&victim, table->bytes, MIN(table->size, 32), round % 2);
		walk_at_random(&victim, &code);
		cfi_table_deinit(table);
	}
	binary_free(libc);
	assert_true(victim.ends[WALK_NO_WAY_ON] > 1000);
	assert_true(victim.ends[WALK_OUT_OF_STACK] > 100);
}

/* With no header, the index is built by reading through the damage. */
TEST(indexes_a_damaged_section)
{
	scoped_buffer path = { 0 };
	struct binary *libc = open_binary(toolchain_path(&path, "file", "libc.so.6"));
	struct elf_image *intact = libc->code.elf;
	const Elf64_Shdr *section = elf_section(intact, ".eh_frame");
	const Elf64_Phdr *header = elf_segment_of_type(intact, PT_GNU_EH_FRAME);
	struct victim victim = { .intact = &libc->code };
	size_t found = 0, missed = 0;

	for (int round = 0; round < 100; round++) {
		uint8_t *bytes = elf_load(intact, 0, intact->size);
		struct cfi_table table;
		struct cfi_entry entry;

		damage(&victim, bytes + section->sh_offset, section->sh_size, 20);
		damage(&victim, bytes + header->p_offset, 12, 2);
		struct elf_image *elf = elf_open_memory(bytes, intact->size);

		cfi_table_load_eh_frame(&table, elf);
		for (int i = 0; i < 200; i++) {
			uint64_t address = any_function(&victim);

			if (!cfi_table_find(&table, address, &entry)) {
				missed++;
				continue;
			}
			assert_in_range(address, entry.start, entry.end - 1);
			found += cfi_row_at(&entry, entry.end - 1, &(struct cfi_row){ 0 });
		}
		cfi_table_deinit(&table);
		elf_close(elf);
		free(bytes);
	}
	binary_free(libc);
	assert_true(found > 1000 && missed > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(walks_through_a_damaged_libc),
		cmocka_unit_test(indexes_a_damaged_section),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
