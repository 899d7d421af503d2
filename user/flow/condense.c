// SPDX-License-Identifier: GPL-2.0-only
/* The closed children of each open frame lie together in the log, and are merged as one group. */
#include "flow/condense.h"

/* A tree with fewer nodes is left as it is. */
#define WHOLE_NODES_MAX (1 << 18)
/* A larger one is condensed again after this many new nodes, which still fit in the cache. */
#define FRESH_NODES (1 << 14)
#define FIRST_SLOTS 256
#define NO_PARENT UINT32_MAX

struct merged_node {
	struct node node; /* its `size` is 1 until all are merged */
	const struct code_scope *scope; /* that its site is in, if inlined functions count */
	u32 parent;
	u32 next_place; /* in the log, for its next child's subtree */
};

static bool is_alike(const struct merged_node *merged, u32 parent, const struct code_scope *scope,
		     const struct node *node)
{
	const struct node *known = &merged->node;

	return merged->parent == parent && known->function == node->function &&
	       merged->scope == scope && known->detail == node->detail &&
	       known->kind == node->kind && known->flags == node->flags;
}

/* The hash slot for nodes like @node. It holds the index of a merged node plus 1, or 0. */
static u32 *slot_of(const struct condenser *condenser, u32 parent, const struct code_scope *scope,
		    const struct node *node)
{
	u64 hash = ((uintptr_t)node->function + (uintptr_t)scope + ((u64)parent << 24)) *
			   0x9e3779b97f4a7c15 >>
		   32;

	for (;; hash++) {
		u32 *slot = &condenser->slots.at[hash & (condenser->slots.len - 1)];

		if (!*slot || is_alike(&condenser->merged.at[*slot - 1], parent, scope, node))
			return slot;
	}
}

static int resize_slots(struct condenser *condenser, size_t len)
{
	condenser->slots.len = 0;
	if (vec_reserve(&condenser->slots, len))
		return -ENOMEM;
	memset(condenser->slots.at, 0, len * sizeof(*condenser->slots.at));
	condenser->slots.len = len;
	vec_for_each(merged, &condenser->merged)
		*slot_of(condenser, merged->parent, merged->scope, &merged->node) =
			merged - condenser->merged.at + 1;
	return 0;
}

static bool absorb(struct node *into, const struct node *node)
{
	u64 longest_ns = MAX(node_longest_ns(into), node_longest_ns(node));
	u64 repeats = (u64)into->repeats + node->repeats + 1;

	if (longest_ns > NODE_LONGEST_MAX || repeats > NODE_REPEATS_MAX)
		return false;
	into->longest_ns = longest_ns;
	into->repeats = repeats;
	into->end_ns += node->end_ns - node->start_ns;
	into->insns += node->insns;
	return true;
}

static const struct code_scope *scope_of(struct condenser *condenser, const struct node *node)
{
	if (!condenser->space || node->kind == NODE_PLACE || !node->site_vaddr)
		return NULL;

	struct site_scope *site = &condenser->sites[node->site_vaddr % CONDENSER_SITES];

	if (site->vaddr != node->site_vaddr)
		*site = (struct site_scope){ node->site_vaddr,
					     space_scope_at(condenser->space, node->start_ns,
							    node->site_vaddr, NULL) };
	return site->scope;
}

static int merge(struct condenser *condenser, const struct node *node)
{
	u32 parent = node->depth ? condenser->path.at[node->depth - 1] : NO_PARENT;
	const struct code_scope *scope = scope_of(condenser, node);
	u32 *slot = slot_of(condenser, parent, scope, node);

	if (!*slot || !absorb(&condenser->merged.at[*slot - 1].node, node)) {
		if (vec_push(&condenser->merged, (struct merged_node){ *node, scope, parent }))
			return -ENOMEM;
		*slot = condenser->merged.len;
		condenser->merged.at[*slot - 1].node.size = 1;
	}
	condenser->path.len = node->depth;
	if (vec_push(&condenser->path, *slot - 1))
		return -ENOMEM;
	return condenser->merged.len * 2 < condenser->slots.len ?
		       0 :
		       resize_slots(condenser, condenser->slots.len * 2);
}

/* Writes them in postorder. Each was made after its parent, and after the siblings before it. */
static void put_merged(struct condenser *condenser, struct node *out)
{
	struct merged_node *all = condenser->merged.at;
	u32 next_root = 0;

	for (size_t i = condenser->merged.len; i--;)
		if (all[i].parent != NO_PARENT)
			all[all[i].parent].node.size += all[i].node.size;
	vec_for_each(merged, &condenser->merged) {
		u32 *place =
			merged->parent == NO_PARENT ? &next_root : &all[merged->parent].next_place;

		merged->next_place = *place;
		*place += merged->node.size;
		out[*place - 1] = merged->node;
	}
}

/* Moves the siblings in the log from @first up to @end to its present end, merged. */
static int condense_siblings(struct condenser *condenser, struct node_log *log, size_t first,
			     size_t end)
{
	condenser->merged.len = 0;

	int err = nodes_to_preorder(log->at + first, end - first) ?:
			  resize_slots(condenser, FIRST_SLOTS);

	for (size_t i = first; !err && i < end; i++)
		err = merge(condenser, &log->at[i]);
	if (err)
		return err;
	put_merged(condenser, log->at + log->len);
	log->len += condenser->merged.len;
	return 0;
}

static void condense(struct condenser *condenser, struct stack *stack)
{
	struct node_log *log = stack->log;
	size_t len = log->len;

	if (!condenser->limit) {
		condenser->space = condenser->has_inlines ? stack->thread->space : NULL;
		memset(condenser->sites, 0, sizeof(condenser->sites));
	}
	log->len = 0;
	for (struct frame *frame = stack->base; !stack->err && frame <= stack->top; frame++) {
		size_t first = frame->first, end = frame < stack->top ? frame[1].first : len;

		frame->first = log->len;
		if (first < end)
			stack->err = condense_siblings(condenser, log, first, end);
	}
	/* Where little is alike, the work must not grow faster than the log. */
	condenser->limit = log->len + MAX(FRESH_NODES, 4 * (log->len + stack_depth(stack)));
}

void condenser_tend(struct condenser *condenser, struct stack *stack)
{
	if (stack->log->len >= (condenser->limit ?: WHOLE_NODES_MAX))
		condense(condenser, stack);
}

bool condenser_finish(struct condenser *condenser, struct stack *stack)
{
	if (!condenser->limit && stack->log->len < WHOLE_NODES_MAX)
		return false;
	condense(condenser, stack);
	condenser->limit = 0;
	return true;
}

void condenser_fini(struct condenser *condenser)
{
	vec_fini(&condenser->merged);
	vec_fini(&condenser->slots);
	vec_fini(&condenser->path);
}
