/* SPDX-License-Identifier: GPL-2.0-only */
/* Opens, joins and closes requests: windows that are known by a key, and not by a thread. */
#pragma once

#include "holder.h"

#define OPENERS 256
#define NO_ROOM (-1)
#define IS_INSIDE (-2)

int request_find(__u32 pid, __u32 window, __u64 key);
int request_create(struct hit *hit, __u32 window, __u64 key);
int request_place_call(struct hit *hit, struct thread *thread, __u32 request_tid);

/* The processes that have hit each window's opening probe. */
__u32 openers[MAX_WINDOWS][OPENERS];

static __always_inline __u32 *opener_of(__u64 pid, __u64 window)
{
	barrier_var(pid);
	barrier_var(window);
	return &openers[window % MAX_WINDOWS][pid % OPENERS];
}

/*
 * Gives the id of the holder, or 0. Forked workers may use equal keys for requests of their own, so
 * only a process that opens no request looks among those of other processes.
 */
__noinline int request_find(__u32 pid, __u32 window, __u64 key)
{
	struct strand strand = { pid, window, key };
	__u32 *tid = bpf_map_lookup_elem(&keys, &strand);

	if (!tid && *opener_of(pid, window) != pid) {
		strand.pid = 0;
		tid = bpf_map_lookup_elem(&keys, &strand);
	}
	return tid ? *tid : 0;
}

/* Gives the id of a new holder, or 0 if there are too many. */
__noinline int request_create(struct hit *hit, __u32 window, __u64 key)
{
	struct thread *holder = hit && shared.open_requests < MAX_REQUESTS ?
					holder_new(hit->pid, REQUEST_TID) :
					NULL;

	if (!holder)
		return 0;
	if (__sync_fetch_and_add(&shared.open_requests, 1) >= CROWDED_REQUESTS)
		shared.was_crowded = true;
	holder->strand = (struct strand){ 0, window, key };
	bpf_map_update_elem(&keys, &holder->strand, &holder->tid, BPF_ANY);
	holder->strand.pid = hit->pid;
	holder->mark.opener_tid = hit->tid;
	if (!bpf_map_update_elem(&keys, &holder->strand, &holder->tid, BPF_ANY))
		return holder->tid;
	holder_forget(holder);
	return 0;
}

/* Gives a free window of @thread for the call at @hit, or one of the two errors above. */
__noinline int request_place_call(struct hit *hit, struct thread *thread, __u32 request_tid)
{
	if (!hit)
		return NO_ROOM;

	__u32 calls = rule_of(hook_at(hit->hook)->window)->calls;
	bool loops = hook_at(hit->hook)->flags & HOOK_LOOPS;
	int place = NO_ROOM;

	for (__u32 window = 0; window < rules.windows_len; window++) {
		if (!(calls >> window & 1))
			continue;
		if (!thread || !(thread->open >> window & 1))
			place = window;
		else if (slot_of(thread, window)->request_tid == request_tid ||
			 (loops && slot_of(thread, window)->frame == frame_of(hit)))
			return IS_INSIDE;
	}
	return place;
}

static __always_inline void request_close(void *ctx, struct hit *hit, __u32 tid, __u32 window,
					  __u32 end)
{
	struct thread *holder = thread_find(tid);

	if (!holder || !holder_lock(holder))
		return;
	/* The memory of one that has just gone may be another's by now. */
	if (holder->tid != tid || !holder->open)
		return thread_unlock(holder);
	window_close(ctx, hit, holder, window, end);
	holder_forget(holder);
}

/* Ends the current thread's call of that request, if it is inside one. */
static __always_inline void request_leave(void *ctx, struct hit *hit, __u32 tid)
{
	struct thread *thread = thread_find(hit->tid);

	if (!thread || !thread->open || !thread_try_lock(thread))
		return;
	for (__u32 window = 0; window < rules.windows_len; window++)
		if ((thread->open >> window & 1) && rule_of(window)->is_call &&
		    slot_of(thread, window)->request_tid == tid)
			window_close(ctx, hit, thread, window, BY_PROBE);
	thread_unlock(thread);
}

static __always_inline void request_add_call(void *ctx, struct hit *hit, __u32 tid)
{
	const volatile struct hook *hook = hook_at(hit->hook);
	struct thread *holder = thread_find(tid);

	if (!thread_is_traced(holder) || !(hook->flags & HOOK_ADDS_CALL))
		return;

	struct thread *thread = thread_get(hit->pid, hit->tid);
	int window = request_place_call(hit, thread, tid);

	if (window == IS_INSIDE)
		return;
	if (window == NO_ROOM || !thread || !thread_try_lock(thread)) {
		holder->damaged = -1;
		__sync_fetch_and_add(&shared.lost_calls, 1);
		return;
	}
	frame_remember(hit, thread, window);
	if ((__s64)thread->mark.vaddr < 0)
		bpf_get_stack(ctx, thread->mark.callers, sizeof(thread->mark.callers), 1);
	slot_of(thread, window)->request_tid = thread->mark.request_tid = tid;
	slot_of(thread, window)->ends_request =
		hook->role == HOOK_OPEN && rule_of(hook->window)->ends_with_call;
	window_open(ctx, thread, window & (MAX_WINDOWS - 1), hit->hook);
	thread_unlock(thread);
}

/* Gives the id of its holder, or 0 if it did not open. */
static __always_inline __u32 request_open(void *ctx, struct hit *hit, __u32 window, __u64 key)
{
	if (window_is_spent(window) || !window_admit(window))
		return 0;

	/* A request that ends with its call would never end if the call got no window. */
	bool is_doomed = rule_of(window)->ends_with_call &&
			 request_place_call(hit, thread_find(hit->tid), 0) < 0;
	__u32 tid = is_doomed ? 0 : request_create(hit, window, key);
	struct thread *holder = thread_find(tid);

	if (!holder || !holder_lock(holder)) {
		holder_forget(holder);
		count_lost(1);
		return 0;
	}
	/* As in open_at_hit(). */
	if (window_rests(window)) {
		__sync_fetch_and_add(&counts_here()->opened, -1);
		holder_forget(holder);
		return 0;
	}
	frame_remember(hit, holder, window);
	window_open(ctx, holder, window, hit->hook);
	thread_unlock(holder);
	return tid;
}

/* For a hit that has passed the predicate of a hook with a key. */
static __always_inline void request_follow(void *ctx, struct hit *hit)
{
	const volatile struct hook *hook = hook_at(hit->hook);
	__u32 role = hook->role, window = hook->window % MAX_WINDOWS;

	cost_begin(hit);
	hit_run(hit, hook->key);
	if (role == HOOK_OPEN && *opener_of(hit->pid, window) != hit->pid)
		*opener_of(hit->pid, window) = hit->pid;

	__u64 key = hit->top;
	__u32 tid = request_find(hit->pid, window, key);

	if (role == HOOK_OPEN && request_place_call(hit, thread_find(hit->tid), tid) == IS_INSIDE) {
		__sync_fetch_and_add(&counts_here()->nested, 1);
		return;
	}
	if (!tid && role != HOOK_OPEN) {
		__sync_fetch_and_add(role == HOOK_JOIN ? &counts_here()->stray_joins :
							 &counts_here()->stray_closes,
				     1);
		return;
	}
	/* A request whose key is opened again was never closed, and its end is not known. */
	if (tid && role == HOOK_OPEN)
		__sync_fetch_and_add(&shared.superseded, 1);
	if (role == HOOK_CLOSE)
		request_leave(ctx, hit, tid);
	if (tid && role != HOOK_JOIN)
		request_close(ctx, hit, tid, window, role == HOOK_CLOSE ? BY_PROBE : BY_GIVING_UP);
	if (role == HOOK_OPEN)
		tid = request_open(ctx, hit, window, key);
	if (role != HOOK_CLOSE)
		request_add_call(ctx, hit, tid);
}
