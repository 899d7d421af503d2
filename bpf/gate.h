/* SPDX-License-Identifier: GPL-2.0-only */
/* Switching the trace on and off, and telling the recorder. */
#pragma once

#include "timer.h"

extern int bpf_ptsnap_resume(struct bpf_map *events__map) __ksym __weak;
extern int bpf_ptsnap_pause(struct bpf_map *events__map) __ksym __weak;

static __always_inline int gate_set(struct cpu_state *cpu, bool on)
{
	struct bpf_map *events = (void *)&trace_events;

	if (settings.gate == GATE_TIMER)
		return on ? timer_request(cpu, 0) : 0;
	if (settings.gate == GATE_KFUNC)
		return on ? bpf_ptsnap_resume(events) : bpf_ptsnap_pause(events);
	/*
	 * The aux-action gate: printing a token fires the one perf event whose filter matches it,
	 * and that event pauses or resumes PT.
	 */
	if (settings.gate == GATE_AUX_ACTION)
		bpf_trace_printk((const char *)(on ? settings.resume_token : settings.pause_token),
				 sizeof(settings.pause_token));
	return 0;
}

/* Returns @tid if that thread should be traced while it runs, else 0. */
static __always_inline __u32 tid_to_trace(__u32 pid, __u32 tid)
{
	if (shared.phase != PHASE_RECORDING)
		return 0;
	if (settings.looks_back)
		return !shared.frozen && is_target(pid) ? tid : 0;

	struct thread *thread = shared.open_windows ? thread_find(tid) : NULL;

	return thread_is_traced(thread) ? tid : 0;
}

/*
 * Ends this CPU's stretch, writes @mark and starts the next stretch, in that order, so that a
 * stretch's AUX records lie between its marks. Returns whether the mark was written.
 *
 * A uprobe's program can be preempted anywhere in here. That is harmless if the thread's windows
 * were updated first: the switch then sets the gate the same way.
 */
static __noinline bool announce(void *ctx, struct mark *mark, __u64 size)
{
	struct cpu_state *cpu = cpu_here();
	void *stacks = stack_ring_here();

	if (!cpu || !stacks)
		return false;
	if (gate_set(cpu, false) == -EBUSY && cpu->traced_tid)
		mark->flags |= MARK_UNPAUSED;
	mark->stacks_end = bpf_ringbuf_query(stacks, BPF_RB_PROD_POS);
	mark->flags |= cpu->lost_sample * MARK_LOST_SAMPLE;
	cpu->lost_sample = false;
	cpu->traced_tid = mark->traced_tid;

	bool written = !bpf_perf_event_output(ctx, &mark_events, BPF_F_CURRENT_CPU, mark, size);
	bool stalled = mark->traced_tid && gate_set(cpu, true);

	if (stalled) {
		mark->type = MARK_STALL;
		stalled = bpf_perf_event_output(ctx, &mark_events, BPF_F_CURRENT_CPU, mark,
						sizeof(*mark));
	}
	/* If a mark was lost, flag the windows, so that their closing marks report the damage. */
	if (!written || stalled) {
		struct thread *thread = thread_find(mark->traced_tid);

		if (thread)
			thread->damaged = -1;
	}
	return written;
}

static __always_inline __u32 current_tid_to_trace(void)
{
	__u64 id = current_ids();

	return tid_to_trace(id >> 32, id);
}

static __always_inline void sync_gate(void *ctx)
{
	struct mark mark = { .type = MARK_SYNC, .traced_tid = current_tid_to_trace() };

	announce(ctx, &mark, sizeof(mark));
}
