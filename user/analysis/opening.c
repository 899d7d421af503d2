// SPDX-License-Identifier: GPL-2.0-only
/* Boyer and Moore's vote finds the only function that can have a majority, with no table. */
#include "analysis/opening.h"

static const struct function *vote(const struct tree *tree)
{
	const struct function *leader = NULL;
	u64 lead_ns = 0;

	for (const struct node *node = tree->nodes; node < tree->nodes + tree->nodes_len; node++) {
		u64 ns = node->kind == NODE_CALL ? node_own_ns(node) : 0;

		if (ns && node->function == leader) {
			lead_ns += ns;
		} else if (ns > lead_ns) {
			leader = node->function;
			lead_ns = ns - lead_ns;
		} else {
			lead_ns -= ns;
		}
	}
	return leader;
}

const struct function *function_to_open(const struct tree *tree, const struct shape *shape)
{
	if (shape->inlines || shape->inlines_of || shape->never_inlines || !tree->window ||
	    !tree->insns)
		return NULL;

	const struct function *leader = vote(tree);
	u64 own_ns = 0, whole_ns = tree->is_focused ? 0 : tree->end_ns - tree->start_ns;

	for (const struct node *node = tree->nodes; node < tree->nodes + tree->nodes_len; node++) {
		if (node->kind == NODE_CALL && node->function == leader)
			own_ns += node_own_ns(node);
		if (tree->is_focused && !node->depth)
			whole_ns += node->end_ns - node->start_ns;
	}
	return own_ns > whole_ns / 2 && spaces_have_inlined(tree->thread->space->owner, leader) ?
		       leader :
		       NULL;
}
