/* Untrusted names, escaped and fitted into columns. */
#include "base/text.h"
#include "export/columns.h"
#include "support/check.h"

static void assert_escapes(const char *text, const char *printable, const char *json)
{
	scoped_buffer out = { 0 };

	text_add_printable(&out, text);
	assert_string_equal(buffer_string(&out), printable);
	out.size = 0;
	text_add_json(&out, text);
	assert_string_equal(buffer_string(&out), json);
}

TEST(control_characters_are_spelled_out)
{
	assert_escapes("", "", "\"\"");
	assert_escapes("a \"é\\😀", "a \"é\\😀", "\"a \\\"é\\\\😀\"");
	assert_escapes("a\n\t\033[", "a\\n\\t\\x1b[", "\"a\\u000a\\u0009\\u001b[\"");
	assert_escapes("\xc2\x9b", "\\xc2\\x9b", "\"\\u009b\"");
	assert_escapes("\xe2\x80\xa8", "\\xe2\\x80\\xa8", "\"\\u2028\"");
}

TEST(malformed_utf8_is_spelled_out)
{
	assert_escapes("x\xe2\x82", "x\\xe2\\x82", "\"x\\ufffd\\ufffd\"");
	assert_escapes("\xc0\x8a", "\\xc0\\x8a", "\"\\ufffd\\ufffd\"");
	assert_escapes("\xed\xa0\x80", "\\xed\\xa0\\x80", "\"\\ufffd\\ufffd\\ufffd\"");
	assert_int_equal(text_decode("\xf4\x90\x80\x80", &(uint32_t){ 0 }), 0);
}

static void assert_shortens(const char *name, size_t width, const char *expected)
{
	scoped_buffer out = { 0 };

	assert_int_equal(columns_add(&out, name, width), strlen(expected));
	assert_string_equal(buffer_string(&out), expected);
}

TEST(template_arguments_go_before_the_middle)
{
	const char *name = "map<pair<first, second>>::find";

	assert_shortens(name, 30, name);
	assert_shortens(name, 29, "map<pair<..>>::find");
	assert_shortens(name, 18, "map<..>::find");
	assert_shortens(name, 12, "map...::find");
	assert_shortens("stream::operator<<", 12, "...perator<<");
	assert_shortens("libstream.so.6.0", 12, "lib...so.6.0");
}

TEST(scopes_go_before_a_functions_own_name)
{
	assert_shortens("<app::Queue as app::Pop>::pop_oldest", 17, "<a...::pop_oldest");
	assert_shortens("std::panicking::catch_unwind::<u8>", 24, "s...::catch_unwind::<..>");
}

TEST(any_name_fits_any_width)
{
	static const char *const pieces[] = { "a", "<", ">", "::", "é", "漢", "\n", "\xe2" };
	uint64_t seed = 0;

	for (int round = 0; round < 20000; round++) {
		scoped_buffer name = { 0 };
		scoped_buffer out = { 0 };
		size_t width = 3 + random_below(&seed, 30);

		for (size_t count = random_below(&seed, 30); count--;)
			buffer_text(&name, pieces[random_below(&seed, COUNT_OF(pieces))]);
		size_t used = columns_add(&out, buffer_string(&name), width);

		assert_in_range(used, 0, width);
		/* Half a character would be escaped here, and so be wider. */
		assert_int_equal(columns_of(buffer_string(&out)), used);
	}
}

#define assert_reads(number, expected)                       \
	do {                                                 \
		struct number_text written = number;         \
		assert_string_equal(written.text, expected); \
	} while (0)

TEST(numbers)
{
	assert_reads(grouped(0), "0");
	assert_reads(grouped(999), "999");
	assert_reads(grouped(UINT64_MAX), "18,446,744,073,709,551,615");
	assert_reads(duration_text(1500000), "1.5 ms");
	assert_reads(duration_text(2500000000), "2.50 s");
	assert_reads(size_text(1500), "1.5 kB");
	assert_reads(size_text(2500000), "2.5 MB");
	assert_reads(share_text(0, 0), "0.00%");
	assert_reads(share_text(1, 1000000), "<0.01%");
	assert_reads(share_text(1, 3), "33.33%");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(control_characters_are_spelled_out),
		cmocka_unit_test(malformed_utf8_is_spelled_out),
		cmocka_unit_test(template_arguments_go_before_the_middle),
		cmocka_unit_test(scopes_go_before_a_functions_own_name),
		cmocka_unit_test(any_name_fits_any_width),
		cmocka_unit_test(numbers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
