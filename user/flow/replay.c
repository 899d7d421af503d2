// SPDX-License-Identifier: GPL-2.0-only
/* Adds finished trees to a profile. */
#include "flow/replay.h"

#include "flow/frames.h"

static void close_to(struct replay *replay, u32 depth)
{
	struct stack *stack = &replay->stack;

	for (; replay->open.len > depth; replay->open.len--) {
		const struct node *node = replay->open.at[replay->open.len - 1];

		/* A stack that was full has closed it already. */
		if (stack_depth(stack) < replay->open.len)
			continue;
		stack->now_ns = node->end_ns;
		stack->insns = stack->top->start_insns + node->insns;
		frames_close_above(stack, stack->top - 1, 0);
	}
}

int replay_tree(void *context, const struct tree *tree)
{
	struct replay *replay = context;
	struct profile *profile = replay->profile;
	struct stack *stack = &replay->stack;

	stack_restart(stack, NULL, tree->start_ns);
	for (const struct node *node = tree->nodes; node < tree->nodes + tree->nodes_len; node++) {
		bool is_call = node->kind == NODE_CALL;

		close_to(replay, node->depth);
		stack->now_ns = node->start_ns;
		frame_open(stack, (struct frame){ .function = is_call ? node->function : NULL,
						  .traits = is_call ? 0 : FRAME_OTHER,
						  .kind = node->kind,
						  .flags = node->flags });
		if (unlikely(node->repeats) && is_call && !stack->err &&
		    !(node->flags & (NODE_GUESSED | NODE_CONTINUED)))
			stack->tallies->by_id.at[node->function->id].calls += node->repeats;
		profile->gaps += tree->is_focused && node->kind == NODE_GAP ? 1 + node->repeats : 0;
		if (vec_push(&replay->open, node))
			return -ENOMEM;
	}
	close_to(replay, 0);
	profile->insns += tree->is_focused ? stack->insns : tree->insns;
	profile->gaps += tree->is_focused ? 0 : tree->gaps;
	if (stack->err || !tree->window)
		return stack->err;
	return vec_push(&profile->windows,
			(struct window_profile){ tree->window, tree->start_ns, tree->end_ns,
						 tree->insns, tree->gaps, tree->end,
						 tree->end_is_unsure, tree->window->name });
}

void replay_fini(struct replay *replay)
{
	stack_fini(&replay->stack);
	vec_fini(&replay->open);
}
