/* SPDX-License-Identifier: GPL-2.0-only */
/* The sums over a trace: for each function, and for each window. */
#pragma once

#include "flow/tree.h"

struct function_profile {
	const struct function *function;
	u64 calls; /* tail calls included; guessed frames are not calls */
	u64 total_ns; /* with callees and time off CPU; a recursive call is not counted twice */
	u64 self_ns; /* without either */
	u64 total_insns, self_insns; /* or samples, and then `calls` means nothing */
};

struct window_profile {
	const struct trace_window *window;
	u64 start_ns, end_ns, insns, gaps; /* as in its tree */
	enum window_end end;
	bool end_is_unsure;
	const char *name; /* the window's; equal ones mostly share a pointer */
};

struct profile {
	union {
		u64 insns;
		u64 samples;
	};
	u64 gaps, trace_bytes;
	u64 off_cpu_ns, queued_ns;
	u64 resolution_ns; /* as in a tree */
	VEC(struct function_profile) functions; /* in no order */
	VEC(struct window_profile) windows;
};
