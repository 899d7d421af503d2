/* SPDX-License-Identifier: GPL-2.0-only */
/* Takes windows along with their goroutine or fiber. While that is parked, a holder has them. */
#pragma once

#include "holder.h"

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

/* @thread is the current one. The caller has set its mark's sighting_ns and goroutine_id. */
static __noinline void announce_move(void *ctx, struct thread *thread, struct thread *from,
				     struct thread *to, __u32 windows)
{
	struct mark *mark = &thread->mark.head;
	__u64 sighting_ns = mark->sighting_ns;

	strand_move(from, to, windows);
	*mark = (struct mark){ .type = MARK_MOVE,
			       .window = windows,
			       .tid = from->tid,
			       .new_tid = to->tid,
			       .traced_tid = current_tid_to_trace(),
			       .sighting_ns = sighting_ns };
	thread->mark.vaddr = ((__u64 *)ctx)[PT_IP];
	if (!announce(ctx, mark, __builtin_offsetof(struct long_mark, duration_ns)))
		to->damaged = -1;
}

static __always_inline void sample_parking(struct thread *thread, __u64 goroutine)
{
	struct cpu_state *cpu = cpu_here();

	if (settings.gate == GATE_TIMER && cpu)
		cpu->lost_sample |= !stack_send(thread, STACK_PARKED, 0, goroutine, 0);
}

static __always_inline void strand_lose(void *ctx, struct thread *thread, __u32 windows)
{
	for (__u32 window = 0; window < rules.windows_len; window++) {
		if (!(windows >> window & 1))
			continue;
		__sync_fetch_and_add(&shared.open_windows, -1);
		if (rule_of(window)->is_call)
			__sync_fetch_and_add(&shared.open_calls, -1);
		else
			count_lost(1);
	}
	thread->open &= ~windows;
	sync_gate(ctx);
}

static __always_inline void strand_park(void *ctx, struct hit *hit, struct thread *thread,
					__u64 now_ns)
{
	bool is_go = hook_at(hit->hook)->flags & HOOK_GO;
	__u32 windows = strand_windows(thread, is_go);

	if (!windows)
		return;

	struct thread *holder = holder_new(hit->pid, 0);
	__u64 goroutine = 0;

	if (!holder)
		return strand_lose(ctx, thread, windows);
	for (__u32 window = 0; window < rules.windows_len; window++)
		goroutine = windows >> window & 1 ? slot_of(thread, window)->goroutine : goroutine;
	holder->strand = (struct strand){ hit->pid, 0, goroutine ?: hit->sp };
	if (bpf_map_update_elem(&parked, &holder->strand, &holder->tid, BPF_ANY)) {
		holder_forget(holder);
		return strand_lose(ctx, thread, windows);
	}
	sample_parking(thread, goroutine);
	thread->mark.head.sighting_ns = now_ns;
	thread->mark.goroutine_id = goroutine_id(hit, goroutine);
	announce_move(ctx, thread, thread, holder, windows);
	if (settings.sees_wakers && thread->mark.goroutine_id)
		wait_begin(holder, now_ns);
}

static __noinline struct thread *holder_of(struct hit *hit)
{
	hit_load_arg(hit, 0);

	struct strand strand = { hit->pid, 0, hit->top };

	if (!(hook_at(hit->hook)->flags & HOOK_GO))
		strand.value += hit->sp;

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
	if (holder_lock(holder)) {
		thread->cpu = bpf_get_smp_processor_id();
		announce_move(ctx, thread, holder, thread, holder->open);
		holder_forget(holder);
	}
	thread_unlock(thread);
}
