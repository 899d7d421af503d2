/* SPDX-License-Identifier: GPL-2.0-only */
/* What a recording is asked to do. */
#pragma once

#include "drain/tracer.h"
#include "probe/plan.h"

struct record_options {
	const struct plan *plan;
	struct tracer *tracer;
	int tracefs_fd;
	const char *output;
	bool kernel;
	u64 duration_ns; /* 0: no limit */
	u64 max_size; /* 0: as the disk allows */
	double max_overhead; /* the share of the target's time that probes may take; 0: any */
	int stop_fd; /* recording stops once this can be read */
	/* Called once the probes are armed, and whenever more windows are in the file. */
	void (*on_ready)(void *context);
	void (*on_windows)(void *context);
	void *context;
};
