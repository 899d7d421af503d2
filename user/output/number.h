/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Numbers as text, without printf, which would take most of the time of `show` and `dump`.
 * The print_ functions write at @to, with no NUL, and return the end. They may scribble on up to
 * NUMBER_SIZE bytes.
 */
#pragma once

#include "output/writer.h"

#define NUMBER_SIZE 40

static inline char *print_hex8(char *to, u32 value)
{
	u64 digits = value;

	digits = (digits | digits << 16) & 0x0000ffff0000ffff;
	digits = (digits | digits << 8) & 0x00ff00ff00ff00ff;
	digits = (digits | digits << 4) & 0x0f0f0f0f0f0f0f0f;
	digits += 0x3030303030303030 +
		  (((digits + 0x0606060606060606) >> 4) & 0x0101010101010101) * ('a' - '0' - 10);
	digits = htobe64(digits);
	return mempcpy(to, &digits, sizeof(digits));
}

/* Exactly 16 digits. */
static inline char *print_hex16(char *to, u64 value)
{
	return print_hex8(print_hex8(to, value >> 32), value);
}

/* No prefix and no leading zeros. */
static inline char *print_hex(char *to, u64 value)
{
	int zeros = __builtin_clzll(value | 1) / 4;

	return print_hex16(to, value << (4 * zeros)) - zeros;
}

char *print_decimal(char *to, u64 value);
/* 1,234,567 */
char *print_grouped(char *to, u64 value);
/* Three digits and a unit, as in "3.41 ms". */
char *print_duration(char *to, u64 ns);

#define DURATION_TEXT_SIZE 32

/* The same as a string, for a message. */
static inline const char *duration_text(char text[DURATION_TEXT_SIZE], u64 ns)
{
	*print_duration(text, ns) = '\0';
	return text;
}
/* Seconds, with nine decimals. */
char *print_timestamp(char *to, u64 ns);

#define DEFINE_PUT(kind)                                                         \
	static inline void put_##kind(struct writer *out, u64 value)             \
	{                                                                        \
		out->at = print_##kind(writer_reserve(out, NUMBER_SIZE), value); \
	}
DEFINE_PUT(hex)
DEFINE_PUT(hex16)
DEFINE_PUT(decimal)
DEFINE_PUT(grouped)
DEFINE_PUT(duration)
DEFINE_PUT(timestamp)
#undef DEFINE_PUT

/* With the 0x. */
static inline void put_address(struct writer *out, u64 value)
{
	put_str(out, "0x");
	put_hex(out, value);
}

/* A process, thread or CPU: -1 where it is unknown. */
static inline void put_id(struct writer *out, s32 id)
{
	if (id < 0)
		put_str(out, "-1");
	else
		put_decimal(out, id);
}

/* A comma, then a JSON field. */
static inline void put_json_number(struct writer *out, const char *key, u64 value)
{
	put_str(out, ", \"");
	put_str(out, key);
	put_str(out, "\": ");
	put_decimal(out, value);
}

/* The same, with null unless @is_known. */
static inline void put_json_known(struct writer *out, const char *key, u64 value, bool is_known)
{
	if (is_known)
		put_json_number(out, key, value);
	else
		put_format(out, ", \"%s\": null", key);
}

/* Writes the text from @start to @end at the right of @width columns. */
void put_right(struct writer *out, const char *start, const char *end, size_t width);
