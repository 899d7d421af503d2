/* SPDX-License-Identifier: GPL-2.0-only */
/* The ring of records of a perf event whose sample type starts with TID | TIME. */
#pragma once

#include <linux/perf_event.h>

#include "base/vec.h"

#define RECORD_SIZE_MAX (UINT16_MAX + 1)

/* Positions count all the bytes that the ring has ever held. One thread reads it. */
struct ring {
	struct perf_event_mmap_page *page;
	const u8 *data;
	size_t size;
	u64 tail; /* of the next record */
	u64 head; /* as of ring_refresh() */
};

/* @size is a power of two. */
int ring_init(struct ring *ring, int fd, size_t size);
void ring_fini(struct ring *ring);

/* Acquire: the bytes before the head are read after it. */
static inline void ring_refresh(struct ring *ring)
{
	ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

/* Release: our reads must finish before the kernel sees the space as free. */
static inline void ring_release(struct ring *ring)
{
	__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}

/* The time of the next record, or UINT64_MAX if there is none. */
u64 ring_next_time(const struct ring *ring);
/*
 * Passes over the next record, and returns it. Of one that wraps around the ring's end, the first
 * @spare_size bytes are copied to @spare.
 */
const struct perf_event_header *ring_take(struct ring *ring, void *spare, size_t spare_size);
