/* Go's table in a real program, gofmt: intact, without section headers, and damaged. */
#include "support/binaries.h"
#include "support/check.h"
#include "unwind/rule.h"

static struct binary *open_gofmt(void)
{
	return open_binary("/usr/bin/gofmt");
}

TEST(is_found_without_section_headers)
{
	struct binary *gofmt = open_gofmt();
	struct elf_image bare = *gofmt->code.elf;
	struct go_function function;
	struct go_table table;

	bare.section_count = 0;
	go_table_load(&table, &bare);
	assert_true(table.count > 1000);
	assert_int_equal(table.count, gofmt->code.go.count);
	assert_true(go_table_find(&table, bare.entry, &function));
	assert_int_equal(function.start, bare.entry);
	assert_contains(function.name, "_rt0_");
	go_table_deinit(&table);
	binary_free(gofmt);
}

static void damage(uint64_t *seed, uint8_t *bytes, size_t size, size_t count)
{
	while (count--)
		bytes[random_below(seed, size)] = (uint8_t)random_below(seed, 256);
}

/* Gives how many of some addresses have a function. */
static size_t probe(uint64_t *seed, const struct code *code, const Elf64_Shdr *text)
{
	size_t found = 0;

	for (int i = 0; i < 500; i++) {
		uint64_t offset = random_below(seed, text->sh_size);
		struct go_function function;

		rule_make(ARCH_NATIVE, code, text->sh_offset + offset);
		if (!go_table_find(&code->go, text->sh_addr + offset, &function))
			continue;
		assert_in_range(text->sh_addr + offset, function.start, function.end - 1);
		assert_true(strlen(function.name) < code->go.names.size);
		found++;
	}
	return found;
}

TEST(survives_damage)
{
	struct binary *gofmt = open_gofmt();
	const struct elf_image *intact = gofmt->code.elf;
	const Elf64_Shdr *table =
		elf_section(intact, ".gopclntab") ?: elf_section(intact, ".data.rel.ro.gopclntab");
	size_t found = 0, refused = 0;
	uint64_t seed = 0;

	assert_non_null(table);
	for (int round = 0; round < 60; round++) {
		uint8_t *bytes = elf_load(intact, 0, intact->size);
		/* The record of the module begins with the addresses of the header and the names.
		 */
		uint64_t names_offset, start[2];

		memcpy(&names_offset, bytes + table->sh_offset + 32, sizeof(names_offset));
		start[0] = table->sh_addr;
		start[1] = table->sh_addr + names_offset;
		uint8_t *module = memmem(bytes, intact->size, start, sizeof(start));

		assert_non_null(module);
		damage(&seed, module, 184, round % 3);
		damage(&seed, bytes + table->sh_offset, 16, round % 4 == 0);
		damage(&seed, bytes + table->sh_offset + 16, table->sh_size - 16,
		       table->sh_size / 50);
		struct code code = { .elf = elf_open_memory(bytes, intact->size) };

		go_table_load(&code.go, code.elf);
		refused += !code.go.count;
		found += probe(&seed, &code, elf_section(intact, ".text"));
		go_table_deinit(&code.go);
		elf_close(code.elf);
		free(bytes);
	}
	binary_free(gofmt);
	assert_true(found > 1000 && refused > 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(is_found_without_section_headers),
		cmocka_unit_test(survives_damage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
