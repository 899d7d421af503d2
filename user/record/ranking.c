// SPDX-License-Identifier: GPL-2.0-only
/* Holds the slowest windows in a heap, and typical ones for as long as they stay so. */
#include "record/ranking.h"

/* A typical window is taken from between these shares of its file's durations... */
#define TYPICAL_MARGIN (WHOLE_SHARE / 10)
/* ...and replaced once it is no longer between these. */
#define TOLERATED_MARGIN (WHOLE_SHARE / 4)

void ranking_file_durations(const struct ranking *ranking, struct histogram *out)
{
	*out = ranking->all;
	histogram_subtract(out, &ranking->filed);
}

static struct span_ns span_around_median(const struct histogram *durations, u32 margin)
{
	if (!histogram_count(durations))
		return (struct span_ns){ 0, UINT64_MAX };
	return (struct span_ns){
		bucket_start_ns(histogram_bucket_at(durations, WHOLE_SHARE / 2 - margin)),
		bucket_start_ns(histogram_bucket_at(durations, WHOLE_SHARE / 2 + margin) + 1)
	};
}

static bool span_holds(struct span_ns span, u64 ns)
{
	return ns >= span.from && ns < span.to;
}

static void swap(struct held_window *a, struct held_window *b)
{
	struct held_window first = *a;

	*a = *b;
	*b = first;
}

static void review_typical(struct ranking *ranking)
{
	struct histogram durations;

	ranking_file_durations(ranking, &durations);
	ranking->typical_span = span_around_median(&durations, TYPICAL_MARGIN);
	ranking->tolerated_span = span_around_median(&durations, TOLERATED_MARGIN);
	ranking->typical_fits = 0;
	vec_for_each(window, &ranking->typical)
		if (span_holds(ranking->tolerated_span, window->duration_ns))
			swap(window, &ranking->typical.at[ranking->typical_fits++]);
}

/* The first few calls would use up a `count`, as each is the slowest so far. */
static void review_percentile(struct ranking *ranking)
{
	const struct window_rule *rule = &ranking->rule;
	bool is_early =
		histogram_count(&ranking->all) < WHOLE_SHARE / (WHOLE_SHARE - rule->percentile);

	ranking->percentile_ns = rule->count && is_early ?
					 UINT64_MAX :
					 histogram_estimate_ns(&ranking->all, rule->percentile);
}

void ranking_review(struct ranking *ranking, const volatile struct histogram *shards)
{
	ranking->all = ranking->earlier;
	for (int shard = 0; shards && shard < HISTOGRAM_SHARDS; shard++)
		histogram_add(&ranking->all, &shards[shard]);
	if (ranking->rule.percentile)
		review_percentile(ranking);
	if (ranking->rule.typical)
		review_typical(ranking);
}

static bool is_full(const struct ranking *ranking)
{
	return ranking->rule.slowest && ranking->slowest.len == ranking->rule.slowest;
}

static u64 floor_ns(const struct ranking *ranking)
{
	if (ranking->rule.count && ranking->wanted >= ranking->rule.count)
		return UINT64_MAX;
	return MAX(ranking->percentile_ns,
		   is_full(ranking) ? ranking->slowest.at->duration_ns + 1 : 0);
}

static struct span_ns wanted_span(const struct ranking *ranking)
{
	return ranking->typical_fits < ranking->rule.typical ? ranking->typical_span :
							       (struct span_ns){ 0 };
}

void ranking_set_bar(const struct ranking *ranking, volatile struct bar *bar)
{
	bar->floor_ns = floor_ns(ranking);
	bar->typical_from_ns = wanted_span(ranking).from;
	bar->typical_to_ns = wanted_span(ranking).to;
	bar->clearings = 0;
}

enum rank ranking_judge(const struct ranking *ranking, const struct long_mark *closing,
			struct held_window *replaced)
{
	*replaced = (struct held_window){ 0 };
	if (!RULE_IS_RANKED(&ranking->rule))
		return RANK_WANTED;
	if (closing->matches && closing->duration_ns >= floor_ns(ranking)) {
		if (is_full(ranking))
			*replaced = *ranking->slowest.at;
		return RANK_WANTED;
	}
	if (closing->head.end > BY_PROBE || !span_holds(wanted_span(ranking), closing->duration_ns))
		return RANK_NONE;
	if (ranking->typical.len == ranking->rule.typical)
		*replaced = ranking->typical.at[ranking->typical_fits];
	return RANK_TYPICAL;
}

static int add_slow(struct ranking *ranking, const struct held_window *window)
{
	size_t len = ranking->slowest.len, at = len;

	if (!is_full(ranking)) {
		if (vec_push(&ranking->slowest, *window))
			return -ENOMEM;
		for (struct held_window *heap = ranking->slowest.at;
		     at && heap[at].duration_ns < heap[(at - 1) / 2].duration_ns; at = (at - 1) / 2)
			swap(&heap[at], &heap[(at - 1) / 2]);
		return 0;
	}

	struct held_window *heap = ranking->slowest.at;

	*heap = *window;
	for (at = 1; at < len; at = 2 * at + 1) {
		at += at + 1 < len && heap[at + 1].duration_ns < heap[at].duration_ns;
		if (heap[at].duration_ns >= heap[(at - 1) / 2].duration_ns)
			break;
		swap(&heap[at], &heap[(at - 1) / 2]);
	}
	return 0;
}

int ranking_add(struct ranking *ranking, enum rank rank, const struct held_window *window)
{
	if (rank == RANK_WANTED) {
		ranking->wanted++;
		return ranking->rule.slowest ? add_slow(ranking, window) : 0;
	}
	if (ranking->typical.len < ranking->rule.typical) {
		if (vec_push(&ranking->typical, *window))
			return -ENOMEM;
		swap(&ranking->typical.at[ranking->typical.len - 1],
		     &ranking->typical.at[ranking->typical_fits]);
	}
	ranking->typical.at[ranking->typical_fits++] = *window;
	return 0;
}

void ranking_renumber(struct ranking *ranking, const number_vec *dropped)
{
	vec_for_each(window, &ranking->slowest)
		window->number -= vec_partition(dropped, number, *number < window->number);
	vec_for_each(window, &ranking->typical)
		window->number -= vec_partition(dropped, number, *number < window->number);
}

void ranking_restart(struct ranking *ranking)
{
	ranking->filed = ranking->all;
	ranking->slowest.len = ranking->typical.len = 0;
	review_typical(ranking);
}

void ranking_fini(struct ranking *ranking)
{
	vec_fini(&ranking->slowest);
	vec_fini(&ranking->typical);
}
