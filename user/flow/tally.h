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
};

/* A zeroed one is empty. */
struct tallies {
	VEC(struct tally) by_id;
	VEC(u32) order; /* the ids, as they first ran */
	u64 off_cpu_ns, queued_ns;
};

/* Makes sure that @function has a tally. Returns 0 or -ENOMEM. */
int tallies_add(struct tallies *tallies, const struct function *function);
/* Fills in the functions of @profile, and its time off CPU. Returns 0 or -ENOMEM. */
int tallies_export(const struct tallies *tallies, struct profile *profile);
void tallies_fini(struct tallies *tallies);
