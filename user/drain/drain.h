/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reads all CPUs' marks in order of time. A mark is a record by which a BPF program says that a
 * window opens or closes, or that a traced thread comes or goes; bpf/marks.h has them.
 */
#pragma once

#include "drain/lane.h"

/* The owner sets the first two, and keeps the lanes. */
struct drain {
	const struct tracer *tracer;
	lane_vec lanes;
	lane_vec active; /* those with marks in this round */
	u64 drained_ns; /* every record before this time has been read */
	bool is_busy; /* a ring that cannot wake us is filling fast */
	u64 spare[RECORD_SIZE_MAX / sizeof(u64)];
};

/* Passes all the records from before now to the lanes' sinks. */
int drain_round(struct drain *drain);
void drain_fini(struct drain *drain);
