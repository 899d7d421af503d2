// SPDX-License-Identifier: GPL-2.0-only
/* Turns a window's two marks into its description. */
#include "drain/description.h"

#include "drain/watches.h"

#define SIGNAL_ARGS 2

static enum attach_kind kind_of_hook(const struct plan *plan, u32 hook)
{
	vec_for_each(attachment, &plan->attachments)
		if (attachment->hook == hook)
			return attachment->kind;
	return ATTACH_MANUAL;
}

static bool closes_on_kretprobe(const struct plan *plan, u32 window)
{
	vec_for_each(attachment, &plan->attachments) {
		const struct hook *hook = &plan->rules.hooks[attachment->hook];

		if (hook->role == HOOK_CLOSE && hook->window == window &&
		    attachment->kind == ATTACH_KRETPROBE)
			return true;
	}
	return false;
}

static void describe_opening(const struct plan *plan, const struct long_mark *opening,
			     struct note_window *note)
{
	const struct window_rule *rule = &plan->rules.windows[opening->head.window];
	enum attach_kind kind = kind_of_hook(plan, opening->head.hook);

	note->start = kind == ATTACH_MANUAL ? START_ANYWHERE : START_EVENT;
	if (kind == ATTACH_SIGNAL)
		note->args_len = SIGNAL_ARGS;
	if (kind == ATTACH_UPROBE)
		note->start = rule->closes_on_return ? START_USER_CALL : START_USER_PROBE;
	if (kind == ATTACH_KPROBE)
		note->start = rule->closes_on_return ? START_KERNEL_CALL : START_KERNEL_PROBE;
	if (kind == ATTACH_UPROBE || kind == ATTACH_KPROBE) {
		/* A kprobe sees the address after its breakpoint. */
		note->probe_vaddr = opening->vaddr - (kind == ATTACH_KPROBE) + opening->distance;
		note->lead_size = opening->site_kind == SITE_AFTER_ENTRY ? -opening->distance : 0;
		note->args_len = MAX_ARGS;
	}
	memcpy(note->args, opening->args, note->args_len * sizeof(u64));
	memcpy(note->comm, opening->comm, sizeof(note->comm) - 1);
}

/* The probe itself has seen the return address of a call, and the kernel's whole stack. */
static void settle_callers(struct open_window *window, const struct note_window *note,
			   const struct long_mark *closing)
{
	const __u64 *seen = window->opening.callers;
	struct callers *callers = &window->callers;

	if (is_kernel_vaddr(note->probe_vaddr)) {
		for (callers->len = 0; callers->len < MAX_CALLERS && seen[callers->len];
		     callers->len++)
			callers->at[callers->len] = seen[callers->len];
		/* At the entry a kretprobe may have replaced it; at its end it is known. */
		if (note->start == START_KERNEL_CALL && closing->head.end == BY_RETURN)
			callers->at[0] = closing->vaddr;
	} else if (note->start == START_USER_CALL) {
		/* After a throw, the frames that were unwound may not have been its callers. */
		if (closing->head.end == BY_UNWINDING && callers->at[0] != seen[0])
			callers->len = 0;
		callers->at[0] = seen[0];
		callers->len = MAX(callers->len, 1);
	} else if (note->probe_vaddr && callers->len) {
		/* The first frame is that of the probe's own function. */
		memmove(callers->at, callers->at + 1, --callers->len * sizeof(*callers->at));
	}
}

/* A deadline is noticed late, and the trace runs on until then. */
static void trim_stretches(struct open_window *window, u64 end_ns)
{
	while (window->stretches.len &&
	       window->stretches.at[window->stretches.len - 1].start_ns > end_ns)
		window->stretches.len--;

	struct note_stretch *last =
		window->stretches.len ? &window->stretches.at[window->stretches.len - 1] : NULL;

	if (last && last->end_ns > end_ns) {
		last->end_ns = end_ns;
		last->flags &= ~(STRETCH_LEFT_CPU | STRETCH_PREEMPTED | STRETCH_PARKED);
	}
}

static u8 flags_of(const struct plan *plan, const struct open_window *window,
		   const struct mark *closing)
{
	bool has_retval = closing->end == BY_RETURN ||
			  (closing->end == BY_PROBE && closes_on_kretprobe(plan, closing->window));
	u8 flags = window->is_unsure ? WINDOW_UNSURE_END : has_retval * WINDOW_HAS_RETVAL;

	if (window->damaged || (closing->flags & MARK_DAMAGED))
		flags |= WINDOW_DAMAGED;
	if ((closing->flags & MARK_AT_CALLER) && is_user_vaddr(window->opening.vaddr))
		flags |= WINDOW_PAST_RETURN;
	if (closing->flags & MARK_AMBIGUOUS)
		flags |= WINDOW_AMBIGUOUS;
	if (window_timed_out(&plan->rules.windows[closing->window], closing))
		flags |= WINDOW_TIMED_OUT;
	return flags;
}

void window_describe(const struct plan *plan, struct open_window *window, struct kept_window *kept)
{
	const struct long_mark *closing = &window->closing;
	const struct window_plan *names = plan_window_of(plan, closing->head.window);
	u64 end_ns = window->end_ns;
	const struct mark *head = &closing->head;
	const struct window_rule *rule = &plan->rules.windows[head->window];
	u64 duration_ns = end_ns - window->start_ns;
	bool is_cut = rule->awaits_end && duration_ns > rule->timeout_ns;
	u8 flags = flags_of(plan, window, head);

	trim_stretches(window, is_cut ? window->start_ns + rule->timeout_ns : end_ns);
	*kept = (struct kept_window){
		.note = {
			.pid = head->pid,
			.tid = window->opening.head.tid,
			.start_ns = window->start_ns,
			.trigger_ns = window_trigger_ns(rule, window),
			.end_ns = end_ns,
			.retval = closing->retval,
			/* A call whose frame is found gone has most likely returned. */
			.end = window->is_unsure && head->end == BY_UNWINDING ? BY_RETURN : head->end,
			.flags = flags,
			.traced_ns = is_cut ? rule->timeout_ns : 0,
			.call_ns = looks_back_from_return(rule) ? closing->duration_ns : 0,
		},
		.index = head->window,
		.name = names->name,
		.callers = window->callers.at,
		.stretches = window->stretches.at,
		.stretches_len = window->stretches.len,
		.bytes = window->bytes.at,
	};
	describe_opening(plan, &window->opening, &kept->note);
	if (head->end == BY_RETURN && closing->site_kind == SITE_BEFORE_RETURN && !is_cut) {
		kept->note.exit_vaddr = closing->vaddr;
		kept->note.tail_distance = closing->distance;
	}
	settle_callers(window, &kept->note, closing);
	if (rule->before_ns)
		kept->note.start = START_LOOK_BACK;
	kept->note.callers_len = window->callers.len;
	watches_settle(window, &kept->note);
}
