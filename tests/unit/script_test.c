// SPDX-License-Identifier: GPL-2.0-only
/* Lowered expressions give what the C compiler does, and a script's spelling changes nothing. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "script/codegen.h"
#include "script/script.h"

/* It needs the headers above. */
#include <cmocka.h>

/* The point is to compare precedences, so the expressions have no more brackets than C needs. */
#pragma GCC diagnostic ignored "-Wparentheses"

static struct rules rules;
static struct probe_values probe;
static bool has_retval;
static s64 retval, args[MAX_ARGS], globals[MAX_GLOBALS], locals[MAX_LOCALS];

#define JUDGING rules.judgings[rules.windows[0].judging]

static void lower(const char *text, struct rules *out)
{
	AUTO(script_free) struct script *script = NULL;

	memset(out, 0, sizeof(*out));
	assert_int_equal(script_parse("test", text, strlen(text), &script), 0);

	SCOPED(codegen_fini) struct codegen codegen = { script, out };
	const struct action *action = script->actions;

	codegen_window(&codegen);
	assert_int_equal(codegen_judging(&codegen, 0, &probe, &out->windows[0].judging), 0);
	assert_int_equal(codegen_hook(&codegen, script->windows[0].open.predicate, NULL, &probe,
				      &out->hooks[0].routine),
			 0);
	if (action)
		assert_int_equal(codegen_hook(&codegen, action->event.predicate, action->statements,
					      &probe, &out->hooks[1].routine),
				 0);
}

/* What follows is bpf/rules.h, read as a specification. */
#define EITHER_SIGN(operator) \
	(op->is_signed ? (u64)((s64)left operator(s64) right) : left operator right)

static u64 binary(const struct op *op, u64 left, u64 right)
{
	switch (op->code) {
	case OP_DIV:
		return right ? EITHER_SIGN(/) : 0;
	case OP_MOD:
		return right ? EITHER_SIGN(%) : 0;
	case OP_SHL:
		return left << right;
	case OP_SHR:
		return EITHER_SIGN(>>);
	default:
		return (u64[]){
			[OP_ADD] = left + right,  [OP_SUB] = left - right,
			[OP_MUL] = left * right,  [OP_AND] = left & right,
			[OP_OR] = left | right,	  [OP_XOR] = left ^ right,
			[OP_EQ] = left == right,  [OP_NE] = left != right,
			[OP_LT] = EITHER_SIGN(<), [OP_LE] = EITHER_SIGN(<=),
			[OP_GT] = EITHER_SIGN(>), [OP_GE] = EITHER_SIGN(>=),
		}[op->code];
	}
}

static u64 unary(const struct op *op, u64 value)
{
	const char *address = value ? (const char *)value : "\0\0\0\0\0\0\0";
	u64 loaded = 0;

	switch (op->code) {
	case OP_LOAD:
		memcpy(&loaded, address, op->size);
		return loaded;
	case OP_STR_IS:
		return !strcmp(address, rules.strings[op->index]);
	case OP_SET_GLOBAL:
		return globals[op->index] = value;
	case OP_ADD_GLOBAL:
		return globals[op->index] += value;
	case OP_SET_LOCAL:
		return locals[op->index] = value;
	default:
		return (u64[]){ [OP_CAST] = value,
				[OP_NEG] = -value,
				[OP_NOT] = !value,
				[OP_INVERT] = ~value }[op->code];
	}
}

static u64 pushed(const struct op *op)
{
	if (op->code == OP_CONST)
		return op->imm;
	if (op->code == OP_RETVAL || op->code == OP_HAS_RETVAL)
		return op->code == OP_RETVAL ? retval : has_retval;
	return (op->code == OP_ARG ? args : op->code == OP_GLOBAL ? globals : locals)[op->index];
}

static s64 run(u32 pc)
{
	u64 stack[MAX_STACK + 1] = { 0 }, *top = stack;

	while (rules.ops[pc].code != OP_END) {
		const struct op *op = &rules.ops[pc++];
		int spare_bits = (64 - 8 * op->size) % 64;

		if (op->code >= OP_ADD) {
			u64 right = op->immediate ? (u64)op->imm : *top--;

			*top = binary(op, *top, right);
		} else if (op->code < OP_LOAD) {
			*++top = pushed(op);
		} else if (op->code < OP_POP) {
			*top = unary(op, *top);
		} else if (op->code == OP_JUMP || (!*top-- && op->code == OP_JUMP_IF_ZERO)) {
			pc = op->index;
		}
		*top <<= spare_bits;
		*top = op->is_signed ? (u64)((s64)*top >> spare_bits) : *top >> spare_bits;
	}
	assert_ptr_equal(top, stack + 1);
	return *top;
}

static void expect(const char *expression, s64 expected)
{
	char text[512];

	snprintf(text, sizeof(text), "window { open f; for 1s; note x = %s }", expression);
	lower(text, &rules);

	s64 value = run(JUDGING.notes[0].routine);

	if (value != expected)
		fail_msg("%s gave %" PRId64 ", not %" PRId64, expression, value, expected);
}

static void expect_verdict(const char *expression, s64 expected)
{
	char text[512];

	snprintf(text, sizeof(text), "window { open f; close return; keep %s }", expression);
	lower(text, &rules);

	s64 verdict = run(JUDGING.keep);

	if (verdict != expected)
		fail_msg("%s gave %" PRId64 ", not %" PRId64 ", for %" PRIx64 ", %" PRIx64,
			 expression, verdict, expected, args[0], args[1]);
}

static void set_types(struct value_type type)
{
	for (int i = 0; i < SIGNATURE_VALUES; i++)
		probe.signature.values[i] = type;
}

static int use_longs(void **state)
{
	set_types(declared_type(8, true));
	return 0;
}

#define arg0 args[0]
#define arg1 args[1]
#define arg2 args[2]
#define AS_IN_C(expression) expect(#expression, (s64)(expression))

static void operators_are_those_of_c(void **state)
{
	static const s64 values[] = { 1, -1, 2, 7, -13, 255, 65536, -(1LL << 35), 1LL << 33 };
	const size_t len = ARRAY_SIZE(values);

	for (size_t i = 0; i < len * len; i++) {
		arg0 = values[i % len];
		arg1 = values[i / len];
		arg2 = i % 5;
		AS_IN_C(arg0 + arg1 * arg2 - 3);
		AS_IN_C(arg0 - arg1 - arg2);
		AS_IN_C(arg0 / arg1 * 2 + arg0 % arg1);
		AS_IN_C(arg0 >> arg2 + 1);
		AS_IN_C(1 + 2 << arg2 | arg0 & arg1 ^ 0x55);
		AS_IN_C(arg0 < arg1 == arg2 >= 2);
		AS_IN_C(3 < arg0 != 7 >= arg1);
		AS_IN_C(arg0 & 1 == arg2);
		AS_IN_C(arg2 && arg0 > 1 || !arg2 && arg1 <= -1);
		AS_IN_C(arg2 || arg0);
		AS_IN_C(arg2 == 1 ? arg0 : arg2 == 2 ? -arg1 : ~arg1);
		AS_IN_C(-arg0 - -arg1 + +arg2);
		AS_IN_C((u64)arg0 / 3 > (u64)arg1 >> 1);
		AS_IN_C((u8)arg0 + (short)arg1 + (int8_t)(arg0 + 128));
		AS_IN_C((unsigned int)arg0);
		AS_IN_C('a' + 010 + 0x1F * arg2);
	}
}

static void memory_is_read_by_type(void **state)
{
	s32 words[] = { 10, -20, 30, -40 };
	void *pointers[] = { words, "name" };

	arg0 = (s64)words;
	arg1 = (s64)pointers;
	arg2 = 3;
	AS_IN_C(*(u32 *)(arg0 + 4));
	AS_IN_C(*(int *)(arg0 + 4));
	AS_IN_C(*((s32 *)arg0 + 2));
	AS_IN_C(((const int *)arg0)[arg2]);
	AS_IN_C(*(u8 *)(arg0 + 4));
	AS_IN_C(**(int **)arg1);
	AS_IN_C(*(short unsigned int *)arg0);
	AS_IN_C(((char **)arg1)[1][2]);
	expect("str(*(arg1 + 8)) == \"name\"", 1);
	expect("\"nam\" != str(((char **)arg1)[1])", 1);
}

static void declared_types_decide(void **state)
{
	set_types(declared_type(4, true));
	arg0 = 0x12345678ffffffff;
	expect("arg0", -1);
	expect("arg0 + 1", 0);
	expect_verdict("arg0 < 0 && arg0 == -1 && arg0 == 0xffffffff", MATCH_CERTAIN);
	expect_verdict("arg0 > 100", 0);
	expect("arg0 >> 28", 15);
	expect("(u64)arg0", arg0);

	set_types(declared_type(4, false));
	expect("arg0", UINT32_MAX);
	expect_verdict("arg0 > 100 && arg0 == -1", MATCH_CERTAIN);

	set_types(declared_type(8, false));
	arg0 = -2;
	arg1 = 3;
	expect_verdict("arg0 > 100 && arg0 + 1 > arg1 && arg0 / 2 > 100", MATCH_CERTAIN);
	expect_verdict("arg0 > -4096 && arg0 == -2", MATCH_CERTAIN);
	expect_verdict("arg1 - 10 < 0 && arg1 > -1", MATCH_CERTAIN);
	expect("arg0 >> 63", 1);
	assert_int_equal(JUDGING.notes[0].kind, NOTE_IS_UNSIGNED);

	probe.signature.values[2] = declared_type(1, true);
	arg2 = 0xff;
	expect_verdict("arg0 > arg2 && arg1 > arg2 && arg2 < arg0 && arg2 <= arg1", MATCH_CERTAIN);
	expect_verdict("arg0 <= arg2 || arg2 >= arg1", 0);
}

/* The numbers that a register of unknown type may stand for. */
static __int128 number_in(s64 bits, bool is_signed)
{
	if (!is_signed)
		return (u64)bits;
	return (u64)bits >> 32 ? bits : (s32)bits;
}

/* Compares with the C compiler's answers, for the numbers `a` and `b` under every reading. */
#define UNDER_EACH_READING(text, in_c)                                                           \
	({                                                                                       \
		int matches = 0;                                                                 \
		for (int signs = 0; signs < 4; signs++) {                                        \
			__int128 a = number_in(arg0, signs & 1), b = number_in(arg1, signs & 2); \
			matches += (in_c);                                                       \
		}                                                                                \
		expect_verdict(text, matches == 4 ? MATCH_CERTAIN :                              \
				     matches	  ? MATCH_AMBIGUOUS :                            \
						    0);                                               \
	})

static void either_reading_of_an_unknown_type_matches_and_is_marked(void **state)
{
	static const s64 values[] = {
		0, 3, 200, INT32_MAX, 3000000000, UINT32_MAX, 5000000000, -7
	};
	const size_t len = ARRAY_SIZE(values);

	set_types((struct value_type){ 0 });
	for (size_t i = 0; i < len * len; i++) {
		arg0 = values[i % len];
		arg1 = values[i / len];
		UNDER_EACH_READING("arg0 > 100 && arg1 < 0", a > 100 && b < 0);
		/* No one reading satisfies both. NOLINTNEXTLINE(misc-redundant-expression) */
		UNDER_EACH_READING("arg0 > 100 && arg0 < 0 || !arg1", a > 100 && a < 0 || !b);
		UNDER_EACH_READING("arg0 >= 0 || arg0 < 0 && arg1", a >= 0 || a < 0 && b);
		UNDER_EACH_READING("!(arg0 < 5 || arg1 > 5 && arg0 > 9)",
				   !(a < 5 || b > 5 && a > 9));
		UNDER_EACH_READING("arg0 < 0 ? arg1 > 9 : arg0 < 9", a < 0 ? b > 9 : a < 9);
		UNDER_EACH_READING("arg0 == -1 || arg1 == 3", a == -1 || b == 3);
		UNDER_EACH_READING("arg0 == 0xffffffff && arg1", arg0 == UINT32_MAX && b && a);
		UNDER_EACH_READING("(int)arg0 < 0 && arg1 & 4", (s32)a < 0 && b & 4);
		if (arg0 >= 0 || arg1 >= 0)
			UNDER_EACH_READING("arg0 < arg1", a < b);
	}
}

static void a_note_of_an_unknown_type_is_the_register(void **state)
{
	const struct note_rule *note = &JUDGING.notes[0];

	arg0 = 0x1fffffffe;
	set_types((struct value_type){ 0 });
	expect("arg0", arg0);
	assert_true(note->kind == NOTE_IS_AMBIGUOUS && !note->size && !note->uses_retval);
	set_types((struct value_type){ readings_of_size(4) });
	expect("arg0", 0xfffffffe);
	assert_true(note->kind == NOTE_IS_AMBIGUOUS && note->size == 4);
	lower("window { open f; close return; note x = (int)retval + 1 }", &rules);
	assert_true(note->kind == NOTE_IS_SIGNED && note->uses_retval);
}

static void an_unknown_retval_is_neither_true_nor_false(void **state)
{
	static const struct {
		const char *keep;
		bool if_zero, if_unknown;
	} cases[] = {
		{ "retval == 0", true, false },
		{ "!retval", true, false },
		{ "!(retval < 0)", true, false },
		{ "retval + 1", true, false },
		{ "retval == 0 || retval != 0", true, false },
		{ "retval || arg0", true, true },
		{ "arg0 || retval", true, true },
		{ "!retval && arg0", true, false },
		{ "!(retval && !arg0)", true, true },
		{ "!(retval || !arg0)", true, false },
		{ "retval ? !arg0 : arg0", true, false },
		{ "arg0 ? 5 : retval", true, true },
		{ "retval", false, false },
	};

	arg0 = 1;
	retval = 0;
	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		has_retval = i % 2;
		expect_verdict(cases[i / 2].keep,
			       has_retval ? cases[i / 2].if_zero : cases[i / 2].if_unknown);
	}
}

static void a_rule_says_whether_it_awaits_the_end_of_the_call(void **state)
{
	static const struct {
		const char *clauses;
		u64 timeout_ns;
		bool awaits_end, closes_on_return;
	} cases[] = {
		{ "open f; close return", DEFAULT_TIMEOUT_NS, false, true },
		{ "open f; close return; timeout 10s", DEFAULT_TIMEOUT_NS, false, true },
		{ "open f; close return; keep duration > 1s", DEFAULT_TIMEOUT_NS, true, true },
		{ "open f; for 7ns; timeout 9ns", 7, false, false },
		{ "at f; before 1ms", 0, false, false },
		{ "at f; before 1ms; after 3ns", 3, false, false },
		{ "at f; before 1ms; keep retval", INT64_MAX, true, true },
		{ "at f; before 1ms; note t = duration", INT64_MAX, true, true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char text[128];

		snprintf(text, sizeof(text), "window { %s }", cases[i].clauses);
		lower(text, &rules);
		assert_int_equal(rules.windows[0].timeout_ns, cases[i].timeout_ns);
		assert_int_equal(rules.windows[0].awaits_end, cases[i].awaits_end);
		assert_int_equal(rules.windows[0].closes_on_return, cases[i].closes_on_return);
	}
}

static void times_are_nanoseconds(void **state)
{
	expect("2ms", 2000000);
	expect("2 ms", 2000000);
	expect("2us + 2µs + 2μs", 6000);
	expect("1.5s", 1500000000);
	expect("7ns", 7);
}

static void statements_run_in_order_if_the_predicate_holds(void **state)
{
	lower("on f /arg0 / 2 == 3/ { $a += arg0; $a++; @b = $a * 2; @b <<= 1; --$a; $c = @b }\n"
	      "window { open f; for 1s }",
	      &rules);
	arg0 = 5;
	run(rules.hooks[1].routine);
	assert_int_equal(globals[0], 0);
	arg0 = 7;
	run(rules.hooks[1].routine);
	assert_int_equal(globals[0], 7);
	assert_int_equal(locals[0], 32);
	assert_int_equal(globals[1], 32);
}

static void spelling_changes_no_rule(void **state)
{
	static const char *const spellings[] = {
		"window w {\r\n open f /arg0 == 1/\r\n close return\r\n keep duration > 2us\r\n}\r\n",
		"\xef\xbb\xbfwindow w {\n open f /arg0 == 1/\n close return\n keep duration > 2us\n}\n",
		"window\tw\t{\n\topen\tf\t/arg0\t==\t1/\n\tclose\treturn\n\tkeep\tduration>2\tus\n}",
		"window w{open f /arg0==1/;close return;keep duration>2µs}",
		"window w {\r open f /arg0 == 1/ # é\r close return // c\r keep duration >\r 2 us\r}",
		"window w { open f /arg0 == 1/; close return }\nall { keep duration > 0.002ms }",
	};
	static struct rules other;

	lower("window w {\n open f /arg0 == 1/\n close return\n keep duration > 2000ns\n}\n",
	      &rules);
	assert_true(JUDGING.keep && rules.hooks[0].routine);
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		lower(spellings[i], &other);
		assert_memory_equal(&rules, &other, sizeof(rules));
	}
}

static void probes_split_at_single_colons(void **state)
{
	static const struct {
		const char *text, *file, *name;
	} cases[] = {
		{ "app::Server::run", "", "app::Server::run" },
		{ "./a.out:app::run(int, char const*)", "./a.out", "app::run(int, char const*)" },
		{ "uprobe:\"/my dir/a:b\":f", "/my dir/a:b", "f" },
		{ "net/http.(*Server).Serve", "", "net/http.(*Server).Serve" },
		{ "<T as core::fmt::Debug>::fmt", "", "<T as core::fmt::Debug>::fmt" },
		{ "app::main::{{closure}}", "", "app::main::{{closure}}" },
		{ "Money::operator<", "", "Money::operator<" },
		{ "name[abi:cxx11]", "", "name[abi:cxx11]" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(script_free) struct script *script = NULL;
		char text[256];

		snprintf(text, sizeof(text), "window { open %s /arg0 > 1/; for 1s }",
			 cases[i].text);
		assert_int_equal(script_parse("test", text, strlen(text), &script), 0);
		assert_string_equal(script->windows[0].open.probes->file ?: "", cases[i].file);
		assert_string_equal(script->windows[0].open.probes->name, cases[i].name);
		assert_non_null(script->windows[0].open.predicate);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(operators_are_those_of_c, use_longs),
		cmocka_unit_test_setup(memory_is_read_by_type, use_longs),
		cmocka_unit_test_setup(declared_types_decide, use_longs),
		cmocka_unit_test_setup(either_reading_of_an_unknown_type_matches_and_is_marked,
				       use_longs),
		cmocka_unit_test_setup(a_note_of_an_unknown_type_is_the_register, use_longs),
		cmocka_unit_test_setup(an_unknown_retval_is_neither_true_nor_false, use_longs),
		cmocka_unit_test_setup(a_rule_says_whether_it_awaits_the_end_of_the_call,
				       use_longs),
		cmocka_unit_test_setup(times_are_nanoseconds, use_longs),
		cmocka_unit_test_setup(statements_run_in_order_if_the_predicate_holds, use_longs),
		cmocka_unit_test_setup(spelling_changes_no_rule, use_longs),
		cmocka_unit_test_setup(probes_split_at_single_colons, use_longs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
