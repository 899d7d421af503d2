/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeps the log of a huge tree small: nodes that have the same callers become one. */
#pragma once

#include "flow/stack.h"

#define CONDENSER_SITES 1021

/* Set the first field, and zero the rest. */
struct condenser {
	bool has_inlines; /* the tree will get its inlined functions, which count as callers */

	struct space *space; /* only with has_inlines */
	struct site_scope {
		u64 vaddr;
		const struct code_scope *scope;
	} sites[CONDENSER_SITES];
	size_t limit; /* the log's length at which to condense again; 0 before the first time */
	VEC(struct merged_node) merged;
	VEC(u32) slots, path;
};

/* Condenses the log of @stack if it has grown long. Errors go to the stack. */
void condenser_tend(struct condenser *condenser, struct stack *stack);
/* Condenses the log of a closed @stack if its tree is huge, and returns whether it is. */
bool condenser_finish(struct condenser *condenser, struct stack *stack);
void condenser_fini(struct condenser *condenser);
