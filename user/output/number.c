// SPDX-License-Identifier: GPL-2.0-only
/* Numbers as text. */
#include "output/number.h"

#define NS_PER_SECOND 1000000000

/* Eight digits, one a byte, the first lowest. Each multiply and shift divides several fields. */
static inline u64 split_digits(u32 value)
{
	u64 fours = value / 10000 | (u64)(value % 10000) << 32;
	u64 hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
	u64 twos = hundreds | (fours - 100 * hundreds) << 16;
	u64 tens = (twos * 103 >> 10) & 0x000f000f000f000f;

	return tens | (twos - 10 * tens) << 8;
}

static inline char *print_digits(char *to, u64 digits, int zeros_to_drop)
{
	u64 text = htole64((digits | 0x3030303030303030) >> (8 * zeros_to_drop));

	memcpy(to, &text, sizeof(text));
	return to + sizeof(text) - zeros_to_drop;
}

static inline char *print_eight(char *to, u32 value)
{
	return print_digits(to, split_digits(value), 0);
}

static inline char *print_up_to_eight(char *to, u32 value)
{
	u64 digits = split_digits(value);

	return print_digits(to, digits, __builtin_ctzll(digits | 1ULL << 56) / 8);
}

char *print_decimal(char *to, u64 value)
{
	const u64 eight = 100000000;

	if (value < eight)
		return print_up_to_eight(to, value);
	if (value < eight * eight)
		to = print_up_to_eight(to, value / eight);
	else
		to = print_eight(print_up_to_eight(to, value / eight / eight),
				 value / eight % eight);
	return print_eight(to, value % eight);
}

char *print_grouped(char *to, u64 value)
{
	char digits[NUMBER_SIZE];
	size_t len = print_decimal(digits, value) - digits;

	for (size_t i = 0; i < len; i++) {
		if (i && (len - i) % 3 == 0)
			*to++ = ',';
		*to++ = digits[i];
	}
	return to;
}

char *print_duration(char *to, u64 ns)
{
	static const char units[][5] = { " µs", " ms", " s" };
	static const u8 unit_sizes[] = { 4, 3, 2 };
	u64 scale = 10;
	int exponent = 0;

	if (ns < 1000)
		return mempcpy(print_decimal(to, ns), " ns", 3);
	if (ns >= 100ULL * NS_PER_SECOND - NS_PER_SECOND / 20)
		return mempcpy(print_decimal(to, (ns / (NS_PER_SECOND / 2) + 1) / 2), " s", 2);
	for (; ns + scale / 2 >= 1000 * scale; scale *= 10)
		exponent++;

	u32 digits = (ns + scale / 2) / scale;

	*to++ = '0' + digits / 100;
	if (exponent % 3 == 0)
		*to++ = '.';
	*to++ = '0' + digits / 10 % 10;
	if (exponent % 3 == 1)
		*to++ = '.';
	*to++ = '0' + digits % 10;
	memcpy(to, units[exponent / 3], 4);
	return to + unit_sizes[exponent / 3];
}

char *print_timestamp(char *to, u64 ns)
{
	u32 fraction = ns % NS_PER_SECOND;

	to = print_decimal(to, ns / NS_PER_SECOND);
	*to++ = '.';
	*to++ = '0' + fraction / 100000000;
	return print_eight(to, fraction % 100000000);
}

void put_right(struct writer *out, const char *start, const char *end, size_t width)
{
	size_t columns = 0;

	for (const char *c = start; c < end; c++)
		columns += (*c & 0xc0) != 0x80;
	if (columns < width)
		put_spaces(out, width - columns);
	put_bytes(out, start, end - start);
}
