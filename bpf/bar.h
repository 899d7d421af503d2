/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Counts every window's duration, and holds it against a bar that the recorder moves. The bar only
 * spares the recorder most windows: record/ranking.h has the last word.
 */
#pragma once

#include "state.h"

/* So many windows may clear a bar before the recorder is woken to raise it. */
#define CLEARINGS_FOR_BELL 8

int duration_count(__u32 window, __u64 duration_ns, __u32 is_known);
int bar_is_cleared(__u32 window, __u64 duration_ns, __u32 matches);

__noinline int duration_count(__u32 window, __u64 duration_ns, __u32 is_known)
{
	__u64 shard = bpf_get_smp_processor_id(), at = window, bucket = bucket_of(duration_ns);

	barrier_var(shard);
	barrier_var(at);
	barrier_var(bucket);

	struct histogram *histogram =
		&shared.durations[at % MAX_SCRIPT_WINDOWS][shard % HISTOGRAM_SHARDS];

	if (!is_known)
		__sync_fetch_and_add(&histogram->unknown, 1);
	else if (bucket < BUCKETS)
		__sync_fetch_and_add(&histogram->counts[bucket], 1);
	return 0;
}

/* @matches says that the window passed `keep`, which a typical one need not. */
__noinline int bar_is_cleared(__u32 window, __u64 duration_ns, __u32 matches)
{
	__u64 at = window;

	barrier_var(at);

	struct bar *bar = &shared.bars[at % MAX_SCRIPT_WINDOWS];
	struct bell bell = { 0 };

	if ((!matches || duration_ns < bar->floor_ns) &&
	    (duration_ns < bar->typical_from_ns || duration_ns >= bar->typical_to_ns))
		return 0;
	if (__sync_fetch_and_add(&bar->clearings, 1) == CLEARINGS_FOR_BELL)
		bpf_ringbuf_output(&doorbell, &bell, sizeof(bell), BPF_RB_FORCE_WAKEUP);
	return 1;
}
