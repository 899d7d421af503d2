/* SPDX-License-Identifier: GPL-2.0-only */
/* Sums of calls and time for each function: where closed frames go when no tree is wanted. */
#pragma once

#include "code/function.h"
#include "flow/profile.h"

struct tally {
	u64 calls, total_ns, self_ns;
	u64 total_insns, self_insns;
	u64 last_end_ns, last_end_insns; /* of its last outermost frame */
	const struct function *function; /* NULL until it has run */
	u32 active; /* its frames on the stack of the thread that is being followed */
	u32 last_end_stack; /* the `number` of the stack that had that frame */
};

/* A zeroed one is empty. */
struct tallies {
	VEC(struct tally) by_id;
	VEC(u32) used; /* the ids that have run */
	u64 off_cpu_ns, queued_ns;
	u32 stacks; /* that have started */
};

/* For tallies_get(). */
struct tally *tallies_add(struct tallies *tallies, const struct function *function);

/* The tally of @function, made if need be; NULL when out of memory. Others may move. */
static inline struct tally *tallies_get(struct tallies *tallies, const struct function *function)
{
	return likely(function->id < tallies->by_id.len &&
		      tallies->by_id.at[function->id].function) ?
		       &tallies->by_id.at[function->id] :
		       tallies_add(tallies, function);
}

/* Adds @more, of which no frame is open. Returns 0 or -ENOMEM. */
int tallies_merge(struct tallies *tallies, const struct tallies *more);
/* Fills in the functions of @profile, and its time off CPU. Returns 0 or -ENOMEM. */
int tallies_export(const struct tallies *tallies, struct profile *profile);
void tallies_fini(struct tallies *tallies);
