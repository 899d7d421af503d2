/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Watches what the probes cost the target, and rests them while that is more than it may be. The
 * measure is the share of the time that the worst hit thread, or CPU, spends in them.
 *
 * It has a thread of its own, as the recorder is busiest just when probes are hottest.
 */
#pragma once

#include "attach/probes.h"

#define GUARD_LIMIT_DEFAULT 0.1

struct guard_report {
	u64 elapsed_ns, rested_ns;
	u64 worst_cost_ns; /* by the measure above */
	u32 rests;
	int err; /* with which it has stopped; it was reported */
};

struct guard;

/* @limit is a share of the time, or 0 for none. @windows has a bit for each that needs @probes. */
int guard_new(struct probes *probes, double limit, u32 windows, struct guard **out);
/* The probes stay as they are, armed or not. */
void guard_stop(struct guard *guard);
void guard_free(struct guard *guard);

struct guard_report guard_report(struct guard *guard);
