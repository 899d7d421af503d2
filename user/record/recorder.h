/* SPDX-License-Identifier: GPL-2.0-only */
/* Records the windows of a plan, from attaching to the finished capture. */
#pragma once

#include "attach/target.h"
#include "drain/tracer.h"
#include "perfdata/capture_format.h"
#include "probe/plan.h"
#include "save/output.h"

struct record_options {
	const struct plan *plan;
	struct tracer *tracer;
	int tracefs_fd;
	const char *output;
	bool kernel;
	u64 duration_ns; /* 0: no limit */
	u64 max_size; /* 0: as the disk allows */
	int stop_fd; /* recording stops once this can be read */
	/* Called once the probes are armed, and whenever more windows are in the file. */
	void (*on_ready)(void *context);
	void (*on_windows)(void *context);
	void *context;
};

enum stop_reason {
	STOP_TARGET_ENDED,
	STOP_COUNT,
	STOP_DURATION,
	STOP_SIZE,
	STOP_DISK,
	STOP_ASKED,
	STOP_ERROR
};

/* The windows that need a word of explanation. */
struct odd_ends {
	u64 cut_short; /* kept, with a trace that stops at the timeout */
	u64 unsure; /* they may have returned before they were seen to end */
	u64 closed_by_probe, stray_closes; /* the second came on threads without the window */
	u64 ambiguous, with_gaps, unverified; /* kept */
};

struct record_result {
	bool started;
	enum stop_reason reason;
	enum output_state output;
	bool freezes; /* a look-back's trigger stops the trace for a while */
	struct note_counts counts;
	u64 damaged; /* kept windows that lack some of their trace */
	struct odd_ends ends;
	u64 missed_hits, lost_records, trace_bytes, file_size;
};

/* Reports its errors. @result is valid if `started` is set, even after an error. */
int record(const struct record_options *options, struct target *target,
	   struct record_result *result);
