/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The sampler's gate: a timer on each CPU that runs only while a traced thread does, or a witness.
 *
 * Time is divided into periods, and each has one tick, at a pseudo-random place. The timer is set
 * for the next of those whenever it is needed. So every moment of a window is as likely to be
 * sampled as any other, however short the window and whatever the program's own rhythm.
 *
 * Closing the gate leaves the timer alone, and a tick that finds no traced thread is the last.
 * Stopping and starting a timer for each of many short windows would cost far more.
 */
#pragma once

#include <asm-generic/errno-base.h>

#include "witness.h"

#define CLOCK_MONOTONIC 1
#define TIMER_CPU_PIN 2 /* BPF_F_TIMER_CPU_PIN, of Linux 6.7 */
/* However slow a sample is, the thread gets this long before the next. */
#define TICK_PAUSE_NS 10000

struct cpu_timer {
	struct bpf_timer timer;
};

/* The recorder gives it an entry for each CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu_timer);
} timers SEC(".maps");

static __always_inline __u64 tick_in(__u64 period)
{
	__u64 scattered = period * 0x9e3779b97f4a7c15;

	scattered = (scattered ^ scattered >> 32) * 0xd6e8feb86659fd93;
	return period * settings.period_ns + ((scattered >> 32) * settings.period_ns >> 32);
}

static __always_inline __u64 tick_after(__u64 time_ns)
{
	__u64 period = time_ns / settings.period_ns, tick_ns = tick_in(period);

	return tick_ns > time_ns ? tick_ns : tick_in(period + 1);
}

/*
 * Waking a ring buffer's reader is safe anywhere: it makes the CPU interrupt itself as soon as it
 * can. Nobody waits on this ring, and timer_serve() runs in that interrupt.
 */
static __always_inline int interrupt_self(void)
{
	void *ring = stack_ring_here();
	void *nothing = ring ? bpf_ringbuf_reserve(ring, 8, 0) : NULL;

	if (!nothing)
		return -ENOSPC;
	bpf_ringbuf_discard(nothing, BPF_RB_FORCE_WAKEUP);
	return 0;
}

/*
 * Asks for the first tick after now, or after @from_ns if that is later. A probe can fire with the
 * timers' lock held, so older kernels do not let its program start one.
 */
static __always_inline int timer_request(struct cpu_state *cpu, __u64 from_ns)
{
	__u64 now_ns = bpf_ktime_get_ns();

	from_ns = from_ns > now_ns ? from_ns : now_ns;
	if (cpu->tick_ns > now_ns && cpu->tick_ns <= tick_after(from_ns + TICK_PAUSE_NS))
		return 0;
	cpu->tick_ns = tick_after(from_ns);
	cpu->wants_timer = true;

	int err = interrupt_self();

	if (err)
		cpu->tick_ns = 0;
	return err;
}

static __always_inline void timer_start(struct cpu_timer *timer, __u64 tick_ns)
{
	__u64 now_ns = bpf_ktime_get_ns(), delay_ns = tick_ns > now_ns ? tick_ns - now_ns : 0;

	/* Without the flag, a timer moves only from a CPU that is idle or isolated. */
	if (bpf_timer_start(&timer->timer, delay_ns, TIMER_CPU_PIN) == -EINVAL)
		bpf_timer_start(&timer->timer, delay_ns, 0);
}

static __always_inline void take_sample(struct cpu_state *cpu, __u32 kind)
{
	cpu->lost_sample |= !stack_send(thread_find(cpu->traced_tid), kind, 0, 0, 0);
}

static __always_inline void take_leaving_sample(void *ctx, struct cpu_state *cpu)
{
	if (settings.samples_kernel)
		cpu->leaving_size = bpf_get_stack(ctx, cpu->leaving, sizeof(cpu->leaving), 0);
	take_sample(cpu, STACK_OFF_CPU);
}

/* Runs in a soft interrupt, so the current task is the one that the timer interrupted. */
static int on_timer(void *map, __u32 *number, struct cpu_timer *timer)
{
	struct cpu_state *cpu = cpu_here();

	/* The timer of a CPU that goes offline moves to another. */
	if (!cpu || *number != bpf_get_smp_processor_id())
		return 0;

	bool samples = settings.gate == GATE_TIMER && cpu->traced_tid;

	if (samples && cpu->traced_tid == tid_of(bpf_get_current_task_btf()))
		take_sample(cpu, STACK_TICK);

	__u64 due_ns = witness_tick(cpu), soonest_ns = bpf_ktime_get_ns() + TICK_PAUSE_NS;

	if (!samples && !due_ns)
		return 0;
	cpu->tick_ns = tick_after(samples || due_ns < soonest_ns ? soonest_ns : due_ns);
	timer_start(timer, cpu->tick_ns);
	return 0;
}

static __always_inline void timer_serve(void)
{
	struct cpu_state *cpu = cpu_here();
	__u32 number = bpf_get_smp_processor_id();

	if (cpu && cpu->resumed_tid) {
		if (cpu->resumed_tid == tid_of(bpf_get_current_task_btf()))
			witness_send_stack(STACK_RESUMED, 0, 0);
		cpu->resumed_tid = 0;
	}
	if (!cpu || !cpu->wants_timer)
		return;
	cpu->wants_timer = false;

	struct cpu_timer *timer = bpf_map_lookup_elem(&timers, &number);

	if (!timer)
		return;
	if (!bpf_timer_init(&timer->timer, &timers, CLOCK_MONOTONIC))
		bpf_timer_set_callback(&timer->timer, on_timer);
	timer_start(timer, cpu->tick_ns);
}
