// SPDX-License-Identifier: GPL-2.0-only
/* Puts the stages of a run together: inlined functions, reshaping, and adding up. */
#include "flow/run.h"

#include "flow/inlines.h"
#include "flow/replay.h"
#include "flow/reshape.h"

int run_start(struct run *run)
{
	return run->trace->capture ? run_windows(run) : run_threads(run);
}

/* Samples get their inlined functions with the rest of their frames. */
static bool traces_inlines(const struct trace *trace, const struct shape *shape)
{
	return (shape->inlines || shape->inlines_of) && !trace_is_sampled(trace);
}

int run_trees(struct run *run, int (*visit)(void *context, const struct tree *tree), void *context)
{
	SCOPED(reshaper_fini) struct reshaper reshaper = { &run->options->shape, visit, context };
	bool is_plain = shape_is_plain(reshaper.shape);

	run->visit_tree = is_plain ? visit : reshape_tree;
	run->context = is_plain ? context : &reshaper;

	SCOPED(inliner_fini)
	struct inliner inliner = { reshaper.shape, run->visit_tree, run->context };
	SCOPED(places_fini) struct places places = { reshaper.shape };

	if (traces_inlines(run->trace, reshaper.shape)) {
		run->visit_tree = inline_tree;
		run->context = &inliner;
		run->places = &places;
		run->detailed = true;
	}

	int err = run_start(run);

	run->context = NULL;
	run->places = NULL;
	return err;
}

/* Only trees can be reshaped, so those are made and then added up. */
static int add_up_trees(struct run *run, struct profile *profile)
{
	SCOPED(replay_fini) struct replay replay = { profile, { &run->tallies } };

	return stack_init(&replay.stack) ?: run_trees(run, replay_tree, &replay);
}

int run_profile(struct run *run, struct profile *profile)
{
	const struct shape *shape = &run->options->shape;

	if (!shape_is_plain(shape) || traces_inlines(run->trace, shape))
		return add_up_trees(run, profile);
	run->profile = profile;
	return run_start(run);
}
