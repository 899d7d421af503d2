/* SPDX-License-Identifier: GPL-2.0-only */
/* Adding up what probes cost the threads that hit them, for the summary and for the guard. */
#pragma once

#include "expr.h"

int cost_add(__u32 hook, __u64 cost_ns);

static __always_inline void cost_charge(struct cpu_counts *counts, __u64 cost_ns)
{
	__u64 id = (__u32)bpf_get_current_pid_tgid();

	barrier_var(id);
	__sync_fetch_and_add(&shared.threads[id % THREAD_SLOTS].cost_ns, cost_ns);
	__sync_fetch_and_add(&counts->cost_ns, cost_ns);
}

__noinline int cost_add(__u32 hook, __u64 cost_ns)
{
	struct cpu_counts *counts = counts_here();

	if (hook_at(hook)->flags & HOOK_GUESSED) {
		__sync_fetch_and_add(&counts->guess_cost_ns, cost_ns);
		return 0;
	}
	cost_charge(counts, cost_ns);
	if (hook_at(hook)->role == HOOK_ACTION)
		__sync_fetch_and_add(&counts->action_cost_ns, cost_ns);
	return 0;
}

/* A program cannot time the trap that runs it, so the recorder has timed one of its own. */
static __always_inline void cost_add_trap(__u32 hook, __u8 price)
{
	if (price == PRICE_NONE)
		return;
	cost_add(hook, price == PRICE_STEPPED ? shared.price_ns[PRICE_STEPPED] :
						shared.price_ns[PRICE_EMULATED]);
}

/* At a uprobe only the work on windows is timed, as all else is nothing beside the trap. */
static __always_inline void cost_begin(struct hit *hit)
{
	hit->start_ns = hit->start_ns ?: bpf_ktime_get_ns();
}

static __always_inline void cost_end(const struct hit *hit)
{
	if (!hit->start_ns)
		return;

	__u32 cost_ns = bpf_ktime_get_ns() - hit->start_ns;

	cost_add(hit->hook, cost_ns < shared.run_max_ns ? cost_ns : shared.run_max_ns);
}
