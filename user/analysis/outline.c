// SPDX-License-Identifier: GPL-2.0-only
/* Adds up the repeated calls of a tree. */
#include "analysis/outline.h"

#include "report/waker.h"

/* The most calls that one round of a loop may make. */
#define LOOP_ROUND_MAX 12
/* An interruption splits a loop if it takes over one part in this many of the parent's time. */
#define MINOR_SHARE 10

/* The state of one open node while its children are added. */
struct outline_level {
	const struct node *end; /* of its subtree */
	u64 duration_ns;
	u32 entry;
	bool merged; /* its entry is shared, so its children have no order to keep */
	const struct node *loop_end; /* children before this one belong to loop_scope */
	const struct node *scanned_end; /* no long loop starts before this one */
	u32 loop_scope;
	u32 recent; /* the entry of the last child, if that is looked up in the same scope */
};

static bool is_parted(const struct outline *outline, const struct tree *tree,
		      const struct node *node)
{
	const struct trace_watched *watched =
		unlikely(node->detail > 0) ? tree_watched_of(tree, node) : NULL;

	return watched && (outline->parts_watched || watched == outline->parted);
}

static bool can_repeat(const struct outline_level *level, const struct node *node)
{
	if (node->kind == NODE_CALL || node->kind == NODE_SYSCALL || node->kind == NODE_EVENT)
		return true;
	return node->kind != NODE_GAP &&
	       node->end_ns - node->start_ns <= level->duration_ns / MINOR_SHARE;
}

/* Sets *@seen to when @label was last seen, and remembers that it is seen now. */
static int see(struct outline *outline, const struct label *label, u64 *seen)
{
	while (outline->last_seen.len <= label->id)
		if (vec_push(&outline->last_seen, 0))
			return -ENOMEM;
	*seen = outline->last_seen.at[label->id];
	outline->last_seen.at[label->id] = ++outline->clock;
	return 0;
}

/*
 * Follows the siblings from @first for as long as each lies within a repeat: two siblings with one
 * label, at most @round_max apart. Sets *@end past the last, and *@is_loop if each label comes
 * twice on average.
 */
static int scan_repeats(struct outline *outline, const struct tree *tree, const struct node *first,
			const struct outline_level *level, u64 round_max, const struct node **end,
			bool *is_loop)
{
	const u64 start = outline->clock + 1;
	u64 last = start, distinct = 0;

	*end = first + first->size;
	*is_loop = false;
	for (const struct node *node = first;
	     node < level->end && can_repeat(level, node) && !is_parted(outline, tree, node) &&
	     outline->clock < last + round_max;
	     node += node->size) {
		const struct label *label = label_of(outline->labels, tree, node);
		u64 seen;

		if (node_is_inlined(node))
			continue;
		if (!label || see(outline, label, &seen))
			return -ENOMEM;
		distinct += seen < start;
		if (seen >= start && seen <= last) {
			last = outline->clock;
			*end = node + node->size;
			*is_loop = last - start + 1 >= 2 * distinct;
		}
	}
	return 0;
}

/* Starts a loop in @level if there is one at @node. */
static int find_loop(struct outline *outline, const struct tree *tree, struct outline_level *level,
		     const struct node *node)
{
	const struct node *end = NULL;
	bool is_loop = false;
	int err = 0;

	if (node >= level->scanned_end)
		err = scan_repeats(outline, tree, node, level, LOOP_ROUND_MAX, &end, &is_loop);
	level->scanned_end = MAX(level->scanned_end, end ?: node);
	if (!err && !is_loop && node + node->size < level->scanned_end)
		err = scan_repeats(outline, tree, node, level, 1, &end, &is_loop);
	if (is_loop) {
		level->loop_end = end;
		/* Entries are scopes too, and count up from 0. */
		level->loop_scope = UINT32_MAX - outline->scopes++;
		level->recent = 0;
	}
	return err;
}

static int add_entry(struct outline *outline, u32 parent, const struct label *label,
		     const struct node *node, u32 *out)
{
	struct outline_entry entry = { .label = label,
				       .first = node,
				       .parent = parent,
				       .depth = node->depth,
				       .flags = node->flags };
	size_t at = outline->entries.len;

	if (at + outline->scopes >= UINT32_MAX - 1 || vec_push(&outline->entries, entry))
		return -ENOMEM;

	struct outline_entry *above = &outline->entries.at[parent];

	if (above->last_child)
		outline->entries.at[above->last_child].next = at;
	else
		above->first_child = at;
	above->last_child = at;
	*out = at;
	return 0;
}

/* Finds or makes the entry for @label among those that share @scope. */
static int share_entry(struct outline *outline, struct outline_level *level, u32 scope,
		       const struct label *label, const struct node *node, u32 *out)
{
	u64 key = (u64)scope << 32 | label->id;

	if (outline->entries.at[level->recent].label != label)
		level->recent = (uintptr_t)table_get(&outline->index, key);
	if (!level->recent && (add_entry(outline, level->entry, label, node, &level->recent) ||
			       table_put(&outline->index, key, (void *)(uintptr_t)level->recent)))
		return -ENOMEM;
	*out = level->recent;
	return 0;
}

static int open_level(struct outline *outline, const struct node *start, const struct node *end,
		      u64 duration_ns, u32 entry, bool merged)
{
	return vec_push(&outline->levels, (struct outline_level){ .end = end,
								  .duration_ns = duration_ns,
								  .entry = entry,
								  .merged = merged,
								  .loop_end = start,
								  .scanned_end = start });
}

static int add_wait(struct outline *outline, struct outline_entry *entry, const struct node *node)
{
	struct outline_wait wait = { waker_of(node), node->end_ns - node->start_ns,
				     runnable_ns_of(node), entry->last_wait };

	if (!wait.waker)
		return 0;
	if (vec_push(&outline->waits, wait))
		return -ENOMEM;
	entry->last_wait = outline->waits.len;
	return 0;
}

static int add_node(struct outline *outline, const struct tree *tree, const struct node *node)
{
	const struct label *label = label_of(outline->labels, tree, node);
	struct outline_level *level = &outline->levels.at[node->depth];
	u32 at;

	/* A request's calls say which threads they were on, unless they are very many. */
	bool stays_apart = !node->depth && tree->calls_len && tree->calls_len <= LOOP_ROUND_MAX;

	/* The nodes of an inlined function are pieces, and no calls. */
	bool merged = level->merged || node_is_inlined(node) || tree->is_condensed;

	if (!label || (!merged && !stays_apart && node >= level->loop_end &&
		       find_loop(outline, tree, level, node)))
		return -ENOMEM;

	bool shared = (merged || node < level->loop_end) && !is_parted(outline, tree, node);
	u32 scope = merged ? level->entry : level->loop_scope;

	if (shared ? share_entry(outline, level, scope, label, node, &at) :
		     add_entry(outline, level->entry, label, node, &at))
		return -ENOMEM;

	struct outline_entry *entry = &outline->entries.at[at];
	u64 ns = node->end_ns - node->start_ns;

	entry->count += 1 + node->repeats;
	entry->total_ns += ns;
	entry->longest_ns = MAX(entry->longest_ns, MIN(node_longest_ns(node), ns));
	entry->insns += node->insns;
	entry->flags =
		(entry->flags & node->flags) | ((entry->flags | node->flags) & NODE_ESTIMATED);

	outline->levels.len = node->depth + 1;
	if (unlikely(node->kind == NODE_OFF_CPU) && add_wait(outline, entry, node))
		return -ENOMEM;
	return node->size > 1 ? open_level(outline, node, node + node->size, ns, at,
					   shared || outline->mode != OUTLINE_LOOPS) :
				0;
}

int outline_add(struct outline *outline, const struct tree *tree)
{
	if (!outline->entries.len && vec_push(&outline->entries, (struct outline_entry){ 0 }))
		return -ENOMEM;
	outline->entries.at[0].count++;
	outline->entries.at[0].total_ns += tree->end_ns - tree->start_ns;
	outline->entries.at[0].insns += tree->insns;
	if (!tree->nodes_len)
		return 0;

	const struct node *end = tree->nodes + tree->nodes_len;

	outline->levels.len = 0;
	int err = open_level(outline, tree->nodes, end, tree->end_ns - tree->start_ns, 0,
			     outline->mode == OUTLINE_PATHS);

	for (const struct node *node = tree->nodes; !err && node < end; node++)
		err = add_node(outline, tree, node);
	return err;
}

void outline_clear_waits(struct outline *outline)
{
	vec_for_each(entry, &outline->entries)
		entry->last_wait = 0;
	outline->waits.len = 0;
}

void outline_clear(struct outline *outline)
{
	outline->entries.len = outline->waits.len = 0;
	outline->scopes = 0;
	table_fini(&outline->index);
}

void outline_fini(struct outline *outline)
{
	table_fini(&outline->index);
	vec_fini(&outline->entries);
	vec_fini(&outline->waits);
	vec_fini(&outline->levels);
	vec_fini(&outline->last_seen);
}

u32 outline_next(const struct outline *outline, u32 at, bool descend)
{
	const struct outline_entry *entries = outline->entries.at;

	if (descend && entries[at].first_child)
		return entries[at].first_child;
	while (at && !entries[at].next)
		at = entries[at].parent;
	return entries[at].next;
}
