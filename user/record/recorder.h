/* SPDX-License-Identifier: GPL-2.0-only */
/* Records the windows of a plan, from attaching to the finished capture. */
#pragma once

#include "attach/target.h"
#include "record/guard.h"
#include "record/keeper.h"
#include "record/options.h"
#include "save/output.h"

enum stop_reason {
	STOP_TARGET_ENDED,
	STOP_COUNT,
	STOP_DURATION,
	STOP_SIZE,
	STOP_DISK,
	STOP_SUSPENDED,
	STOP_ASKED,
	STOP_ERROR
};

struct record_result {
	bool started;
	enum stop_reason reason;
	enum output_state output;
	bool was_crowded; /* with open requests */
	bool freezes; /* a look-back's trigger stops the trace for a while */
	struct note_counts counts;
	u64 damaged; /* kept windows that lack some of their trace */
	struct odd_ends ends;
	struct guard_report guard;
	u64 missed_hits, lost_records, trace_bytes, file_size;
};

/* Reports its errors. @result is valid if `started` is set, even after an error. */
int record(const struct record_options *options, struct target *target,
	   struct record_result *result);
