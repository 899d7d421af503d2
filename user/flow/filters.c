// SPDX-License-Identifier: GPL-2.0-only
/* What the edges of an address filter do to a stack: the trace has the branches out, but not in. */
#include "flow/frames.h"

/* Closes the top frame, with those that it was a tail call of. */
static void close_call(struct stack *stack)
{
	if (!(stack->top->traits & FRAME_OTHER) && !(stack->top->hints & HINT_OUTSIDE))
		frames_close_above(stack, MAX(chain_head(stack->top) - 1, stack_floor(stack)), 0);
}

/* Whether the jump @step is known to lead to another function, and not to a piece of this one. */
static bool is_tail_call(const struct stack *stack, const struct step *step)
{
	if (!step->value || !stack->thread)
		return false;

	const struct function *target =
		space_function_at(stack->thread->space, stack->now_ns, step->value);
	return (target->parent ?: target) != stack->top->function;
}

void follow_exit(struct stack *stack, const struct step *step)
{
	stack->left_by = step->detail;
	if (step->detail == BRANCH_CALL) {
		frame_open(stack, (struct frame){ .return_vaddr = step->next,
						  .function = stack->top->function,
						  .traits = FRAME_HIDDEN,
						  .hints = HINT_OUTSIDE });
	} else if (step->detail == BRANCH_RETURN || is_tail_call(stack, step)) {
		close_call(stack);
		stack->left_by = BRANCH_RETURN;
	}
}

void follow_entry(struct stack *stack, const struct block *to)
{
	bool jumped = stack->left_by == BRANCH_JUMP || stack->left_by == BRANCH_CONDITIONAL;

	stack->left_by = BRANCH_NONE;
	if (jumped && (block_starts_function(to) || stack->top->return_vaddr == to->vaddr ||
		       block_owner(to) != stack->top->function))
		close_call(stack);
	if (stack->top->return_vaddr != to->vaddr && block_starts_function(to))
		return frame_open_call(stack, block_owner(to), 0, 0, 0);

	/* A return from outside, or a longjmp from there. */
	if (stack->top->hints & HINT_OUTSIDE)
		frames_close_above(stack, stack->top - 1, 0);
	follow_sync(stack, to);
	if (stack->top->hints & HINT_OUTSIDE)
		frames_close_above(stack, stack->top - 1, NODE_UNWOUND);
}
