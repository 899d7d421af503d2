/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A wait's waker is known only at its end. So while any window waits, every thread of the target is
 * a witness, and is sampled. This decides when a stack of one is worth copying.
 */
#pragma once

#include "cost.h"
#include "stack.h"

/* A shorter wait or sleep gets no stacks. */
#define LONG_ABSENCE_NS 250000
/* The time between a CPU's samples grows with the age of the latest wait. */
#define WITNESS_GAP_MIN_NS 750000
#define WITNESS_GAP_MAX_NS 10000000
#define WITNESS_GAP_PARTS 32
/* Other copies come at most this often on a CPU, after a burst. */
#define COPY_EVERY_NS 250000
#define COPIES_BURST 64
#define ABSENTEES 4096

/* When each thread or goroutine was last seen to leave. Those that collide only lose a stack. */
__u64 left_ns[ABSENTEES];

/* Tells the recorder to start the timers of the CPUs that are running the target. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} rousings SEC(".maps");

static __always_inline __u64 *left_ns_of(__u64 id)
{
	barrier_var(id);
	return &left_ns[id % ABSENTEES];
}

static __always_inline bool waits_are_long(__u64 now_ns)
{
	return shared.waiters && (__s64)(now_ns - shared.waits_since_ns) >= LONG_ABSENCE_NS;
}

static __always_inline bool was_long_absent(__u64 id, __u64 now_ns)
{
	return waits_are_long(now_ns) && (__s64)(now_ns - *left_ns_of(id)) >= LONG_ABSENCE_NS;
}

static __always_inline __u64 witness_due_ns(const struct cpu_state *cpu, __u64 now_ns)
{
	__s64 age_ns = now_ns - shared.last_wait_ns;
	__u64 gap_ns = age_ns > 0 ? (__u64)age_ns / WITNESS_GAP_PARTS : 0;

	gap_ns = gap_ns < WITNESS_GAP_MIN_NS ? WITNESS_GAP_MIN_NS : gap_ns;
	return cpu->witnessed_ns + (gap_ns > WITNESS_GAP_MAX_NS ? WITNESS_GAP_MAX_NS : gap_ns);
}

static __always_inline bool witness_may_copy(struct cpu_state *cpu, __u64 now_ns)
{
	if (cpu->copies_paid_ns > now_ns + COPIES_BURST * COPY_EVERY_NS)
		return false;
	cpu->copies_paid_ns =
		(cpu->copies_paid_ns > now_ns ? cpu->copies_paid_ns : now_ns) + COPY_EVERY_NS;
	return true;
}

static __always_inline void count_lost_sighting(void)
{
	shared.last_loss_ns = bpf_ktime_get_ns();
	__sync_fetch_and_add(&shared.lost_sightings, 1);
}

/* Half of the ring is left to the sightings, which matter more. Returns whether it was sent. */
static __always_inline bool witness_send_stack(__u32 kind, __u64 goroutine, __u64 goroutine_id)
{
	void *ring = sighting_ring_here();
	__u64 start_ns = bpf_ktime_get_ns();

	if (!ring)
		return false;
	if (bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) >
	    bpf_ringbuf_query(ring, BPF_RB_RING_SIZE) / 2) {
		count_lost_sighting();
		return false;
	}

	bool is_sent = stack_send(NULL, kind, 0, goroutine, goroutine_id);
	__u64 cost_ns = bpf_ktime_get_ns() - start_ns;

	cost_charge(counts_here(), cost_ns < shared.run_max_ns ? cost_ns : shared.run_max_ns);
	return is_sent;
}

/* Samples the interrupted thread if that is due. Returns when to come again, or 0 for never. */
static __always_inline __u64 witness_tick(struct cpu_state *cpu)
{
	if (!settings.sees_wakers || !shared.waiters)
		return 0;

	__u64 now_ns = bpf_ktime_get_ns(), rouse_ns = shared.rouse_ns;

	/* Most waits are over by the first tick, and so never cost the other CPUs anything. */
	if (rouse_ns && (__s64)(now_ns - rouse_ns) >= LONG_ABSENCE_NS) {
		shared.rouse_ns = 0;
		bpf_ringbuf_output(&rousings, &rouse_ns, sizeof(rouse_ns), BPF_RB_FORCE_WAKEUP);
	}
	if (!is_target(pid_of(bpf_get_current_task_btf())))
		return shared.rouse_ns ? now_ns : 0;
	if (now_ns >= witness_due_ns(cpu, now_ns)) {
		cpu->witnessed_ns = now_ns;
		witness_send_stack(STACK_WITNESS, 0, 0);
	}
	return witness_due_ns(cpu, now_ns);
}
