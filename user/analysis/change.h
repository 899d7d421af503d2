/* SPDX-License-Identifier: GPL-2.0-only */
/* How the windows of each name, and their functions, changed from one capture to another. */
#pragma once

#include "analysis/drift.h"
#include "base/names.h"
#include "report/labels.h"
#include "report/report.h"

enum run_side { RUN_OLD, RUN_NEW, RUNS };

/* A cost is in instructions or in nanoseconds, as the change is. */
struct function_change {
	const char *name; /* or that of a wait */
	bool is_inlined, is_estimated;
	u64 own[RUNS], calls[RUNS], samples[RUNS]; /* in all the windows */
	double extra; /* the growth of `own`, per window */
};

enum verdict {
	VERDICT_UNKNOWN, /* one of the two has no such windows, or too few */
	VERDICT_SAME,
	VERDICT_FASTER,
	VERDICT_SLOWER,
};

struct window_change {
	const char *name;
	const char *value; /* of the field `by`, or NULL */
	cost_vec costs[RUNS]; /* in order of time */
	u64 left_out[RUNS]; /* windows that have gaps or were cut short */
	struct histogram *all[RUNS]; /* their durations, kept or not; or NULL */
	struct table by_name;

	bool is_counted; /* more ran than were kept, so it goes by `all` */
	u64 windows[RUNS]; /* that `drift` is of */
	struct drift drift;
	enum verdict verdict;
	VEC(struct function_change *) functions; /* those that account for it; most costly first */
};

/* Set the first two, and zero the rest. Functions return 0 or -errno. */
struct change {
	bool counts_instructions;
	const char *by; /* a field to group windows by, or NULL */

	VEC(struct window_change *) windows; /* the greatest increase first */
	u64 discards[RUNS]; /* windows that were not kept */
	struct table by_name;
	struct names names;
};

/* Call it for both sides, and then change_judge(). */
int change_add(struct change *change, const struct report *report, enum run_side side);
int change_judge(struct change *change);
void change_fini(struct change *change);
