// SPDX-License-Identifier: GPL-2.0-only
/* Finds the call of a request that holds a node. */
#include "flow/tree.h"

const struct trace_window *tree_window_of(const struct tree *tree, const struct node *node)
{
	const struct {
		const struct tree_call *at;
		size_t len;
	} calls = { tree->calls, tree->calls_len };
	size_t before = vec_partition(&calls, call, tree->nodes + call->first <= node);

	return before && node->kind != NODE_QUEUED ? calls.at[before - 1].window : tree->window;
}
