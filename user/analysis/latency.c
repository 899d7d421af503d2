// SPDX-License-Identifier: GPL-2.0-only
/* Ranks windows by duration. */
#include "analysis/latency.h"

#include "base/diag.h"
#include "base/sort.h"

static u64 rank_of(const void *window)
{
	return window_duration_is_known(window) ? window_duration_ns(window) : UINT64_MAX;
}

static int compare_windows(const void *left, const void *right)
{
	const struct window_profile *a = left, *b = right;
	int by_name = a->name == b->name ? 0 : strcmp(a->name, b->name);

	if (by_name)
		return by_name;
	if (rank_of(a) != rank_of(b))
		return rank_of(a) < rank_of(b) ? -1 : 1;
	return a->window < b->window ? -1 : a->window > b->window;
}

void latencies_sort(struct profile *profile)
{
	struct window_profile *windows = profile->windows.at;
	size_t len = profile->windows.len, alike = 0;

	while (alike < len && windows[alike].name == windows->name)
		alike++;
	if (alike < len || sort_by_key(windows, len, sizeof(*windows), rank_of))
		qsort(windows, len, sizeof(*windows), compare_windows);
}

bool latencies_next(const struct profile *profile, struct latencies *group)
{
	size_t first = group->at ? group->at + group->len - profile->windows.at : 0;

	if (first == profile->windows.len)
		return false;
	group->at = &profile->windows.at[first];
	group->name = group->at->name;
	group->len = 1;
	while (first + group->len < profile->windows.len &&
	       strcmp(group->at[group->len].name, group->name) == 0)
		group->len++;
	for (group->known = group->len;
	     group->known && !window_duration_is_known(&group->at[group->known - 1]);)
		group->known--;
	return true;
}

const struct window_profile *latencies_percentile(const struct latencies *group,
						  unsigned int percent)
{
	return &group->at[MAX((group->known * percent + 99) / 100, 1) - 1];
}

static int check_capture(const struct trace *trace)
{
	if (trace->capture)
		return 0;
	diag("this trace has no windows, as ptsnap did not record it");
	diag_hint("select a part of it with --time and --tid, in `show`, `stats` or `export`");
	return -EINVAL;
}

int report_check_window(const struct report *report, u64 number)
{
	u64 last = last_window_number(report->trace);
	int err = check_capture(report->trace);

	if (err || number <= last)
		return err;
	return fail(-ENOENT, "there is no window %" PRIu64 ": the capture holds %" PRIu64, number,
		    last);
}

int report_pick_windows(const struct report *report, u64 *median, u64 *slowest)
{
	SCOPED(profile_fini) struct profile profile = { 0 };
	const struct window_profile *worst = NULL;

	int err = check_capture(report->trace) ?:
			  flow_profile(report->trace, &report->selection, &profile);
	if (err)
		return err;

	latencies_sort(&profile);
	for (struct latencies group = { 0 }; latencies_next(&profile, &group);) {
		const struct window_profile *longest = latencies_percentile(&group, 100);

		/* One that timed out may be the slowest of all. */
		for (size_t i = group.known; i < group.len; i++)
			if (window_duration_ns(&group.at[i]) > window_duration_ns(longest))
				longest = &group.at[i];

		if (worst && window_duration_ns(longest) <= window_duration_ns(worst))
			continue;
		worst = longest;
		*slowest = longest->window->note.number;
		*median = latencies_percentile(&group, 50)->window->note.number;
	}
	return worst ? 0 : fail(-ENOENT, "there is no window to choose from");
}
