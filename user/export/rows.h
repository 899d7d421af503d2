/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A tree as `stats` adds it up: calls, and the time that is no function's own. That of a system
 * call or an interrupt belongs to the function that it came in.
 */
#pragma once

#include "report/clock.h"
#include "report/labels.h"
#include "report/report.h"

#define NO_PARENT UINT32_MAX

struct row {
	const struct node *node;
	u64 self_ns; /* with that of the descendants that were left out */
	u32 parent; /* the index of an earlier row, or NO_PARENT */
	u32 depth; /* among rows */
	bool is_recursive; /* one of its callers is the same function */
};

/* A zeroed one is empty. */
struct rows {
	VEC(struct row) all;
	VEC(u32) active; /* by function id: its rows among the callers */
};

/* Replaces the rows with those of @tree, in preorder. Returns 0 or -ENOMEM. */
int rows_fill(struct rows *rows, const struct tree *tree, const struct node_filter *filter);
void rows_fini(struct rows *rows);

/* As flow_trees(), for trees to be added up. Updates @fidelity and @labels for this trace. */
int rows_visit_trees(const struct report *report, struct fidelity *fidelity, struct labels *labels,
		     int (*visit)(void *context, const struct tree *tree), void *context);
