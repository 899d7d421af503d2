/* SPDX-License-Identifier: GPL-2.0-only */
/* The events of every CPU that is online: the one for its marks, its tick, and the tracer's. */
#pragma once

#include <poll.h>

#include "attach/programs.h"
#include "drain/drain.h"

typedef VEC(struct pollfd) pollfd_vec;

/* The owner sets all before `drain`. */
struct cpus {
	struct tracer *tracer;
	struct programs *programs;
	const struct drain_sink *sink;
	bool kernel; /* changes to the kernel's code are reported too */
	u64 tick_ns; /* how often each CPU checks its deadlines, or 0 */
	struct drain drain;
	u64 hotplugs, checks_left;
};

/* Reports its errors. */
int cpus_open(struct cpus *cpus);
void cpus_close(struct cpus *cpus);
/* Replaces the events of CPUs that have been offline, and opens those of CPUs that are new. */
int cpus_follow_hotplug(struct cpus *cpus);
/* Sets the gate of every CPU as its current thread needs it. */
void cpus_sync_gates(struct cpus *cpus);
/* The same for only the CPUs that run the target now, with look-back or manual windows. */
void cpus_sync_target(struct cpus *cpus);
/* Appends the descriptors that can be read when a ring should be drained. */
int cpus_add_poll_fds(const struct cpus *cpus, pollfd_vec *fds);
