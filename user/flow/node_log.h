/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The nodes of a tree that is being built. They are logged as they close, children first, so that
 * a caller that only a later return reveals can adopt what came before it at no cost.
 */
#pragma once

#include "flow/tree.h"

/* A zeroed one is empty. A large one moves to a temporary file. */
struct node_log {
	struct node *at;
	size_t len, cap;
	step_vec events;
	int fd; /* of that file, if `spilled` */
	bool spilled;
};

/* Makes room for more nodes. Reports its errors, but for -ENOMEM. */
int node_log_grow(struct node_log *log);
/* Puts whole subtrees of a log in preorder, and sets their depths. 0 or -ENOMEM. */
int nodes_to_preorder(struct node *nodes, size_t len);
/* The same for all, and points @tree at them. */
int node_log_finish(struct node_log *log, struct tree *tree);
/* Empties the log for the next tree. */
void node_log_clear(struct node_log *log);
/* Gives back the memory that a log does not need, if that is most of it. */
void node_log_shrink(struct node_log *log);
void node_log_fini(struct node_log *log);
