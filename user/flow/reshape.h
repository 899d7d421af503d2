/* SPDX-License-Identifier: GPL-2.0-only */
/* Changes trees as a struct shape says, on their way to whoever asked for them. */
#pragma once

#include "flow/tree.h"
#include "trace/trace.h"

/* Set the first three, and zero the rest. It is for the trees of one trace. */
struct reshaper {
	const struct shape *shape;
	int (*visit)(void *context, const struct tree *tree);
	void *context;

	byte_vec verdicts; /* by function id */
	VEC(struct kept_node) open;
	VEC(struct tree_call) calls;
};

static inline bool shape_is_plain(const struct shape *shape)
{
	return !shape->focus && !shape->hidden_len && !shape->drops_probes &&
	       !shape->counts_instructions;
}

/* Changes the nodes of @tree in place, and visits it, unless it has nothing to focus on. */
int reshape_tree(void *reshaper, const struct tree *tree);
void reshaper_fini(struct reshaper *reshaper);
