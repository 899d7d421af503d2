// SPDX-License-Identifier: GPL-2.0-only
/* Flattens trees. */
#include "export/rows.h"

#include "code/function.h"

static bool has_row(const struct node *node, u32 parent)
{
	if (node->kind == NODE_EVENT)
		return false;
	return parent == NO_PARENT || (node->kind != NODE_SYSCALL && node->kind != NODE_INTERRUPT &&
				       node->kind != NODE_SIGNAL);
}

/* Returns the innermost row, from @open outwards, that holds @node. */
static u32 leave(struct rows *rows, u32 open, const struct node *node)
{
	for (; open != NO_PARENT; open = rows->all.at[open].parent) {
		const struct node *caller = rows->all.at[open].node;

		if (node < caller + caller->size)
			break;
		if (caller->kind == NODE_CALL)
			rows->active.at[caller->function->id]--;
	}
	return open;
}

static int add_row(struct rows *rows, const struct node *node, u32 parent)
{
	struct row row = { node, node->end_ns - node->start_ns, parent };

	if (parent != NO_PARENT) {
		row.depth = rows->all.at[parent].depth + 1;
		rows->all.at[parent].self_ns -= MIN(row.self_ns, rows->all.at[parent].self_ns);
	}
	if (node->kind == NODE_CALL) {
		while (rows->active.len <= node->function->id)
			if (vec_push(&rows->active, 0))
				return -ENOMEM;
		row.is_recursive = rows->active.at[node->function->id]++;
	}
	return vec_push(&rows->all, row);
}

int rows_fill(struct rows *rows, const struct tree *tree, const struct node_filter *filter)
{
	u32 open = NO_PARENT;

	rows->all.len = 0;
	for (size_t i = 0; i < tree->nodes_len;) {
		const struct node *node = &tree->nodes[i];
		bool is_shown = node_is_shown(filter, node);

		open = leave(rows, open, node);
		i += is_shown ? 1 : node->size;
		if (!is_shown || !has_row(node, open))
			continue;
		if (add_row(rows, node, open))
			return -ENOMEM;
		open = rows->all.len - 1;
	}
	if (open != NO_PARENT)
		leave(rows, open, tree->nodes + tree->nodes_len);
	return 0;
}

void rows_fini(struct rows *rows)
{
	vec_fini(&rows->all);
	vec_fini(&rows->active);
}

int rows_visit_trees(const struct report *report, struct fidelity *fidelity, struct labels *labels,
		     int (*visit)(void *context, const struct tree *tree), void *context)
{
	struct selection selection = report->selection;

	selection.adds_up = true;
	fidelity_lower(fidelity, report->trace);
	labels_next_trace(labels);
	return flow_trees(report->trace, &selection, visit, context);
}
