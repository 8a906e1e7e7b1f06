/* Demangling, and the limits that keep a hostile name harmless. */
#include <signal.h>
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

/* From clang 19 with -std=c++23. */
TEST(current_cxx)
{
	assert_demangles("_ZNW4shopW4cart1S1fEv", "S@shop.cart::f");
	assert_demangles("_ZN4shop2tyIDF16_EEvv", "shop::ty<_Float16>");
	if (!HAS_LLVM)
		skip_because("this machine has no LLVM 18 or later");
	assert_demangles("_ZN4shop6repeatITnDaLi3EEEvv", "shop::repeat<3>");
	assert_demangles("_ZN4shop5totalITkNS_6NumberEiEEvT_.cold", "shop::total<int>");
	assert_demangles("_ZN4shop7averageIlQ6NumberIT_EEEvS1_", "shop::average<long>");
	assert_demangles("_ZN4shop4manyITpTkNS_6NumberEJilEEEvDpT_", "shop::many<int, long>");
	assert_demangles("_ZNH4shop4Cart3getIRS0_EEiOT_", "shop::Cart::get<shop::Cart&>");
	assert_demangles("_ZN4shop2tyIDB9_EEvv", "shop::ty<_BitInt(9)>");
	assert_demangles("_RINvC1a1fKn80000000000000000_E", "a::f::<0x80000000000000000>");
}

TEST(other_languages)
{
	static const char *const names[][2] = {
		{ "_D4shop4cart4Cart5totalMxFiZ5innerMFNaNbNiNfiZi", "shop.cart.Cart.total.inner" },
		{ "_D4shop4cart__T5twiceTiZQjFNaNbNiNfiZi", "shop.cart.twice!(int).twice" },
		{ "_D3std5range10primitives__T4saveTiZQiFNaNbNdNiNfNkMANgiZQf",
		  "std.range.primitives.save!(int).save" },
		{ "_DTi16_D4shop3sumMxFZi", "non-virtual thunk to shop.sum" },
		{ "camlShop__checkout_123", "Shop.checkout" },
		{ "camlStdlib__List.fold_left_380", "Stdlib.List.fold_left" },
		{ "camlStdlib__List__fold_left2_317", "Stdlib.List.fold_left2" },
		{ "camlShop__$2b$21_271", "Shop.+!" },
		{ "camlShop__my__fn_89", "Shop.my__fn" },
		{ "camlShop__fun_179", "Shop.fun_179" },
		{ "camlShop__entry", "Shop.entry" },
		{ "containerszm0zi6_DataziMapziInternal_link_info", "Data.Map.Internal.link" },
		{ "Main_zdwzpzn_info", "Main.$w+!" },
		{ "ghczmprim_GHCziTuple_Z2T_con_info", "GHC.Tuple.(,)" },
		{ "(Haskell)Main_z3bbU_info", "Main.\u03bb" },
		{ "__shop_MOD_check_out.constprop.0", "shop::check_out" },
		{ "__shop.impl_MOD_priv", "shop::impl::priv" },
		{ "_QMshopFcheck_outPinner", "shop::check_out::inner" },
		{ "_QPext", "ext" },
		{ "P$PP_$$_LOC$SHORTSTRING", "PP.LOC" },
		{ "SHOP$_$TCART_$__$$_TOTAL$LONGINT$$LONGINT", "SHOP.TCART.TOTAL" },
		{ "SHOP$_$TCART_$_TOTAL$LONGINT$$LONGINT_$$_DEEP", "SHOP.TCART.TOTAL.DEEP" },
		{ "_i_Cart__addItem_with_", "-[Cart addItem:with:]" },
		{ "_c_Cart_Extra_make_one", "+[Cart(Extra) make_one]" },
		{ "_i_Cart___hidden", "-[Cart _hidden]" },
		{ "(Ada)shop__check_out__B_1__inner.2", "shop.check_out.inner" },
		{ "(Ada)shop__cartIP", "shop.cartIP" },
		{ "(Ada)aSO__bSO__cSO__dSO", "aSO.bSO.cSO.dSO" },
		{ "(gccgo)main.gr_u00f6_u00dfe", "main.gr\u00f6\u00dfe" },
		{ "(Nim)dollar___systemZdollars_u3", "dollars.dollar" },
		{ "(COBOL)CHECK__OUT_", "CHECK-OUT" },
	};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		assert_demangles(names[i][0], names[i][1]);
}

TEST(c_that_looks_mangled_stays)
{
	static const char *const names[] = {
		"foo__bar", "caml_apply2",  "camlZip_deflate_2", "camlZip__open", "_Dump",
		"_DT_x",    "_Quit",	    "_QPush_X",		 "__BN_MOD_exp",  "_i_am_c",
		"_c_Exit",  "Get_cpu_info", "my_Frame_size_info"
	};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		assert_demangles(names[i], names[i]);
}

TEST(twins_are_sorted_and_listed_once)
{
	assert_demangles("_ZN1B1fEv or _ZN1A1fEl or _ZN1A1fEi.isra.0", "A::f or B::f");
	assert_demangles("_ZN1A1fEl or _ZN1A1fEi", "A::f");
	assert_demangles("main.F[struct { A int \"z or a\" }]",
			 "main.F[struct { A int \"z or a\" }]");
}

TEST(names_from_text)
{
	static const char *const names[][2] = {
		{ "_$LT$shop..Cart$u20$as$u20$core..fmt..Display$GT$::fmt::h5d1c09e7a3b2f468",
		  "<shop::Cart as core::fmt::Display>::fmt" },
		{ "shop::main::_$u7b$$u7b$closure$u7d$$u7d$::h93b07c1de2f4a856",
		  "shop::main::{{closure}}" },
		{ "_ZN3BoxIiE3getEv", "Box<int>::get" },
		{ "camlShop__checkout_123", "Shop.checkout" },
		{ "shop::hash", "shop::hash" },
		{ "load (@scope/a.js)", "load (@scope/a.js)" },
		{ "z or a", "z or a" },
	};

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		scoped_buffer out = { 0 };

		demangle_text(names[i][0], &out);
		assert_string_equal(buffer_string(&out), names[i][1]);
	}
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

TEST(nested_local_names_do_not_overflow_the_stack)
{
	for (size_t length = 4 * KIB; length <= 16 * KIB; length += KIB) {
		scoped_buffer symbol = { 0 };

		buffer_char(&symbol, '_');
		buffer_fill(&symbol, 'Z', length - 1);
		assert_demangles(buffer_string(&symbol), buffer_string(&symbol));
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

TEST(exponential_work_without_output_is_given_up)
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

static void assert_stays(const char *symbol)
{
	assert_demangles(symbol, symbol);
}

/* Of D: the distance to an earlier type, in base 26. */
static void add_reference(struct buffer *symbol, size_t place)
{
	size_t distance = symbol->size - place;

	buffer_printf(symbol, "Q%c", (char)('a' + distance));
}

TEST(every_library_is_stopped_also_with_signals_blocked)
{
	scoped_buffer d = { 0 };
	scoped_buffer current = { 0 };
	sigset_t all, old, after;

	sigfillset(&all);
	sigdelset(&all, SIGXCPU);
	sigprocmask(SIG_SETMASK, &all, &old);
	assert_stays("_ZZ1fIJiiiiiiiiEJEEvDpMT_DpMT_DpMT_DpMT_DpMT_DpMMMMMMMMMMMMMMMMMM1BS5_S6_S7_"
		     "S8_S9_SA_SB_SC_SD_SE_SF_SG_SH_SI_SJ_SK_SL_T0_E1x");
	buffer_text(&current, "_Z1fITnDaLi3E1PIiiE");
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		buffer_printf(&current, "S0_IS%c_S%c_E", *digit, *digit);
	buffer_text(&current, "Evv");
	assert_stays(buffer_string(&current));
	buffer_text(&d, "_D1fFHii");
	for (size_t i = 0, last = strlen("_D1fF"); i < 60; i++) {
		size_t next = d.size;

		buffer_char(&d, 'H');
		add_reference(&d, last);
		add_reference(&d, last);
		last = next;
	}
	buffer_text(&d, "Zv");
	assert_stays(buffer_string(&d));
	sigprocmask(SIG_SETMASK, &old, &after);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		assert_true(sigismember(&after, number));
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
		cmocka_unit_test(current_cxx),
		cmocka_unit_test(other_languages),
		cmocka_unit_test(c_that_looks_mangled_stays),
		cmocka_unit_test(twins_are_sorted_and_listed_once),
		cmocka_unit_test(names_from_text),
		cmocka_unit_test(every_library_is_stopped_also_with_signals_blocked),
		cmocka_unit_test(what_is_malformed_stays),
		cmocka_unit_test(a_name_of_several_kilobytes),
		cmocka_unit_test(deep_nesting_does_not_overflow_the_stack),
		cmocka_unit_test(nested_local_names_do_not_overflow_the_stack),
		cmocka_unit_test(exponential_output_is_given_up),
		cmocka_unit_test(exponential_work_without_output_is_given_up),
		cmocka_unit_test(the_longest_name_that_is_demangled),
		cmocka_unit_test(countless_lifetimes_are_given_up),
	};

	/* A name that is not given up would take days. */
	setrlimit(RLIMIT_CPU, &(struct rlimit){ 20, 20 });
	return cmocka_run_group_tests(tests, NULL, NULL);
}
