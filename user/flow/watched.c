// SPDX-License-Identifier: GPL-2.0-only
/*
 * A trace has a node for every call, so the calls of one function pair with its nodes in order. The
 * times only settle where that goes on after a gap.
 */
#include "flow/watched.h"

/* The probes and the trace have clocks that were set by each other. */
#define CLOCKS_APART_NS 2000

const struct function *watched_function(const struct trace_window *window, size_t index)
{
	const struct note_watched *call = &window->watched[index].note;
	const struct function *function =
		space_function_at(window->thread->space, call->start_ns, call->vaddr);

	return function->parent ?: function;
}

static int mark_part(const struct trace_window *window, struct node *node, const struct node *end,
		     u64 slack_ns)
{
	/* Indexes plus 1: the first call of each function, and the next after each call. */
	SCOPED(table_fini) struct table firsts = { 0 };
	AUTO(free) u32 *next = calloc(window->watched_len + 1, sizeof(*next));

	if (!next)
		return -ENOMEM;
	for (size_t at = window->watched_len; at; at--) {
		u32 id = watched_function(window, at - 1)->id;

		next[at] = (uintptr_t)table_get(&firsts, id);
		if (table_put(&firsts, id, (void *)at))
			return -ENOMEM;
	}
	/* The window's own call began before it. */
	for (node += window->note.start <= START_KERNEL_PROBE; node < end; node++) {
		if (node->kind != NODE_CALL || (node->flags & (NODE_GUESSED | NODE_CONTINUED)))
			continue;

		size_t first = (uintptr_t)table_get(&firsts, node->function->id), at = first;

		while (at && window->watched[at - 1].note.end_ns + slack_ns < node->start_ns)
			at = next[at];
		if (at && window->watched[at - 1].note.start_ns <= node->end_ns + slack_ns) {
			node->detail = at;
			at = next[at];
		}
		if (first && !at)
			table_remove(&firsts, node->function->id);
		else if (at != first && table_put(&firsts, node->function->id, (void *)at))
			return -ENOMEM;
	}
	return 0;
}

int watched_mark_nodes(const struct tree *tree)
{
	struct node *nodes = (struct node *)tree->nodes;
	u64 slack_ns = 2 * tree->resolution_ns + CLOCKS_APART_NS;
	int err = 0;

	if (tree->window->watched_len && tree->nodes_len)
		return mark_part(tree->window, nodes, nodes + tree->nodes_len, slack_ns);
	for (const struct tree_call *call = tree->calls;
	     !err && call < tree->calls + tree->calls_len; call++)
		if (call->window->watched_len && call->first < tree->nodes_len)
			err = mark_part(call->window, nodes + call->first,
					nodes + call->first + nodes[call->first].size, slack_ns);
	return err;
}
