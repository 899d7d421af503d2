// SPDX-License-Identifier: GPL-2.0-only
/* What breaks in a thread's flow do to its stack: traps, signals, waits, gaps and events. */
#include "flow/frames.h"

/* An interrupted system call is restarted by running its instruction again. */
#define SYSCALL_SIZE 2
#define CFE_INTERRUPT 1

static void close_gap(struct stack *stack)
{
	if (stack->top->kind == NODE_GAP)
		frames_close_above(stack, stack->top - 1, 0);
}

void follow_sync(struct stack *stack, const struct block *block)
{
	const struct function *function = block_owner(block);

	close_gap(stack);
	if (is_trap(stack->top) && !is_kernel_vaddr(block->vaddr))
		frames_close_above(stack, stack->top - 1, 0);

	struct frame *frame = frames_find(stack, function);
	bool entered = stack->top == stack->base && block_starts_function(block);

	if (frame)
		frames_close_above(stack, frame, NODE_UNWOUND);
	else
		frame_open_call(stack, function, 0, 0, entered ? 0 : NODE_GUESSED);
}

static void open_trap(struct stack *stack, const struct step *step)
{
	bool asked = step->detail == BRANCH_SYSCALL || step->detail == BRANCH_INT;

	close_gap(stack);
	frame_open_other(stack, asked ? NODE_SYSCALL : NODE_INTERRUPT, asked ? -1 : stack->vector,
			 step->next, step->next - step->size);
	stack->vector = -1;
}

void follow_trap(struct stack *stack, const struct step *step)
{
	if (step->detail == BRANCH_TX_ABORT)
		return follow_sync(stack, step->to);
	open_trap(stack, step);
	frame_open_call(stack, block_owner(step->to), 0, 0, 0);
}

/* Without times, the sideband cannot say when an exec happened. */
static bool has_execed(struct stack *stack, bool from_syscall)
{
	const struct function *function = stack->top->function;

	return stack->execed || (from_syscall && function && strstr(function->name, "execve"));
}

/* The kernel goes on at @to, in a thread that it interrupted before @expected_vaddr. */
static void resume(struct stack *stack, const struct block *to, u64 expected_vaddr,
		   bool from_syscall)
{
	const struct function *function = block_owner(to);

	if (from_syscall && stack->top->kind == NODE_SIGNAL) {
		expected_vaddr = stack->top->return_vaddr;
		frames_close_above(stack, stack->top - 1, 0);
	}
	if (stack->resumes &&
	    ((function->roles & ROLE_SWITCHER) || function == stack->top->function))
		return;
	if (to->vaddr == expected_vaddr || to->vaddr == expected_vaddr - SYSCALL_SIZE) {
		if (stack->top == stack->base)
			follow_sync(stack, to);
	} else if (is_kernel_vaddr(to->vaddr)) {
		follow_sync(stack, to);
	} else if (has_execed(stack, from_syscall)) {
		frames_close_above(stack, stack_floor(stack), NODE_UNWOUND);
		follow_sync(stack, to);
	} else if (block_starts_function(to) ||
		   ((function->roles & ROLE_UNNAMED) && function != stack->top->function)) {
		frame_open_other(stack, NODE_SIGNAL, -1, expected_vaddr, expected_vaddr);
		frame_open_call(stack, function, 0, 0, 0);
	} else {
		stack->doubtful = true;
		follow_sync(stack, to);
	}
	stack->execed = false;
}

static void leave_trap(struct stack *stack, struct frame *trap, const struct block *to)
{
	u64 expected_vaddr = trap->return_vaddr;
	bool from_syscall = trap->kind == NODE_SYSCALL;

	frames_close_above(stack, trap - 1, 0);
	resume(stack, to, expected_vaddr, from_syscall);
}

/* The innermost trap that was taken in the kernel, or else in user space; or NULL. */
static struct frame *find_trap(struct stack *stack, bool kernel)
{
	for (struct frame *frame = stack->top, *last = frames_search_limit(stack); frame >= last;
	     frame--)
		if (is_trap(frame) && (kernel || !is_kernel_vaddr(frame->return_vaddr)))
			return is_kernel_vaddr(frame->return_vaddr) == kernel ? frame : NULL;
	frames_search_failed(stack);
	return NULL;
}

void follow_trap_return(struct stack *stack, const struct step *step)
{
	bool to_kernel = is_kernel_vaddr(step->to->vaddr);

	/* A return to the next instruction only serialises the CPU. */
	if (step->to->vaddr == step->next)
		return;
	if (!to_kernel)
		stack_pass_events(stack, stack->now_ns);

	struct frame *trap = find_trap(stack, to_kernel);

	if (trap)
		leave_trap(stack, trap, step->to);
	else if (!to_kernel && is_kernel_vaddr(step->next) && stack->top > stack_floor(stack) &&
		 !frames_find(stack, block_owner(step->to)))
		frames_adopt(stack, stack_floor(stack) + 1, block_owner(step->to));
	else
		follow_sync(stack, step->to);
}

void follow_end(struct stack *stack, const struct step *step)
{
	if (step->flags & STEP_PROBE) {
		stack->probe_vaddr = step->next;
		return;
	}
	switch (step->detail) {
	case BRANCH_SYSCALL:
	case BRANCH_INT:
	case BRANCH_ASYNC:
		open_trap(stack, step);
		break;
	case BRANCH_SYSRET:
	case BRANCH_IRET:
		/* Only the kernel is traced, and the thread has left it. */
		frames_close_above(stack, stack_floor(stack), 0);
		break;
	case BRANCH_JUMP ... BRANCH_RETURN:
		follow_exit(stack, step);
		break;
	default:
		break;
	}
}

void follow_begin(struct stack *stack, const struct step *step)
{
	u64 probe_vaddr = stack->probe_vaddr;

	stack->probe_vaddr = 0;
	if (is_trap(stack->top))
		leave_trap(stack, stack->top, step->to);
	else if (stack->resumes && (stack->top->traits & FRAME_SWITCHER))
		resume(stack, step->to, 0, false);
	else if (stack->left_by)
		follow_entry(stack, step->to);
	else if (probe_vaddr && block_owner(step->to) != stack->top->function &&
		 stack->top->kind != NODE_GAP)
		resume(stack, step->to, probe_vaddr, false);
	else
		follow_sync(stack, step->to);
}

void follow_gap(struct stack *stack, const struct step *step)
{
	close_gap(stack);
	frame_open_other(stack, NODE_GAP, step->detail, 0, step->next);
	stack->gaps++;
	stack->left_by = BRANCH_NONE;
	stack->doubtful = true;
}

/* Whether the event says something about the program, and not only about how to decode it. */
static bool is_notable(struct stack *stack, const struct step *step)
{
	u8 frequency = stack->frequency;

	switch (step->detail) {
	case EVENT_FREQUENCY:
		stack->frequency = step->value;
		return frequency != step->value && (frequency || !stack->in_window);
	case EVENT_CFE:
	case EVENT_PTWRITE:
	case EVENT_MWAIT ... EVENT_TX_ABORT:
	case EVENT_TRACE_STOP:
	case EVENT_TRIGGER:
		return true;
	default:
		return false;
	}
}

void follow_event(struct stack *stack, const struct step *step)
{
	struct node_log *log = stack->log;
	bool notable = is_notable(stack, step);

	if (step->detail == EVENT_CFE)
		stack->vector = (u8)step->value == CFE_INTERRUPT ? (u8)(step->value >> 8) : -1;
	if (!log || (!notable && step->detail != EVENT_DATA))
		return;
	if (vec_push(&log->events, *step))
		stack->err = -ENOMEM;
	if (!notable || stack->err)
		return;
	frame_open_other(stack, NODE_EVENT, step->detail, 0, step->next);
	frames_close_above(stack, stack->top - 1, 0);
	if (!stack->err)
		log->at[log->len - 1].event = log->events.len - 1;
}

void stack_wait(struct stack *stack, u64 from_ns, u64 to_ns, int syscall, bool preempted)
{
	struct frame *trap = syscall >= 0 ? find_trap(stack, false) : NULL;

	if (trap && trap->kind == NODE_SYSCALL)
		trap->detail = syscall;
	stack->now_ns = MAX(stack->now_ns, from_ns);
	frame_open_other(stack, NODE_OFF_CPU, syscall, 0, 0);
	stack->now_ns = MAX(stack->now_ns, to_ns);
	frames_close_above(stack, stack->top - 1, preempted ? NODE_PREEMPTED : 0);
}

void stack_add_probe(struct stack *stack, u64 to_ns)
{
	if (to_ns <= stack->now_ns || stack->top->kind == NODE_GAP)
		return;
	frame_open_other(stack, NODE_PROBE, -1, 0, 0);
	stack->now_ns = to_ns;
	frames_close_above(stack, stack->top - 1, 0);
}

void stack_name_waker(struct stack *stack, const struct trace_waker *waker)
{
	if (stack->log && stack->log->len &&
	    stack->log->at[stack->log->len - 1].kind == NODE_OFF_CPU)
		stack->log->at[stack->log->len - 1].waker = waker;
}

void stack_skip_untraced(struct stack *stack, const struct frame *keep, u64 end_ns)
{
	frames_close_above(stack, keep, NODE_CONTINUES);
	frame_open_other(stack, NODE_GAP, GAP_TIMEOUT, 0, 0);
	stack->gaps++;
	stack->now_ns = end_ns;
	close_gap(stack);
}

void stack_pass_events(struct stack *stack, u64 time_ns)
{
	const thread_event_vec *events = stack->thread ? &stack->thread->events : NULL;

	while (events && stack->next_event < events->len &&
	       events->at[stack->next_event].time_ns <= time_ns) {
		const struct thread_event *event = &events->at[stack->next_event++];
		u64 back_ns = stack->next_event < events->len ? event[1].time_ns : time_ns;

		if (event->kind == THREAD_EXEC)
			stack->execed = stack->top > stack->base;
		if (event->kind == THREAD_SWITCH_OUT && !stack->in_window &&
		    stack->top > stack->base)
			stack_wait(stack, event->time_ns, MIN(back_ns, time_ns), -1,
				   event->preempted);
	}
}
