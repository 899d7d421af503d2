/* SPDX-License-Identifier: GPL-2.0-only */
/* Makes one tree of a request: its calls in order of time, and between them its time in queues. */
#pragma once

#include "flow/profile.h"
#include "flow/stack.h"

/* Set the first three, and zero the rest. Functions return 0 or -errno. */
struct request_follower {
	struct stack *stack;
	/* Opens and closes all the frames of one call on that stack. */
	int (*follow_call)(void *context, const struct trace_window *call,
			   struct window_profile *result);
	void *context;
	VEC(struct tree_call) calls;
};

/* Adds to `calls`. */
int request_follow(struct request_follower *follower, const struct trace_window *request,
		   struct window_profile *result);
