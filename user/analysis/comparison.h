/* SPDX-License-Identifier: GPL-2.0-only */
/* Two call trees laid over each other, and the calls that account for their difference in time. */
#pragma once

#include "analysis/outline.h"
#include "trace/trace.h"

#define OPENING_CALLERS_MAX 256

enum side { SIDE_TYPICAL, SIDE_SLOW, SIDES };

/* All the calls of one path in one tree. */
struct path_cost {
	u64 count, total_ns, self_ns, self_insns;
};

enum cause_kind {
	CAUSE_ONE_SIDED, /* only one of the trees has the path */
	CAUSE_COUNT, /* one has it at least twice as often */
	CAUSE_SELF, /* the function's own time, without its callees */
	CAUSE_REST, /* with samples: its own time, and that of callees that are no cause */
};

/*
 * Causes do not overlap, so their extra times add up to the difference between the trees' roots.
 * With samples, a difference that chance could explain is no cause, and is left out.
 */
struct cause {
	enum cause_kind kind;
	u32 entry; /* of the outline */
	s64 extra_ns; /* in the slow tree */
	u64 typical_ns; /* of a CAUSE_REST */
	bool estimated;
};

struct comparison {
	struct labels labels;
	struct outline outline; /* its waits are those of the slow tree */
	VEC(struct path_cost) typical; /* by entry */
	VEC(const struct function *) functions; /* by entry; NULL where it is not a call */
	VEC(struct cause) causes; /* the greatest first */
	/* The callers of a typical window that is no call. They ran, whether sampled or not. */
	struct trace_caller opening[OPENING_CALLERS_MAX];
	size_t opening_len;
	u64 period_ns; /* between samples, or 0 */
	u64 busy_ns; /* that both trees spent on a CPU */
};

void comparison_init(struct comparison *comparison, bool shortens_names);
/* Add the typical tree first. Adding the slow one finds the causes. Returns 0 or -ENOMEM. */
int comparison_add(struct comparison *comparison, enum side side, const struct tree *tree);
void comparison_fini(struct comparison *comparison);

struct path_cost comparison_cost(const struct comparison *comparison, u32 entry, enum side side);
/* The cause that @entry is if its counts and times are exact. */
struct cause comparison_cause_at(const struct comparison *comparison, u32 entry);
/* The deepest entry under @cause with more than half of its extra time; perhaps its own. */
u32 comparison_hot_spot(const struct comparison *comparison, const struct cause *cause);

/*
 * noise.c: for sampled trees, fills `causes`, in no order, with the differences that are too large
 * to be the chance of where samples fell. Returns 0 or -ENOMEM.
 */
int find_causes_above_noise(struct comparison *comparison);
