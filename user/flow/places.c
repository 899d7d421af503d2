// SPDX-License-Identifier: GPL-2.0-only
/* A run costs two additions. Only when the stack changes are the runs shared out among scopes. */
#include "flow/places.h"

#include "flow/frames.h"

#define RECENT_RUNS (1 << 14)

struct scope_sum {
	const struct code_scope *scope; /* NULL for the code of real functions */
	u64 vaddr, insns, ns;
	struct scope_sum *next;
};

/* The first `insns` instructions of a block. */
struct run_shares {
	const struct block *block;
	u32 insns, len; /* no shares at all if none of it is inlined */
	u64 count, ns;
	struct run_shares *next;
	const struct function *owner; /* NULL for a stub, which counts with the code before */
	struct share {
		struct scope_sum *sum;
		u64 vaddr;
		u32 insns;
	} shares[];
};

static struct scope_sum *sum_of(struct places *places, const struct code_scope *scope)
{
	struct scope_sum *sum = table_get(&places->sums, (uintptr_t)scope);
	if (sum)
		return sum;

	sum = calloc(1, sizeof(*sum));
	if (!sum || table_put(&places->sums, (uintptr_t)scope, sum)) {
		free(sum);
		return NULL;
	}
	sum->scope = scope;
	return sum;
}

/* Returns how many shares there are, or -ENOMEM. */
static int divide(struct places *places, const struct stack *stack, const struct step *step,
		  struct share *shares)
{
	int len = 0;

	for (u32 i = 0; i < step->insns; i++) {
		u64 vaddr = block_insn_vaddr(step->to, i);
		const struct code_scope *scope =
			space_scope_at(stack->thread->space, step->time_ns, vaddr, NULL);

		if (!i && (!scope || (!scope->parent && !scope->has_inlined)))
			return 0;
		scope = scope && scope->parent ? scope : NULL;
		if (!len || shares[len - 1].sum->scope != scope)
			shares[len++] = (struct share){ sum_of(places, scope), vaddr };
		if (!shares[len - 1].sum)
			return -ENOMEM;
		shares[len - 1].insns++;
	}
	return len;
}

static __attribute__((noinline)) struct run_shares *
find_run(struct places *places, const struct stack *stack, const struct step *step)
{
	u64 key = (uintptr_t)step->to << 8 ^ step->insns;
	struct run_shares *run = table_get(&places->runs, key);
	if (run)
		return run;

	const struct function *owner = block_owner(step->to);
	bool is_stub = owner->roles & ROLE_HIDDEN;
	struct share shares[BLOCK_MAX_INSNS];
	int len = !is_stub && shape_opens(places->shape, owner) ?
			  divide(places, stack, step, shares) :
			  0;

	run = len < 0 ? NULL : malloc(sizeof(*run) + len * sizeof(*shares));
	if (!run || table_put(&places->runs, key, run)) {
		free(run);
		return NULL;
	}
	*run = (struct run_shares){ step->to, step->insns, len, .owner = is_stub ? NULL : owner };
	memcpy(run->shares, shares, len * sizeof(*shares));
	return run;
}

static struct scope_sum **add_share(struct scope_sum **last, struct share share, u64 count, u64 ns)
{
	struct scope_sum *sum = share.sum;

	if (!sum->insns) {
		sum->vaddr = share.vaddr;
		*last = sum;
		last = &sum->next;
	}
	sum->insns += share.insns * count;
	sum->ns += ns;
	return last;
}

/* Empties the list of runs into one of sums. */
static struct scope_sum *add_up(struct places *places)
{
	struct scope_sum *first, **last = &first;

	*places->last = NULL;
	for (struct run_shares *run = places->first; run; run = run->next) {
		u64 given_ns = 0, done = 0;

		for (u32 i = 0; i < run->len; i++) {
			done += run->shares[i].insns;

			u64 until_ns = done == run->insns ? run->ns : run->ns * done / run->insns;

			last = add_share(last, run->shares[i], run->count, until_ns - given_ns);
			given_ns = until_ns;
		}
		if (!run->owner && places->latest)
			last = add_share(
				last,
				(struct share){ places->latest, places->latest->vaddr, run->insns },
				run->count, run->ns);
		run->count = run->ns = 0;
	}
	places->last = &places->first;
	*last = NULL;
	return first;
}

/* The stack may have lost its way, or not yet found it. */
static bool is_on_top(const struct stack *stack, const struct function *function)
{
	const struct frame *frame = stack->top;

	while (frame->traits & FRAME_HIDDEN)
		frame--;
	return frame->kind == NODE_CALL && frame->function == function;
}

/* Logs what ran since `now_ns`. */
static void log_leaves(struct places *places, struct stack *stack)
{
	struct scope_sum *sum = add_up(places);
	bool is_shown = sum && is_on_top(stack, places->latest_owner);
	struct node_log *log = stack->log;

	for (u64 ns = stack->now_ns; sum; sum = sum->next) {
		if (unlikely(log->len == log->cap) && !stack->err)
			stack->err = node_log_grow(log);
		if (is_shown && sum->scope && log->len < log->cap)
			log->at[log->len++] = (struct node){ .start_ns = ns,
							     .end_ns = ns + sum->ns,
							     .scope = sum->scope,
							     .site_vaddr = sum->vaddr,
							     .insns = sum->insns,
							     .size = 1,
							     .kind = NODE_PLACE };
		ns += sum->ns;
		sum->insns = sum->ns = 0;
	}
}

static inline struct run_shares *take_run(struct places *places, const struct stack *stack,
					  const struct step *step)
{
	struct run_shares **recent = &places->recent[(uintptr_t)step->to / 64 % RECENT_RUNS];
	struct run_shares *run = *recent;

	if (unlikely(!run || run->block != step->to || run->insns != step->insns))
		*recent = run = find_run(places, stack, step);
	if (likely(run) && !run->count++) {
		*places->last = run;
		places->last = &run->next;
	}
	return run;
}

/* Takes the steps that stay in the top frame. Returns the first that does not, or @end. */
static struct step *take_own_steps(struct places *places, struct stack *stack, struct step *step,
				   const struct step *end)
{
	const struct function *top = stack->top->function;
	u64 now_ns = stack->now_ns, insns = 0;
	struct run_shares *run = NULL;

	for (; step < end; step++) {
		if (step->kind == STEP_RUN && step->insns) {
			run = take_run(places, stack, step);
			insns += step->insns;
			stack->err = run ? stack->err : -ENOMEM;
		}
		/* A branch is the last instruction of its run. Other steps follow untraced time. */
		if (run && step->time_ns > now_ns && step->kind != STEP_BEGIN &&
		    step->kind != STEP_SYNC && !(step->flags & STEP_AFTER_PROBE))
			run->ns += step->time_ns - now_ns;
		if (step->kind != STEP_RUN &&
		    (step->kind != STEP_JUMP || step->to->function != top))
			break;
		now_ns = MAX(now_ns, step->time_ns);
	}
	if (run && run->owner) {
		places->latest = run->len ? run->shares[run->len - 1].sum : NULL;
		places->latest_owner = run->owner;
	}
	log_leaves(places, stack);
	stack->now_ns = now_ns;
	stack->insns += insns;
	return step;
}

size_t places_feed(struct places *places, struct stack *stack, struct step *steps, size_t len)
{
	struct step *step = steps, *end = steps + len;

	if (!places->recent && !(places->recent = calloc(RECENT_RUNS, sizeof(*places->recent)))) {
		stack->err = -ENOMEM;
		return 0;
	}
	places->last = &places->first;
	while (step < end && !stack->ended) {
		step = take_own_steps(places, stack, step, end);
		if (step < end)
			stack_feed(stack, step++, 1);
	}
	return step - steps;
}

void places_fini(struct places *places)
{
	free(TAKE(places->recent));
	table_fini_owned(&places->runs);
	table_fini_owned(&places->sums);
}
