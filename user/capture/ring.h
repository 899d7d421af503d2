/* SPDX-License-Identifier: GPL-2.0-only */
/* The two rings of a trace event: records, and trace bytes. One thread reads them. */
#pragma once

#include <linux/perf_event.h>

#include "base/vec.h"

#define RECORD_SIZE_MAX (UINT16_MAX + 1)

/* Positions count all the bytes that a ring has ever held. */
struct ring {
	struct perf_event_mmap_page *page;
	const u8 *data, *aux;
	size_t data_size, aux_size;
};

/* Sizes are powers of two. With @overwrite the trace ring never fills, but wraps. */
int ring_init(struct ring *ring, int fd, size_t data_size, size_t aux_size, bool overwrite);
void ring_fini(struct ring *ring);

/* Acquire: the bytes before a head are read after it. */
static inline u64 ring_data_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

static inline u64 ring_aux_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->page->aux_head, __ATOMIC_ACQUIRE);
}

/* Release: our reads must finish before the kernel sees the space as free. */
static inline void ring_free_data(struct ring *ring, u64 tail)
{
	__atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
}

/*
 * Only whole pages are freed. With less than a page left before a tail that lies within one, the PT
 * driver sets its stop marker a whole lap too late, and unread trace is overwritten.
 */
static inline void ring_free_aux(struct ring *ring, u64 tail)
{
	__atomic_store_n(&ring->page->aux_tail, tail - tail % getpagesize(), __ATOMIC_RELEASE);
}

/* The word at @position, a multiple of 8. */
static inline const void *ring_data_at(const struct ring *ring, u64 position)
{
	return ring->data + (position & (ring->data_size - 1));
}

/* The record at @position. One that wraps is copied to @spare, of RECORD_SIZE_MAX bytes. */
const struct perf_event_header *ring_record(const struct ring *ring, u64 position, void *spare);
/* The time of that record. */
u64 ring_record_time(const struct ring *ring, u64 position);
/* Appends @size trace bytes from @position on to @out. */
int ring_copy_aux(const struct ring *ring, u64 position, size_t size, byte_vec *out);
