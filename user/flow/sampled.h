/* SPDX-License-Identifier: GPL-2.0-only */
/* Follows a window's stack through its samples, as stack_feed() does through a trace's steps. */
#pragma once

#include "base/table.h"
#include "flow/sample_path.h"

/* A stretch of the window on a CPU, and the time until the next. */
struct busy_period {
	const struct trace_stretch *stretch;
	const struct trace_sample *sleeper; /* the stack that it left the CPU with, or NULL */
	u64 end_ns; /* in time on the CPU since the window's start */
	u64 absent_ns;
	bool shows_loss;
	const struct trace_sample *parking; /* see find_parking() */
};

/* A sample and the time that it stands for, or a part of that. Its times are on the CPU. */
struct tick {
	u64 at_ns;
	const struct trace_sample *sample; /* NULL where there is none */
	bool is_loss; /* samples were lost here */
	bool is_repeated; /* its sample is counted in another part */
	u32 watched; /* the innermost watched call that it is in: its index plus 1; or 0 */
	u64 until_ns;
};

typedef VEC(struct tick) tick_vec;

/* Set `stack`, and zero the rest. Functions return 0 or -ENOMEM. */
struct sample_follower {
	struct stack *stack; /* its `insns` counts samples */
	u64 period_ns; /* between samples */

	struct sample_path path;
	VEC(struct busy_period) periods;
	tick_vec ticks;
	struct table pools; /* by a hash of the windows' name */
};

/* For sums (see `adds_up` in trace.h), call this with every window before any is followed. */
int sample_follower_pool(struct sample_follower *follower, const struct trace_window *window);
/* Opens and closes all the frames of @window. */
int sample_follower_run(struct sample_follower *follower, const struct trace_window *window);
void sample_follower_fini(struct sample_follower *follower);

/*
 * watched_ticks.c: a watched call has exact bounds, and the time on each side of those goes only to
 * the ticks on that side. Divides `ticks` so, and sets their ends. The first period began at
 * @start_ns.
 */
int sample_follower_divide(struct sample_follower *follower, const struct trace_window *window,
			   u64 start_ns, u64 busy_ns);
