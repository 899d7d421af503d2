/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads all CPUs' records in order of time, and writes each kept window with the code it needs. */
#pragma once

#include "capture/kernel_code.h"
#include "capture/look_back.h"
#include "capture/returns.h"

struct drain {
	/* The owner sets these. */
	const struct plan *plan;
	const struct tracer *tracer;
	struct programs *programs;
	struct notes *notes;
	struct kernel_code *kernel_code; /* or NULL */
	u64 max_file_size; /* or 0 */
	lane_vec lanes; /* by CPU; NULL for one that is offline */
	struct windows windows;
	struct processes processes;
	struct user_code user_code;
	struct return_probes returns;

	u64 round;
	u64 drained_ns; /* every record before this time has been read */
	u64 armed_ns; /* since when a look-back trace has run without a freeze */
	bool has_frozen, maps_are_stale;
	u64 kept[MAX_WINDOWS];
	u64 over_size; /* windows that were kept by their rule, but came after max_file_size */
	u64 damaged, lost_records, trace_bytes;
	u64 spare[RECORD_SIZE_MAX / sizeof(u64)];
};

/* Reads all the records from before now. */
int drain_round(struct drain *drain);
/* Frees the state that only windows from before @drain->drained_ns could have needed. */
void drain_forget(struct drain *drain);
bool drain_is_over_size(const struct drain *drain);
/* Sets the gate of every CPU as its current thread needs it. */
void drain_sync_gates(struct drain *drain);
