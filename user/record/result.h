/* SPDX-License-Identifier: GPL-2.0-only */
/* How a recording went. */
#pragma once

#include "record/guard.h"
#include "record/keeper.h"

enum stop_reason {
	STOP_TARGET_ENDED,
	STOP_COUNT,
	STOP_DURATION,
	STOP_SIZE,
	STOP_DISK,
	STOP_SUSPENDED,
	STOP_ASKED,
	STOP_ERROR,
	STOP_REDEPLOYED, /* it goes on under a new plan */
	GO_ON,
};

struct record_result {
	bool started;
	u64 start_ns, stop_ns; /* monotonic: when probes were first armed, and last stopped */
	enum stop_reason reason;
	enum output_state output;
	bool was_crowded; /* with open requests */
	bool freezes; /* a look-back's trigger stops the trace for a while */
	struct note_counts counts;
	struct kept_totals kept;
	struct odd_ends ends;
	struct guard_report guard;
	u64 missed_hits, lost_records;
	u64 files, deleted_files, file_size; /* the last is of them all */
};

/* Counts the time from the last probes until @now_ns as a rest. */
static inline void result_add_unwatched(struct record_result *result, u64 now_ns)
{
	result->counts.elapsed_ns += now_ns - result->stop_ns;
	result->counts.rested_ns += now_ns - result->stop_ns;
	result->guard.rests++;
}
