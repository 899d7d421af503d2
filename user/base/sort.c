// SPDX-License-Identifier: GPL-2.0-only
/* A radix sort of keys, from the lowest digit, after which each item moves once. */
#include "base/sort.h"

#define DIGIT_BITS 8
#define DIGITS (1 << DIGIT_BITS)

struct entry {
	u64 key;
	size_t index;
};

static void distribute(const struct entry *from, struct entry *to, size_t len, unsigned int shift)
{
	size_t places[DIGITS] = { 0 }, total = 0;

	for (size_t i = 0; i < len; i++)
		places[(from[i].key >> shift) % DIGITS]++;
	for (size_t digit = 0; digit < DIGITS; digit++) {
		total += places[digit];
		places[digit] = total - places[digit];
	}
	for (size_t i = 0; i < len; i++)
		to[places[(from[i].key >> shift) % DIGITS]++] = from[i];
}

int sort_by_key(void *items, size_t len, size_t item_size, u64 (*key_of)(const void *item))
{
	u8 *bytes = items;
	size_t ordered = 1;

	while (ordered < len &&
	       key_of(bytes + (ordered - 1) * item_size) <= key_of(bytes + ordered * item_size))
		ordered++;
	if (ordered >= len)
		return 0;

	AUTO(free) struct entry *entries = calloc(len, 2 * sizeof(*entries));
	AUTO(free) u8 *copy = calloc(len, item_size);
	if (!entries || !copy)
		return -ENOMEM;

	struct entry *from = entries, *to = entries + len;
	u64 varying = 0;

	for (size_t i = 0; i < len; i++) {
		from[i] = (struct entry){ key_of(bytes + i * item_size), i };
		varying |= from[i].key ^ from[0].key;
	}
	for (unsigned int shift = 0; shift < 64; shift += DIGIT_BITS) {
		struct entry *spare = from;

		if (!((varying >> shift) % DIGITS))
			continue;
		distribute(from, to, len, shift);
		from = to;
		to = spare;
	}
	memcpy(copy, bytes, len * item_size);
	for (size_t i = 0; i < len; i++)
		memcpy(bytes + i * item_size, copy + from[i].index * item_size, item_size);
	return 0;
}

int compare_u64(const void *left, const void *right)
{
	const u64 *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}
