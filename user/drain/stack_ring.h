/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One CPU's BPF ring buffer of stacks. It is read up to the positions that the marks give, which
 * libbpf's reader cannot do.
 */
#pragma once

#include "base/vec.h"
#include "stack_record.h"

/* Positions count all the bytes that the ring has ever held. A zeroed one is empty for good. */
struct stack_ring {
	u64 *consumer;
	const u64 *producer;
	const u8 *data; /* mapped twice in a row, so that no record wraps */
	size_t size;
	u64 tail; /* of the next record */
	VEC(u64) unfinished; /* records before it whose writer had been preempted */
};

/* @size is a power of two. Returns the map's descriptor, which is the caller's, or -errno. */
int stack_ring_init(struct stack_ring *ring, size_t size);
void stack_ring_fini(struct stack_ring *ring);

u64 stack_ring_head(const struct stack_ring *ring);
/* The time of the next record before @head: 0 if not yet known, UINT64_MAX if there is none. */
u64 stack_ring_next_time(const struct stack_ring *ring, u64 head);
/*
 * Gives the next record that starts before the position whose low bits are @end, or NULL. It lasts
 * until stack_ring_release(). Returns 0 or -ENOMEM.
 */
int stack_ring_take(struct stack_ring *ring, u32 end, const struct stack_record **out);
/* Frees the space of the records that have been taken, and says how much that was. */
size_t stack_ring_release(struct stack_ring *ring);
