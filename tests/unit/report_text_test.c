// SPDX-License-Identifier: GPL-2.0-only
/* Numbers against printf, escaped and shortened names, and the protocol buffer encoding. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "export/protobuf.h"
#include "output/escape.h"
#include "output/number.h"

#include <cmocka.h>

static void expect_printed(char *(*print)(char *, u64), u64 value, const char *expected)
{
	char text[NUMBER_SIZE + 1];

	*print(text, value) = '\0';
	assert_string_equal(text, expected);
}

static void expect_like_printf(u64 value)
{
	char text[NUMBER_SIZE];

	sprintf(text, "%" PRIu64, value);
	expect_printed(print_decimal, value, text);
	sprintf(text, "%" PRIx64, value);
	expect_printed(print_hex, value, text);
	sprintf(text, "%016" PRIx64, value);
	expect_printed(print_hex16, value, text);
	sprintf(text, "%" PRIu64 ".%09" PRIu64, value / 1000000000, value % 1000000000);
	expect_printed(print_timestamp, value, text);
}

static void numbers_equal_printfs(void **state)
{
	u64 random = 1;

	for (u64 power = 1, i = 0; i < 20; i++, power *= 10) {
		expect_like_printf(power - 1);
		expect_like_printf(power);
	}
	expect_like_printf(UINT64_MAX);
	for (int i = 0; i < 100000; i++) {
		random = random * 6364136223846793005 + 1442695040888963407;
		expect_like_printf(random >> i % 64);
	}
}

static void durations_round_to_three_digits(void **state)
{
	static const struct {
		u64 ns;
		const char *text;
	} cases[] = {
		{ 0, "0 ns" },
		{ 999, "999 ns" },
		{ 1000, "1.00 µs" },
		{ 9994, "9.99 µs" },
		{ 9995, "10.0 µs" },
		{ 999499, "999 µs" },
		{ 999500, "1.00 ms" },
		{ 3414999, "3.41 ms" },
		{ 99949999999, "99.9 s" },
		{ 99950000000, "100 s" },
		{ UINT64_MAX, "18446744074 s" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		expect_printed(print_duration, cases[i].ns, cases[i].text);
	expect_printed(print_grouped, 999, "999");
	expect_printed(print_grouped, UINT64_MAX, "18,446,744,073,709,551,615");
}

static void names_stay_text(void **state)
{
	static const struct {
		enum escaping escaping;
		const char *name, *escaped;
	} cases[] = {
		{ ESCAPE_TEXT, "größe \"a\";", "größe \"a\";" },
		{ ESCAPE_TEXT, "\033[2J\n\x7f", "\\x1b[2J\\x0a\\x7f" },
		{ ESCAPE_TEXT, "\xc2\x9b", "\\u009b" },
		{ ESCAPE_TEXT, "\xc0\xaf\xed\xa0\x80\xe2\x82",
		  "\\xc0\\xaf\\xed\\xa0\\x80\\xe2\\x82" },
		{ ESCAPE_FOLDED, "a;b c", "a\\x3bb c" },
		{ ESCAPE_JSON, "\"\\\n\xff", "\\\"\\\\\\u000a\\\\xff" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		SCOPED(byte_vec_fini) byte_vec text = { 0 };

		assert_int_equal(append_escaped(&text, cases[i].name, cases[i].escaping), 0);
		assert_int_equal(vec_push(&text, '\0'), 0);
		assert_string_equal((char *)text.at, cases[i].escaped);
	}
}

static void long_message_moves_up_for_its_length(void **state)
{
	static const u8 head[] = { 0x0a, 0xce, 0x01, 0x08, 0x96, 0x01, 0x12, 0xc8, 0x01, 'x' };
	struct protobuf message = { 0 };
	char text[200];
	size_t begun = protobuf_begin(&message, 1);

	memset(text, 'x', sizeof(text));
	protobuf_uint(&message, 1, 150);
	protobuf_bytes(&message, 2, text, sizeof(text));
	protobuf_end(&message, begun);
	assert_int_equal(message.bytes.len, 209);
	assert_memory_equal(message.bytes.at, head, sizeof(head));
	vec_fini(&message.bytes);
}

static void long_names_lose_their_innermost_arguments_first(void **state)
{
#define LONG "a_name_that_is_fifty_characters_long_all_by_itself"
	static const char *const cases[][2] = {
		{ "std::vector<int>::push_back", "std::vector<int>::push_back" },
		{ "std::map<int, Box<" LONG ", " LONG ">>::find", "std::map<int, Box<…>>::find" },
		{ "sort<" LONG ", " LONG ">", "sort<…>" },
		{ "Out<" LONG ", " LONG ">::operator<<", "Out<…>::operator<<" },
		{ "Ptr<" LONG ", " LONG ">::operator->", "Ptr<…>::operator->" },
		{ "<app::Queue<" LONG ", " LONG "> as core::ops::Drop>::drop",
		  "<app::Queue<…> as core::ops::Drop>::drop" },
		{ "drop_in_place::<fn(" LONG ") -> " LONG ">", "drop_in_place::<…>" },
		{ LONG LONG LONG "::run", "a_name_that_is_fifty_characters_long_all…"
					  "ong_all_by_itself" LONG "::run" },
	};
	char text[SHORT_NAME_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(name_shorten(cases[i][0], text), cases[i][1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_equal_printfs),
		cmocka_unit_test(durations_round_to_three_digits),
		cmocka_unit_test(names_stay_text),
		cmocka_unit_test(long_names_lose_their_innermost_arguments_first),
		cmocka_unit_test(long_message_moves_up_for_its_length),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
