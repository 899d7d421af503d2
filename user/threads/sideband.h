/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Makes threads from the sideband: the kernel's records of forks, execs, exits and context
 * switches, which come beside the trace. Each CPU has its own, so they are gathered and sorted
 * first.
 */
#pragma once

#include "perfdata/input.h"
#include "threads/threads.h"

struct sideband_event {
	u64 time_ns;
	u32 order;
	u16 type, misc;
	s32 pid, tid, cpu;
	union {
		struct {
			s32 pid, tid;
		} other; /* the parent, or the other thread of a switch */
		char comm[16];
	};
};

typedef VEC(struct sideband_event) sideband_vec;

/* These return 0 or -ENOMEM. The first passes over records of other kinds. */
int sideband_add(sideband_vec *sideband, const struct perf_record *record,
		 const struct perf_sample *sample);
/* Plays the records in the order of time, and empties @sideband. Watch the CPUs first. */
int sideband_apply(sideband_vec *sideband, struct threads *threads, bool timeless);
