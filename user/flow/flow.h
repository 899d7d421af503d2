/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Runs over an opened trace: decodes it in parallel, gives each step its thread and rebuilds the
 * call stacks. Results do not depend on the number of jobs.
 *
 * Callbacks run in the calling thread, in the order of the trace. One that returns other than 0
 * stops the run, which returns that value. Otherwise a run returns 0 or a negative errno.
 */
#pragma once

#include "flow/tree.h"

struct trace;

/* A zeroed one selects everything. */
struct flow_options {
	u64 first_window, last_window; /* numbers, inclusive; 0 for no bound */
	u64 from_ns, to_ns; /* 0 for no bound. A window that overlaps the range is taken whole. */
	u32 tid; /* if has_tid */
	bool has_tid;
	/*
	 * The trees will only be added up. Windows too short for several samples then pool their
	 * time on the CPU, which each sample has an equal share of; their own durations are not
	 * kept.
	 */
	bool adds_up;
	unsigned int jobs; /* 0: one for each CPU */
	/* Optional. Called now and then with the trace bytes done, and selected in all. */
	void (*progress)(void *context, u64 done, u64 total);
	void *progress_context;
};

struct function_profile {
	const struct function *function;
	u64 calls; /* tail calls included; guessed frames are not calls */
	u64 total_ns; /* with callees and time off CPU; a recursive call is not counted twice */
	u64 self_ns; /* without either */
	u64 samples; /* taken in it and its callees. If there are any, `calls` means nothing. */
};

struct window_profile {
	const struct trace_window *window;
	u64 start_ns, end_ns, insns, gaps; /* as in its tree */
	enum window_end end;
	bool end_is_unsure;
	const char *name; /* the window's; equal ones share a pointer, unless there are very many */
};

struct profile {
	union {
		u64 insns;
		u64 samples;
	};
	u64 gaps, trace_bytes;
	u64 off_cpu_ns;
	u64 resolution_ns; /* as in a tree */
	VEC(struct function_profile) functions; /* in the order in which they first ran */
	VEC(struct window_profile) windows;
};

/* Fills @out, for profile_fini() to free. */
int flow_profile(struct trace *trace, const struct flow_options *options, struct profile *out);
void profile_fini(struct profile *profile);

/* Calls @visit with each window, or with each slice of each thread. */
int flow_trees(struct trace *trace, const struct flow_options *options,
	       int (*visit)(void *context, const struct tree *tree), void *context);

/* Consecutive steps of one thread on one CPU. Valid only during the callback. */
struct step_batch {
	const struct trace_window *window; /* NULL in a file of perf's */
	const struct trace_thread *thread;
	u32 pid, tid; /* UINT32_MAX if unknown */
	s32 cpu; /* -1 if unknown */
	const char *comm;
	const struct step *steps;
	size_t len;
};

enum flow_detail {
	FLOW_CALLS, /* calls, returns and events */
	FLOW_DETAILED, /* every taken branch, and STEP_RUN for every instruction */
};

/*
 * Calls @visit with all steps. Those of a window are trimmed and muted as its tree is. Samples have
 * no steps.
 */
int flow_steps(struct trace *trace, const struct flow_options *options, enum flow_detail detail,
	       int (*visit)(void *context, const struct step_batch *batch), void *context);
