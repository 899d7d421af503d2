/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Feeds detailed steps to a stack, and logs the time in inlined code as NODE_PLACE leaves, which
 * flow/inlines.h turns into calls. Compilers interleave the instructions of inlined functions, so
 * between two real calls each scope gets one leaf with its sum, in the order in which they began.
 */
#pragma once

#include "flow/stack.h"

/* Set `shape`, and zero the rest. It serves all the stacks of one trace. */
struct places {
	const struct shape *shape;

	struct run_shares **recent; /* by a hash of the block */
	struct table runs, sums; /* by block and length, and by scope */
	struct run_shares *first, **last; /* those that ran since the last leaves */
	struct scope_sum *latest; /* of the last instruction outside a stub */
	const struct function *latest_owner;
};

/* As stack_feed(), for a stack that has a log. */
size_t places_feed(struct places *places, struct stack *stack, struct step *steps, size_t len);
void places_fini(struct places *places);
