// SPDX-License-Identifier: GPL-2.0-only
/* The loop over a thread's steps: plain calls and returns in line, the rest by their handlers. */
#include "flow/frames.h"

#define FIRST_FRAMES 32

int stack_init(struct stack *stack)
{
	stack->base = calloc(FIRST_FRAMES, sizeof(*stack->base));
	if (!stack->base)
		return -ENOMEM;
	stack->limit = stack->base + FIRST_FRAMES;
	stack_restart(stack, stack->thread, 0);
	return 0;
}

void stack_fini(struct stack *stack)
{
	free(TAKE(stack->base));
}

static size_t first_mark_from(const struct trace_thread *thread, u64 time_ns)
{
	size_t low = 0, high = thread ? thread->marks.len : 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (thread->marks.at[middle].time_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void stack_restart(struct stack *stack, const struct trace_thread *thread, u64 time_ns)
{
	*stack->base = (struct frame){ .traits = FRAME_OTHER };
	*stack = (struct stack){
		.tallies = stack->tallies,
		.log = stack->log,
		.parking = stack->parking,
		.trace = stack->trace,
		.thread = thread,
		.in_window = stack->in_window,
		.base = stack->base,
		.top = stack->base,
		.limit = stack->limit,
		.now_ns = time_ns,
		.err = stack->err,
		.vector = -1,
		.next_mark = first_mark_from(thread, time_ns),
	};
}

void stack_enter(struct stack *stack, const struct function *function, bool root, u64 return_vaddr)
{
	frame_open(stack, (struct frame){ .return_vaddr = return_vaddr,
					  .function = function->parent ?: function,
					  .traits = root ? FRAME_ROOT : 0,
					  .kind = NODE_CALL });
	stack->rooted = root;
}

/* The steps may start, or go on, without one that says where: after a cut by time, say. */
static void find_origin(struct stack *stack, const struct step *step)
{
	if (!(stack->top->traits & FRAME_OTHER) || stack->top->kind == NODE_SIGNAL)
		return;
	if (is_kernel_vaddr(step->next) != is_kernel_vaddr(step->to->vaddr))
		return;

	const struct block *origin =
		block_graph_get(step->to->graph, step->next - step->size, step->to->variant);
	if (origin)
		follow_sync(stack, origin);
	else
		stack->err = -ENOMEM;
}

static __attribute__((noinline)) void follow_step(struct stack *stack, const struct step *step)
{
	if (step->kind == STEP_BEGIN)
		stack_pass_marks(stack, step->time_ns);
	stack->now_ns = step->time_ns;
	if (step->kind <= STEP_JUMP)
		find_origin(stack, step);

	switch (step->kind) {
	case STEP_CALL:
		return follow_call(stack, step);
	case STEP_RETURN:
		return follow_return(stack, step);
	case STEP_JUMP:
		return follow_jump(stack, step);
	case STEP_FAR_CALL:
	case STEP_ASYNC:
		return follow_trap(stack, step);
	case STEP_FAR_RETURN:
		return follow_trap_return(stack, step);
	case STEP_BEGIN:
		return follow_begin(stack, step);
	case STEP_END:
		return follow_end(stack, step);
	case STEP_SYNC:
		return follow_sync(stack, step->to);
	case STEP_GAP:
		return follow_gap(stack, step);
	case STEP_EVENT:
		return follow_event(stack, step);
	default:
		return;
	}
}

static __always_inline bool is_plain_call(const struct stack *stack, const struct frame *top,
					  const struct block *to)
{
	const struct function *function = to->function;

	if ((top->traits & (FRAME_OTHER | FRAME_HIDDEN)) || top + 1 == stack->limit)
		return false;
	if (likely(!function->roles))
		return to->is_entry && !function->parent;
	return function->roles == ROLE_UNNAMED;
}

/* These do what frame_open() and frames_close_above() would, or return false and do nothing. */

static __always_inline bool open_plain(struct stack *stack, struct frame *frame,
				       const struct step *step, u64 insns, bool logs)
{
	const struct function *function = step->to->function;

	if (logs) {
		frame->site_vaddr = step->next - step->size;
		frame->start_insns = insns;
		frame->first = stack->log->len;
	} else {
		if (unlikely(function->id >= stack->tallies->by_id.len))
			return false;

		struct tally *tally = &stack->tallies->by_id.at[function->id];

		if (unlikely(!tally->function))
			return false;
		tally->calls++;
		tally->active++;
		frame->inner_ns = 0;
	}
	frame->return_vaddr = step->next;
	frame->function = function;
	frame->start_ns = step->time_ns;
	memset(&frame->traits, 0,
	       offsetof(struct frame, site_vaddr) - offsetof(struct frame, traits));
	return true;
}

static __always_inline bool close_plain(struct stack *stack, struct frame *frame, u64 now_ns,
					u64 insns, bool logs)
{
	if (logs) {
		struct node_log *log = stack->log;
		size_t index = log->len;

		if (unlikely(index == log->cap))
			return false;
		log->len++;
		log->at[index] = (struct node){ .start_ns = frame->start_ns,
						.end_ns = now_ns,
						.function = frame->function,
						.site_vaddr = frame->site_vaddr,
						.insns = insns - frame->start_insns,
						.size = index + 1 - frame->first,
						.flags = frame->flags };
		return true;
	}

	struct tally *tally = &stack->tallies->by_id.at[frame->function->id];
	u64 duration_ns = now_ns - frame->start_ns;

	frame[-1].inner_ns += duration_ns;
	tally->self_ns += duration_ns - frame->inner_ns;
	tally->total_ns += --tally->active ? 0 : duration_ns;
	tally->last_end_ns = now_ns;
	return true;
}

/* Compiled once for each kind of output. */
static __always_inline size_t feed(struct stack *stack, const struct step *steps, size_t len,
				   bool logs)
{
	const struct step *step = steps, *end = steps + len;
	struct frame *top = stack->top;
	u64 insns = stack->insns;

	for (; step < end; step++) {
		insns += step->insns;
		if (step->kind == STEP_CALL) {
			if (likely(is_plain_call(stack, top, step->to) &&
				   open_plain(stack, top + 1, step, insns, logs))) {
				top++;
				continue;
			}
		} else if (step->kind == STEP_RETURN) {
			if (likely(top->return_vaddr == step->to->vaddr && !top->traits &&
				   close_plain(stack, top, step->time_ns, insns, logs))) {
				top--;
				continue;
			}
		} else if (step->kind == STEP_RUN ||
			   (step->kind == STEP_JUMP && step->to->function == top->function)) {
			continue;
		}
		stack->top = top;
		stack->insns = insns;
		stack->now_ns = step > steps ? step[-1].time_ns : stack->now_ns;
		follow_step(stack, step);
		if (unlikely(stack->ended))
			return step + 1 - steps;
		top = stack->top;
	}
	stack->top = top;
	stack->insns = insns;
	stack->now_ns = end[-1].time_ns;
	return len;
}

size_t stack_feed(struct stack *stack, struct step *steps, size_t len)
{
	if (!len || stack->ended)
		return 0;
	for (size_t i = 0; i < len && steps[i].time_ns < stack->now_ns; i++)
		steps[i].time_ns = stack->now_ns;
	return stack->log ? feed(stack, steps, len, true) : feed(stack, steps, len, false);
}
