/* SPDX-License-Identifier: GPL-2.0-only */
/* The sums over all traces of a report, which outlast those. */
#pragma once

#include "analysis/latency.h"
#include "base/names.h"
#include "report/clock.h"

/* As struct function_profile. Over several captures, functions of one name are one. */
struct function_sums {
	const char *name;
	u64 calls, total_ns, self_ns, samples;
};

struct summary {
	struct fidelity fidelity;
	const char *gate; /* "" unless all have the same one */
	VEC(const char *) paths;
	bool cut; /* any of them is */
	struct note_counts counts;
	u64 insns, samples, gaps, trace_bytes, off_cpu_ns, queued_ns, lost_records;
	VEC(struct function_sums) functions;
	timed_window_vec windows; /* sorted for latencies_next() */
	VEC(struct trace_durations) durations; /* by name */
	bool lacks_durations; /* some capture has windows, but did not count their durations */

	struct names names, function_names;
};

/* Fills @summary, which starts zeroed. Call summary_fini() whether or not it succeeds. */
int summary_init(struct summary *summary, const struct report *report);
void summary_fini(struct summary *summary);
/* Those of all windows called @name, or NULL. */
const struct histogram *summary_durations_of(const struct summary *summary, const char *name);

struct picked_windows {
	u64 slowest; /* of those that are selected */
	u64 median; /* among those of its name */
	u64 typical; /* the nearest to the median of all of that name, kept or not; 0 if none is
			near */
	u64 all_median_ns; /* that median, unless `typical` is `median` */
};

/* Gives their numbers. Reports its errors. */
int report_pick_windows(const struct report *report, struct picked_windows *picked);
