/* Names from a made-up /proc/kallsyms. */
#include <stdio.h>
#include <sys/stat.h>

#include "base/scoped.h"
#include "support/check.h"
#include "symbol/kernel.h"

static char root[64], directory[80], path[96];
static struct kernel_symbols symbols;

static int set_up(__attribute__((unused)) void **state)
{
	symbols = (struct kernel_symbols){ .root = mkdtemp(strcpy(root, "/tmp/tacho-XXXXXX")) };
	snprintf(directory, sizeof(directory), "%s/proc", root);
	snprintf(path, sizeof(path), "%s/kallsyms", directory);
	return mkdir(directory, 0700);
}

static int tear_down(__attribute__((unused)) void **state)
{
	kernel_symbols_deinit(&symbols);
	unlink(path);
	return rmdir(directory) || rmdir(root);
}

static void write_kallsyms(const char *text)
{
	FILE *file = fopen(path, "w");

	assert_non_null(file);
	fputs(text, file);
	assert_int_equal(fclose(file), 0);
}

static const char *name_at(uint64_t address)
{
	struct extent extent;

	assert_ok(kernel_find_extent(&symbols, address, &extent));
	assert_int_equal(address - extent.start < extent.size, *extent.name != '\0');
	return extent.name;
}

TEST(the_kernel_and_its_modules)
{
	write_kallsyms("0000000000001000 A per_cpu_thing\n"
		       "ffffffff81000000 T _text\n"
		       "ffffffff81000100 t local\n"
		       "ffffffff81000180 t $x\n"
		       "ffffffff81000200 W weak\n"
		       "ffffffff81000200 T __cpuidle_text_start\n"
		       "ffffffff81003000 T _etext\n"
		       "ffffffff82000000 D data\n"
		       "\n"
		       "ffffffffc0005000 t later\t[two]\n"
		       "ffffffffc0000100 t last\t[one]\n"
		       "ffffffffc0000000 t first\t[one]\n");
	assert_int_equal(kernel_text_start(&symbols), 0xffffffff81000000);
	assert_string_equal(name_at(0xffffffff810001ff), "local");
	assert_string_equal(name_at(0xffffffff81002fff), "weak");
	assert_string_equal(name_at(0xffffffff81003000), "");
	assert_string_equal(name_at(0xffffffff82000000), "");
	assert_string_equal(name_at(0xffffffffc00000ff), "first");
	assert_string_equal(name_at(0xffffffffc0000fff), "last");
	assert_string_equal(name_at(0xffffffffc0001000), "");
	assert_string_equal(name_at(0xffffffffc0005000), "later");
}

TEST(is_read_only_as_far_as_needed)
{
	const uint64_t start = 0xffffffff81000000;
	scoped_buffer text = { 0 };

	buffer_printf(&text, "%lx T _stext\n", start);
	for (uint64_t i = 1; i <= 20000; i++)
		buffer_printf(&text, "%lx t f%lu\n", start + 16 * i, i);
	write_kallsyms(buffer_string(&text));
	assert_string_equal(name_at(start + 16), "f1");
	assert_true(symbols.text.size < text.size / 2);
	for (uint64_t i = 1; i <= 20000; i++)
		assert_int_equal(strtoul(name_at(start + 16 * i + 15) + 1, NULL, 10), i);
}

TEST(hidden_addresses_name_nothing)
{
	write_kallsyms("0000000000000000 T _text\n0000000000000000 t local\n");
	assert_int_equal(kernel_text_start(&symbols), 0);
	assert_string_equal(name_at(0xffffffff81000100), "");
}

TEST(a_missing_file_names_nothing)
{
	assert_string_equal(name_at(0xffffffff81000100), "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(the_kernel_and_its_modules, set_up, tear_down),
		cmocka_unit_test_setup_teardown(is_read_only_as_far_as_needed, set_up, tear_down),
		cmocka_unit_test_setup_teardown(hidden_addresses_name_nothing, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_missing_file_names_nothing, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
