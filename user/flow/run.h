/* SPDX-License-Identifier: GPL-2.0-only */
/* One run over a trace: what is wanted of it, for the reader of windows or of streams. */
#pragma once

#include "decode/work.h"
#include "flow/places.h"

struct step_batch;

struct run {
	struct trace *trace;
	const struct selection *options;

	/* Exactly one of these three is set. */
	struct profile *profile;
	int (*visit_tree)(void *context, const struct tree *tree);
	int (*visit_steps)(void *context, const struct step_batch *batch);
	void *context;
	bool detailed;
	struct places *places; /* if traced trees are to have inlined functions */

	u64 trace_bytes; /* that it has read */
	struct tallies tallies; /* used unless trees are wanted */
};

/*
 * Sums of whole periods are as good as sums of estimates, and cost less, so a profile of long
 * streams goes without. A window is short, and its profile should agree with its tree.
 */
static inline struct decoding run_decoding(const struct run *run)
{
	return (struct decoding){ run->trace, run->detailed, run->visit_steps,
				  !run->profile || run->trace->capture };
}

static inline size_t run_feed(const struct run *run, struct stack *stack, struct step *steps,
			      size_t len)
{
	return run->places ? places_feed(run->places, stack, steps, len) :
			     stack_feed(stack, steps, len);
}

int run_windows(struct run *run);
int run_threads(struct run *run);
