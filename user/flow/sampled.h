/* SPDX-License-Identifier: GPL-2.0-only */
/* Follows a window's stack through its samples, as stack_feed() does through a trace's steps. */
#pragma once

#include "base/table.h"
#include "flow/sample_path.h"

/* Set `stack`, and zero the rest. Functions return 0 or -ENOMEM. */
struct sample_follower {
	struct stack *stack; /* its `insns` counts samples */
	u64 period_ns; /* between samples */

	struct sample_path path;
	VEC(struct busy_period) periods;
	VEC(struct tick) ticks;
	struct table pools; /* by a hash of the windows' name */
};

/* For sums (see `adds_up` in flow.h), call this with every window before any is followed. */
int sample_follower_pool(struct sample_follower *follower, const struct trace_window *window);
/* Opens and closes all the frames of @window. */
int sample_follower_run(struct sample_follower *follower, const struct trace_window *window);
void sample_follower_fini(struct sample_follower *follower);
