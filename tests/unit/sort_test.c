// SPDX-License-Identifier: GPL-2.0-only
/* The radix sort against qsort(). */
#include <setjmp.h>
#include <stdarg.h>

#include "base/sort.h"

#include <cmocka.h>

#define ITEMS_MAX 3000

struct item {
	u64 arrival, key;
};

static u64 key_of(const void *item)
{
	return ((const struct item *)item)->key;
}

static int compare_items(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	if (a->key != b->key)
		return a->key < b->key ? -1 : 1;
	return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

static void expect_like_qsort(size_t len, u64 varying_bits)
{
	static struct item ours[ITEMS_MAX], theirs[ITEMS_MAX];

	for (size_t i = 0; i < len; i++) {
		u64 scattered = (i + 1) * 0x9e3779b97f4a7c15;

		ours[i] = theirs[i] = (struct item){ i, scattered | ~varying_bits };
	}
	qsort(theirs, len, sizeof(*theirs), compare_items);
	assert_int_equal(sort_by_key(ours, len, sizeof(*ours), key_of), 0);
	assert_memory_equal(ours, theirs, sizeof(ours));
}

static void equal_keys_keep_their_order_whichever_digits_vary(void **state)
{
	static const u64 masks[] = { 0, 1, 0xff00, 0x80000000ff0000f0, UINT64_MAX };
	static const size_t lengths[] = { 0, 1, 2, 3, 257, ITEMS_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(masks); i++)
		for (size_t j = 0; j < ARRAY_SIZE(lengths); j++)
			expect_like_qsort(lengths[j], masks[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_keys_keep_their_order_whichever_digits_vary),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
