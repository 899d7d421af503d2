/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts the nodes of inlined functions into traced trees, on their way to whoever asked for them. */
#pragma once

#include "flow/node_log.h"
#include "trace/trace.h"

/* Set the first three, and zero the rest. It is for the trees of one trace. */
struct inliner {
	const struct shape *shape;
	int (*visit)(void *context, const struct tree *tree);
	void *context;

	struct node_log nodes; /* in preorder */
	VEC(struct open_node) open;
	VEC(struct tree_call) calls;
	struct known_site *sites;
};

/* Visits @tree with its NODE_PLACE leaves, and its calls from inlined code, inside such nodes. */
int inline_tree(void *inliner, const struct tree *tree);
void inliner_fini(struct inliner *inliner);
