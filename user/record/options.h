/* SPDX-License-Identifier: GPL-2.0-only */
/* What a recording is asked to do. */
#pragma once

#include "drain/tracer.h"
#include "probe/plan.h"

struct record_options {
	const struct plan *plan; /* replan() replaces these two */
	struct tracer *tracer;
	int tracefs_fd;
	const char *output;
	bool kernel;
	u64 duration_ns; /* 0: no limit */
	u64 max_size; /* 0: as the disk allows */
	double max_overhead; /* the share of the target's time that probes may take; 0: any */
	bool rotates; /* `output` is then the start of each file's name */
	u64 rotate_ns, rotate_size; /* one or neither */
	u64 retain, series_id; /* see struct series */
	bool is_live; /* windows are printed as they come */
	int stop_fd; /* recording stops once this can be read */
	int rotate_fd; /* a signalfd that asks for the next file, or -1 */

	/* Called once the probes are armed, as each file begins, and when it has more windows. */
	void (*on_ready)(void *context);
	void (*on_file)(void *context, int fd);
	void (*on_windows)(void *context);
	/* Plans the probes for their files as they are now. If it fails, it says why. */
	int (*replan)(void *context);
	void *context;
};
