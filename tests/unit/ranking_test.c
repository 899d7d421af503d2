// SPDX-License-Identifier: GPL-2.0-only
/* Histograms and rankings, against sorted arrays. */
#include <setjmp.h>
#include <stdarg.h>

#include "record/ranking.h"

#include <cmocka.h>

#define CALLS 5000

static struct histogram shards[HISTOGRAM_SHARDS];
static u64 durations_ns[CALLS];

static int compare_numbers(const void *left, const void *right)
{
	const u64 *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static void each_duration_lies_in_a_narrow_bucket(void **state)
{
	for (u64 ns = 0; ns < 1ULL << DURATION_BITS; ns += 1 + ns / 200) {
		u64 bucket = bucket_of(ns), end_ns = bucket_start_ns(bucket + 1);

		assert_in_range(ns, bucket_start_ns(bucket), end_ns - 1);
		assert_true((end_ns - 1 - bucket_start_ns(bucket)) * 32 <= ns);
		assert_int_equal(bucket_of(end_ns - 1), bucket);
	}
	assert_int_equal(bucket_of((1ULL << DURATION_BITS) - 1), BUCKETS - 1);
	assert_int_equal(bucket_of(UINT64_MAX), BUCKETS - 1);
}

/* As BPF and the keeper would. Returns how many cleared the bar. */
static u64 offer_all(struct ranking *ranking)
{
	u64 number = 0, cleared = 0;

	memset(shards, 0, sizeof(shards));
	ranking_restart(ranking);
	for (int call = 0; call < CALLS; call++) {
		struct long_mark closing = { .duration_ns = durations_ns[call], .matches = true };
		struct held_window replaced;
		struct bar bar;

		ranking_set_bar(ranking, &bar);
		shards[call % HISTOGRAM_SHARDS].counts[bucket_of(closing.duration_ns)]++;
		ranking_review(ranking, shards);
		if (closing.duration_ns < bar.floor_ns &&
		    (closing.duration_ns < bar.typical_from_ns ||
		     closing.duration_ns >= bar.typical_to_ns))
			continue;
		cleared++;

		enum rank rank = ranking_judge(ranking, &closing, &replaced);

		if (rank != RANK_NONE)
			ranking_add(ranking, rank,
				    &(struct held_window){ closing.duration_ns, ++number });
	}
	qsort(durations_ns, CALLS, sizeof(*durations_ns), compare_numbers);
	return cleared;
}

static void fill_at_random(void)
{
	for (int call = 0; call < CALLS; call++)
		durations_ns[call] = 1000 + (random() >> random() % 20);
}

static void the_slowest_are_held_and_few_others_clear_the_bar(void **state)
{
	for (u32 len = 1; len < 40; len += 1 + len / 4) {
		struct ranking ranking = { .rule.slowest = len };

		fill_at_random();
		assert_in_range(offer_all(&ranking), len, 15 * len + 10);
		assert_int_equal(ranking.slowest.len, len);
		qsort(ranking.slowest.at, len, sizeof(*ranking.slowest.at), compare_numbers);
		for (u32 i = 0; i < len; i++)
			assert_int_equal(ranking.slowest.at[i].duration_ns,
					 durations_ns[CALLS - len + i]);
		ranking_fini(&ranking);
	}
}

static void a_percentile_keeps_its_share(void **state)
{
	struct ranking ranking = { .rule.percentile = 990000 };

	fill_at_random();
	offer_all(&ranking);
	assert_in_range(ranking.wanted, CALLS / 200, CALLS / 50);
	for (u32 share = 50000; share <= WHOLE_SHARE; share += 50000) {
		u64 exact_ns = durations_ns[(u64)CALLS * share / WHOLE_SHARE - 1];

		assert_in_range(histogram_estimate_ns(&ranking.all, share),
				exact_ns - exact_ns / 32, exact_ns + exact_ns / 32);
	}
}

static void typical_windows_of_a_slow_start_are_replaced(void **state)
{
	struct ranking ranking = { .rule = { .slowest = 1, .typical = 3 } };

	for (int call = 0; call < CALLS; call++)
		durations_ns[call] = (call < 100 ? 900000 : 10000) + random() % 5000;
	assert_in_range(offer_all(&ranking), 6, 40);
	assert_int_equal(ranking.typical.len, 3);
	vec_for_each(window, &ranking.typical)
		assert_in_range(window->duration_ns, durations_ns[CALLS / 8],
				durations_ns[CALLS * 7 / 8]);
	ranking_fini(&ranking);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_duration_lies_in_a_narrow_bucket),
		cmocka_unit_test(the_slowest_are_held_and_few_others_clear_the_bar),
		cmocka_unit_test(a_percentile_keeps_its_share),
		cmocka_unit_test(typical_windows_of_a_slow_start_are_replaced),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
