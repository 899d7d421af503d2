// SPDX-License-Identifier: GPL-2.0-only
/* Siblings that follow each other without a break, in one scope, get a node of it around them. */
#include "flow/inlines.h"

#define KNOWN_SITES 4093

/* A node of the new tree, while its children are added. */
struct open_node {
	size_t at;
	const struct code_scope *scope; /* NULL unless it is inlined */
	size_t end; /* else where its subtree ends in the old tree */
};

struct known_site {
	const struct space *space;
	const struct function *function;
	u64 vaddr;
	const struct code_scope *scope;
};

void inliner_fini(struct inliner *inliner)
{
	node_log_fini(&inliner->nodes);
	vec_fini(&inliner->open);
	vec_fini(&inliner->calls);
	free(TAKE(inliner->sites));
}

static struct open_node *top_of(const struct inliner *inliner)
{
	return &inliner->open.at[inliner->open.len - 1];
}

static void close_top(struct inliner *inliner)
{
	const struct open_node *top = top_of(inliner);
	struct node *node = &inliner->nodes.at[top->at];

	node->size = inliner->nodes.len - top->at;
	inliner->open.len--;
	if (!inliner->open.len || !top_of(inliner)->scope)
		return;

	struct node *parent = &inliner->nodes.at[top_of(inliner)->at];

	parent->end_ns = node->end_ns;
	parent->insns += node->insns;
}

static int open_node(struct inliner *inliner, struct node node, const struct code_scope *scope,
		     size_t end)
{
	struct node_log *nodes = &inliner->nodes;
	int err = nodes->len == nodes->cap ? node_log_grow(nodes) : 0;

	node.depth = inliner->open.len;
	err = err ?: vec_push(&inliner->open, (struct open_node){ nodes->len, scope, end });
	if (!err)
		nodes->at[nodes->len++] = node;
	return err;
}

/* The depth of the innermost scope that is open in the present call. */
static u32 open_depth(const struct inliner *inliner)
{
	return inliner->open.len && top_of(inliner)->scope ? top_of(inliner)->scope->depth : 0;
}

/* Makes @scope, which is NULL or has a depth of 0 for a real function, the innermost open one. */
static int enter_scope(struct inliner *inliner, const struct code_scope *scope,
		       const struct node *child)
{
	u32 depth = scope ? scope->depth : 0;

	while (open_depth(inliner) > depth)
		close_top(inliner);
	if (!depth)
		return 0;

	const struct code_scope *around = scope;

	while (around->depth > open_depth(inliner))
		around = around->parent;
	for (; around->depth && top_of(inliner)->scope != around; around = around->parent)
		close_top(inliner);

	const struct code_scope *path[SCOPE_DEPTH_MAX];
	size_t len = 0;
	int err = 0;

	for (; scope != around; scope = scope->parent)
		path[len++] = scope;
	while (!err && len--)
		err = open_node(inliner,
				(struct node){ .start_ns = child->start_ns,
					       .end_ns = child->start_ns,
					       .function = path[len]->function,
					       .site_vaddr = child->site_vaddr,
					       .detail = -path[len]->depth },
				path[len], 0);
	return err;
}

/* The scope in @caller that led to @node. */
static const struct code_scope *scope_of(struct inliner *inliner, const struct tree *tree,
					 const struct node *node, const struct function *caller)
{
	const struct trace_window *window = tree_window_of(tree, node);
	struct space *space = (window ? window->thread : tree->thread)->space;
	struct known_site *site = &inliner->sites[node->site_vaddr % KNOWN_SITES];
	u64 time_ns = tree->resolution_ns ? node->start_ns : 0;

	if (site->vaddr != node->site_vaddr || site->function != caller || site->space != space) {
		const struct function *found = space_function_at(space, time_ns, node->site_vaddr);

		*site = (struct known_site){ space, caller, node->site_vaddr };
		if ((found->parent ?: found) == caller)
			site->scope = space_scope_at(space, time_ns, node->site_vaddr, NULL);
	}
	return site->scope;
}

/* Opens and closes inlined nodes so that @node can be added under the innermost. */
static int place_node(struct inliner *inliner, const struct tree *tree, const struct node *node)
{
	if (!inliner->open.len)
		return 0;

	const struct open_node *top = top_of(inliner);
	const struct node *caller = &inliner->nodes.at[(top - open_depth(inliner))->at];
	const struct code_scope *scope = top->scope;

	if (caller->kind != NODE_CALL || !shape_opens(inliner->shape, caller->function))
		return 0;
	if (node->kind == NODE_PLACE)
		scope = node->scope;
	else if (node->site_vaddr)
		scope = scope_of(inliner, tree, node, caller->function);
	/* The time between the two is the real function's. */
	if (top->scope && inliner->nodes.at[top->at].end_ns != node->start_ns)
		enter_scope(inliner, NULL, node);
	return enter_scope(inliner, scope, node);
}

/* Closes the nodes whose subtrees in the old tree ended before @index. */
static void close_before(struct inliner *inliner, size_t index)
{
	while (inliner->open.len && (top_of(inliner) - open_depth(inliner))->end <= index)
		close_top(inliner);
}

static int add_node(struct inliner *inliner, const struct tree *tree, size_t index)
{
	const struct node *node = &tree->nodes[index];
	int err = place_node(inliner, tree, node);

	if (err || node->kind != NODE_PLACE)
		return err ?: open_node(inliner, *node, NULL, index + node->size);
	if (open_depth(inliner)) {
		inliner->nodes.at[top_of(inliner)->at].end_ns = node->end_ns;
		inliner->nodes.at[top_of(inliner)->at].insns += node->insns;
	}
	return 0;
}

int inline_tree(void *context, const struct tree *given)
{
	struct inliner *inliner = context;
	struct tree tree = *given;
	size_t call = 0;

	inliner->sites = inliner->sites ?: calloc(KNOWN_SITES, sizeof(*inliner->sites));
	inliner->calls.len = inliner->open.len = 0;

	int err = inliner->sites ? vec_append(&inliner->calls, given->calls, given->calls_len) :
				   -ENOMEM;

	for (size_t i = 0; !err && i <= given->nodes_len; i++) {
		close_before(inliner, i);
		for (; call < given->calls_len && given->calls[call].first <= i; call++)
			inliner->calls.at[call].first = inliner->nodes.len;
		if (i < given->nodes_len)
			err = add_node(inliner, given, i);
	}
	tree.nodes = inliner->nodes.at;
	tree.nodes_len = inliner->nodes.len;
	tree.calls = inliner->calls.at;
	err = err ?: inliner->visit(inliner->context, &tree);
	node_log_clear(&inliner->nodes);
	return err;
}
