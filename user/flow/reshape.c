// SPDX-License-Identifier: GPL-2.0-only
/* Takes nodes out of a tree in one pass: those that stay move forward, and keep their order. */
#include "flow/reshape.h"

#include "space/pattern.h"

#define IS_JUDGED 1
#define IS_FOCUS 2
#define IS_HIDDEN 4

/* A node that stays, while its descendants are looked at. */
struct kept_node {
	size_t at; /* where it is now */
	size_t end; /* where its subtree ended */
	u64 probe_ns; /* of the tree, before it */
};

void reshaper_fini(struct reshaper *reshaper)
{
	vec_fini(&reshaper->verdicts);
	vec_fini(&reshaper->open);
	vec_fini(&reshaper->calls);
}

static int judge(struct reshaper *reshaper, const struct function *function, u8 *out)
{
	const struct shape *shape = reshaper->shape;

	while (reshaper->verdicts.len <= function->id)
		if (vec_push(&reshaper->verdicts, 0))
			return -ENOMEM;

	u8 *verdict = &reshaper->verdicts.at[function->id];

	if (!*verdict) {
		*verdict = IS_JUDGED |
			   (shape->focus && function_matches(shape->focus, function)) * IS_FOCUS;
		for (size_t i = 0; i < shape->hidden_len; i++)
			*verdict |= function_matches(shape->hidden[i], function) * IS_HIDDEN;
	}
	*out = *verdict;
	return 0;
}

/* Completes the nodes whose subtrees ended before @index. */
static void close_nodes(struct reshaper *reshaper, struct tree *tree, size_t index)
{
	for (; reshaper->open.len && reshaper->open.at[reshaper->open.len - 1].end <= index;
	     reshaper->open.len--) {
		const struct kept_node *kept = &reshaper->open.at[reshaper->open.len - 1];
		struct node *node = (struct node *)&tree->nodes[kept->at];

		node->size = tree->nodes_len - kept->at;
		node->end_ns -= MIN(tree->probe_ns - kept->probe_ns, node->end_ns - node->start_ns);
		if (reshaper->shape->counts_instructions) {
			node->end_ns = node->start_ns + node->insns;
			node->longest_ns = 0;
		}
	}
}

/* What a window is about stays, and so does a call that was watched. */
static bool may_hide(const struct tree *tree, const struct node *node)
{
	return node->detail <= 0 &&
	       (node->depth || !tree->window ||
		(tree->window->note.start > START_KERNEL_CALL && !tree->calls_len));
}

static int keep_nodes(struct reshaper *reshaper, const struct tree *given, struct tree *tree)
{
	size_t focus_end = reshaper->shape->focus ? 0 : SIZE_MAX, call = 0;

	for (size_t i = 0; i < given->nodes_len; i++) {
		struct node node = given->nodes[i];
		u8 verdict = 0;

		close_nodes(reshaper, tree, i);
		for (; call < given->calls_len && given->calls[call].first <= i; call++)
			reshaper->calls.at[call].first = tree->nodes_len;
		if (node.kind == NODE_CALL && judge(reshaper, node.function, &verdict))
			return -ENOMEM;
		if (node.kind == NODE_PROBE)
			tree->probe_ns += node.end_ns - node.start_ns;
		if (i >= focus_end && (verdict & IS_FOCUS))
			focus_end = i + node.size;
		else if (i >= focus_end || node.kind == NODE_PROBE ||
			 ((verdict & IS_HIDDEN) && may_hide(given, &node)))
			continue;
		node.depth = reshaper->open.len;
		if (vec_push(&reshaper->open,
			     (struct kept_node){ tree->nodes_len, i + node.size, tree->probe_ns }))
			return -ENOMEM;
		((struct node *)tree->nodes)[tree->nodes_len++] = node;
	}
	close_nodes(reshaper, tree, SIZE_MAX);
	for (; call < given->calls_len; call++)
		reshaper->calls.at[call].first = tree->nodes_len;
	return 0;
}

int reshape_tree(void *context, const struct tree *given)
{
	struct reshaper *reshaper = context;
	struct tree tree = *given;

	reshaper->calls.len = reshaper->open.len = tree.nodes_len = 0;
	tree.is_focused = reshaper->shape->focus;

	int err = vec_append(&reshaper->calls, given->calls, given->calls_len) ?:
			  keep_nodes(reshaper, given, &tree);

	if (err || (tree.is_focused && !tree.nodes_len))
		return err;
	tree.calls = reshaper->calls.at;
	if (reshaper->shape->counts_instructions) {
		tree.end_ns = tree.start_ns + tree.insns;
		tree.probe_ns = 0;
	}
	return reshaper->visit(reshaper->context, &tree);
}
