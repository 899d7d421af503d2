// SPDX-License-Identifier: GPL-2.0-only
/* Calls may overlap, so a request is queued only from the latest end so far to the next start. */
#include "flow/request.h"

#include "flow/frames.h"

/* Adds a root that is no call. */
static void add_between(struct stack *stack, enum node_kind kind, int detail, u64 from_ns,
			u64 to_ns)
{
	stack_restart(stack, NULL, from_ns);
	frame_open_other(stack, kind, detail, 0, 0);
	stack->now_ns = to_ns;
	stack_close(stack, 0);
}

int request_follow(struct request_follower *follower, const struct trace_window *request,
		   struct window_profile *result)
{
	const struct note_window *note = &request->note;
	struct stack *stack = follower->stack;
	u64 worked_ns = note->start_ns, end_ns = note_window_trace_end_ns(note);

	*result =
		(struct window_profile){ request, note->start_ns, note->end_ns, .end = note->end };
	if (note->flags & WINDOW_DAMAGED) {
		add_between(stack, NODE_GAP, GAP_LOST, worked_ns, worked_ns);
		result->gaps++;
	}
	for (const struct trace_window *call = request->calls;
	     call < request->calls + request->calls_len; call++) {
		struct window_profile part;

		if (call->note.start_ns > worked_ns)
			add_between(stack, NODE_QUEUED, -1, worked_ns, call->note.start_ns);

		int err =
			stack->err								  ?:
				vec_push(&follower->calls, (struct tree_call){ stack->log ? stack->log->len : 0, call }) ?:
				follower->follow_call(follower->context, call, &part);
		if (err)
			return err;

		worked_ns = MAX(worked_ns, part.end_ns);
		result->insns += part.insns;
		result->gaps += part.gaps;
	}
	if (end_ns > worked_ns)
		add_between(stack, NODE_QUEUED, -1, worked_ns, end_ns);
	if (note->traced_ns && !stack->err) {
		add_between(stack, NODE_GAP, GAP_TIMEOUT, end_ns, note->end_ns);
		result->gaps++;
	}
	return stack->err;
}
