/* SPDX-License-Identifier: GPL-2.0-only */
/* The durations of windows, by name. */
#pragma once

#include "report/report.h"

/* The windows of one name: those of known duration, shortest first, and then the rest. */
struct latencies {
	const char *name;
	const struct window_profile *at;
	size_t len; /* never 0 */
	size_t known;
};

static inline u64 window_duration_ns(const struct window_profile *window)
{
	return window->window->note.call_ns ?: window->end_ns - window->start_ns;
}

static inline bool window_duration_is_known(const struct window_profile *window)
{
	return !window->end_is_unsure &&
	       !(window->end == END_TIMEOUT && (window->window->note.flags & WINDOW_TIMED_OUT));
}

/* Sorts the windows of @profile, for latencies_next(). */
void latencies_sort(struct profile *profile);
/* Moves @group, which starts zeroed, to the next name. Returns false after the last. */
bool latencies_next(const struct profile *profile, struct latencies *group);
/* By nearest rank: the shortest window that @percent of the known ones do not exceed. */
const struct window_profile *latencies_percentile(const struct latencies *group,
						  unsigned int percent);

/* The numbers of the slowest selected window, and of the median among those of its name. */
int report_pick_windows(const struct report *report, u64 *median, u64 *slowest);
/* Reports an error unless the trace has a window @number. */
int report_check_window(const struct report *report, u64 number);
