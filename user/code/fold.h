/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Takes the ordinary calls that both begin and end in a run of steps out of it, and leaves their
 * sums. Nearly all steps go that way, in the thread that decoded them, and a stack that follows the
 * rest arrives at the same profile. Whatever needs older frames, or the sideband, is passed on:
 * the calls that are still open become steps again before it.
 */
#pragma once

#include "code/block.h"
#include "code/step.h"

#define OPEN_CALLS_MAX 256

/* A moment or a length, in nanoseconds and in instructions at once. */
typedef u64 cost __attribute__((vector_size(2 * sizeof(u64))));
enum { NS, INSNS };

/* The ended calls of one function. In a STEP_SUMS, last_end[INSNS] counts from that step. */
struct call_sums {
	cost self, total; /* a recursive call is not counted twice */
	cost last_end;
	u64 calls;
	const struct function *function;
};

typedef VEC(struct call_sums) call_sums_vec;

/* The `traits` of an open call. First, what may be folded while it is the innermost. */
#define MAY_CALL 1
#define MAY_JUMP 2 /* within the function of `to` */
#define MAY_RETURN 4 /* a return closes only this call */
/* Then, what it is. */
#define OPEN_FUNCTION 8 /* else a stub, a trap, or the unknown frame that all others are in */
#define OPEN_BY_JUMP 16 /* it returns together with the one before */
#define STACK_IS_EMPTY 32 /* of calls[0], that unknown frame: the stack is known to be empty */

/* A step that has been held back. Its first three bytes are laid out as a step's. */
struct open_call {
	u8 kind, size, detail, traits;
	u32 id; /* of its function */
	u64 next;
	const struct block *to;
	cost start;
	cost own_start; /* on a clock that stands still during calls that have ended */
	cost total_before; /* of its function: the end overwrites what inner calls have added */
};

/* A zeroed one is ready for folder_start(). One serves one thread. */
struct folder {
	struct open_call *top;
	cost now; /* of the last step given to fold_step() */
	cost ended; /* what has been added to `self` of any function */
	call_sums_vec sums; /* by the function's id */
	VEC(const struct block *) summed; /* a block of each function that has calls in `sums` */

	step_vec *steps;
	call_sums_vec *sums_out;
	cost passed; /* of the last step that was passed on */
	int err;

	/*
	 * The time of the first event in the sideband after @time_ns. A trap from which
	 * the thread comes back before that changes no sum.
	 */
	u64 (*next_event_ns)(const void *context, u64 time_ns);
	const void *context;
	u64 quiet_until_ns;

	struct open_call calls[OPEN_CALLS_MAX];
};

/* What is left will be appended to @steps, whose STEP_SUMS point into the empty @sums. */
void folder_start(struct folder *folder, step_vec *steps, call_sums_vec *sums);
void fold_step(struct folder *folder, const struct step *step);
/* Folds @steps, and empties them. */
void fold_steps(struct folder *folder, step_vec *steps);
/* Passes on all that is held back. Returns 0 or -ENOMEM. */
int folder_finish(struct folder *folder);
void folder_fini(struct folder *folder);

/*
 * A decoder's inner loop may try these before it makes a step; each does nothing if it returns
 * false. @insns have run since the last step. The next step still counts them.
 */

static __always_inline void folder_open(struct folder *folder, u64 head, u32 id, u64 next,
					const struct block *to, cost now)
{
	struct open_call *call = ++folder->top;

	head |= (u64)id << 32;
	memcpy(call, &head, sizeof(head));
	call->next = next;
	call->to = to;
	call->start = now;
	call->own_start = now - folder->ended;
	call->total_before = folder->sums.at[id].total;
}

static __always_inline void folder_close(struct folder *folder, cost now)
{
	const struct open_call *call = folder->top--;
	struct call_sums *sums = &folder->sums.at[call->id];
	cost ended = now - call->own_start;

	sums->self += ended - folder->ended;
	sums->total = call->total_before + (now - call->start);
	sums->last_end = now;
	folder->ended = ended;
	folder->summed.at[folder->summed.len] = call->to;
	folder->summed.len += !sums->calls++;
}

/* @head is the first word of the call's step, with only `size` and `detail` set. */
static __always_inline bool fold_call(struct folder *folder, u64 head, u64 next,
				      const struct block *to, u64 time_ns, u64 insns)
{
	const u64 traits = MAY_CALL | MAY_JUMP | MAY_RETURN | OPEN_FUNCTION;

	if (unlikely(!to->is_plain_entry || !(folder->top->traits & MAY_CALL) ||
		     folder->top == &folder->calls[OPEN_CALLS_MAX - 1] ||
		     to->function->id >= folder->sums.len))
		return false;
	folder_open(folder, head | STEP_CALL | traits << 24, to->function->id, next, to,
		    (cost){ time_ns, folder->now[INSNS] + insns });
	return true;
}

static __always_inline bool fold_return(struct folder *folder, const struct block *to, u64 time_ns,
					u64 insns)
{
	if (unlikely(!(folder->top->traits & MAY_RETURN) || folder->top->next != to->vaddr))
		return false;
	folder_close(folder, (cost){ time_ns, folder->now[INSNS] + insns });
	return true;
}

static __always_inline bool fold_jump(const struct folder *folder, const struct block *to)
{
	return likely((folder->top->traits & MAY_JUMP) &&
		      folder->top->to->function == to->function);
}
