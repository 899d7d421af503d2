/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Follows the call stack of one thread through its steps. Closed frames go to tallies or to a log
 * of nodes. Errors are sticky: after one, the stack stays usable and `err` says what went wrong.
 */
#pragma once

#include "flow/node_log.h"
#include "flow/tally.h"
#include "trace/trace.h"

struct parking;

/* What keeps a frame off the fast paths. */
#define FRAME_OTHER 1 /* it is no function: the base, a trap, a signal or a gap */
#define FRAME_HIDDEN 2 /* a stub or a thunk, which gets no node */
#define FRAME_TAIL 4 /* it returns together with the frame below */
#define FRAME_ROOT 8 /* the call that a window is about */
#define FRAME_LATE 16 /* it was revealed by a return, and adopted what ran before */
#define FRAME_SWITCHER 32 /* its return may be that of another fiber */

/* What a frame remembers for later jumps. */
#define HINT_CALLED_SETJMP 1
#define HINT_THROUGH_STUB 2
#define HINT_RESUMED 4 /* it comes from a parked stack, which may be the wrong one */
#define HINT_OUTSIDE 8 /* it is hidden, and stands for a call out of an address filter */

struct frame {
	u64 return_vaddr; /* 0 if unknown */
	const struct function *function; /* never a piece of one */
	u64 start_ns, start_insns;
	u64 inner_ns, inner_insns; /* in callees, off CPU or in gaps */
	u8 traits, hints;
	u8 kind, flags; /* of its node */
	u8 chain; /* tail calls since the last true call */
	int16_t detail;
	/* Only kept for a log of nodes. */
	u64 site_vaddr;
	u32 first; /* the length of the log when it opened */
};

/* Set the first group of fields and zero the rest, then call stack_init(). */
struct stack {
	struct tallies *tallies; /* one of these two; tallies may be shared between stacks */
	struct node_log *log;
	struct parking *parking; /* the fibers that are not running; may be shared too */
	const struct trace_thread *thread; /* for its code, switches and execs; optional */
	bool in_window; /* the caller, not the thread's events, says when it is off CPU */

	struct frame *base, *top, *limit; /* *base is a sentinel */
	u64 now_ns, insns, gaps;
	u32 number; /* among those that have started on its tallies */
	int err;

	bool rooted; /* base[1] is a root, and the stack ends with it */
	bool may_unwind; /* a throw or a longjmp may have left the root */
	bool omits_return; /* the root's own return instruction does not count */
	bool ended;
	enum window_end end; /* if ended */

	bool doubtful; /* after a gap or a change of fiber, the root's depth is not certain */
	bool execed;
	bool resumes; /* the next switch of stacks is back to this one, which was parked */
	u8 left_by; /* the type of the branch that left an address filter, while outside it */
	u8 frequency; /* the last core to bus ratio */
	int16_t vector; /* of the interrupt that an event has announced, or -1 */
	u64 probe_vaddr; /* where the uprobe's trap that is under way will go on, or 0 */
	u64 searched_insns; /* `insns` at the last search that found nothing */
	size_t next_event;
};

/* Returns 0 or -ENOMEM. */
int stack_init(struct stack *stack);
void stack_fini(struct stack *stack);
/* Starts again for @thread at @time_ns. No frame may be open. */
void stack_restart(struct stack *stack, const struct trace_thread *thread, u64 time_ns);

/* Opens the first frame. A @root ends the stack when it is left; its @return_vaddr may be 0. */
void stack_enter(struct stack *stack, const struct function *function, bool root, u64 return_vaddr);
/*
 * Follows @steps, and returns how many: fewer than @len only if the root was left. Their times must
 * not fall, except that first ones before `now_ns` are raised to it.
 */
size_t stack_feed(struct stack *stack, struct step *steps, size_t len);
/* Adds time off CPU. @syscall is the call that the thread was in, or -1. */
void stack_wait(struct stack *stack, u64 from_ns, u64 to_ns, int syscall, bool preempted);
/* Adds the time for which a window's goroutine or fiber did not run. */
void stack_park(struct stack *stack, u64 from_ns, u64 to_ns);
/* Adds our own time, from now until @to_ns. */
void stack_add_probe(struct stack *stack, u64 to_ns);
/* Says what ended the time off CPU that was the last node to close. */
void stack_name_waker(struct stack *stack, const struct trace_waker *waker);
/* Adds the time off CPU that the thread's events show up to @time_ns. */
void stack_pass_events(struct stack *stack, u64 time_ns);
/* Closes every frame at `now_ns`, with the NODE_ @flags. */
void stack_close(struct stack *stack, u8 flags);
/* Logs the open frames as continuing, hands the log to @use, and starts it again with them. */
int stack_cut(struct stack *stack, int (*use)(void *context), void *context);
/* Shared tallies follow one stack at a time. Says that this one starts or stops being that one. */
void stack_set_active(struct stack *stack, bool active);

static inline size_t stack_depth(const struct stack *stack)
{
	return stack->top - stack->base;
}
