// SPDX-License-Identifier: GPL-2.0-only
/* Names as written in source find their symbols, and misspelt ones find their neighbours. */
#include <setjmp.h>
#include <stdarg.h>

#include "probe/name.h"

/* It needs the headers above. */
#include <cmocka.h>

#define RUST_V0 "_RNvNtCs1234_7mycrate3foo3bar"
#define RUST_TRAIT "_ZN47_$LT$app..Point$u20$as$u20$core..fmt..Debug$GT$3fmt17h0123456789abcdefE"

static void source_names_match_symbols(void **state)
{
	static const struct {
		const char *pattern, *symbol;
		enum name_match match;
	} cases[] = {
		{ "f", "f", MATCH_WHOLE },
		{ "f", "ff", MATCH_NONE },
		{ "ff", "f", MATCH_NONE },
		{ "memcpy", "memcpy@@GLIBC_2.14", MATCH_WHOLE },
		{ "memcpy@GLIBC_2.2.5", "memcpy@@GLIBC_2.14", MATCH_NONE },
		{ "f", "f.isra.0", MATCH_CLONE },
		{ "f", "f.constprop.0.isra.0", MATCH_CLONE },
		{ "f", "f.part.0", MATCH_PART },
		{ "f", "f.llvm.12345", MATCH_WHOLE },
		{ "f", "f.isra.0.cold", MATCH_NONE },
		{ "f.isra.0", "f.isra.0", MATCH_WHOLE },
		{ "app::run", "_ZN3app3runEi", MATCH_WHOLE },
		{ "app::run", "_ZN3app3runEi.constprop.0", MATCH_CLONE },
		{ "app::run", "_ZN3app3runEi.cold", MATCH_NONE },
		{ "run", "_ZN3app3runEi", MATCH_NONE },
		{ "_ZN3app3runEi", "_ZN3app3runEi", MATCH_WHOLE },
		{ "app::run(int)", "_ZN3app3runEi", MATCH_WHOLE },
		{ "app::run(long)", "_ZN3app3runEi", MATCH_NONE },
		{ "app::run(char const *,int)", "_ZN3app3runEPKci", MATCH_WHOLE },
		{ "twice", "_Z5twiceIiET_S0_", MATCH_WHOLE },
		{ "twice<int>(int)", "_Z5twiceIiET_S0_", MATCH_WHOLE },
		{ "twice<long>", "_Z5twiceIiET_S0_", MATCH_NONE },
		{ "Box::get", "_ZN3BoxIiE3getEv", MATCH_WHOLE },
		{ "Box::operator<<", "_ZN3BoxIiElsEi", MATCH_WHOLE },
		{ "Box::operator<", "_ZN3BoxIiElsEi", MATCH_NONE },
		{ "Box::operator[]", "_ZN3BoxIiEixEi", MATCH_WHOLE },
		{ "Box::~Box", "_ZN3BoxD2Ev", MATCH_WHOLE },
		{ "std::allocator::allocator", "_ZNSaIcEC1Ev", MATCH_WHOLE },
		{ "std::vector::clear", "_ZNSt6vectorIiSaIiEE5clearEv", MATCH_WHOLE },
		{ "hidden", "_ZN12_GLOBAL__N_16hiddenEv", MATCH_WHOLE },
		{ "name", "_Z4nameB5cxx11v", MATCH_WHOLE },
		{ "app::parse", "_ZN3app5parse17h0123456789abcdefE", MATCH_WHOLE },
		{ "app::parse", "_ZN3app5parse17h0123456789abcdefE.llvm.99", MATCH_WHOLE },
		{ "mycrate::foo::bar", RUST_V0, MATCH_WHOLE },
		{ "app::widen", "_RINvCs1_3app5widenhEB2_", MATCH_WHOLE },
		{ "app::widen<u8>", "_RINvCs1_3app5widenhEB2_", MATCH_WHOLE },
		{ "app::widen::<u8>", "_RINvCs1_3app5widenhEB2_", MATCH_WHOLE },
		{ "app::widen<u32>", "_RINvCs1_3app5widenhEB2_", MATCH_NONE },
		{ "app::apply", "_RINvCs1_3app5applyFyEyEB2_", MATCH_WHOLE },
		{ "app::Bx::get", "_RNvMCs1_3appINtB2_2BxhE3getB2_", MATCH_WHOLE },
		{ "app::Bx<u8>::get", "_RNvMCs1_3appINtB2_2BxhE3getB2_", MATCH_WHOLE },
		{ "<app::Bx as app::Area>::area", "_RNvXs_Cs1_3appINtB4_2BxmENtB4_4Area4areaB4_",
		  MATCH_WHOLE },
		{ "runtime.f", "runtime.f.abi0", MATCH_WRAPPER },
		{ "main.(*Server).run", "main.(*Server).run", MATCH_WHOLE },
		{ "main.Map", "main.Map[go.shape.int_0]", MATCH_WHOLE },
		{ "main", "main.part", MATCH_NONE },
		{ "main", "main.part.0", MATCH_PART },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct name_sieve sieve;

		name_sieve_init(&sieve, cases[i].pattern);
		if (name_match(cases[i].pattern, false, cases[i].symbol) != cases[i].match)
			fail_msg("%s against %s", cases[i].pattern, cases[i].symbol);
		if (cases[i].match && !name_sieve_passes(&sieve, cases[i].symbol))
			fail_msg("the sieve of %s holds back %s", cases[i].pattern,
				 cases[i].symbol);
	}
	assert_int_equal(name_match("<app::Point as core::fmt::Debug>::fmt", false, RUST_TRAIT),
			 MATCH_WHOLE);
}

static void globs_see_source_names_and_no_cold_part(void **state)
{
	assert_true(name_match("handle_*", true, "handle_get"));
	assert_true(name_match("h?ndle*t", true, "handle_get.isra.0"));
	assert_true(name_match("*::run", true, "_ZN3app3runEi"));
	assert_true(name_match("_ZN3app*", true, "_ZN3app3runEi"));
	assert_false(name_match("handle_*", true, "handle_get.cold"));
	assert_false(name_match("*Request*", true, "_Z3runP7Request"));
	assert_false(name_match("a*b", true, "abc"));
}

static void the_sieve_spares_the_demangler(void **state)
{
	struct name_sieve sieve;

	name_sieve_init(&sieve, "app::run");
	assert_false(name_sieve_passes(&sieve, "_ZN3app4walkEi"));
	assert_false(name_sieve_passes(&sieve, "_ZN3lib3runEi"));
}

static void nearest_names_come_first(void **state)
{
	static const char *const symbols[] = { "main",
					       "my_handle_reqeust_log",
					       "handle_reply",
					       "_ZN3app14handle_requestEv",
					       "handle_requests",
					       "handle_request.cold" };
	struct suggestions near = { .wanted = "handle_reqeust" };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(symbols); i++)
		suggestions_offer(&near, symbols[i / 2]);
	assert_int_equal(near.len, 3);
	assert_string_equal(near.best[0].name, "app::handle_request");
	assert_string_equal(near.best[1].name, "handle_requests");
	assert_string_equal(near.best[2].name, "my_handle_reqeust_log");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(source_names_match_symbols),
		cmocka_unit_test(globs_see_source_names_and_no_cold_part),
		cmocka_unit_test(the_sieve_spares_the_demangler),
		cmocka_unit_test(nearest_names_come_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
