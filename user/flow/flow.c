// SPDX-License-Identifier: GPL-2.0-only
/* The kinds of run over a trace, and the windows that each is about. */
#include "flow/flow.h"

#include "base/arena.h"
#include "flow/batches.h"
#include "trace/query.h"

static void window_vec_fini(window_vec *windows)
{
	vec_fini(windows);
}

static int select_windows(const struct trace *trace, const struct selection *options,
			  window_vec *out)
{
	const struct trace_window *window = trace_window_from(trace, options->first_window);

	for (; window && window < trace->windows.at + trace->windows.len &&
	       window->note.number <= (options->last_window ?: UINT64_MAX);
	     window++)
		if (selection_has_window(options, trace, window) && vec_push(out, window))
			return -ENOMEM;
	return 0;
}

static bool take_all(void *context, window_vec *out)
{
	window_vec *windows = context;

	*out = *windows;
	windows->len = 0;
	return out->len;
}

static struct run run_over(struct trace *trace, const struct selection *options,
			   window_vec *windows)
{
	return (struct run){ trace, options, take_all, windows };
}

/* Without batches: streams have one reader, and short sampled windows pool their samples. */
static int profile_as_one(struct trace *trace, const struct selection *options, window_vec *windows,
			  struct profile *profile)
{
	struct run run = run_over(trace, options, windows);
	int err = run_profile(&run, profile) ?: tallies_export(&run.tallies, profile);

	profile->trace_bytes = run.trace_bytes;
	tallies_fini(&run.tallies);
	return err;
}

static int profile_windows(struct trace *trace, const struct selection *options,
			   window_vec *windows, struct profile *out)
{
	struct profile profile = { .resolution_ns = trace->resolution_ns };
	struct selection selection = *options;

	selection.adds_up = selection.condenses = true;

	int err = trace->capture && !trace_is_sampled(trace) ?
			  profile_in_batches(trace, &selection, windows, &profile) :
			  profile_as_one(trace, &selection, windows, &profile);

	if (err)
		profile_fini(&profile);
	else
		*out = profile;
	return err;
}

int flow_profile(struct trace *trace, const struct selection *options, struct profile *out)
{
	SCOPED(window_vec_fini) window_vec windows = { 0 };

	return select_windows(trace, options, &windows) ?:
		       profile_windows(trace, options, &windows, out);
}

/* Replaces the rows of @list whose windows are @unsure with what their trace says. */
static int settle_ends(struct trace *trace, const struct selection *options, window_vec *unsure,
		       struct profile *list)
{
	SCOPED(profile_fini) struct profile decoded = { 0 };
	struct window_profile *row = list->windows.at;
	struct selection selection = *options;

	selection.shape = (struct shape){ 0 };

	int err = profile_windows(trace, &selection, unsure, &decoded);

	vec_for_each(window, &decoded.windows) {
		while (row->window != window->window)
			row++;
		*row = *window;
	}
	return err;
}

int flow_list_windows(struct trace *trace, const struct selection *options, struct profile *out)
{
	SCOPED(window_vec_fini) window_vec windows = { 0 };
	struct profile list = { .resolution_ns = trace->resolution_ns };
	size_t unsure = 0;

	if (options->by_instructions || options->shape.focus)
		return flow_profile(trace, options, out);
	if (select_windows(trace, options, &windows) ||
	    !(list.windows.at = allocate_large(windows.len * sizeof(*list.windows.at))))
		return -ENOMEM;
	list.windows.len = list.windows.cap = windows.len;
	for (size_t i = 0; i < windows.len; i++) {
		const struct trace_window *window = windows.at[i];
		const struct note_window *note = &window->note;

		list.windows.at[i] =
			(struct window_profile){ window,
						 note->start_ns,
						 note->end_ns,
						 .end = note->end,
						 .end_is_unsure = note->flags & WINDOW_UNSURE_END,
						 .name = window->name };
		if (!note_window_end_is_sure(note) && !trace_is_sampled(trace))
			windows.at[unsure++] = window;
	}
	windows.len = unsure;

	int err = unsure ? settle_ends(trace, options, &windows, &list) : 0;

	if (err)
		profile_fini(&list);
	else
		*out = list;
	return err;
}

void profile_fini(struct profile *profile)
{
	vec_fini(&profile->functions);
	vec_fini(&profile->windows);
}

int flow_trees(struct trace *trace, const struct selection *options,
	       int (*visit)(void *context, const struct tree *tree), void *context)
{
	SCOPED(window_vec_fini) window_vec windows = { 0 };
	struct run run = run_over(trace, options, &windows);

	return select_windows(trace, options, &windows) ?: run_trees(&run, visit, context);
}

int flow_steps(struct trace *trace, const struct selection *options, enum flow_detail detail,
	       int (*visit)(void *context, const struct step_batch *batch), void *context)
{
	SCOPED(window_vec_fini) window_vec windows = { 0 };
	struct run run = run_over(trace, options, &windows);

	run.visit_steps = visit;
	run.context = context;
	run.detailed = detail == FLOW_DETAILED;

	int err = select_windows(trace, options, &windows) ?: run_start(&run);

	tallies_fini(&run.tallies);
	return err;
}
