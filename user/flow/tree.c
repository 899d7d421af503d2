// SPDX-License-Identifier: GPL-2.0-only
/* Finds what a capture says of a node. */
#include "flow/tree.h"

#include "trace/trace.h"

const struct trace_window *tree_window_of(const struct tree *tree, const struct node *node)
{
	const struct {
		const struct tree_call *at;
		size_t len;
	} calls = { tree->calls, tree->calls_len };
	size_t before = vec_partition(&calls, call, tree->nodes + call->first <= node);

	return before && node->kind != NODE_QUEUED ? calls.at[before - 1].window : tree->window;
}

const struct trace_window *tree_call_of(const struct tree *tree, const struct node *node)
{
	if (tree->is_focused || node->depth || node->kind != NODE_CALL)
		return NULL;
	return tree->calls_len || node == tree->nodes ? tree_window_of(tree, node) : NULL;
}

const struct trace_watched *tree_watched_of(const struct tree *tree, const struct node *node)
{
	const struct trace_window *window =
		node->kind == NODE_CALL && node->detail > 0 ? tree_window_of(tree, node) : NULL;

	return window && (size_t)node->detail <= window->watched_len ?
		       &window->watched[node->detail - 1] :
		       NULL;
}

u64 node_own_ns(const struct node *node)
{
	u64 ns = node->end_ns - node->start_ns;

	for (const struct node *child = node + 1; child < node + node->size; child += child->size)
		ns -= MIN(ns, child->end_ns - child->start_ns);
	return ns;
}
