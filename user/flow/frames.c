// SPDX-License-Identifier: GPL-2.0-only
/* Opens, closes and finds the frames of a stack, in every case that the fast loop leaves out. */
#include "flow/frames.h"

#include "code/fold.h"

/* An 8 MiB stack holds no more calls. Deeper ones become siblings. */
#define FRAMES_MAX (1 << 19)
#define FREE_SEARCH_DEPTH 256

static bool is_shown_call(const struct frame *frame)
{
	return !(frame->traits & (FRAME_OTHER | FRAME_HIDDEN));
}

static struct tally *tally_of(struct stack *stack, const struct frame *frame)
{
	return &stack->tallies->by_id.at[frame->function->id];
}

static void log_frame(struct stack *stack, const struct frame *frame, u8 flags)
{
	struct node_log *log = stack->log;

	if (frame->traits & FRAME_HIDDEN)
		return;
	if (log->len == log->cap && !stack->err)
		stack->err = node_log_grow(log);
	if (log->len == log->cap)
		return;
	log->at[log->len] = (struct node){
		.start_ns = frame->start_ns,
		.end_ns = stack->now_ns,
		.function = frame->kind == NODE_CALL ? frame->function : NULL,
		.site_vaddr = frame->site_vaddr,
		.insns = stack->insns - frame->start_insns,
		.size = log->len + 1 - frame->first,
		.detail = frame->detail,
		.kind = frame->kind,
		.flags = frame->flags | flags,
	};
	log->len++;
}

static void tally_frame(struct stack *stack, struct frame *frame)
{
	u64 duration_ns = stack->now_ns - frame->start_ns,
	    insns = stack->insns - frame->start_insns;

	if (!is_shown_call(frame)) {
		bool absent = frame->kind == NODE_OFF_CPU || frame->kind == NODE_GAP;

		frame[-1].inner_ns += absent ? duration_ns : frame->inner_ns;
		frame[-1].inner_insns += absent ? insns : frame->inner_insns;
		stack->tallies->off_cpu_ns += frame->kind == NODE_OFF_CPU ? duration_ns : 0;
		stack->tallies->queued_ns += frame->kind == NODE_QUEUED ? duration_ns : 0;
		return;
	}

	struct tally *tally = tally_of(stack, frame);

	frame[-1].inner_ns += duration_ns;
	frame[-1].inner_insns += insns;
	tally->self_ns += duration_ns - frame->inner_ns;
	tally->self_insns += insns - MIN(frame->inner_insns, insns);
	if (--tally->active)
		return;
	/* What it adopted may hold frames of the same function, which have been counted. */
	if ((frame->traits & FRAME_LATE) && tally->last_end_stack == stack->number &&
	    tally->last_end_ns > frame->start_ns) {
		duration_ns = stack->now_ns - MIN(tally->last_end_ns, stack->now_ns);
		insns = MIN(stack->insns - tally->last_end_insns, insns);
	}
	tally->total_ns += duration_ns;
	tally->total_insns += insns;
	tally->last_end_ns = stack->now_ns;
	tally->last_end_insns = stack->insns;
	tally->last_end_stack = stack->number;
}

void follow_folded(struct stack *stack, const struct step *step)
{
	if (step->kind == STEP_CALLEES) {
		/* The decoder's first times may have been raised since. */
		stack->top->inner_ns += MIN(step->next, step->time_ns - stack->now_ns);
		stack->top->inner_insns += step->value;
		return;
	}
	for (const struct call_sums *sums = step->sums; sums < step->sums + step->next; sums++) {
		struct tally *tally = tallies_get(stack->tallies, sums->function);

		if (!tally) {
			stack->err = -ENOMEM;
			return;
		}
		tally->calls += sums->calls;
		tally->self_ns += sums->self[NS];
		tally->self_insns += sums->self[INSNS];
		if (tally->active)
			continue;
		tally->total_ns += sums->total[NS];
		tally->total_insns += sums->total[INSNS];
		tally->last_end_ns = sums->last_end[NS];
		tally->last_end_insns = stack->insns + sums->last_end[INSNS];
		tally->last_end_stack = stack->number;
	}
}

void frames_close_above(struct stack *stack, const struct frame *keep, u8 flags)
{
	for (; stack->top > keep; stack->top--) {
		if (stack->log)
			log_frame(stack, stack->top, stack->top->kind == NODE_GAP ? 0 : flags);
		else
			tally_frame(stack, stack->top);
	}
}

static void make_room(struct stack *stack)
{
	size_t depth = stack_depth(stack), cap = stack->limit - stack->base;

	if (cap < FRAMES_MAX && vec_grow(&stack->base, &cap, cap + 1, sizeof(*stack->base)))
		stack->err = -ENOMEM;
	stack->top = stack->base + depth;
	stack->limit = stack->base + cap;
	if (depth + 1 == cap)
		frames_close_above(stack, stack->top - 1, NODE_UNWOUND);
}

static void activate(struct stack *stack, struct frame *frame)
{
	if (!stack->tallies || !is_shown_call(frame))
		return;
	if (!tallies_get(stack->tallies, frame->function)) {
		stack->err = -ENOMEM;
		frame->traits |= FRAME_HIDDEN;
		return;
	}
	tally_of(stack, frame)->active++;
	tally_of(stack, frame)->calls += !(frame->flags & (NODE_GUESSED | NODE_CONTINUED));
}

/* In line, so that the frame is built in its place: copying one that was just written stalls. */
static __always_inline void open_frame(struct stack *stack, u64 return_vaddr,
				       const struct function *function, u64 site_vaddr, u8 traits,
				       u8 kind, u8 flags)
{
	if (unlikely(stack->top + 1 == stack->limit))
		make_room(stack);

	struct frame *frame = ++stack->top;

	*frame = (struct frame){
		.return_vaddr = return_vaddr,
		.function = function,
		.start_ns = stack->now_ns,
		.traits = frame - 1 == stack->base ? traits & ~FRAME_TAIL : traits,
		.kind = kind,
		.flags = flags,
		.chain = traits & FRAME_TAIL ? frame[-1].chain + 1 : 0,
		.site_vaddr = site_vaddr,
		.start_insns = stack->insns,
		.first = stack->log ? stack->log->len : 0,
	};
	activate(stack, frame);
}

void frame_open(struct stack *stack, struct frame frame)
{
	open_frame(stack, frame.return_vaddr, frame.function, frame.site_vaddr, frame.traits,
		   frame.kind, frame.flags);
	stack->top->hints = frame.hints;
	stack->top->detail = frame.detail;
}

void frame_open_call(struct stack *stack, const struct function *function, u64 return_vaddr,
		     u64 site_vaddr, u8 flags)
{
	bool tail = flags & NODE_TAIL_CALL;
	u8 traits = (function->roles & ROLE_HIDDEN ? FRAME_HIDDEN : 0) |
		    (function->roles & ROLE_SWITCHER ? FRAME_SWITCHER : 0) |
		    (tail ? FRAME_TAIL : 0);

	if ((function->roles & ROLE_SETJMP) && stack->top > stack->base)
		(tail ? chain_head(stack->top) - 1 : stack->top)->hints |= HINT_CALLED_SETJMP;
	open_frame(stack, return_vaddr, function, site_vaddr, traits, NODE_CALL, flags);
}

void frame_open_other(struct stack *stack, enum node_kind kind, int detail, u64 return_vaddr,
		      u64 site_vaddr)
{
	open_frame(stack, return_vaddr, NULL, site_vaddr, FRAME_OTHER, kind, 0);
	stack->top->detail = detail;
}

void frames_adopt(struct stack *stack, struct frame *frame, const struct function *caller)
{
	struct frame child = *frame, *parent = frame - 1;
	u64 before_ns = parent->inner_ns, before_insns = parent->inner_insns;

	frames_close_above(stack, parent, 0);

	u64 inner_ns = parent->inner_ns - before_ns,
	    inner_insns = parent->inner_insns - before_insns;

	parent->inner_ns = before_ns;
	parent->inner_insns = before_insns;
	frame_open_call(stack, caller, 0, 0, NODE_GUESSED | (child.flags & NODE_CONTINUED));
	stack->top->traits |= FRAME_LATE;
	stack->top->start_ns = child.start_ns;
	stack->top->start_insns = child.start_insns;
	stack->top->first = child.first;
	stack->top->inner_ns = inner_ns;
	stack->top->inner_insns = inner_insns;
}

void frames_disown(struct stack *stack, struct frame *first, struct frame *keep)
{
	for (struct frame *frame = first; stack->tallies && frame < keep; frame++)
		if (is_shown_call(frame))
			tally_of(stack, frame)->active--;
	memmove(first, keep, (stack->top + 1 - keep) * sizeof(*first));
	stack->top -= keep - first;
}

void frame_rename(struct stack *stack, struct frame *frame, const struct function *function)
{
	if (stack->tallies && is_shown_call(frame))
		tally_of(stack, frame)->active--;
	frame->function = function;
	frame->flags |= NODE_CONTINUED;
	activate(stack, frame);
}

/* Searches that fail cost no more than the instructions between them, however deep the stack. */
struct frame *frames_search_limit(const struct stack *stack)
{
	u64 depth = FREE_SEARCH_DEPTH + (stack->insns - stack->searched_insns);

	return depth < stack_depth(stack) ? stack->top - depth : stack->base + 1;
}

void frames_search_failed(struct stack *stack)
{
	if (stack_depth(stack) > FREE_SEARCH_DEPTH)
		stack->searched_insns = stack->insns;
}

struct frame *frames_find(struct stack *stack, const struct function *function)
{
	for (struct frame *frame = stack->top, *last = frames_search_limit(stack); frame >= last;
	     frame--)
		if (frame->function == function)
			return frame;
	frames_search_failed(stack);
	return NULL;
}

void stack_set_active(struct stack *stack, bool active)
{
	for (struct frame *frame = stack->top; stack->tallies && frame > stack->base; frame--)
		if (is_shown_call(frame))
			tally_of(stack, frame)->active += active ? 1 : -1;
}

void stack_close(struct stack *stack, u8 flags)
{
	frames_close_above(stack, stack->base, flags);
	stack->rooted = false;
}

int stack_cut(struct stack *stack, int (*use)(void *context), void *context)
{
	for (struct frame *frame = stack->top; frame > stack->base; frame--) {
		log_frame(stack, frame, NODE_CONTINUES);
		frame->flags |= NODE_CONTINUED;
		frame->start_ns = stack->now_ns;
		frame->start_insns = stack->insns;
		frame->first = 0;
	}

	int err = stack->err ?: use(context);

	node_log_clear(stack->log);
	return err;
}
