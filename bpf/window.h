/* SPDX-License-Identifier: GPL-2.0-only */
/* Opening and closing one window of a thread. The caller holds the thread's lock. */
#pragma once

#include "bar.h"
#include "expr.h"
#include "gate.h"
#include "hold.h"
#include "waits.h"

int window_take_notes(struct hit *hit, struct thread *thread, __u32 window, __u32 at_close);
int note_take_text(struct hit *hit, struct mark_text *note, __u32 length);
int window_measure(struct hit *hit, struct thread *thread, __u32 window, __u32 end);
int window_judge(struct hit *hit, struct thread *thread, __u32 window, __u32 end);
int window_rank(struct thread *thread, __u32 window, __u32 matches);
int window_admit(__u32 window);
int window_send_late_callers(struct thread *thread, __u32 window);

static __always_inline const volatile struct window_rule *rule_of(__u32 window)
{
	return &rules.windows[window % MAX_WINDOWS];
}

static __always_inline struct slot *slot_of(struct thread *thread, __u32 window)
{
	__u64 at = window;

	barrier_var(at);
	return &thread->slots[at % MAX_WINDOWS];
}

static __always_inline void count_lost(__u64 windows)
{
	__sync_fetch_and_add(&shared.lost, windows);
}

static __always_inline bool window_rests(__u32 window)
{
	return *(volatile __u32 *)&shared.resting >> window & 1;
}

static __always_inline bool window_is_spent(__u32 window)
{
	__u64 count = rule_of(window)->count;

	return shared.closing || window_rests(window) ||
	       (count && shared.kept[window % MAX_WINDOWS] >= count);
}

static __always_inline bool window_is_due(struct thread *thread, __u32 window)
{
	return bpf_ktime_get_ns() - slot_of(thread, window)->start_ns >=
	       rule_of(window)->timeout_ns;
}

static __always_inline __u64 long_mark_size(__u32 window)
{
	__u64 size = __builtin_offsetof(struct long_mark, notes) + rule_of(window)->notes_size;

	barrier_var(size);
	return size < sizeof(struct long_mark) ? size : sizeof(struct long_mark);
}

static __always_inline const volatile struct judging *judging_of(struct thread *thread,
								 __u32 window)
{
	__u64 at = rule_of(window)->judging ?: slot_of(thread, window)->judging;

	barrier_var(at);
	return &rules.judgings[at % MAX_JUDGINGS];
}

static __always_inline void mark_set_place(struct long_mark *mark, const struct hit *hit)
{
	mark->vaddr = hit_register(hit, PT_IP);
	mark->site_kind = hit->site_kind;
	mark->distance = hit->distance;
}

/* Copies the string at hit->top, of as many bytes as the routine @length allows. */
__noinline int note_take_text(struct hit *hit, struct mark_text *note, __u32 length)
{
	if (!hit || !note)
		return 0;

	void *from = (void *)hit->top;
	bool in_kernel = (__s64)from < 0;
	long err = -1;

	hit->top = -1;
	hit_run(hit, length);

	__u64 size = hit->top;

	barrier_var(size);
	if (size > NOTE_TEXT_MAX)
		size = NOTE_TEXT_MAX + 1;
	note->text[size] = '\0';
	/* One with a length may end where its page does, and so may a shorter one at its NUL. */
	if (length)
		err = in_kernel ? bpf_probe_read_kernel(note->text, size, from) :
				  bpf_probe_read_user(note->text, size, from);
	if (err)
		err = in_kernel ? bpf_probe_read_kernel_str(note->text, size + 1, from) :
				  bpf_probe_read_user_str(note->text, size + 1, from);
	note->state = err >= 0 || !size ? TEXT_READ : from ? TEXT_UNREADABLE : TEXT_NULL;
	return 0;
}

__noinline int window_take_notes(struct hit *hit, struct thread *thread, __u32 window,
				 __u32 at_close)
{
	if (!hit || !thread)
		return 0;

	const volatile struct note_rule *rule = judging_of(thread, window)->notes;

	for (int i = 0; i < MAX_NOTES && i < rule_of(window)->notes_len; i++, rule++) {
		__u64 offset = rule->offset;

		if (rule->at_close != at_close)
			continue;
		hit_run(hit, rule->routine);
		barrier_var(offset);
		if (offset > sizeof(thread->mark.notes) - sizeof(struct mark_text))
			continue;

		void *note = (void *)thread->mark.notes + offset;

		if (rule->kind == NOTE_IS_COMM)
			hit->top = (__u64)thread->mark.comm;
		if (rule->kind < NOTE_IS_STRING)
			*(__u64 *)note = hit->top;
		else
			note_take_text(hit, note, rule->length);
	}
	return 0;
}

/* Counts a match, and returns whether `skip` and `every` let it open a window. */
__noinline int window_admit(__u32 window)
{
	const volatile struct window_rule *rule = rule_of(window);
	__u64 skip = rule->skip, every = rule->every;

	if (skip || every) {
		__u64 nth = __sync_fetch_and_add(&shared.matched[window % MAX_WINDOWS], 1);

		if (nth < skip || (every && (nth - skip) % every))
			return 0;
	}
	__sync_fetch_and_add(&counts_here()->opened, 1);
	return 1;
}

/*
 * Copying the stack for every opening would be wasted on calls that are then discarded. The callers
 * of a call are still in place at its end, so those are copied there, once it has been kept.
 */
static __always_inline bool window_defers_callers(__u32 window)
{
	return rule_of(window)->closes_on_return &&
	       (rule_of(window)->has_keep || RULE_IS_RANKED(rule_of(window)));
}

__noinline int window_send_late_callers(struct thread *thread, __u32 window)
{
	if (thread && window_defers_callers(window) && root_of(thread, window % MAX_WINDOWS) &&
	    thread->tid == (__u32)current_ids())
		stack_send(thread, STACK_CALLERS, window, 0, 0);
	return 0;
}

static __noinline void window_begin(struct thread *thread, __u32 window)
{
	struct slot *slot = slot_of(thread, window);

	slot->start_ns = bpf_ktime_get_ns();
	__sync_fetch_and_add(&shared.open_windows, 1);
	if (rule_of(window)->is_call)
		__sync_fetch_and_add(&shared.open_calls, 1);
	thread->damaged &= ~(1 << window);
	thread->overdue &= ~(1 << window);
	thread->open |= 1 << window;
	thread->cpu = rule_of(window)->is_request ? OFF_CPU : bpf_get_smp_processor_id();
	slot->serial++;
}

static __noinline void window_announce_open(void *ctx, struct thread *thread, __u32 window,
					    __u32 hook)
{
	struct slot *slot = slot_of(thread, window);
	struct mark *mark = &thread->mark.head;

	*mark = (struct mark){
		.type = MARK_OPEN,
		.window = window,
		.pid = thread->pid,
		.tid = thread->tid,
		.traced_tid = rule_of(window)->is_request ? current_tid_to_trace() : thread->tid,
		.serial = slot->serial,
		.hook = hook,
	};
	/* The recorder takes the close of a window whose opening it missed for a loss. */
	announce(ctx, mark, long_mark_size(window));
	slot->start_ns = bpf_ktime_get_ns();
}

/*
 * The caller has filled in the slot, and the mark's probe, arguments, callers and notes. The steps
 * are separate functions to save stack, as in window_close().
 */
static __always_inline void window_open(void *ctx, struct thread *thread, __u32 window, __u32 hook)
{
	window_begin(thread, window);
	/* A request has the callers of the call that opened it. */
	if (hook != NO_HOOK && hook_at(hook)->role == HOOK_OPEN && !rule_of(window)->is_request &&
	    (__s64)thread->mark.vaddr >= 0 && !window_defers_callers(window))
		stack_send(thread, STACK_CALLERS, window, 0, 0);
	window_announce_open(ctx, thread, window, hook);
}

/* Fills in the closing mark, and readies @hit for `keep` and the notes. */
__noinline int window_measure(struct hit *hit, struct thread *thread, __u32 window, __u32 end)
{
	if (!hit || !thread)
		return 0;

	const volatile struct window_rule *rule = rule_of(window);
	struct slot *slot = slot_of(thread, window);
	struct long_mark *mark = &thread->mark;
	__u8 flags = (thread->damaged >> window & 1) * MARK_DAMAGED;

	hit->duration_ns = bpf_ktime_get_ns() - slot->start_ns;
	if (end == BY_RETURN && hook_at(hit->hook)->role == HOOK_RETURNED)
		flags |= MARK_AT_CALLER;
	if (rule->awaits_end) {
		end = end == BY_DEADLINE ? BY_TIMEOUT : end;
	} else if (hit->duration_ns >= rule->timeout_ns && end != BY_GIVING_UP) {
		end = settings.looks_back ? BY_PROBE : BY_TIMEOUT;
		flags |= MARK_LATE;
		hit->duration_ns = rule->timeout_ns;
	}
	hit->has_retval = end <= BY_PROBE;
	if (end > BY_PROBE)
		hit->ax = 0;
	hit->saved_args = (__u64)slot->args;

	mark_set_place(mark, hit);
	mark->retval = hit->ax;
	mark->duration_ns = hit->duration_ns;
	mark->head = (struct mark){
		.type = MARK_CLOSE,
		.window = window,
		.flags = flags | slot->is_ambiguous * MARK_AMBIGUOUS,
		.end = end,
		.pid = thread->pid,
		.tid = thread->tid,
		.serial = slot->serial,
	};
	return 0;
}

/* Returns whether the measured window goes to the recorder, given whether it @matches `keep`. */
__noinline int window_rank(struct thread *thread, __u32 window, __u32 matches)
{
	const volatile struct window_rule *rule = rule_of(window);

	if (!thread)
		return 0;

	struct long_mark *mark = &thread->mark;
	bool is_given_up = mark->head.end == BY_GIVING_UP;

	if (RULE_HAS_LATENCY(rule))
		duration_count(window, mark->duration_ns,
			       !is_given_up && !(mark->head.end == BY_TIMEOUT && rule->has_close));
	if (RULE_IS_RANKED(rule)) {
		mark->matches = matches;
		return !is_given_up && bar_is_cleared(window, mark->duration_ns, matches);
	}
	if (!matches || !rule->count ||
	    __sync_fetch_and_add(&shared.kept[window % MAX_WINDOWS], 1) < rule->count)
		return matches;
	__sync_fetch_and_add(&shared.kept[window % MAX_WINDOWS], -1);
	return 0;
}

/* Returns whether the window is kept. It leaves @hit as the probe's next window needs it. */
__noinline int window_judge(struct hit *hit, struct thread *thread, __u32 window, __u32 end)
{
	if (!hit || !thread)
		return 0;

	__u64 probe_ax = hit->ax;
	__u8 probe_was_ambiguous = hit->is_ambiguous;

	window_measure(hit, thread, window, end);

	bool keep = thread->mark.head.end != BY_GIVING_UP &&
		    hit_matches(hit, judging_of(thread, window)->keep);

	thread->mark.head.flags |= hit->is_ambiguous * MARK_AMBIGUOUS;
	hit->is_ambiguous = probe_was_ambiguous;
	keep = window_rank(thread, window, keep);
	thread->mark.head.flags |= keep * MARK_KEEP;
	if (keep)
		window_take_notes(hit, thread, window, true);
	hit->saved_args = 0;
	hit->ax = probe_ax;
	return keep;
}

/* The rings hold one history, so look-back windows take turns. Returns whether it is ours. */
static __always_inline bool look_back_take_turn(void)
{
	return !__sync_lock_test_and_set(&shared.looking_back, true);
}

/* A look-back from the end of a call needs its turn only there, and only if it is kept. */
static __always_inline bool window_opens_in_turn(__u32 window)
{
	return settings.freezes && !rule_of(window)->closes_on_return;
}

static __noinline void window_announce_close(void *ctx, struct hit *hit, struct thread *thread,
					     __u32 window)
{
	struct mark *mark = &thread->mark.head;
	bool is_wanted = mark->flags & MARK_KEEP;
	bool has_turn = window_opens_in_turn(window) ||
			(settings.freezes && is_wanted && look_back_take_turn());
	bool keep = is_wanted && (has_turn || !settings.freezes);

	if (!keep)
		mark->flags &= ~MARK_KEEP;
	if (settings.freezes && keep)
		shared.frozen = true;
	thread->open &= ~(1 << window);
	__sync_fetch_and_add(&shared.open_windows, -1);
	if (rule_of(window)->is_call)
		__sync_fetch_and_add(&shared.open_calls, -1);
	else if (!is_wanted)
		__sync_fetch_and_add(mark->end == BY_GIVING_UP ? &shared.given_up :
								 &counts_here()->discarded,
				     1);

	/* Hold no thread whose wait would count as part of another window, or of a request. */
	mark->traced_tid = current_tid_to_trace();
	if (keep && !thread->open && !hit->ticket && !rule_of(window)->is_call &&
	    (settings.looks_back || !mark->traced_tid))
		mark->ticket = hit->ticket = hold_ask(hit);
	if (announce(ctx, mark, keep ? long_mark_size(window) : sizeof(*mark)) && keep)
		return;

	if (is_wanted && !rule_of(window)->is_call)
		count_lost(1);
	/* Let another window take the place of one that was lost. */
	if (is_wanted && rule_of(window)->count && !RULE_IS_RANKED(rule_of(window)))
		__sync_fetch_and_add(&shared.kept[window % MAX_WINDOWS], -1);
	if (has_turn) {
		shared.frozen = false;
		shared.looking_back = false;
	}
}

/* Its steps are separate functions, as Linux 6.1 gives a chain of calls only 512 bytes of stack. */
static __always_inline void window_close(void *ctx, struct hit *hit, struct thread *thread,
					 __u32 window, __u32 end)
{
	if (window_judge(hit, thread, window, end))
		window_send_late_callers(thread, window);
	window_announce_close(ctx, hit, thread, window);
}

/*
 * Ends each of @windows that is open. BY_DEADLINE ends only those that are due, and of one that
 * awaits its end, only the trace.
 */
static __always_inline void windows_close(void *ctx, struct hit *hit, struct thread *thread,
					  __u32 windows, __u32 end)
{
	__u32 were_overdue = thread->overdue;

	if (end == BY_GIVING_UP)
		windows &= were_overdue;

#pragma nounroll
	for (__u32 next = 0; next < rules.windows_len; next++) {
		__u32 window = next;

		/* Linux 6.1 refuses the shapes that the compiler would give this loop. */
		barrier_var(window);
		if (!((thread->open & windows) >> window & 1) ||
		    (end == BY_DEADLINE && !window_is_due(thread, window)))
			continue;
		if (end == BY_DEADLINE && rule_of(window)->awaits_end)
			thread->overdue |= 1 << window;
		else
			window_close(ctx, hit, thread, window, end);
	}
	if (thread->overdue != were_overdue)
		sync_gate(ctx);
	if (!thread_is_traced(thread))
		wait_end(thread);
}
