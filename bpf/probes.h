/* SPDX-License-Identifier: GPL-2.0-only */
/* The programs of a script's probes, which open and close its windows. */
#pragma once

#include "request.h"
#include "site.h"
#include "strand.h"

static __always_inline void hit_set_current(struct hit *hit)
{
	__u64 id = current_ids();

	hit->pid = id >> 32;
	hit->tid = id;
}

static __always_inline void close_windows_left(void *ctx, struct hit *hit, struct thread *thread)
{
	if (!thread_try_lock(thread))
		return;
	for (__u32 window = 0; window < rules.windows_len; window++) {
		int end = thread->open >> window & 1 ? frame_fate(hit, thread, window) : STILL_OPEN;

		if (end == STILL_OPEN)
			continue;
		window_close(ctx, hit, thread, window, end);
		if (rule_of(window)->is_call && slot_of(thread, window)->ends_request)
			request_close(ctx, hit, slot_of(thread, window)->request_tid,
				      rule_of(window)->request, end);
	}
	thread_unlock(thread);
}

static __always_inline void open_at_hit(void *ctx, struct hit *hit, __u32 window)
{
	if (!window_admit(window))
		return;
	cost_begin(hit);

	struct thread *thread = thread_get(hit->pid, hit->tid);

	if (!thread || !thread_try_lock(thread)) {
		count_lost(1);
		return;
	}
	/* The lock is a barrier: either this sees a rest begin, or the guard sees the lock. */
	if (window_rests(window)) {
		__sync_fetch_and_add(&counts_here()->opened, -1);
	} else if (!window_opens_in_turn(window) || look_back_take_turn()) {
		frame_remember(hit, thread, window);
		if ((__s64)thread->mark.vaddr < 0)
			bpf_get_stack(ctx, thread->mark.callers, sizeof(thread->mark.callers), 1);
		window_open(ctx, thread, window, hit->hook);
		if (!rule_of(window)->timeout_ns)
			window_close(ctx, hit, thread, window, BY_RETURN);
	} else {
		count_lost(1);
	}
	thread_unlock(thread);
}

static __always_inline void run_hook(void *ctx, struct hit *hit)
{
	const volatile struct hook *hook = hook_at(hit->hook);
	__u32 role = hook->role, window = hook->window % MAX_WINDOWS;

	hit_set_current(hit);
	if (!current_is_target(hit->pid))
		return;
	if (role != HOOK_OPEN && (!hit_matches(hit, hook->routine) || role == HOOK_ACTION))
		return;

	struct thread *thread = shared.open_windows ? thread_find(hit->tid) : NULL;

	if (role == HOOK_CLOSE && !hook->key && !(thread && (thread->open >> window & 1)))
		__sync_fetch_and_add(&counts_here()->stray_closes, 1);
	if (thread && thread->open) {
		cost_begin(hit);
		close_windows_left(ctx, hit, thread);
	}
	/* Even a request that may not open takes the key from an earlier one. */
	if (!hook->key && (role != HOOK_OPEN || window_is_spent(window)))
		return;
	if (role == HOOK_OPEN && !window_is_spent(window))
		__sync_fetch_and_add(&counts_here()->hits, 1);
	if (role == HOOK_OPEN && !hit_matches(hit, hook->routine))
		return;
	if (rules.has_requests && hook->key)
		request_follow(ctx, hit);
	else if (thread && (thread->open >> window & 1))
		__sync_fetch_and_add(&counts_here()->nested, 1);
	else
		open_at_hit(ctx, hit, window);
}

static __always_inline bool hook_is_idle(__u32 hook)
{
	return shared.phase != PHASE_RECORDING ||
	       (hook_at(hook)->role >= HOOK_RETURN && !shared.open_windows);
}

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} no_programs SEC(".maps");

/*
 * From Linux 6.13 a program of this type gets one stack for each CPU, although a uprobe's can be
 * preempted by another run of itself, which then overwrites that stack. A program that holds a tail
 * call, even in dead code, stays on the thread's own stack.
 */
static __always_inline void stay_on_thread_stack(void *ctx)
{
	if (!settings.recorder_pid)
		bpf_tail_call(ctx, &no_programs, 0);
}

/* Begins a uprobe's program: counts its trap, and gives its site, or NULL. */
static __always_inline struct site *enter_site(__u64 *regs, __u32 hook)
{
	struct site *site = site_of(regs);

	stay_on_thread_stack(regs);
	if (site)
		cost_add_trap(hook, site->price);
	return site;
}

SEC("kprobe")
int on_kprobe(__u64 *regs)
{
	struct hit hit = { (__u64)regs, regs[PT_AX], regs[PT_SP],
			   .hook = bpf_get_attach_cookie(regs) };

	cost_begin(&hit);
	if (!hook_is_idle(hit.hook))
		run_hook(regs, &hit);
	cost_end(&hit);
	return 0;
}

SEC("kprobe")
int on_uprobe(__u64 *regs)
{
	__u32 hook = bpf_get_attach_cookie(regs);
	struct site *site = enter_site(regs, hook);

	if (!site)
		return 0;
	if (hook_at(hook)->flags & HOOK_GUESSED)
		__sync_fetch_and_add(&counts_here()->guessed_hits, 1);
	if (hook_is_idle(hook))
		return 0;

	struct hit hit = { (__u64)regs, regs[PT_AX], regs[PT_SP], .hook = hook };

	if (!site_adjust(site, &hit))
		return 0;
	/*
	 * A window that opens here would include the wait. Samples need no code, but for the vDSO
	 * of a 32-bit process.
	 */
	hit.may_wait = (settings.gate != GATE_TIMER || regs[PT_SP] >> 32 == 0) &&
		       (hook_at(hook)->role != HOOK_OPEN || settings.looks_back);
	run_hook(regs, &hit);
	cost_end(&hit);
	hold_wait(&hit);
	return 0;
}

/* For HOOK_FINISH. */
SEC("kprobe")
int on_finish(__u64 *regs)
{
	__u32 hook = bpf_get_attach_cookie(regs);
	struct site *site = site_of(regs);

	stay_on_thread_stack(regs);
	if (site)
		cost_add_trap(hook, site_finish(site, regs) && site->price ? PRICE_EMULATED :
									     site->price);
	return 0;
}

/* For HOOK_PARK, HOOK_RESUME and HOOK_READY. */
SEC("kprobe")
int on_stack_switch(__u64 *regs)
{
	struct hit hit = { (__u64)regs, regs[PT_AX], regs[PT_SP],
			   .hook = bpf_get_attach_cookie(regs) };
	struct site *site = enter_site(regs, hit.hook);

	if (!site)
		return 0;
	if (hook_is_idle(hit.hook))
		return 0;
	cost_begin(&hit);
	hit_set_current(&hit);

	__u64 now_ns = bpf_ktime_get_ns();
	struct thread *thread = hook_at(hit.hook)->role == HOOK_PARK ? thread_find(hit.tid) : NULL;

	/* A wait's own parking and resumption are seen as parts of it. */
	if (thread && thread->open && thread_try_lock(thread)) {
		strand_park(regs, &hit, thread, now_ns);
		thread_unlock(thread);
	}
	if (settings.sees_wakers)
		witness_goroutine(&hit, now_ns);
	if (hook_at(hit.hook)->role == HOOK_RESUME)
		strand_resume(regs, &hit);
	cost_end(&hit);
	return 0;
}

/* Returns 1 so that other perf users of the tracepoint still get their samples. */
SEC("tracepoint")
int on_tracepoint(void *record)
{
	struct hit hit = { .record = (__u64)record };
	__u64 cookie = bpf_get_attach_cookie(record);

	cost_begin(&hit);
	for (__u32 i = 0; i < rules.tracepoint_hooks && cookie; i++, cookie >>= COOKIE_BITS) {
		hit.hook = cookie % (1 << COOKIE_BITS) - 1;
		if (!hook_is_idle(hit.hook))
			run_hook(record, &hit);
	}
	cost_end(&hit);
	return 1;
}

SEC("raw_tp/signal_deliver")
int on_signal(__u64 *args)
{
	/* The signal's number and si_addr (at an offset fixed by the ABI) pose as arguments. */
	volatile struct {
		__u64 si, di, orig_ax, ip;
	} regs = { load(args[1] + 16, 8), (__u32)args[0], 0,
		   load(bpf_task_pt_regs(bpf_get_current_task_btf()) + PT_IP * 8, 8) };
	struct hit hit = { (__u64)&regs - PT_SI * 8 };

	for (__u32 i = 0; i < settings.signal_hooks_len && i < MAX_SIGNAL_HOOKS; i++) {
		hit.hook = settings.signal_hooks[i];
		if (hook_at(hit.hook)->signal == regs.di && !hook_is_idle(hit.hook))
			run_hook(args, &hit);
	}
	return 0;
}
