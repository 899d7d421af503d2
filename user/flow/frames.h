/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files that make up a stack share: operations on frames, and the handlers of steps. */
#pragma once

#include "code/graph.h"
#include "flow/stack.h"

/* The function whose frame runs @block. */
static inline const struct function *block_owner(const struct block *block)
{
	return block->function->parent ?: block->function;
}

static inline bool block_starts_function(const struct block *block)
{
	return block->is_entry && !block->function->parent;
}

static inline bool may_leave_binder(const struct frame *top, const struct step *jump)
{
	return (top->hints & HINT_THROUGH_STUB) && may_end_binder(top->function, jump->size);
}

static inline bool is_trap(const struct frame *frame)
{
	return frame->kind == NODE_SYSCALL || frame->kind == NODE_INTERRUPT;
}

/* The frame that a true call opened, below the tail calls that lead to @frame. */
static inline struct frame *chain_head(struct frame *frame)
{
	while (frame->traits & FRAME_TAIL)
		frame--;
	return frame;
}

/* The highest frame that only the end of the stack closes: the root, or else the base. */
static inline struct frame *stack_floor(const struct stack *stack)
{
	return stack->base + stack->rooted;
}

/* frames.c. Opening a frame may move the others. */

/* Opens a copy of @frame, now. It counts as a call unless it is guessed or continued. */
void frame_open(struct stack *stack, struct frame frame);
/* Opens a frame for @function, hidden if that is. */
void frame_open_call(struct stack *stack, const struct function *function, u64 return_vaddr,
		     u64 site_vaddr, u8 flags);
void frame_open_other(struct stack *stack, enum node_kind kind, int detail, u64 return_vaddr,
		      u64 site_vaddr);
/* Closes the frames above @keep, adding @flags to their nodes. */
void frames_close_above(struct stack *stack, const struct frame *keep, u8 flags);
/* Closes @frame and those above it, and opens a guessed frame of @caller around them. */
void frames_adopt(struct stack *stack, struct frame *frame, const struct function *caller);
/* Takes the frames from @first up to @keep off the stack, as if they had never been opened. */
void frames_disown(struct stack *stack, struct frame *first, struct frame *keep);
/* Says that the open @frame is really one of @function. */
void frame_rename(struct stack *stack, struct frame *frame, const struct function *function);
/* The lowest frame that a search should look at, and what to call if it finds nothing. */
struct frame *frames_search_limit(const struct stack *stack);
void frames_search_failed(struct stack *stack);
/* The innermost frame of @function, or NULL. */
struct frame *frames_find(struct stack *stack, const struct function *function);

/* Follows a STEP_CALLEES or a STEP_SUMS, before `now_ns` moves on to it. */
void follow_folded(struct stack *stack, const struct step *step);

/* branches.c */
void follow_call(struct stack *stack, const struct step *step);
void follow_return(struct stack *stack, const struct step *step);
void follow_jump(struct stack *stack, const struct step *step);

/* traps.c */
void follow_trap(struct stack *stack, const struct step *step);
void follow_trap_return(struct stack *stack, const struct step *step);
void follow_end(struct stack *stack, const struct step *step);
void follow_begin(struct stack *stack, const struct step *step);
void follow_gap(struct stack *stack, const struct step *step);
void follow_event(struct stack *stack, const struct step *step);
/* Closes the frames above @keep, and adds a gap up to @end_ns, after a window's timeout. */
void stack_skip_untraced(struct stack *stack, const struct frame *keep, u64 end_ns);
/* Makes the top frame that of @block, where the trace does not say how it got there. */
void follow_sync(struct stack *stack, const struct block *block);

/* filters.c */
/* Follows a STEP_END that is a near branch. */
void follow_exit(struct stack *stack, const struct step *step);
/* Follows the STEP_BEGIN at @to that comes after one. */
void follow_entry(struct stack *stack, const struct block *to);

/* fibers.c */
/* Follows the branch with which a switcher goes on at @to, if it is to another stack. */
bool follow_switch(struct stack *stack, const struct block *to);
/* Follows a jump or a return to @to, if it belongs to the switch that ends a stack_park(). */
bool follow_resumption(struct stack *stack, const struct block *to);
/* Looks among the parked stacks for one that explains a return to @vaddr, and changes to it. */
bool fibers_reconsider(struct stack *stack, u64 vaddr);
