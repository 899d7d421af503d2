// SPDX-License-Identifier: GPL-2.0-only
/* The three kinds of run over a trace. */
#include "flow/flow.h"

#include "flow/run.h"

static int start(struct run *run)
{
	int err = run->trace->capture ? run_windows(run) : run_threads(run);

	if (!err && run->profile) {
		run->profile->resolution_ns = run->trace->resolution_ns;
		err = tallies_export(&run->tallies, run->profile);
	}
	tallies_fini(&run->tallies);
	return err;
}

int flow_profile(struct trace *trace, const struct selection *options, struct profile *out)
{
	struct profile profile = { 0 };
	int err = start(&(struct run){ .trace = trace, .options = options, .profile = &profile });

	if (err)
		profile_fini(&profile);
	else
		*out = profile;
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
	return start(&(struct run){
		.trace = trace, .options = options, .visit_tree = visit, .context = context });
}

int flow_steps(struct trace *trace, const struct selection *options, enum flow_detail detail,
	       int (*visit)(void *context, const struct step_batch *batch), void *context)
{
	return start(&(struct run){ .trace = trace,
				    .options = options,
				    .visit_steps = visit,
				    .context = context,
				    .detailed = detail == FLOW_DETAILED });
}
