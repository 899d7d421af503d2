/* SPDX-License-Identifier: GPL-2.0-only */
/* The durations of windows, by name. */
#pragma once

#include "report/report.h"

struct timed_window {
	const char *name; /* equal ones share a pointer */
	const char *value; /* of the field that it is grouped by, shared likewise; or NULL */
	u64 duration_ns;
	u64 number;
	u32 capture; /* counts from 0 */
	bool is_known; /* its duration is known */
};

typedef VEC(struct timed_window) timed_window_vec;

/* The windows of one name and value: those of known duration, shortest first, and then the rest. */
struct latencies {
	const char *name;
	const struct timed_window *at;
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

/* Sorts @windows, for latencies_next(). */
void latencies_sort(timed_window_vec *windows);
/* Moves @group, which starts zeroed, to the next name or value. Returns false after the last. */
bool latencies_next(const timed_window_vec *windows, struct latencies *group);
/* By nearest rank: the shortest window that @percent of the known ones do not exceed. */
const struct timed_window *latencies_percentile(const struct latencies *group,
						unsigned int percent);
