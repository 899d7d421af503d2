// SPDX-License-Identifier: GPL-2.0-only
/* Reads a ring buffer as the kernel's Documentation/bpf/ringbuf.rst lays it out. */
#include "drain/stack_ring.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

int stack_ring_init(struct stack_ring *ring, size_t size)
{
	size_t page_size = getpagesize();
	AUTO(close) int fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "stacks", 0, 0, size, NULL);

	if (fd < 0)
		return fd;

	void *consumer = mmap(NULL, page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (consumer == MAP_FAILED)
		return -errno;
	*ring = (struct stack_ring){ consumer, .size = size };

	u8 *rest = mmap(NULL, page_size + 2 * size, PROT_READ, MAP_SHARED, fd, page_size);

	if (rest == MAP_FAILED)
		return -errno;
	ring->producer = (const u64 *)rest;
	ring->data = rest + page_size;
	return TAKE_FD(fd);
}

void stack_ring_fini(struct stack_ring *ring)
{
	if (ring->consumer)
		munmap(ring->consumer, getpagesize());
	if (ring->producer)
		munmap((void *)ring->producer, getpagesize() + 2 * ring->size);
	vec_fini(&ring->unfinished);
}

u64 stack_ring_head(const struct stack_ring *ring)
{
	return ring->producer ? __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE) : 0;
}

static const u8 *bytes_at(const struct stack_ring *ring, u64 position)
{
	return ring->data + (position & (ring->size - 1));
}

/* Acquire: the writer clears the busy bit after it has filled the record. */
static u32 header_at(const struct stack_ring *ring, u64 position)
{
	return __atomic_load_n((const u32 *)bytes_at(ring, position), __ATOMIC_ACQUIRE);
}

u64 stack_ring_next_time(const struct stack_ring *ring, u64 head)
{
	if (ring->tail >= head)
		return UINT64_MAX;
	if (header_at(ring, ring->tail) & (BPF_RINGBUF_BUSY_BIT | BPF_RINGBUF_DISCARD_BIT))
		return 0;
	return ((const struct stack_record *)(bytes_at(ring, ring->tail) + BPF_RINGBUF_HDR_SZ))
		->time_ns;
}

int stack_ring_take(struct stack_ring *ring, u32 end, const struct stack_record **out)
{
	*out = NULL;
	vec_for_each(position, &ring->unfinished) {
		u32 header = header_at(ring, *position);

		if (header & BPF_RINGBUF_BUSY_BIT)
			continue;
		if (!(header & BPF_RINGBUF_DISCARD_BIT))
			*out = (const void *)(bytes_at(ring, *position) + BPF_RINGBUF_HDR_SZ);
		*position = ring->unfinished.at[--ring->unfinished.len];
		return *out ? 0 : stack_ring_take(ring, end, out);
	}
	while (!*out && (s32)(end - (u32)ring->tail) > 0) {
		u32 header = header_at(ring, ring->tail);
		u32 flags = header & (BPF_RINGBUF_BUSY_BIT | BPF_RINGBUF_DISCARD_BIT);

		if (!flags)
			*out = (const void *)(bytes_at(ring, ring->tail) + BPF_RINGBUF_HDR_SZ);
		if ((flags & BPF_RINGBUF_BUSY_BIT) && vec_push(&ring->unfinished, ring->tail))
			return -ENOMEM;
		ring->tail += roundup(BPF_RINGBUF_HDR_SZ + header - flags, 8);
	}
	return 0;
}

size_t stack_ring_release(struct stack_ring *ring)
{
	u64 tail = ring->tail;

	if (!ring->consumer)
		return 0;
	vec_for_each(position, &ring->unfinished)
		tail = MIN(tail, *position);

	size_t freed = tail - *ring->consumer;

	/* Release: our reads must finish before the kernel sees the space as free. */
	__atomic_store_n(ring->consumer, tail, __ATOMIC_RELEASE);
	return freed;
}
