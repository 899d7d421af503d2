/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Runs over an opened trace: decodes it in parallel, gives each step its thread and rebuilds the
 * call stacks. Results do not depend on the number of jobs.
 *
 * Callbacks run in the calling thread, in the order of the trace. One that returns other than 0
 * stops the run, which returns that value. Otherwise a run returns 0 or a negative errno.
 */
#pragma once

#include "flow/profile.h"
#include "trace/trace.h"

/* Fills @out, for profile_fini() to free. */
int flow_profile(struct trace *trace, const struct selection *options, struct profile *out);
/*
 * The same with only the windows' times and ends, and their instructions if they are ranked by
 * those. A window is decoded only if its probes do not tell.
 */
int flow_list_windows(struct trace *trace, const struct selection *options, struct profile *out);
void profile_fini(struct profile *profile);

/* Calls @visit with each window, or with each slice of each thread. */
int flow_trees(struct trace *trace, const struct selection *options,
	       int (*visit)(void *context, const struct tree *tree), void *context);

/*
 * Calls @visit with what @waker did during the wait that it ended, as a sampled tree, if that is
 * known. Of @shape, only `hidden` and `inlines` count.
 */
int flow_story(const struct trace_waker *waker, const struct shape *shape,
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
int flow_steps(struct trace *trace, const struct selection *options, enum flow_detail detail,
	       int (*visit)(void *context, const struct step_batch *batch), void *context);
