/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps a thread at the end of a kept window until the recorder has read the code that it ran: a
 * program may patch generated code, or exit, a moment later. A probe cannot sleep, and stopping the
 * process would interrupt its system calls, so the thread spins.
 */
#pragma once

#include "expr.h"

/*
 * A spin takes some 25 ns. One wait may take HOLD_SPINS_MAX. All together may take
 * HOLD_SPINS_ALLOWED, plus one for each NS_FOR_A_SPIN that passes, which is 1% of the time.
 */
#define HOLD_SPINS_MAX (4 << 20)
#define HOLD_SPINS_ALLOWED (3 * HOLD_SPINS_MAX)
#define NS_FOR_A_SPIN 2500

static __always_inline struct hold *hold_of(__u64 pid)
{
	barrier_var(pid);
	return &shared.holds[pid % HOLDS];
}

/* Returns a ticket, or 0 if the current thread need not or may not wait. */
static __always_inline __u32 hold_ask(const struct hit *hit)
{
	if (!settings.holds || !hit->may_wait)
		return 0;

	struct task_struct *task = (void *)bpf_get_current_task();
	struct mm_struct *mm = FOLLOW(task->mm);
	__u32 mappings = load((__u64)&mm->map_count, 4);
	struct hold *hold = hold_of(hit->pid);
	__u64 now_ns = bpf_ktime_get_ns();

	shared.first_hold_ns = shared.first_hold_ns ?: now_ns;
	if ((hold->plain_pid == hit->pid && hold->plain_mappings == mappings) ||
	    shared.hold_spins >
		    HOLD_SPINS_ALLOWED + (now_ns - shared.first_hold_ns) / NS_FOR_A_SPIN)
		return 0;

	__u32 ticket = __sync_fetch_and_add(&shared.hold_tickets, 1) | 1U << 31;

	if (__sync_val_compare_and_swap(&hold->ticket, 0, ticket))
		return 0;
	hold->mappings = mappings;
	return ticket;
}

static long is_let_go(__u32 spin, struct hit *hit)
{
	bpf_ktime_get_ns();
	return *(volatile __u32 *)&hold_of(hit->pid)->ticket != hit->ticket;
}

static __always_inline void hold_wait(struct hit *hit)
{
	struct bell bell = { 0 };

	if (!settings.holds || !hit->ticket)
		return;
	bpf_ringbuf_output(&doorbell, &bell, sizeof(bell), BPF_RB_FORCE_WAKEUP);
	__sync_fetch_and_add(&shared.hold_spins, bpf_loop(HOLD_SPINS_MAX, is_let_go, hit, 0));
	__sync_val_compare_and_swap(&hold_of(hit->pid)->ticket, hit->ticket, 0);
}
