// SPDX-License-Identifier: GPL-2.0-only
/* The three kinds of run over a trace. */
#include "flow/flow.h"

#include "flow/inlines.h"
#include "flow/replay.h"
#include "flow/reshape.h"
#include "flow/run.h"
#include "trace/query.h"

static int start(struct run *run)
{
	return run->trace->capture ? run_windows(run) : run_threads(run);
}

/* Samples get their inlined functions with the rest of their frames. */
static bool traces_inlines(const struct trace *trace, const struct shape *shape)
{
	return (shape->inlines || shape->inlines_of) && !trace_is_sampled(trace);
}

static int run_trees(struct run *run, int (*visit)(void *context, const struct tree *tree),
		     void *context)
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

	int err = start(run);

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

int flow_profile(struct trace *trace, const struct selection *options, struct profile *out)
{
	struct profile profile = { .resolution_ns = trace->resolution_ns };
	bool is_plain = shape_is_plain(&options->shape) && !traces_inlines(trace, &options->shape);
	struct selection selection = *options;
	struct run run = { trace, &selection, is_plain ? &profile : NULL };

	selection.adds_up = true;

	int err = (is_plain ? start(&run) : add_up_trees(&run, &profile)) ?:
			  tallies_export(&run.tallies, &profile);

	profile.trace_bytes = run.trace_bytes;
	tallies_fini(&run.tallies);
	if (err)
		profile_fini(&profile);
	else
		*out = profile;
	return err;
}

int flow_list_windows(struct trace *trace, const struct selection *options, struct profile *out)
{
	struct profile profile = { .resolution_ns = trace->resolution_ns };

	if (vec_reserve(&profile.windows, trace->windows.len))
		return -ENOMEM;
	vec_for_each(window, &trace->windows) {
		const struct note_window *note = &window->note;

		if (selection_has_window(options, trace, window))
			profile.windows.at[profile.windows.len++] =
				(struct window_profile){ window,
							 note->start_ns,
							 note->end_ns,
							 .end = note->end,
							 .end_is_unsure =
								 note->flags & WINDOW_UNSURE_END,
							 .name = window->name };
	}
	*out = profile;
	return 0;
}

void profile_fini(struct profile *profile)
{
	vec_fini(&profile->functions);
	vec_fini(&profile->windows);
}

int flow_trees(struct trace *trace, const struct selection *options,
	       int (*visit)(void *context, const struct tree *tree), void *context)
{
	return run_trees(&(struct run){ trace, options }, visit, context);
}

int flow_steps(struct trace *trace, const struct selection *options, enum flow_detail detail,
	       int (*visit)(void *context, const struct step_batch *batch), void *context)
{
	struct run run = { trace, options, .visit_steps = visit, .context = context,
			   .detailed = detail == FLOW_DETAILED };
	int err = start(&run);

	tallies_fini(&run.tallies);
	return err;
}
