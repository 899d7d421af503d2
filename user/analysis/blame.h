/* SPDX-License-Identifier: GPL-2.0-only */
/* Who ended some waits, and what they were doing meanwhile, all added up. */
#pragma once

#include "analysis/outline.h"
#include "trace/trace.h"

/* Set `shape`, and `labels` in `work`, and zero the rest. */
struct blame {
	const struct shape *shape;
	/* The one whom the most time was spent waiting for; NULL if none is known. */
	const struct trace_waker *waker;
	u64 waker_ns;
	size_t others; /* how many more there are */
	u64 total_ns, runnable_ns; /* of their waits */
	u64 off_cpu_ns; /* of all waits, those of the sort that is left out too */
	/* What the wakers did, in OUTLINE_PATHS. The workers of a pool do the same, and add up. */
	struct outline work;
};

/*
 * For the waits of entry @at of @outline, and with @descend of those under it. Sleeps and
 * preemptions do not add up: the sort with less time is left out. Returns 0 or -ENOMEM.
 */
int blame_find(struct blame *blame, const struct outline *outline, u32 at, bool descend);
void blame_fini(struct blame *blame);

/* Whether entry @at of `work` is one of the frames with which any thread starts. */
bool blame_is_start(const struct blame *blame, u32 at);
/* The child of @at that has at least @percent of its time, and the most; or 0. */
u32 blame_main_child(const struct blame *blame, u32 at, u32 percent);
