/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Made-up threads, which hold the windows of a parked strand, or a request. They are never on a
 * CPU, and so their windows time out and end as those of a sleeping thread do.
 */
#pragma once

#include "frame.h"

#define LOCK_TRIES 100000

int holder_forget(struct thread *holder);

/* @kind is 0 or REQUEST_TID. Returns NULL when the map is full. */
static __always_inline struct thread *holder_new(__u32 pid, __u32 kind)
{
	__u32 number = __sync_fetch_and_add(&shared.made_up_threads, 1) % REQUEST_TID;
	struct thread *holder = thread_get(pid, MADE_UP_TID | kind | number);

	if (holder)
		holder->cpu = OFF_CPU;
	return holder;
}

static long is_free(__u32 try, __u32 *tid)
{
	struct thread *holder = thread_find(*tid);

	return !holder || !*(volatile __u64 *)&holder->busy;
}

/* Another CPU may be ending one of its windows, which takes microseconds. */
static __always_inline bool holder_lock(struct thread *holder)
{
	bpf_loop(LOCK_TRIES, is_free, &(__u32){ holder->tid }, 0);
	return thread_try_lock(holder);
}

static __always_inline void holder_unlist(void *map, const struct strand *strand, __u32 tid)
{
	__u32 *listed = bpf_map_lookup_elem(map, strand);

	if (listed && *listed == tid)
		bpf_map_delete_elem(map, strand);
}

__noinline int holder_forget(struct thread *holder)
{
	if (!holder)
		return 0;

	/* Linux 6.1 takes no key from the memory of an argument. */
	struct strand strand = holder->strand;
	__u32 tid = holder->tid;

	wait_end(holder);
	if (tid & REQUEST_TID) {
		holder_unlist(&keys, &strand, tid);
		strand.pid = 0;
		holder_unlist(&keys, &strand, tid);
	} else {
		holder_unlist(&parked, &strand, tid);
	}
	if (!bpf_map_delete_elem(&threads, &tid) && (tid & REQUEST_TID))
		__sync_fetch_and_add(&shared.open_requests, -1);
	return 0;
}
