// SPDX-License-Identifier: GPL-2.0-only
/* Sums of calls and time for each function. */
#include "flow/tally.h"

struct tally *tallies_add(struct tallies *tallies, const struct function *function)
{
	while (tallies->by_id.len <= function->id)
		if (vec_push(&tallies->by_id, (struct tally){ 0 }))
			return NULL;
	if (vec_push(&tallies->used, function->id))
		return NULL;
	tallies->by_id.at[function->id].function = function;
	return &tallies->by_id.at[function->id];
}

int tallies_merge(struct tallies *tallies, const struct tallies *more)
{
	vec_for_each(id, &more->used) {
		const struct tally *from = &more->by_id.at[*id];
		struct tally *to = tallies_get(tallies, from->function);

		if (!to)
			return -ENOMEM;
		to->calls += from->calls;
		to->total_ns += from->total_ns;
		to->self_ns += from->self_ns;
		to->total_insns += from->total_insns;
		to->self_insns += from->self_insns;
	}
	tallies->off_cpu_ns += more->off_cpu_ns;
	tallies->queued_ns += more->queued_ns;
	return 0;
}

int tallies_export(const struct tallies *tallies, struct profile *profile)
{
	vec_for_each(id, &tallies->used) {
		const struct tally *tally = &tallies->by_id.at[*id];
		struct function_profile row = { tally->function,    tally->calls,
						tally->total_ns,    tally->self_ns,
						tally->total_insns, tally->self_insns };

		if (vec_push(&profile->functions, row))
			return -ENOMEM;
	}
	profile->off_cpu_ns = tallies->off_cpu_ns;
	profile->queued_ns = tallies->queued_ns;
	return 0;
}

void tallies_fini(struct tallies *tallies)
{
	vec_fini(&tallies->by_id);
	vec_fini(&tallies->used);
}
