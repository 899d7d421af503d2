// SPDX-License-Identifier: GPL-2.0-only
/* Each rule here stands for one in flow/feed.c or flow/branches.c, and must give the same sums. */
#include "code/fold.h"

#define STEP_INSNS_MAX (1u << 30)

/* Field by field, because a whole copy of a step that was just put together stalls the CPU. */
static __always_inline void pass(struct folder *folder, struct step step, cost at)
{
	u64 insns = at[INSNS] - folder->passed[INSNS];

	if (vec_reserve(folder->steps, 1 + insns / STEP_INSNS_MAX)) {
		folder->err = -ENOMEM;
		return;
	}
	for (; unlikely(insns > STEP_INSNS_MAX); insns -= STEP_INSNS_MAX)
		folder->steps->at[folder->steps->len++] =
			(struct step){ STEP_COUNT, .insns = STEP_INSNS_MAX, .time_ns = at[NS] };

	struct step *out = &folder->steps->at[folder->steps->len++];

	out->kind = step.kind;
	out->size = step.size;
	out->detail = step.detail;
	out->flags = step.flags;
	out->insns = insns;
	out->time_ns = at[NS];
	out->next = step.next;
	out->value = step.value;
	folder->passed = at;
}

/* Moves the sums out, and returns when the last of their calls ended. */
static cost take_sums(struct folder *folder)
{
	cost last_end = folder->passed;

	/* The stack will count the open calls whole, so drop the totals of their recursion. */
	for (const struct open_call *call = folder->top; call > folder->calls; call--)
		if (call->traits & OPEN_FUNCTION)
			folder->sums.at[call->id].total = call->total_before;
	vec_for_each(entry, &folder->summed) {
		struct call_sums *sums = &folder->sums.at[(*entry)->function->id];

		last_end = sums->last_end[INSNS] >= last_end[INSNS] ? sums->last_end : last_end;
		if (vec_push(folder->sums_out, *sums))
			folder->err = -ENOMEM;
		else
			folder->sums_out->at[folder->sums_out->len - 1].function =
				(*entry)->function;
		*sums = (struct call_sums){ 0 };
	}
	folder->summed.len = 0;
	return last_end;
}

/* Passes on the sums from @first, at the time of the last step. */
static void pass_sums(struct folder *folder, size_t first)
{
	const call_sums_vec *out = folder->sums_out;

	for (size_t i = first; i < out->len; i++)
		out->at[i].last_end[INSNS] -= folder->passed[INSNS];
	if (first < out->len)
		pass(folder, (struct step){ STEP_SUMS, .next = out->len - first }, folder->passed);
}

static void pass_all(struct folder *folder)
{
	size_t first = folder->sums_out->len;
	cost last_end = take_sums(folder), before = { 0 };

	for (const struct open_call *call = folder->calls; call <= folder->top; call++) {
		bool is_last = call == folder->top;
		cost ended = is_last ? folder->ended : call[1].start - call[1].own_start;
		cost inner = ended - before;

		if (call > folder->calls)
			pass(folder,
			     (struct step){ call->kind, call->size, call->detail,
					    .next = call->next, .to = call->to },
			     call->start);
		if (inner[INSNS])
			pass(folder,
			     (struct step){ STEP_CALLEES, .next = inner[NS],
					    .value = inner[INSNS] },
			     is_last ? last_end : call[1].start);
		if (call == folder->calls)
			pass_sums(folder, first);
		before = ended;
	}
	folder->top = folder->calls;
	folder->ended = (cost){ 0 };
}

static bool make_room(struct folder *folder, u32 id)
{
	size_t len = folder->sums.len, more = id + 1 + len / 2 - len;

	/* folder_close() writes one past the end of `summed`, even if that does not grow. */
	if (vec_reserve(&folder->sums, more) || vec_reserve(&folder->summed, len + more + 1))
		return false;
	memset(folder->sums.at + len, 0, more * sizeof(*folder->sums.at));
	folder->sums.len += more;
	return true;
}

/* Holds @step back. */
static bool open_call(struct folder *folder, const struct step *step, u8 traits)
{
	u64 head = step->kind | step->size << 8 | step->detail << 16 | traits << 24;
	u32 id = traits & OPEN_FUNCTION ? step->to->function->id : 0;

	if (folder->top == &folder->calls[OPEN_CALLS_MAX - 1] ||
	    (id >= folder->sums.len && !make_room(folder, id)))
		return false;
	folder_open(folder, head, id, step->next, step->to, folder->now);
	return true;
}

static void close_above(struct folder *folder, const struct open_call *keep)
{
	while (folder->top > keep) {
		if (folder->top->traits & OPEN_FUNCTION)
			folder_close(folder, folder->now);
		else
			folder->top--;
	}
}

static bool take_call(struct folder *folder, const struct step *step)
{
	if (!(folder->top->traits & MAY_CALL))
		return false;
	if (step->to->is_plain_entry)
		return open_call(folder, step, MAY_CALL | MAY_JUMP | MAY_RETURN | OPEN_FUNCTION);
	return function_is_stub(step->to->function) && open_call(folder, step, MAY_CALL);
}

/* The true call below the tail calls that lead to the top one. */
static const struct open_call *chain_head(const struct folder *folder)
{
	const struct open_call *call = folder->top;

	while (call->traits & OPEN_BY_JUMP)
		call--;
	return call;
}

static bool take_return(struct folder *folder, const struct step *step)
{
	const struct open_call *head = chain_head(folder);

	if (!(folder->top->traits & OPEN_FUNCTION) || head->kind != STEP_CALL ||
	    head == folder->calls || head->next != step->to->vaddr)
		return false;
	close_above(folder, head - 1);
	return true;
}

#define BY_JUMP (MAY_CALL | MAY_JUMP | OPEN_FUNCTION | OPEN_BY_JUMP)

static bool is_stub(const struct folder *folder, const struct open_call *call)
{
	return call > folder->calls && call->kind != STEP_END && !(call->traits & OPEN_FUNCTION);
}

static bool leave_stub(struct folder *folder, const struct step *step)
{
	const struct open_call *stub = folder->top;

	if (function_is_stub(step->to->function))
		return open_call(folder, step, MAY_CALL | OPEN_BY_JUMP);
	while (stub->kind == STEP_JUMP && is_stub(folder, stub - 1))
		stub--;
	return step->to->is_plain_entry &&
	       (stub->kind == STEP_CALL || stub[-1].to->function != step->to->function) &&
	       open_call(folder, step, BY_JUMP);
}

/* Cold parts without symbols, and hand-written code, go back and forth among functions. */
static bool enter_middle(struct folder *folder, const struct step *step)
{
	const struct function *target = step->to->function;
	const struct open_call *top = folder->top;
	const struct function *from = top->to->function;

	if (!function_is_plain(target) || from->unwinds)
		return false;
	if (from->is_nameless && (!target->is_nameless || target->image != from->image) &&
	    (!(top[-1].traits & MAY_JUMP) || top[-1].to->function->unwinds))
		return false;
	for (const struct open_call *call = top; call->traits & OPEN_BY_JUMP; call--) {
		if (call[-1].to->function == target) {
			close_above(folder, call - 1);
			return true;
		}
	}
	return !step_may_unwind(step) && open_call(folder, step, BY_JUMP);
}

static bool take_jump(struct folder *folder, const struct step *step)
{
	const struct function *target = step->to->function;
	const struct open_call *top = folder->top;

	if (is_stub(folder, top))
		return leave_stub(folder, step);
	if ((top->traits & MAY_JUMP) && (target->parent ?: target) == top->to->function)
		return true;
	if (!(top->traits & OPEN_FUNCTION) || top - chain_head(folder) >= TAIL_CHAIN_MAX ||
	    (top->kind == STEP_JUMP && is_stub(folder, top - 1) &&
	     may_end_binder(top->to->function, step->size)))
		return false;
	if (step->to->is_plain_entry)
		return open_call(folder, step, BY_JUMP);
	return function_is_stub(target) ? open_call(folder, step, MAY_CALL | OPEN_BY_JUMP) :
					  enter_middle(folder, step);
}

/* Whether no event in the sideband, such as a switch of threads, lies before @step. */
static bool is_quiet(const struct folder *folder, const struct step *step)
{
	return step->time_ns < folder->quiet_until_ns && !(step->flags & STEP_PROBE);
}

static bool enter_kernel(struct folder *folder, const struct step *step)
{
	return is_quiet(folder, step) && function_is_plain(step->to->function) &&
	       open_call(folder, step, MAY_CALL | MAY_JUMP | OPEN_FUNCTION);
}

static bool take_trap_return(struct folder *folder, const struct step *step)
{
	const struct open_call *trap = folder->top;

	while (trap > folder->calls && trap->kind <= STEP_JUMP)
		trap--;
	if ((trap->kind != STEP_FAR_CALL && trap->kind != STEP_ASYNC) ||
	    trap->next != step->to->vaddr || step->to->vaddr == step->next ||
	    !is_quiet(folder, step))
		return false;
	close_above(folder, trap - 1);
	return true;
}

/* Only the kernel is traced, and the thread has left it. */
static bool empties_stack(const struct step *step)
{
	return step->kind == STEP_END && !(step->flags & STEP_PROBE) &&
	       (step->detail == BRANCH_SYSRET || step->detail == BRANCH_IRET);
}

static bool take_end(struct folder *folder, const struct step *step)
{
	if (!is_quiet(folder, step))
		return false;
	if (empties_stack(step) && (folder->calls->traits & STACK_IS_EMPTY)) {
		close_above(folder, folder->calls);
		return true;
	}
	return (step->detail == BRANCH_SYSCALL || step->detail == BRANCH_ASYNC) &&
	       (folder->top->traits & MAY_CALL) && open_call(folder, step, 0);
}

static bool take_begin(struct folder *folder, const struct step *step)
{
	if (folder->top->traits & STACK_IS_EMPTY)
		return step->to->is_plain_entry && enter_kernel(folder, step);
	if (folder->top->kind != STEP_END || folder->top->next != step->to->vaddr ||
	    !is_quiet(folder, step))
		return false;
	folder->top--;
	return true;
}

static bool take_step(struct folder *folder, const struct step *step)
{
	switch (step->kind) {
	case STEP_CALL:
		return take_call(folder, step);
	case STEP_RETURN:
		return take_return(folder, step);
	case STEP_JUMP:
		return take_jump(folder, step);
	case STEP_END:
		return take_end(folder, step);
	case STEP_BEGIN:
		return take_begin(folder, step);
	case STEP_FAR_CALL:
	case STEP_ASYNC:
		return (folder->top->traits & MAY_CALL) && step->detail != BRANCH_TX_ABORT &&
		       enter_kernel(folder, step);
	case STEP_FAR_RETURN:
		return take_trap_return(folder, step);
	case STEP_EVENT:
		return folder->top->traits & (MAY_CALL | STACK_IS_EMPTY);
	default:
		return step->kind == STEP_COUNT;
	}
}

/* What the stack's top frame is sure to be like once it has followed @step. */
static u8 traits_after(const struct step *step)
{
	if (empties_stack(step))
		return STACK_IS_EMPTY;
	if (step->kind > STEP_JUMP || (step->to->function->roles & ~ROLE_UNNAMED))
		return 0;
	if (step->kind == STEP_JUMP ? !step->to->function->parent :
				      step->to->is_plain_entry && step->kind == STEP_CALL)
		return MAY_CALL | MAY_JUMP;
	return MAY_CALL;
}

void fold_step(struct folder *folder, const struct step *step)
{
	folder->now = (cost){ step->time_ns, folder->now[INSNS] + step->insns };
	if (take_step(folder, step))
		return;
	if (folder->top > folder->calls || folder->summed.len)
		pass_all(folder);
	pass(folder, *step, folder->now);
	folder->calls->traits = traits_after(step);
	folder->calls->to = step->to;
	/* The stack catches up with the sideband at these. */
	if (step->time_ns >= folder->quiet_until_ns &&
	    (step->kind == STEP_BEGIN ||
	     (step->kind == STEP_FAR_RETURN && !is_kernel_vaddr(step->to->vaddr))))
		folder->quiet_until_ns = folder->next_event_ns(folder->context, step->time_ns);
}

void fold_steps(struct folder *folder, step_vec *steps)
{
	vec_for_each(step, steps)
		fold_step(folder, step);
	steps->len = 0;
}

void folder_start(struct folder *folder, step_vec *steps, call_sums_vec *sums)
{
	folder->top = folder->calls;
	*folder->calls = (struct open_call){ 0 };
	folder->now = folder->passed = (cost){ 0 };
	folder->steps = steps;
	folder->sums_out = sums;
	folder->quiet_until_ns = 0;
}

int folder_finish(struct folder *folder)
{
	const struct call_sums *sums;

	pass_all(folder);
	if (folder->now[NS] > folder->passed[NS] || folder->now[INSNS] > folder->passed[INSNS])
		pass(folder, (struct step){ STEP_COUNT }, folder->now);
	/* The sums can no longer move, so the steps can point at them. */
	sums = folder->sums_out->at;
	vec_for_each(step, folder->steps) {
		if (step->kind == STEP_SUMS) {
			step->sums = sums;
			sums += step->next;
		}
	}
	return folder->err;
}

void folder_fini(struct folder *folder)
{
	vec_fini(&folder->sums);
	vec_fini(&folder->summed);
}
