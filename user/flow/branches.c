// SPDX-License-Identifier: GPL-2.0-only
/* What calls, returns and jumps do to a stack: stubs, tail calls, throws and longjmps. */
#include "flow/frames.h"

static u64 site_of(const struct step *step)
{
	return step->next - step->size;
}

static bool has_role(const struct frame *frame, u32 role)
{
	return frame->function && (frame->function->roles & role);
}

static void end_stack(struct stack *stack, enum window_end end)
{
	stack->insns -=
		end == END_RETURN && stack->omits_return && stack->insns > stack->top->start_insns;
	stack_close(stack, end == END_UNWOUND ? NODE_UNWOUND : 0);
	stack->ended = true;
	stack->end = end;
}

void follow_call(struct stack *stack, const struct step *step)
{
	const struct function *callee = block_owner(step->to);

	if (has_role(stack->top, ROLE_RETPOLINE) && (callee->roles & ROLE_HIDDEN))
		return;
	/*
	 * A call within a function is an inline retpoline, fills the CPU's return stack, or is how
	 * LLVM enters a cold piece.
	 */
	if (callee == stack->top->function && !block_starts_function(step->to) &&
	    !(callee->roles & ROLE_UNNAMED))
		frame_open(stack, (struct frame){ .return_vaddr = step->next,
						  .function = callee,
						  .traits = FRAME_HIDDEN });
	else
		frame_open_call(stack, callee, step->next, site_of(step), 0);
}

/* Whether a jump from the top frame is the one that ends a longjmp or a stage of a throw. */
static bool is_unwinding(const struct stack *stack, const struct function *target)
{
	const struct frame *frame = stack->top;

	if (!frame->function || (target->is_nameless && target->image == frame->function->image))
		return false;
	/* In a stripped library, the function that jumps has no name, but its caller has. */
	if (frame->function->is_nameless && frame[-1].function)
		frame--;
	return frame->function->unwinds;
}

/* Of the frames of a recursive function, a throw lands in one whose call has this landing pad. */
static bool expects_landing(const struct stack *stack, const struct frame *frame, u64 vaddr)
{
	return stack->thread && frame < stack->top &&
	       space_landing_pad(stack->thread->space, stack->now_ns, frame[1].return_vaddr) ==
		       vaddr;
}

/* The frame that goes on at @to after those above it are dropped, or NULL. */
static struct frame *find_landing(struct stack *stack, const struct block *to)
{
	struct frame *innermost = frames_find(stack, block_owner(to)), *setter = NULL;

	for (struct frame *frame = innermost; frame && frame > stack->base; frame--) {
		if (frame->function != innermost->function)
			continue;
		if (expects_landing(stack, frame, to->vaddr))
			return frame;
		if (!setter && (frame->hints & HINT_CALLED_SETJMP))
			setter = frame;
	}
	return setter ?: innermost;
}

/* Follows a branch into the middle of a function, if it goes to a frame that is already open. */
static bool unwind(struct stack *stack, const struct step *step)
{
	const struct block *to = step->to;
	const struct function *target = block_owner(to);
	bool unwinding = is_unwinding(stack, target);

	/* A part of the function that no symbol ties to it has come back. */
	for (struct frame *frame = stack->top; !unwinding && (frame->traits & FRAME_TAIL);
	     frame--) {
		if (frame[-1].function == target) {
			frames_close_above(stack, frame - 1, 0);
			return true;
		}
	}
	if (!unwinding && !step_may_unwind(step))
		return false;

	struct frame *landing = find_landing(stack, to);

	if (landing) {
		frames_close_above(stack, landing, NODE_UNWOUND);
	} else if (!unwinding) {
		return false;
	} else if (stack->rooted && (stack->may_unwind || !stack->doubtful)) {
		end_stack(stack, END_UNWOUND);
	} else if (stack->top > stack_floor(stack)) {
		/* It lands in a frame that is older than the trace. */
		frames_close_above(stack, stack_floor(stack) + 1, NODE_UNWOUND);
		stack->top->flags |= NODE_UNWOUND;
		frames_adopt(stack, stack->top, target);
	} else {
		follow_sync(stack, to);
	}
	return true;
}

/* Closes the top frame, and opens one of @function in its place. */
static void replace_top(struct stack *stack, const struct function *function)
{
	struct frame old = *stack->top;

	frames_close_above(stack, stack->top - 1, 0);
	frame_open_call(stack, function, old.return_vaddr, old.site_vaddr,
			old.flags & (NODE_TAIL_CALL | NODE_GUESSED));
}

static void leave_stub(struct stack *stack, const struct step *step)
{
	const struct function *target = block_owner(step->to);
	struct frame *top = stack->top;

	if (target->roles & ROLE_HIDDEN) {
		top->function = target;
	} else if ((top->traits & FRAME_TAIL) && top[-1].function == target) {
		frames_close_above(stack, top - 1, 0);
	} else {
		replace_top(stack, target);
		stack->top->hints |= HINT_THROUGH_STUB;
	}
}

void follow_jump(struct stack *stack, const struct step *step)
{
	const struct function *target = block_owner(step->to);
	struct frame *top = stack->top;

	if (top->traits & FRAME_OTHER)
		return follow_sync(stack, step->to);
	if (target == top->function && step->to->function->parent)
		return;
	if (top->traits & FRAME_HIDDEN)
		return leave_stub(stack, step);
	if (target == top->function)
		return;
	if (!(target->roles & ROLE_HIDDEN)) {
		if (has_role(top, ROLE_SWITCHER) && follow_switch(stack, step->to))
			return;
		if (may_leave_binder(top, step) && target->image != top->function->image)
			return replace_top(stack, target);
		if (!block_starts_function(step->to) && unwind(stack, step))
			return;
	}
	if (top->chain >= TAIL_CHAIN_MAX)
		frames_close_above(stack, --top, 0);
	frame_open_call(stack, target, top->return_vaddr, site_of(step), NODE_TAIL_CALL);
}

static void return_from(struct stack *stack, struct frame *frame)
{
	frames_close_above(stack, frame, NODE_UNWOUND);
	frame = chain_head(frame);
	if (frame->traits & FRAME_ROOT)
		end_stack(stack, END_RETURN);
	else
		frames_close_above(stack, frame - 1, 0);
}

static struct frame *find_return(struct stack *stack, u64 vaddr)
{
	for (struct frame *frame = stack->top, *last = frames_search_limit(stack); frame >= last;
	     frame--)
		if (frame->return_vaddr == vaddr)
			return frame;
	frames_search_failed(stack);
	return NULL;
}

/* The trace did not show the call that opened @head. */
static void return_unforeseen(struct stack *stack, struct frame *head, const struct block *to)
{
	const struct function *caller = block_owner(to);

	if (head[-1].kind == NODE_SIGNAL && !(head->flags & NODE_GUESSED)) {
		/* The handler returns to the code that asks the kernel to end the signal. */
		frames_close_above(stack, head - 1, 0);
		stack->top->function = caller;
		/* Go makes a signal look like a call, which returns to what it interrupted. */
		if (stack->top[-1].function == caller)
			frames_close_above(stack, stack->top - 1, 0);
		return;
	}
	for (struct frame *frame = head - 1, *last = frames_search_limit(stack); frame >= last;
	     frame--) {
		if (frame->function == caller) {
			frames_close_above(stack, head - 1, 0);
			frames_close_above(stack, frame, NODE_UNWOUND);
			return;
		}
	}
	frames_search_failed(stack);
	frames_adopt(stack, head, caller);
}

/* No frame has this return address, although the top one has one. */
static void return_astray(struct stack *stack, struct frame *head, const struct step *step)
{
	if (stack->top->traits & FRAME_HIDDEN && !(stack->top->traits & FRAME_TAIL) &&
	    !has_role(stack->top, ROLE_HIDDEN)) {
		/* An inline retpoline. */
		frames_close_above(stack, stack->top - 1, 0);
		return follow_jump(stack, step);
	}
	if (block_starts_function(step->to))
		return follow_jump(stack, step);
	if (head->hints & HINT_RESUMED) {
		/* The fiber is none of those that were parked. */
		frames_disown(stack, stack_floor(stack) + 1, head);
		return frames_adopt(stack, stack_floor(stack) + 1, block_owner(step->to));
	}
	if (unwind(stack, step))
		return;
	stack->doubtful = true;
	if (head->traits & FRAME_ROOT)
		follow_sync(stack, step->to);
	else
		frames_adopt(stack, head, block_owner(step->to));
}

void follow_return(struct stack *stack, const struct step *step)
{
	struct frame *top = stack->top, *head = chain_head(top);
	u64 vaddr = step->to->vaddr;

	if (top->traits & FRAME_OTHER)
		return follow_sync(stack, step->to);
	if (has_role(top, ROLE_SWITCHER) && follow_switch(stack, step->to))
		return;
	if (top->return_vaddr == vaddr)
		return return_from(stack, top);
	if (has_role(top, ROLE_RETPOLINE) && (top->return_vaddr || step->to->is_entry))
		return follow_jump(stack, step);
	if (!is_unwinding(stack, block_owner(step->to))) {
		if ((head->traits & FRAME_ROOT) && !(stack->doubtful && head->return_vaddr))
			return end_stack(stack, END_RETURN);
		if (fibers_reconsider(stack, vaddr))
			return return_from(stack, stack->top);
	} else if (unwind(stack, step)) {
		return;
	}

	struct frame *frame = head->hints & HINT_RESUMED ? NULL : find_return(stack, vaddr);

	/* After a gap, a frame that was guessed may be one more of a recursion. */
	if (frame && !head->return_vaddr && frame == head - 1 && frame->kind == NODE_CALL &&
	    frame->function == block_owner(step->to))
		frame = NULL;
	if (frame) {
		if (!head->return_vaddr)
			frames_close_above(stack, head - 1, 0);
		return_from(stack, frame);
	} else if (head->return_vaddr) {
		return_astray(stack, head, step);
	} else {
		return_unforeseen(stack, head, step->to);
	}
}
