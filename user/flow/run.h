/* SPDX-License-Identifier: GPL-2.0-only */
/* One run over a trace: what is wanted of it, for the reader of windows or of streams. */
#pragma once

#include "decode/work.h"
#include "flow/places.h"

struct step_batch;

typedef VEC(const struct trace_window *) window_vec;

struct run {
	struct trace *trace;
	const struct selection *options;
	/* Of a capture: lends the next windows to read, or returns false. */
	bool (*next_windows)(void *supply, window_vec *out);
	void *supply;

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
	const struct selection *options = run->options;
	bool only_sums = run->profile && !run->trace->capture;

	return (struct decoding){ run->trace, run->detailed, run->visit_steps, !only_sums,
				  only_sums && run->trace->resolution_ns && !options->from_ns &&
					  !options->to_ns };
}

static inline size_t run_feed(const struct run *run, struct stack *stack, struct step *steps,
			      size_t len)
{
	return run->places ? places_feed(run->places, stack, steps, len) :
			     stack_feed(stack, steps, len);
}

/* Runs it as it is set up. */
int run_start(struct run *run);
/* These set up the rest: for trees of the selection's shape, or for @profile and `tallies`. */
int run_trees(struct run *run, int (*visit)(void *context, const struct tree *tree), void *context);
int run_profile(struct run *run, struct profile *profile);

int run_windows(struct run *run);
int run_threads(struct run *run);
