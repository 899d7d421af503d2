// SPDX-License-Identifier: GPL-2.0-only
/* Sums of calls and time for each function. */
#include "flow/tally.h"

int tallies_add(struct tallies *tallies, const struct function *function)
{
	while (tallies->by_id.len <= function->id)
		if (vec_push(&tallies->by_id, (struct tally){ 0 }))
			return -ENOMEM;

	struct tally *tally = &tallies->by_id.at[function->id];

	if (!tally->function && vec_push(&tallies->order, function->id))
		return -ENOMEM;
	tally->function = function;
	return 0;
}

int tallies_export(const struct tallies *tallies, struct profile *profile)
{
	vec_for_each(id, &tallies->order) {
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
	vec_fini(&tallies->order);
}
