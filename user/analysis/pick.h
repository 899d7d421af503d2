/* SPDX-License-Identifier: GPL-2.0-only */
/* Chooses the slowest window, and a typical one to set beside it. */
#pragma once

#include "report/report.h"

struct picked_windows {
	u64 slowest; /* of those that are selected */
	u64 median; /* among those of its name */
	/*
	 * One with the notes of the slowest, if there is one that was quicker. Else the nearest to
	 * the median of all of its name, kept or not; 0 if none is near.
	 */
	u64 typical;
	u64 all_median_ns; /* that median, if `typical` is 0 */
	bool has_others; /* other windows have the name of the slowest */
};

/* Gives window numbers. Window @slow, unless 0, counts as the slowest. Reports its errors. */
int report_pick_windows(const struct report *report, u64 slow, struct picked_windows *picked);
/* Finds a window to compare with *@slow, which if 0 is set to the slowest. Reports its errors. */
int report_pick_typical(const struct report *report, u64 *slow, u64 *typical);
/* How many notes the two have in common. */
u32 windows_shared_notes(const struct trace_window *a, const struct trace_window *b);
