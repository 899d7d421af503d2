// SPDX-License-Identifier: GPL-2.0-only
/* Collects each window's stretches, and turns its two marks into its description. */
#include "drain/windows.h"

#include <stdio.h>

#define SIGNAL_ARGS 2

static u64 key_of(u32 tid, u32 window)
{
	return (u64)tid * MAX_WINDOWS + window;
}

static void window_free(struct open_window *window)
{
	vec_fini(&window->stretches);
	vec_fini(&window->bytes);
	free(window);
}

void windows_drop(struct windows *windows, struct open_window *window)
{
	table_remove(&windows->open, key_of(window->tid, window->opening.head.window));
	windows->size -= window->size;
	window_free(window);
}

int windows_open(struct windows *windows, const struct long_mark *opening, u64 time_ns)
{
	u64 key = key_of(opening->head.tid, opening->head.window);
	struct open_window *window = table_get(&windows->open, key);

	/* Its closing mark was lost. */
	if (window)
		windows_drop(windows, window);
	window = malloc(sizeof(*window));
	if (!window || table_put(&windows->open, key, window)) {
		free(window);
		return -ENOMEM;
	}
	*window = (struct open_window){ *opening, time_ns, opening->head.tid };

	AUTO(free) struct callers *callers = table_remove(&windows->early_callers, key);

	if (callers && callers->serial == opening->head.serial)
		window->callers = *callers;
	return 0;
}

int windows_set_callers(struct windows *windows, u32 tid, u32 index, const struct callers *callers)
{
	struct open_window *window = table_get(&windows->open, key_of(tid, index));

	if (window && window->opening.head.serial == callers->serial) {
		window->callers = *callers;
		return 0;
	}

	AUTO(free) struct callers *copy = malloc(sizeof(*copy));

	free(table_remove(&windows->early_callers, key_of(tid, index)));
	if (!copy || table_put(&windows->early_callers, key_of(tid, index), copy))
		return -ENOMEM;
	*TAKE(copy) = *callers;
	return 0;
}

int window_add(struct windows *windows, struct open_window *window, const struct stretch *added)
{
	struct note_stretch stretch = added->note;
	size_t room = MIN(WINDOW_SIZE_MAX - MIN(window->size, WINDOW_SIZE_MAX),
			  WINDOWS_SIZE_MAX - MIN(windows->size, WINDOWS_SIZE_MAX));

	if (window->full)
		return 0;
	stretch.probe_vaddr = window->resumed_vaddr;
	window->resumed_vaddr = 0;
	if (stretch.size >= room) {
		window->full = true;
		stretch.size = room;
		stretch.flags = (stretch.flags & STRETCH_LOST_BEFORE) | STRETCH_LOST_AFTER;
	}
	window->size += sizeof(stretch) + stretch.size;
	windows->size += sizeof(stretch) + stretch.size;
	return vec_append(&window->bytes, added->bytes.at, stretch.size) ?:
		       vec_push(&window->stretches, stretch);
}

int windows_add(struct windows *windows, const struct stretch *stretch)
{
	int err = 0;

	for (u32 i = 0; !err && i < windows->plan->rules.windows_len; i++) {
		struct open_window *window = table_get(&windows->open, key_of(stretch->tid, i));

		/* Past its timeout, the thread may still be traced for another window. */
		if (window && stretch->note.start_ns <=
				      window->start_ns + windows->plan->rules.windows[i].timeout_ns)
			err = window_add(windows, window, stretch);
	}
	return err;
}

struct open_window *windows_find(const struct windows *windows, const struct mark *closing)
{
	struct open_window *window =
		table_get(&windows->open, key_of(closing->tid, closing->window));

	return window && window->opening.head.serial == closing->serial ? window : NULL;
}

int windows_move(struct windows *windows, const struct long_mark *mark)
{
	const struct mark *move = &mark->head;

	for (u32 i = 0; i < MAX_WINDOWS; i++) {
		struct open_window *window = table_get(&windows->open, key_of(move->tid, i));
		struct open_window *stale = table_get(&windows->open, key_of(move->new_tid, i));

		if (!window || !(move->window >> i & 1))
			continue;
		if (stale)
			windows_drop(windows, stale);
		if (table_put(&windows->open, key_of(move->new_tid, i), window))
			return -ENOMEM;
		table_remove(&windows->open, key_of(move->tid, i));
		window->tid = move->new_tid;
		window->resumed_vaddr = mark->vaddr;
		if ((window->tid & PARKED_TID) && window->stretches.len && !window->full)
			window->stretches.at[window->stretches.len - 1].flags |=
				STRETCH_LEFT_CPU | STRETCH_PARKED;
	}
	return 0;
}

void windows_damage_all(struct windows *windows)
{
	size_t cursor = 0;

	for (struct open_window *window; (window = table_next(&windows->open, &cursor));)
		window->damaged = true;
}

void windows_fini(struct windows *windows)
{
	size_t cursor = 0;

	for (struct open_window *window; (window = table_next(&windows->open, &cursor));)
		window_free(window);
	table_fini_owned(&windows->early_callers);
	table_fini(&windows->open);
}

u64 window_end_ns(const struct open_window *window, const struct long_mark *closing, u64 time_ns)
{
	if (closing->head.flags & MARK_LATE)
		return MIN(window->start_ns + closing->duration_ns, time_ns);
	return time_ns;
}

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

	note->start = START_ANYWHERE;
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

/* Gives both readings of a register of @size bytes, if they differ. */
static void describe_ambiguous(u64 number, u32 size, struct note_value *value)
{
	u32 spare_bits = 64 - 8 * (size ?: number >> 32 ? 8 : 4);
	s64 with_sign = (s64)(number << spare_bits) >> spare_bits;

	if (with_sign < 0)
		snprintf(value->text, sizeof(value->text), "%" PRId64 " or %" PRIu64, with_sign,
			 number);
	else
		snprintf(value->text, sizeof(value->text), "%" PRIu64, number);
}

static void describe_value(const struct note_rule *rule, const union mark_note *taken,
			   bool has_retval, struct note_value *value)
{
	if (rule->uses_retval && !has_retval)
		snprintf(value->text, sizeof(value->text), "unknown");
	else if (rule->kind == NOTE_IS_AMBIGUOUS)
		describe_ambiguous(taken->number, rule->size, value);
	else if (rule->kind == NOTE_IS_SIGNED)
		snprintf(value->text, sizeof(value->text), "%lld", (long long)taken->number);
	else if (rule->kind == NOTE_IS_UNSIGNED)
		snprintf(value->text, sizeof(value->text), "%llu", taken->number);
	else
		snprintf(value->text, sizeof(value->text), "%.*s", MAX_STRING - 1, taken->text);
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

void window_describe(const struct plan *plan, struct open_window *window,
		     const struct long_mark *closing, u64 end_ns, struct window_details *details)
{
	const struct mark *head = &closing->head;
	const struct window_rule *rule = &plan->rules.windows[head->window];
	u64 duration_ns = end_ns - window->start_ns;
	bool is_cut = rule->awaits_end && duration_ns > rule->timeout_ns;
	u8 flags = flags_of(plan, window, head);

	trim_stretches(window, is_cut ? window->start_ns + rule->timeout_ns : end_ns);
	*details = (struct window_details){ {
		.note = {
			.pid = head->pid,
			.tid = window->opening.head.tid,
			.start_ns = window->start_ns,
			.trigger_ns = window_trigger_ns(rule, window, end_ns),
			.end_ns = end_ns,
			.retval = closing->retval,
			/* A call whose frame is found gone has most likely returned. */
			.end = window->is_unsure && head->end == BY_UNWINDING ? BY_RETURN : head->end,
			.flags = flags,
			.values_len = rule->notes_len,
			.traced_ns = is_cut ? rule->timeout_ns : 0,
			.call_ns = looks_back_from_return(rule) ? closing->duration_ns : 0,
		},
		.index = head->window,
		.name = plan->windows[head->window].name,
		.callers = window->callers.at,
		.values = details->values,
		.stretches = window->stretches.at,
		.stretches_len = window->stretches.len,
		.bytes = window->bytes.at,
	} };
	describe_opening(plan, &window->opening, &details->kept.note);
	if (head->end == BY_RETURN && closing->site_kind == SITE_BEFORE_RETURN && !is_cut) {
		details->kept.note.exit_vaddr = closing->vaddr;
		details->kept.note.tail_distance = closing->distance;
	}
	settle_callers(window, &details->kept.note, closing);
	if (rule->before_ns)
		details->kept.note.start = START_LOOK_BACK;
	details->kept.note.callers_len = window->callers.len;
	for (u32 i = 0; i < rule->notes_len; i++) {
		const struct long_mark *mark = rule->notes[i].at_close ? closing : &window->opening;

		memcpy(details->values[i].name, plan->windows[head->window].note_names[i],
		       sizeof(details->values[i].name));
		describe_value(&rule->notes[i], &mark->notes[i], flags & WINDOW_HAS_RETVAL,
			       &details->values[i]);
	}
}
