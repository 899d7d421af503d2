// SPDX-License-Identifier: GPL-2.0-only
/* Lowered expressions give what the C compiler does, and a script's spelling changes nothing. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "script/codegen.h"

/* It needs the headers above. */
#include <cmocka.h>

/* The point is to compare precedences, so the expressions have no more brackets than C needs. */
#pragma GCC diagnostic ignored "-Wparentheses"

static struct rules rules;
static s64 args[MAX_ARGS], globals[MAX_GLOBALS], locals[MAX_LOCALS];

static void lower(const char *text, struct rules *out)
{
	AUTO(script_free) struct script *script = NULL;

	memset(out, 0, sizeof(*out));
	assert_int_equal(script_parse("test", text, strlen(text), &script), 0);

	struct codegen codegen = { script, out };
	const struct action *action = script->actions;

	assert_int_equal(codegen_window(&codegen, NULL), 0);
	assert_int_equal(codegen_hook(&codegen, script->windows[0].open.predicate, NULL, NULL,
				      &out->hooks[0].routine),
			 0);
	if (action)
		assert_int_equal(codegen_hook(&codegen, action->event.predicate, action->statements,
					      NULL, &out->hooks[1].routine),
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

	s64 value = run(rules.windows[0].notes[0].routine);

	if (value != expected)
		fail_msg("%s gave %" PRId64 ", not %" PRId64, expression, value, expected);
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
	AS_IN_C(((char **)arg1)[1][2]);
	expect("str(*(arg1 + 8)) == \"name\"", 1);
	expect("\"nam\" != str(((char **)arg1)[1])", 1);
}

static void an_int_that_holds_minus_one_is_negative(void **state)
{
	arg0 = UINT32_MAX;
	expect("arg0 < 0", 1);
	expect("arg0 == -1", 1);
	expect("arg0 > 100", 0);
	expect("arg0 + 1", 0);
	expect("arg0 == 0xffffffff", 1);
	expect("(u64)arg0 > 100", 1);
	arg0 = 0x80000000;
	expect("arg0 < 0", 1);
	expect("arg0 > 65536", 1); /* a size of 2 GiB */
	arg0 = 0x1ffffffff;
	expect("arg0 < 0", 0);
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
	assert_true(rules.windows[0].keep && rules.hooks[0].routine);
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
		cmocka_unit_test(operators_are_those_of_c),
		cmocka_unit_test(memory_is_read_by_type),
		cmocka_unit_test(an_int_that_holds_minus_one_is_negative),
		cmocka_unit_test(times_are_nanoseconds),
		cmocka_unit_test(statements_run_in_order_if_the_predicate_holds),
		cmocka_unit_test(spelling_changes_no_rule),
		cmocka_unit_test(probes_split_at_single_colons),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
