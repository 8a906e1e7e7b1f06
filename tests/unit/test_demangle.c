/* Demangling, and the limits that keep a hostile name harmless. */
#include <sys/resource.h>

#include "base/numbers.h"
#include "base/scoped.h"
#include "base/text.h"
#include "support/check.h"
#include "symbol/demangle.h"

static void assert_demangles(const char *symbol, const char *expected)
{
	scoped_buffer out = { 0 };

	buffer_char(&out, '>');
	demangle(symbol, &out);
	assert_string_equal(buffer_string(&out) + 1, expected);
}

TEST(c_and_cxx)
{
	assert_demangles("main", "main");
	assert_demangles("memcpy@@GLIBC_2.14", "memcpy");
	assert_demangles("helper.llvm.123456", "helper");
	assert_demangles("main.llvm.func1", "main.llvm.func1");
	assert_demangles("main.F[struct { A int \"@id\" }]", "main.F[struct { A int \"@id\" }]");
	assert_demangles("_ZN12_GLOBAL__N_14spinEv", "(anonymous namespace)::spin");
	assert_demangles("_ZN3BoxIiE3getEv@V1", "Box<int>::get");
	assert_demangles("_ZN3BoxIiE3getEv.cold", "Box<int>::get");
}

TEST(rust_in_both_manglings)
{
	assert_demangles("_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write");
	assert_demangles("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar");
}

TEST(what_is_malformed_stays)
{
	assert_demangles("", "");
	assert_demangles("@", "@");
	assert_demangles("_Z", "_Z");
	assert_demangles("_ZN3Box99short", "_ZN3Box99short");
	assert_demangles("_RNvNt", "_RNvNt");
}

TEST(a_name_of_several_kilobytes)
{
	scoped_buffer symbol = { 0 };
	scoped_buffer expected = { 0 };

	buffer_text(&symbol, "_ZN");
	for (int i = 0; i < 300; i++) {
		buffer_text(&symbol, "9namespace");
		buffer_text(&expected, "namespace::");
	}
	buffer_text(&symbol, "1fEv");
	buffer_text(&expected, "f");
	assert_demangles(buffer_string(&symbol), buffer_string(&expected));
}

TEST(deep_nesting_does_not_overflow_the_stack)
{
	for (size_t depth = 4000; depth <= 1024000; depth *= 2) {
		scoped_buffer symbol = { 0 };
		scoped_buffer expected = { 0 };
		scoped_buffer out = { 0 };

		buffer_text(&symbol, "_Z1fI");
		buffer_fill(&symbol, 'P', depth);
		buffer_text(&symbol, "iEvv");
		buffer_text(&expected, "f<int");
		buffer_fill(&expected, '*', depth);
		buffer_char(&expected, '>');
		demangle(buffer_string(&symbol), &out);
		/* Which it is depends on the demangler that gets furthest. */
		assert_true(same_string(buffer_string(&out), buffer_string(&symbol)) ||
			    same_string(buffer_string(&out), buffer_string(&expected)));
	}
}

/* Each argument is a pair of the one before it. */
static const char *doubling_name(struct buffer *symbol, int doublings)
{
	static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

	buffer_text(symbol, "_Z1fI1PIiiE");
	for (int i = 1; i <= doublings; i++)
		buffer_printf(symbol, "S0_IS%c_S%c_E", digits[i], digits[i]);
	buffer_text(symbol, "Evv");
	return buffer_string(symbol);
}

TEST(exponential_output_is_given_up)
{
	scoped_buffer small = { 0 };
	scoped_buffer huge = { 0 };
	const char *symbol = doubling_name(&huge, 35);

	assert_demangles(doubling_name(&small, 1), "f<P<int, int>, P<P<int, int>, P<int, int> > >");
	assert_demangles(symbol, symbol);
}

TEST(countless_lifetimes_are_given_up)
{
	const char *endless = "_RNvC1a1fINtC1a1fFGzzzzzzzzz_EuE";

	assert_demangles(endless, endless);
	assert_demangles("_RINvC1a1fFG0_EuE", "a::f::<for<'a, 'b> fn()>");
	assert_demangles("_RNvC1a12CFGBuilder_x", "a::CFGBuilder_x");
}

TEST(exponential_work_without_output_is_not_begun)
{
	scoped_buffer pack = { 0 };
	scoped_buffer conversion = { 0 };

	buffer_text(&pack, "_Z1fIDp1QI1PIiiE");
	for (const char *digit = "23456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		buffer_printf(&pack, "S1_IS%c_S%c_E", *digit, *digit);
	buffer_text(&pack, "EEvv");
	assert_demangles(buffer_string(&pack), buffer_string(&pack));
	buffer_text(&conversion, "_ZN1Acv");
	for (int i = 0; i < 60; i++)
		buffer_text(&conversion, "T_I");
	buffer_char(&conversion, 'i');
	buffer_fill(&conversion, 'E', 61);
	assert_demangles(buffer_string(&conversion), buffer_string(&conversion));
}

TEST(the_longest_name_that_is_demangled)
{
	for (size_t length = 16 * KIB; length <= 16 * KIB + 1; length++) {
		scoped_buffer symbol = { 0 };
		const size_t frame = strlen("_Z16376v");

		buffer_printf(&symbol, "_Z%zu", length - frame);
		buffer_fill(&symbol, 'x', length - frame);
		scoped_memory char *name = strdup(strchr(buffer_string(&symbol), 'x'));

		buffer_char(&symbol, 'v');
		assert_demangles(buffer_string(&symbol),
				 length == 16 * KIB ? name : buffer_string(&symbol));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(c_and_cxx),
		cmocka_unit_test(rust_in_both_manglings),
		cmocka_unit_test(what_is_malformed_stays),
		cmocka_unit_test(a_name_of_several_kilobytes),
		cmocka_unit_test(deep_nesting_does_not_overflow_the_stack),
		cmocka_unit_test(exponential_output_is_given_up),
		cmocka_unit_test(exponential_work_without_output_is_not_begun),
		cmocka_unit_test(the_longest_name_that_is_demangled),
		cmocka_unit_test(countless_lifetimes_are_given_up),
	};

	/* A name that is not given up would take days. */
	setrlimit(RLIMIT_CPU, &(struct rlimit){ 20, 20 });
	return cmocka_run_group_tests(tests, NULL, NULL);
}
