// SPDX-License-Identifier: GPL-2.0-only
/* Ranks windows by duration. */
#include "analysis/latency.h"

#include "base/sort.h"

static u64 rank_of(const void *item)
{
	const struct timed_window *window = item;

	return window->is_known ? window->duration_ns : UINT64_MAX;
}

static int compare_windows(const void *left, const void *right)
{
	const struct timed_window *a = left, *b = right;

	if (a->name != b->name)
		return strcmp(a->name, b->name);
	if (a->value != b->value)
		return a->value && b->value ? strcmp(a->value, b->value) : a->value ? -1 : 1;
	if (rank_of(a) != rank_of(b))
		return rank_of(a) < rank_of(b) ? -1 : 1;
	if (a->capture != b->capture)
		return a->capture < b->capture ? -1 : 1;
	return a->number < b->number ? -1 : a->number > b->number;
}

static bool is_alike(const struct timed_window *a, const struct timed_window *b)
{
	return a->name == b->name && a->value == b->value;
}

void latencies_sort(timed_window_vec *windows)
{
	size_t alike = 0;

	while (alike < windows->len && is_alike(&windows->at[alike], windows->at))
		alike++;
	if (alike < windows->len ||
	    sort_by_key(windows->at, windows->len, sizeof(*windows->at), rank_of))
		qsort(windows->at, windows->len, sizeof(*windows->at), compare_windows);
}

bool latencies_next(const timed_window_vec *windows, struct latencies *group)
{
	size_t first = group->at ? group->at + group->len - windows->at : 0;

	if (first == windows->len)
		return false;
	group->at = &windows->at[first];
	group->name = group->at->name;
	group->len = 1;
	while (first + group->len < windows->len && is_alike(&group->at[group->len], group->at))
		group->len++;
	for (group->known = group->len; group->known && !group->at[group->known - 1].is_known;)
		group->known--;
	return true;
}

const struct timed_window *latencies_percentile(const struct latencies *group, unsigned int percent)
{
	return &group->at[MAX((group->known * percent + 99) / 100, 1) - 1];
}
