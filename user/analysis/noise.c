// SPDX-License-Identifier: GPL-2.0-only
/*
 * A node of a sampled tree is a run of ticks in one function, and each of its ends is wrong by up
 * to a period. The errors of N runs are independent, and add up to about a period times the root of
 * N. That holds for a function that runs once for long, and for one that comes and goes between
 * ticks.
 */
#include "analysis/comparison.h"

/* A tree has many functions, and none may pass by chance. */
#define STANDARD_DEVIATIONS 4

/* The part of a path's time that causes have taken. */
struct explained {
	u64 ns[SIDES];
	u64 runs; /* whose ends bound it */
	bool is_inside_cause;
	bool is_opening; /* the typical window opened inside it */
};

static bool is_above_noise(const struct comparison *comparison, s64 extra_ns, u64 runs)
{
	double periods = (double)llabs(extra_ns) / comparison->period_ns;
	/* The errors of a few runs have a hard limit, below what the root would give. */
	double deviations = (periods + 2) / STANDARD_DEVIATIONS;

	/* Only time on the CPU is estimated. */
	return deviations * deviations > runs || (u64)llabs(extra_ns) > comparison->busy_ns;
}

static bool is_opening(const struct comparison *comparison, u32 entry)
{
	const struct function *function = comparison->functions.at[entry];

	for (size_t i = 0; function && i < comparison->opening_len; i++)
		if (function->is_inlined || function == (comparison->opening[i].function->parent ?:
								 comparison->opening[i].function))
			return true;
	return false;
}

/* Takes the outermost paths that one tree has, and the other shows no sign of. */
static int add_one_sided(struct comparison *comparison, struct explained *explained)
{
	const struct outline *outline = &comparison->outline;

	for (u32 at = 1; at < outline->entries.len; at++) {
		const struct outline_entry *entry = &outline->entries.at[at];
		struct cause cause = comparison_cause_at(comparison, at);

		cause.estimated = !node_is_exact(entry->label->kind);
		explained[at].is_inside_cause = explained[entry->parent].is_inside_cause;
		explained[at].is_opening =
			(!entry->parent || explained[entry->parent].is_opening) &&
			is_opening(comparison, at);
		if (explained[at].is_inside_cause || explained[at].is_opening ||
		    (cause.estimated &&
		     (cause.kind != CAUSE_ONE_SIDED ||
		      !is_above_noise(comparison, cause.extra_ns, entry->count))))
			continue;
		if (vec_push(&comparison->causes, cause))
			return -ENOMEM;
		explained[at].is_inside_cause = true;
	}
	return 0;
}

/* From the leaves up: what a path's callees leave unexplained may still stand out in the sum. */
static int add_rests(struct comparison *comparison, struct explained *explained)
{
	for (u32 at = comparison->outline.entries.len; at-- > 1;) {
		const struct outline_entry *entry = &comparison->outline.entries.at[at];
		struct explained *own = &explained[at], *parent = &explained[entry->parent];
		u64 rest_ns[SIDES];

		for (enum side side = 0; side < SIDES; side++)
			rest_ns[side] =
				comparison_cost(comparison, at, side).total_ns - own->ns[side];

		struct cause cause = { CAUSE_REST, at, rest_ns[SIDE_SLOW] - rest_ns[SIDE_TYPICAL],
				       rest_ns[SIDE_TYPICAL], .estimated = true };
		bool is_cause = !own->is_inside_cause && is_above_noise(comparison, cause.extra_ns,
									entry->count + own->runs);

		if (is_cause && vec_push(&comparison->causes, cause))
			return -ENOMEM;

		bool is_taken = is_cause || own->is_inside_cause;

		for (enum side side = 0; side < SIDES; side++)
			parent->ns[side] += own->ns[side] + (is_taken ? rest_ns[side] : 0);
		if (!node_is_exact(entry->label->kind))
			parent->runs += is_taken ? entry->count : own->runs;
	}
	return 0;
}

int find_causes_above_noise(struct comparison *comparison)
{
	AUTO(free)
	struct explained *explained = calloc(comparison->outline.entries.len, sizeof(*explained));

	if (!explained)
		return -ENOMEM;
	return add_one_sided(comparison, explained) ?: add_rests(comparison, explained);
}
