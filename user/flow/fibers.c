// SPDX-License-Identifier: GPL-2.0-only
/*
 * Parks and resumes stacks. A trace shows no stack pointer, so a fiber is known only by the address
 * at which it goes on. Among several, the one that has waited longest is taken, and the choice is
 * put right when a return contradicts it: callers are logged only as they close.
 */
#include "flow/fibers.h"

#include "flow/frames.h"
#include "flow/go_waits.h"

/* Beyond these, the oldest are forgotten, and their frames guessed when they resume. */
#define FIBERS_MAX 1024
#define PARKED_FRAMES_MAX (1 << 16)

struct fiber {
	u64 resume_vaddr;
	s32 pid;
	u32 len;
	struct frame *frames; /* outermost first; the last is the switcher */
};

void parking_fini(struct parking *parking)
{
	vec_for_each(fiber, &parking->fibers)
		free(fiber->frames);
	vec_fini(&parking->fibers);
	parking->frames_len = 0;
}

static s32 pid_of(const struct stack *stack)
{
	return stack->thread ? stack->thread->pid : -1;
}

static struct fiber take_fiber(struct parking *parking, struct fiber *fiber)
{
	struct fiber taken = *fiber;

	parking->fibers.len--;
	parking->frames_len -= taken.len;
	memmove(fiber, fiber + 1,
		(parking->fibers.at + parking->fibers.len - fiber) * sizeof(*fiber));
	return taken;
}

static struct fiber *find_fiber(struct stack *stack, u64 resume_vaddr)
{
	vec_for_each(fiber, &stack->parking->fibers)
		if (fiber->resume_vaddr == resume_vaddr && fiber->pid == pid_of(stack))
			return fiber;
	return NULL;
}

/* The frame that left a goroutine, or NULL. Go's scheduler runs on top of it, on its own stack. */
static struct frame *find_go_exit(struct stack *stack)
{
	static const char *const exits[] = { "runtime.mcall", "runtime.morestack" };

	for (struct frame *frame = stack->top; frame > stack_floor(stack); frame--)
		for (size_t i = 0; frame->function && i < ARRAY_SIZE(exits); i++)
			if (!strncmp(frame->function->name, exits[i], strlen(exits[i])))
				return frame;
	return NULL;
}

static struct frame *find_exit(struct stack *stack)
{
	return (strstr(stack->top->function->name, "gogo") ? find_go_exit(stack) : NULL) ?:
											   stack->top;
}

/* Closes the running fiber, and remembers its frames up to @exit. */
static void park(struct stack *stack, struct frame *exit)
{
	struct parking *parking = stack->parking;
	struct frame *floor = stack_floor(stack);
	struct fiber fiber = { exit->return_vaddr, pid_of(stack), exit - floor };

	if (fiber.len && fiber.resume_vaddr) {
		fiber.frames = calloc(fiber.len, sizeof(*fiber.frames));
		if (fiber.frames && !vec_push(&parking->fibers, fiber)) {
			memcpy(fiber.frames, floor + 1, fiber.len * sizeof(*fiber.frames));
			parking->frames_len += fiber.len;
		} else {
			free(fiber.frames);
			stack->err = -ENOMEM;
		}
	}
	while (parking->fibers.len > FIBERS_MAX || parking->frames_len > PARKED_FRAMES_MAX)
		free(take_fiber(parking, parking->fibers.at).frames);
	frames_close_above(stack, exit, 0);
	frames_close_above(stack, floor, NODE_CONTINUES);
	stack->doubtful = true;
}

static void reopen(struct stack *stack, const struct frame *frames, size_t len)
{
	for (size_t i = 0; i < len; i++) {
		struct frame frame = frames[i];

		frame.flags |= NODE_CONTINUED;
		frame.hints |= HINT_RESUMED;
		frame.traits &= ~FRAME_LATE;
		frame_open(stack, frame);
	}
}

/* Whether this is a setcontext() back to a getcontext() on the same stack. */
static bool rewinds(struct stack *stack, const struct block *to)
{
	return !block_starts_function(to) && strstr(stack->top->function->name, "setcontext") &&
	       frames_find(stack, block_owner(to));
}

void stack_park(struct stack *stack, u64 from_ns, u64 to_ns)
{
	struct frame *exit = find_go_exit(stack);
	enum absence_cause cause = go_wait_cause(stack->base + 1, stack_depth(stack));

	/* Go's scheduler has begun its work by then. */
	stack->now_ns = MAX(stack->now_ns, from_ns);
	if (exit)
		frames_close_above(stack, exit, 0);
	stack_wait(stack, from_ns, to_ns, cause, false);
	stack->probe_vaddr = 0;
	stack->resumes = stack->top->kind == NODE_CALL && stack->top > stack->base;
	stack->top->traits |= stack->resumes ? FRAME_SWITCHER : 0;
}

bool follow_resumption(struct stack *stack, const struct block *to)
{
	struct frame *frame = stack->top;

	if (!stack->resumes || !(frame->traits & FRAME_SWITCHER))
		return false;
	if (to->function->roles & ROLE_SWITCHER)
		return true;
	stack->resumes = false;
	if (chain_head(frame) <= stack_floor(stack))
		return false;
	frames_close_above(stack, chain_head(frame) - 1, 0);
	if (stack->top->function != block_owner(to))
		follow_sync(stack, to);
	return true;
}

bool follow_switch(struct stack *stack, const struct block *to)
{
	if (to->function->roles & ROLE_SWITCHER || stack->top == stack_floor(stack))
		return false;

	struct frame *exit = find_exit(stack);
	struct fiber *waiting = find_fiber(stack, to->vaddr);

	if (waiting) {
		struct fiber fiber = take_fiber(stack->parking, waiting);
		size_t callers = fiber.len - 1;

		while (callers && (fiber.frames[callers].traits & FRAME_TAIL))
			callers--;
		park(stack, exit);
		reopen(stack, fiber.frames, callers);
		free(fiber.frames);
	} else if (exit->return_vaddr == to->vaddr && exit != stack->top) {
		frames_close_above(stack, MAX(chain_head(exit) - 1, stack_floor(stack)), 0);
	} else if (exit->return_vaddr == to->vaddr || rewinds(stack, to)) {
		return false;
	} else if (block_starts_function(to)) {
		park(stack, exit);
		frame_open_call(stack, block_owner(to), 0, 0, 0);
		return true;
	} else {
		park(stack, exit);
	}
	if (stack->top->function != block_owner(to))
		follow_sync(stack, to);
	return true;
}

/* The index of the frame of @fiber that @top could be, if that returns to @vaddr; or -1. */
static ssize_t match_frame(const struct fiber *fiber, const struct frame *top, u64 vaddr)
{
	for (ssize_t i = (ssize_t)fiber->len - 2; i >= 0; i--)
		if (fiber->frames[i].return_vaddr == vaddr &&
		    fiber->frames[i].function == top->function)
			return i;
	return -1;
}

/* Gives the open frames the names of the first @len of @frames, and as many frames as those. */
static void impersonate(struct stack *stack, const struct frame *frames, size_t len)
{
	struct frame *first = stack_floor(stack) + 1;
	size_t open = stack->top - first + 1;

	if (open != len) {
		frames_close_above(stack, first - 1, NODE_CONTINUES);
		reopen(stack, frames, len);
		return;
	}
	for (size_t i = 0; i < len; i++) {
		if ((first[i].traits | frames[i].traits) & (FRAME_OTHER | FRAME_HIDDEN))
			continue;
		frame_rename(stack, &first[i], frames[i].function);
		first[i].return_vaddr = frames[i].return_vaddr;
		first[i].site_vaddr = frames[i].site_vaddr;
		first[i].traits = frames[i].traits & (i ? FRAME_TAIL : 0);
	}
}

/* Makes @fiber the running stack's frames followed by its own from @index + 1, and the reverse. */
static void exchange(struct stack *stack, struct fiber *fiber, size_t index)
{
	size_t open = stack->top - stack_floor(stack), inner = fiber->len - index - 1;
	struct frame *frames = calloc(open + inner, sizeof(*frames));

	if (!frames) {
		stack->err = -ENOMEM;
		return;
	}
	memcpy(frames, stack_floor(stack) + 1, open * sizeof(*frames));
	memcpy(frames + open, fiber->frames + index + 1, inner * sizeof(*frames));
	impersonate(stack, fiber->frames, index + 1);
	free(fiber->frames);
	stack->parking->frames_len += open + inner - fiber->len;
	fiber->frames = frames;
	fiber->len = open + inner;
}

bool fibers_reconsider(struct stack *stack, u64 vaddr)
{
	if (stack->top == stack_floor(stack) || !(chain_head(stack->top)->hints & HINT_RESUMED))
		return false;
	vec_for_each(fiber, &stack->parking->fibers) {
		ssize_t index =
			fiber->pid == pid_of(stack) ? match_frame(fiber, stack->top, vaddr) : -1;

		if (index >= 0) {
			exchange(stack, fiber, index);
			return true;
		}
	}
	return false;
}
