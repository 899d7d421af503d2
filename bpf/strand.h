/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Takes windows along with their goroutine or fiber. While that is parked they wait in a made-up
 * thread, which is never on a CPU, and so they time out and end as those of a sleeping thread do.
 */
#pragma once

#include "frame.h"

/* Of `sched` in Go's struct g, which starts with the stack pointer and then the instruction's. */
#define GO_SCHED_OFF 56
#define LOCK_TRIES 100000

int strand_move(struct thread *from, struct thread *to, __u32 windows);

/* Goroutines own the windows that opened in them. Fibers own those of their calls. */
static __always_inline __u32 strand_windows(struct thread *thread, bool is_go)
{
	__u32 windows = 0;

	for (__u32 window = 0; window < rules.windows_len; window++) {
		struct slot *slot = slot_of(thread, window);
		bool is_call = rule_of(window)->closes_on_return && (__s64)slot->frame > 0;

		if (is_go ? slot->goroutine : is_call && !slot->goroutine)
			windows |= 1 << window;
	}
	return windows & thread->open;
}

__noinline int strand_move(struct thread *from, struct thread *to, __u32 windows)
{
	if (!from || !to)
		return 0;
	for (__u32 window = 0; window < rules.windows_len; window++)
		if (windows >> window & 1)
			bpf_probe_read_kernel(slot_of(to, window), sizeof(struct slot),
					      slot_of(from, window));
	to->damaged = (to->damaged & ~windows) | (from->damaged & windows);
	to->overdue = (to->overdue & ~windows) | (from->overdue & windows);
	to->open |= windows;
	from->open &= ~windows;
	return 0;
}

/* @thread is the current one. */
static __noinline void announce_move(void *ctx, struct thread *thread, struct thread *from,
				     struct thread *to, __u32 windows)
{
	struct mark *mark = &thread->mark.head;

	strand_move(from, to, windows);
	*mark = (struct mark){ .type = MARK_MOVE,
			       .window = windows,
			       .tid = from->tid,
			       .new_tid = to->tid,
			       .traced_tid = current_tid_to_trace() };
	thread->mark.vaddr = ((__u64 *)ctx)[PT_IP];
	if (!announce(ctx, mark, __builtin_offsetof(struct long_mark, retval)))
		to->damaged = -1;
}

static __always_inline void sample_parking(struct thread *thread, __u64 goroutine)
{
	struct cpu_state *cpu = cpu_here();

	if (settings.gate != GATE_TIMER || !cpu)
		return;
	thread->parked_sp = goroutine ? load(goroutine + GO_SCHED_OFF, 8) : 0;
	thread->parked_ip = goroutine ? load(goroutine + GO_SCHED_OFF + 8, 8) : 0;
	cpu->lost_sample |= !stack_send(thread, STACK_PARKED, 0);
}

static __always_inline void strand_park(void *ctx, struct hit *hit, struct thread *thread)
{
	bool is_go = hook_at(hit->hook)->flags & HOOK_GO;
	__u32 windows = strand_windows(thread, is_go);

	if (!windows)
		return;

	__u32 tid = PARKED_TID | __sync_fetch_and_add(&shared.parkings, 1);
	struct thread *holder = thread_get(hit->pid, tid);
	__u64 goroutine = 0;

	for (__u32 window = 0; window < rules.windows_len; window++)
		goroutine = windows >> window & 1 ? slot_of(thread, window)->goroutine : goroutine;
	if (holder) {
		holder->cpu = OFF_CPU;
		holder->strand = (struct strand){ hit->pid, goroutine ?: hit->sp };
	}
	if (holder && !bpf_map_update_elem(&parked, &holder->strand, &tid, BPF_ANY)) {
		sample_parking(thread, goroutine);
		announce_move(ctx, thread, thread, holder, windows);
		return;
	}
	count_lost(__builtin_popcount(windows));
	__sync_fetch_and_add(&shared.open_windows, -__builtin_popcount(windows));
	bpf_map_delete_elem(&threads, &tid);
	thread->open &= ~windows;
	sync_gate(ctx);
}

static long is_free(__u32 try, __u32 *tid)
{
	struct thread *holder = thread_find(*tid);

	return !holder || !*(volatile __u64 *)&holder->busy;
}

static __noinline void holder_forget(struct thread *holder)
{
	__u32 *tid = bpf_map_lookup_elem(&parked, &holder->strand);

	if (tid && *tid == holder->tid)
		bpf_map_delete_elem(&parked, &holder->strand);
	bpf_map_delete_elem(&threads, &holder->tid);
}

static __noinline struct thread *holder_of(struct hit *hit)
{
	hit_load_arg(hit, 0);

	struct strand strand = { hit->pid, hit->top };

	if (!(hook_at(hit->hook)->flags & HOOK_GO))
		strand.vaddr += hit->sp;

	__u32 *tid = bpf_map_lookup_elem(&parked, &strand);

	return tid ? thread_find(*tid) : NULL;
}

static __always_inline void strand_resume(void *ctx, struct hit *hit)
{
	struct thread *holder = holder_of(hit);
	struct thread *thread = holder ? thread_get(hit->pid, hit->tid) : NULL;

	if (!holder || !thread || !thread_try_lock(thread))
		return;
	/* What the thread still has open was left for good, as by setcontext(). */
	windows_close(ctx, hit, thread,
		      holder->open | strand_windows(thread, hook_at(hit->hook)->flags & HOOK_GO),
		      BY_UNWINDING);
	/* The recorder may be ending one of its windows on another CPU, which takes microseconds.
	 */
	bpf_loop(LOCK_TRIES, is_free, &(__u32){ holder->tid }, 0);
	if (thread_try_lock(holder)) {
		thread->cpu = bpf_get_smp_processor_id();
		announce_move(ctx, thread, holder, thread, holder->open);
		holder_forget(holder);
	}
	thread_unlock(thread);
}
