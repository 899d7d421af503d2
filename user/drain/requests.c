// SPDX-License-Identifier: GPL-2.0-only
/* Trims a request to its calls: its marks lie a moment outside theirs, which is no queueing. */
#include "drain/requests.h"

static const struct window_rule *rule_of(const struct plan *plan, const struct open_window *window)
{
	return &plan->rules.windows[window->opening.head.window];
}

static bool has_opened(const struct plan *plan, const struct open_window *call)
{
	return plan->rules.hooks[call->opening.head.hook % MAX_HOOKS].role == HOOK_OPEN;
}

int request_add_call(struct windows *windows, struct open_window *request, struct open_window *call)
{
	const struct plan *plan = windows->plan;
	bool ends_it = rule_of(plan, request)->ends_with_call && has_opened(plan, call);
	bool fits = request->size < WINDOW_SIZE_MAX && windows->size < WINDOWS_SIZE_MAX;

	if (ends_it || call->closing.head.end == BY_PROBE)
		request->last_work_ns = call->end_ns;
	request->is_orphan |= ends_it && call->closing.head.end == BY_EXIT;
	if (!fits || vec_push(&request->calls, call)) {
		request->damaged = true;
		window_free(windows, call);
		return fits ? -ENOMEM : 0;
	}
	call->size += sizeof(*call);
	windows->size += sizeof(*call);
	request->size += call->size;
	return 0;
}

static int compare_starts(const void *left, const void *right)
{
	const struct open_window *const *a = left, *const *b = right;

	return ((*a)->start_ns > (*b)->start_ns) - ((*a)->start_ns < (*b)->start_ns);
}

void request_settle(const struct plan *plan, struct open_window *request)
{
	if (!request->calls.len)
		return;
	qsort(request->calls.at, request->calls.len, sizeof(struct open_window *), compare_starts);
	if (request->last_work_ns)
		request->end_ns = MIN(request->end_ns, request->last_work_ns);
	if (has_opened(plan, *request->calls.at) && !(request->closing.head.flags & MARK_LATE))
		request->start_ns = MIN((*request->calls.at)->start_ns, request->end_ns);
}

static u64 trace_end_ns(const struct plan *plan, const struct open_window *request)
{
	return request->start_ns +
	       MIN(request->end_ns - request->start_ns, rule_of(plan, request)->timeout_ns);
}

bool request_holds(const struct plan *plan, const struct open_window *request,
		   const struct open_window *call)
{
	return call->start_ns < trace_end_ns(plan, request);
}

void request_describe_call(const struct plan *plan, const struct open_window *request,
			   struct open_window *call, struct kept_window *kept)
{
	bool is_cut = call->end_ns > trace_end_ns(plan, request);

	if (is_cut) {
		call->end_ns = trace_end_ns(plan, request);
		call->closing.head.end = BY_PROBE;
		call->closing.head.flags &= ~MARK_AT_CALLER;
		call->is_unsure = false;
	}
	window_describe(plan, call, kept);
	kept->note.flags |= is_cut * WINDOW_CUT;
}

void request_describe(const struct plan *plan, struct open_window *request,
		      struct kept_window *kept)
{
	const struct open_window *first = request->calls.len ? *request->calls.at : NULL;
	struct note_window *note = &kept->note;

	window_describe(plan, request, kept);
	note->start = START_REQUEST;
	note->tid = request->opening.opener_tid;
	note->callers_len = 0;
	if (first && has_opened(plan, first) && request_holds(plan, request, first)) {
		kept->callers = first->callers.at;
		note->callers_len = first->callers.len;
	}
}
