/* SPDX-License-Identifier: GPL-2.0-only */
/* Telling from the stack pointer whether a window's call is still under way. */
#pragma once

#include "window.h"

#define STILL_OPEN (-1)

int frame_fate(struct hit *hit, struct thread *thread, __u32 window);
int frame_remember(struct hit *hit, struct thread *thread, __u32 window);

static __always_inline __u64 word_size(const struct hit *hit)
{
	return hook_at(hit->hook)->flags & HOOK_32BIT ? 4 : 8;
}

/* Go keeps the goroutine in r14, and the top of its stack 8 bytes into that. */
static __always_inline __u64 goroutine_of(const struct hit *hit)
{
	return settings.has_go && (hook_at(hit->hook)->flags & HOOK_GO) ?
		       hit_register(hit, PT_R14) :
		       0;
}

static __always_inline __u64 frame_of(const struct hit *hit)
{
	__u64 goroutine = goroutine_of(hit);

	return hit->sp - (goroutine ? load(goroutine + 8, 8) : 0);
}

/* glibc stores the stack pointer in word 6 of a jmp_buf, mangled with the guard at %fs:0x30. */
static __always_inline __u64 longjmp_target_sp(const struct hit *hit)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	__u64 mangled = load(hit_register(hit, PT_DI) + 6 * 8, 8);
	__u64 guard = load(load((__u64)&task->thread.fsbase, 8) + 0x30, 8);

	return (mangled >> 17 | mangled << 47) ^ guard;
}

/*
 * Whether the call has ended unseen: another return address has taken the place of its own. One at
 * the start of a page is another tool's uretprobe, or could not be read.
 */
static __always_inline bool frame_was_reused(const struct slot *slot, __u64 size)
{
	__u64 now = (__s64)slot->frame > 0 ? load(slot->frame, size) : 0;

	return now % 4096 && now != slot->return_vaddr;
}

/* The windows of the current thread whose calls have returned where no probe was set yet. */
static __always_inline __u32 frames_left_unseen(struct thread *thread)
{
	__u32 windows = 0;

	for (__u32 window = 0; window < rules.windows_len; window++) {
		struct slot *slot = slot_of(thread, window);

		/* A low address may be a 32-bit program's, whose next word is not part of it. */
		if (rule_of(window)->leaves_indirectly && (thread->open >> window & 1) &&
		    frame_was_reused(slot, slot->return_vaddr >> 32 ? 8 : 4))
			windows |= 1 << window;
	}
	return windows;
}

static __always_inline bool is_on_signal_stack(__u64 sp)
{
	struct task_struct *task = (void *)bpf_get_current_task();

	return sp - load((__u64)&task->sas_ss_sp, 8) < load((__u64)&task->sas_ss_size, 8);
}

/* Returns how this hit ends an open window, or STILL_OPEN. */
__noinline int frame_fate(struct hit *hit, struct thread *thread, __u32 window)
{
	if (!hit || !thread)
		return STILL_OPEN;

	const volatile struct hook *hook = hook_at(hit->hook);
	struct slot *slot = slot_of(thread, window);
	__u64 above = frame_of(hit) - slot->frame;
	__u8 role = hook->role;

	if (role == HOOK_CLOSE && hook->window == window)
		slot->is_ambiguous |= hit->is_ambiguous;
	if (role == HOOK_CLOSE)
		return hook->window == window ? BY_PROBE : STILL_OPEN;
	/* An opening ends a timed-out window, unless that waits for its call to return. */
	if (role == HOOK_OPEN && hook->window == window && window_is_due(thread, window) &&
	    (!rule_of(window)->awaits_end || !rule_of(window)->closes_on_return))
		return BY_DEADLINE;
	if (!rule_of(window)->closes_on_return || goroutine_of(hit) != slot->goroutine)
		return STILL_OPEN;

	if (role >= HOOK_RETURN && role <= HOOK_CATCH && frame_was_reused(slot, word_size(hit)))
		return BY_UNWINDING;
	if (role == HOOK_RETURNED)
		above -= word_size(hit);
	else if (role == HOOK_LONGJMP)
		above = longjmp_target_sp(hit) - word_size(hit) - slot->frame;

	/* A signal's handler is inside the call, wherever its stack lies. */
	if (!slot->goroutine &&
	    is_on_signal_stack(slot->frame + above) != is_on_signal_stack(slot->frame))
		return is_on_signal_stack(slot->frame) ? BY_UNWINDING : STILL_OPEN;
	/* Any of a request's functions may be reached from another by a tail call. */
	if (rule_of(window)->is_call && (hook->flags & HOOK_ADDS_CALL))
		return (above && above < STACK_REACH) || frame_was_reused(slot, word_size(hit)) ?
			       BY_UNWINDING :
			       STILL_OPEN;
	if (role == HOOK_OPEN || role == HOOK_JOIN) {
		/* Another window's function may be reached by a tail call. */
		if (hook->window != window || (!above && (hook->flags & HOOK_LOOPS)))
			return STILL_OPEN;
		/* And so may this one, through a pointer. */
		if (!above && slot->return_is_probed && !frame_was_reused(slot, word_size(hit)))
			return STILL_OPEN;
		/* A deeper call is a recursion only while the outer return address is in place. */
		if ((__s64)slot->frame > 0 &&
		    load(slot->frame, word_size(hit)) != slot->return_vaddr)
			return BY_UNWINDING;
	} else if (!above && role <= HOOK_RETURNED) {
		return BY_RETURN;
	}
	return above < STACK_REACH ? BY_UNWINDING : STILL_OPEN;
}

/* Saves what an opening probe saw. */
__noinline int frame_remember(struct hit *hit, struct thread *thread, __u32 window)
{
	if (!hit || !thread)
		return 0;

	struct slot *slot = slot_of(thread, window);
	struct long_mark *mark = &thread->mark;
	__u64 goroutine = goroutine_of(hit);

	for (__u32 i = 0; i < MAX_ARGS; i++) {
		hit_load_arg(hit, i);
		mark->args[i] = slot->args[i] = hit->top;
	}
	mark->frame = slot->frame = frame_of(hit);
	slot->judging = rule_of(window)->is_call ? 0 : hook_at(hit->hook)->judging;
	slot->goroutine = goroutine;
	slot->is_ambiguous = hit->is_ambiguous;
	slot->return_vaddr = hit->site_kind == SITE_CALL ? hit->ax :
			     hit->sp			 ? load(hit->sp, word_size(hit)) :
							   0;
	slot->return_is_probed =
		rule_of(window)->leaves_indirectly && load(slot->return_vaddr, 1) == BREAKPOINT;

	mark_set_place(mark, hit);
	__builtin_memset(mark->callers, 0, sizeof(mark->callers));
	mark->callers[0] = slot->return_vaddr;
	bpf_get_current_comm(mark->comm, sizeof(mark->comm));
	return window_take_notes(hit, thread, window, false);
}
