// SPDX-License-Identifier: GPL-2.0-only
/* Compares two call trees. Both go into one outline, and the second is the sum less the first. */
#include "analysis/comparison.h"

void comparison_init(struct comparison *comparison, bool shortens_names)
{
	*comparison = (struct comparison){
		.labels = { ESCAPE_TEXT, shortens_names, .merges_tiers = true },
		.outline = { .mode = OUTLINE_PATHS, .labels = &comparison->labels },
	};
}

void comparison_fini(struct comparison *comparison)
{
	outline_fini(&comparison->outline);
	labels_fini(&comparison->labels);
	vec_fini(&comparison->typical);
	vec_fini(&comparison->functions);
	vec_fini(&comparison->causes);
}

static struct path_cost cost_so_far(const struct outline *outline, u32 at)
{
	const struct outline_entry *entries = outline->entries.at, *entry = &entries[at];
	struct path_cost cost = { entry->count, entry->total_ns, entry->total_ns, entry->insns };

	for (u32 child = entry->first_child; child; child = entries[child].next) {
		cost.self_ns -= MIN(cost.self_ns, entries[child].total_ns);
		cost.self_insns -= MIN(cost.self_insns, entries[child].insns);
	}
	return cost;
}

struct path_cost comparison_cost(const struct comparison *comparison, u32 entry, enum side side)
{
	struct path_cost typical = { 0 };

	if (entry < comparison->typical.len)
		typical = comparison->typical.at[entry];
	if (side == SIDE_TYPICAL)
		return typical;

	struct path_cost both = cost_so_far(&comparison->outline, entry);

	return (struct path_cost){ both.count - typical.count, both.total_ns - typical.total_ns,
				   both.self_ns - typical.self_ns,
				   both.self_insns - typical.self_insns };
}

struct cause comparison_cause_at(const struct comparison *comparison, u32 entry)
{
	struct path_cost typical = comparison_cost(comparison, entry, SIDE_TYPICAL);
	struct path_cost slow = comparison_cost(comparison, entry, SIDE_SLOW);
	u64 fewer = MIN(typical.count, slow.count), more = MAX(typical.count, slow.count);

	if (more < 2 * fewer || (fewer && comparison->outline.entries.at[entry].label->is_inlined))
		return (struct cause){ CAUSE_SELF, entry, slow.self_ns - typical.self_ns };
	return (struct cause){ fewer ? CAUSE_COUNT : CAUSE_ONE_SIDED, entry,
			       slow.total_ns - typical.total_ns };
}

static int compare_causes(const void *left, const void *right)
{
	const struct cause *a = left, *b = right;

	if (a->extra_ns != b->extra_ns)
		return a->extra_ns > b->extra_ns ? -1 : 1;
	return a->entry < b->entry ? -1 : 1;
}

static int find_causes(struct comparison *comparison)
{
	for (u32 at = outline_next(&comparison->outline, 0, true); at;) {
		struct cause cause = comparison_cause_at(comparison, at);

		if (vec_push(&comparison->causes, cause))
			return -ENOMEM;
		at = outline_next(&comparison->outline, at, cause.kind == CAUSE_SELF);
	}
	return 0;
}

static u64 busy_ns_of(const struct tree *tree)
{
	u64 ns = tree->calls_len ? 0 : tree->end_ns - tree->start_ns;

	for (const struct node *node = tree->nodes; node < tree->nodes + tree->nodes_len; node++) {
		u64 node_ns = node->end_ns - node->start_ns;

		/* The calls of a request may overlap. */
		ns += tree->calls_len && !node->depth ? node_ns : 0;
		ns -= node_is_exact(node->kind) ? node_ns : 0;
	}
	return ns;
}

int comparison_add(struct comparison *comparison, enum side side, const struct tree *tree)
{
	struct outline *outline = &comparison->outline;

	outline_clear_waits(outline);
	if (outline_add(outline, tree))
		return -ENOMEM;
	for (size_t at = comparison->functions.len; at < outline->entries.len; at++) {
		const struct node *node = outline->entries.at[at].first;

		if (vec_push(&comparison->functions,
			     node && node->kind == NODE_CALL ? node->function : NULL))
			return -ENOMEM;
		if (side == SIDE_TYPICAL &&
		    vec_push(&comparison->typical, cost_so_far(outline, at)))
			return -ENOMEM;
	}
	comparison->busy_ns += busy_ns_of(tree);
	comparison->period_ns = tree->sampled ? tree->resolution_ns : 0;
	if (side == SIDE_TYPICAL && tree->window && tree->window->note.start > START_KERNEL_CALL)
		comparison->opening_len = trace_window_callers(tree->window, comparison->opening,
							       OPENING_CALLERS_MAX);
	if (side == SIDE_TYPICAL)
		return 0;

	int err = tree->sampled ? find_causes_above_noise(comparison) : find_causes(comparison);

	if (comparison->causes.len)
		qsort(comparison->causes.at, comparison->causes.len, sizeof(struct cause),
		      compare_causes);
	return err;
}

static bool holds_most(const struct comparison *comparison, u32 entry, const struct cause *cause)
{
	s64 extra_ns = comparison_cost(comparison, entry, SIDE_SLOW).total_ns -
		       comparison_cost(comparison, entry, SIDE_TYPICAL).total_ns;

	return cause->extra_ns < 0 ? extra_ns < cause->extra_ns / 2 :
				     extra_ns > cause->extra_ns / 2;
}

u32 comparison_hot_spot(const struct comparison *comparison, const struct cause *cause)
{
	const struct outline_entry *entries = comparison->outline.entries.at;
	u32 spot = cause->entry;

	for (u32 at = entries[spot].first_child; at && cause->kind < CAUSE_SELF;) {
		if (holds_most(comparison, at, cause)) {
			spot = at;
			at = entries[at].first_child;
		} else {
			at = entries[at].next;
		}
	}
	return spot;
}
