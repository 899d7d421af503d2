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

static size_t first_event_from(const struct trace_thread *thread, u64 time_ns)
{
	return thread ? vec_partition(&thread->events, event, event->time_ns < time_ns) : 0;
}

void stack_restart(struct stack *stack, const struct trace_thread *thread, u64 time_ns)
{
	*stack->base = (struct frame){ .traits = FRAME_OTHER };
	*stack = (struct stack){
		.tallies = stack->tallies,
		.log = stack->log,
		.parking = stack->parking,
		.thread = thread,
		.in_window = stack->in_window,
		.base = stack->base,
		.top = stack->base,
		.limit = stack->limit,
		.now_ns = time_ns,
		.number = stack->tallies ? ++stack->tallies->stacks : 0,
		.err = stack->err,
		.vector = -1,
		.next_event = first_event_from(thread, time_ns),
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
	if (step->kind >= STEP_CALLEES)
		follow_folded(stack, step);
	/* A thread's return to a CPU may bring an event, such as the frequency, before it runs. */
	if (step->kind == STEP_BEGIN || (step->kind == STEP_EVENT && is_trap(stack->top)))
		stack_pass_events(stack, step->time_ns);
	stack->now_ns = step->time_ns;
	if ((step->kind == STEP_RETURN || step->kind == STEP_JUMP) &&
	    follow_resumption(stack, step->to))
		return;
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
		if (!(step->flags & STEP_ALONE))
			follow_sync(stack, step->to);
		return;
	case STEP_GAP:
		return follow_gap(stack, step);
	case STEP_EVENT:
		return follow_event(stack, step);
	default:
		return;
	}
}

/*
 * The fast paths. Each does what follow_step() would and returns how many steps that took, or does
 * nothing and returns 0. They are compiled once for tallies and once for a log.
 */
struct walk {
	struct stack *stack;
	struct frame *top;
	u64 insns;
	bool logs;
};

/* Whether @step goes to a stub, and the next step from there into a plain function. */
static __always_inline bool passes_stub(const struct step *step, const struct step *end)
{
	return function_is_stub(step->to->function) && step + 1 < end &&
	       step[1].kind == STEP_JUMP && step[1].to->is_plain_entry;
}

/* @step leaves the caller, and @entry reaches the callee. */
static __always_inline size_t open_plain(struct walk *walk, const struct step *step,
					 const struct step *entry, bool tail)
{
	const struct function *function = entry->to->function;
	struct stack *stack = walk->stack;
	struct frame *frame = walk->top + 1;

	if (unlikely(frame == stack->limit))
		return 0;
	if (!walk->logs) {
		if (unlikely(function->id >= stack->tallies->by_id.len))
			return 0;

		struct tally *tally = &stack->tallies->by_id.at[function->id];

		if (unlikely(!tally->function))
			return 0;
		tally->calls++;
		tally->active++;
		frame->inner_ns = frame->inner_insns = 0;
	}
	walk->insns += entry == step ? 0 : entry->insns;
	if (walk->logs) {
		frame->site_vaddr = step->next - step->size;
		frame->first = stack->log->len;
	}
	frame->return_vaddr = tail ? walk->top->return_vaddr : step->next;
	frame->function = function;
	frame->start_ns = entry->time_ns;
	frame->start_insns = walk->insns;
	frame->traits = tail ? FRAME_TAIL : 0;
	frame->hints = entry == step ? 0 : HINT_THROUGH_STUB;
	frame->kind = NODE_CALL;
	frame->flags = tail ? NODE_TAIL_CALL : 0;
	frame->chain = tail ? walk->top->chain + 1 : 0;
	frame->detail = 0;
	walk->top = frame;
	return entry - step + 1;
}

static __always_inline void close_plain(struct walk *walk, u64 now_ns)
{
	struct frame *frame = walk->top--;

	if (walk->logs) {
		struct node_log *log = walk->stack->log;
		size_t index = log->len++;

		log->at[index] = (struct node){ .start_ns = frame->start_ns,
						.end_ns = now_ns,
						.function = frame->function,
						.site_vaddr = frame->site_vaddr,
						.insns = walk->insns - frame->start_insns,
						.size = index + 1 - frame->first,
						.flags = frame->flags };
		return;
	}

	struct tally *tally = &walk->stack->tallies->by_id.at[frame->function->id];
	u64 duration_ns = now_ns - frame->start_ns, insns = walk->insns - frame->start_insns;

	frame[-1].inner_ns += duration_ns;
	frame[-1].inner_insns += insns;
	tally->self_ns += duration_ns - frame->inner_ns;
	tally->self_insns += insns - frame->inner_insns;
	if (--tally->active)
		return;
	tally->total_ns += duration_ns;
	tally->total_insns += insns;
	tally->last_end_ns = now_ns;
	tally->last_end_insns = walk->insns;
	tally->last_end_stack = walk->stack->number;
}

static __always_inline size_t take_call(struct walk *walk, const struct step *step,
					const struct step *end)
{
	if (unlikely(walk->top->traits & (FRAME_OTHER | FRAME_HIDDEN)))
		return 0;
	if (likely(step->to->is_plain_entry))
		return open_plain(walk, step, step, false);
	return passes_stub(step, end) ? open_plain(walk, step, step + 1, false) : 0;
}

static __always_inline size_t take_return(struct walk *walk, const struct step *step)
{
	const struct node_log *log = walk->stack->log;
	const struct frame *head = walk->top;

	if (unlikely(head->return_vaddr != step->to->vaddr) ||
	    (walk->logs && unlikely(log->cap - log->len <= UINT8_MAX)))
		return 0;
	if (unlikely(head->traits)) {
		while (head->traits == FRAME_TAIL)
			head--;
		if (head->traits)
			return 0;
		while (walk->top > head)
			close_plain(walk, step->time_ns);
	}
	close_plain(walk, step->time_ns);
	return 1;
}

static __always_inline size_t take_jump(struct walk *walk, const struct step *step,
					const struct step *end)
{
	const struct frame *top = walk->top;

	if (step->to->function == top->function)
		return 1;
	if ((top->traits & (FRAME_OTHER | FRAME_HIDDEN | FRAME_SWITCHER)) ||
	    top->chain >= TAIL_CHAIN_MAX || may_leave_binder(top, step))
		return 0;
	if (step->to->is_plain_entry)
		return open_plain(walk, step, step, true);
	if (passes_stub(step, end) && step[1].to->function != top->function)
		return open_plain(walk, step, step + 1, true);
	return step->to->function->parent == top->function;
}

static __always_inline size_t feed(struct stack *stack, const struct step *steps, size_t len,
				   bool logs)
{
	struct walk walk = { stack, stack->top, stack->insns, logs };
	const struct step *step = steps, *end = steps + len;

	while (step < end) {
		size_t taken;

		walk.insns += step->insns;
		if (step->kind == STEP_CALL)
			taken = take_call(&walk, step, end);
		else if (step->kind == STEP_RETURN)
			taken = take_return(&walk, step);
		else if (step->kind == STEP_JUMP)
			taken = take_jump(&walk, step, end);
		else
			taken = step->kind == STEP_RUN;
		step += taken;
		if (likely(taken))
			continue;

		stack->top = walk.top;
		stack->insns = walk.insns;
		stack->now_ns = step > steps ? step[-1].time_ns : stack->now_ns;
		follow_step(stack, step++);
		if (unlikely(stack->ended))
			return step - steps;
		walk.top = stack->top;
	}
	stack->top = walk.top;
	stack->insns = walk.insns;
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
