// SPDX-License-Identifier: GPL-2.0-only
/* Maps a perf event's ring, and reads across its end. */
#include "drain/ring.h"

#include <sys/mman.h>

int ring_init(struct ring *ring, int fd, size_t size)
{
	size_t page_size = getpagesize();
	u8 *base = mmap(NULL, page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (base == MAP_FAILED)
		return -errno;
	*ring = (struct ring){ (void *)base, base + page_size, size };
	return 0;
}

void ring_fini(struct ring *ring)
{
	if (ring->page)
		munmap(ring->page, getpagesize() + ring->size);
	*ring = (struct ring){ 0 };
}

/* The word at @position, a multiple of 8. */
static const void *word_at(const struct ring *ring, u64 position)
{
	return ring->data + (position & (ring->size - 1));
}

u64 ring_next_time(const struct ring *ring)
{
	if (ring->tail == ring->head)
		return UINT64_MAX;

	const struct perf_event_header *header = word_at(ring, ring->tail);
	/* It is a sample's third word, and any other record's last. */
	size_t offset = header->type == PERF_RECORD_SAMPLE ? 16 : header->size - 8;

	return *(const u64 *)word_at(ring, ring->tail + offset);
}

const struct perf_event_header *ring_take(struct ring *ring, void *spare, size_t spare_size)
{
	const struct perf_event_header *header = word_at(ring, ring->tail);
	size_t to_end = ring->size - (ring->tail & (ring->size - 1));
	size_t size = MIN(header->size, spare_size);

	ring->tail += header->size;
	if (size <= to_end)
		return header;
	memcpy(mempcpy(spare, header, to_end), ring->data, size - to_end);
	return spare;
}
