/* SPDX-License-Identifier: GPL-2.0-only */
/* One run over a trace: what is wanted of it, for the reader of windows or of streams. */
#pragma once

#include "flow/tally.h"
#include "flow/unit.h"

struct run {
	struct trace *trace;
	const struct flow_options *options;
	u64 resolution_ns;

	/* Exactly one of these three is set. */
	struct profile *profile;
	int (*visit_tree)(void *context, const struct tree *tree);
	int (*visit_steps)(void *context, const struct step_batch *batch);
	void *context;
	bool detailed;

	struct tallies tallies; /* used unless trees are wanted */
};

/*
 * Sums of whole periods are as good as sums of estimates, and cost less, so a profile of long
 * streams goes without. A window is short, and its profile should agree with its tree.
 */
static inline struct unit_options run_decoding(const struct run *run)
{
	return (struct unit_options){ run->trace, run->resolution_ns, run->detailed,
				      !run->profile || trace_info(run->trace)->capture };
}

/* The first of @len steps whose time is @time_ns or later, or @len. */
static inline size_t steps_before(const struct step *steps, size_t len, u64 time_ns)
{
	size_t low = 0, high = len;

	if (!len || steps[len - 1].time_ns < time_ns)
		return len;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (steps[middle].time_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int run_windows(struct run *run);
int run_threads(struct run *run);
