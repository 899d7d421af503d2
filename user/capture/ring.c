// SPDX-License-Identifier: GPL-2.0-only
/* Maps a perf event's rings, and reads across their ends. */
#include "capture/ring.h"

#include <sys/mman.h>

int ring_init(struct ring *ring, int fd, size_t data_size, size_t aux_size, bool overwrite)
{
	size_t page_size = getpagesize();
	u8 *base = mmap(NULL, page_size + data_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (base == MAP_FAILED)
		return -errno;
	*ring = (struct ring){ (void *)base, base + page_size, NULL, data_size, aux_size };
	ring->page->aux_offset = page_size + data_size;
	ring->page->aux_size = aux_size;

	/* A reader that cannot move the tail asks for a ring that overwrites itself. */
	u8 *aux = mmap(NULL, aux_size, PROT_READ | (overwrite ? 0 : PROT_WRITE), MAP_SHARED, fd,
		       ring->page->aux_offset);

	if (aux == MAP_FAILED)
		return -errno;
	ring->aux = aux;
	return 0;
}

void ring_fini(struct ring *ring)
{
	if (ring->aux)
		munmap((void *)ring->aux, ring->aux_size);
	if (ring->page)
		munmap(ring->page, getpagesize() + ring->data_size);
	*ring = (struct ring){ 0 };
}

const struct perf_event_header *ring_record(const struct ring *ring, u64 position, void *spare)
{
	const struct perf_event_header *header = ring_data_at(ring, position);
	size_t to_end = ring->data_size - (position & (ring->data_size - 1));

	if (header->size <= to_end)
		return header;
	memcpy(mempcpy(spare, header, to_end), ring->data, header->size - to_end);
	return spare;
}

u64 ring_record_time(const struct ring *ring, u64 position)
{
	const struct perf_event_header *header = ring_data_at(ring, position);
	/* With a sample type of TID | TIME, it is a sample's third word and any other's last. */
	size_t offset = header->type == PERF_RECORD_SAMPLE ? 16 : header->size - 8;

	return *(const u64 *)ring_data_at(ring, position + offset);
}

int ring_copy_aux(const struct ring *ring, u64 position, size_t size, byte_vec *out)
{
	size_t start = position & (ring->aux_size - 1);
	size_t first = MIN(size, ring->aux_size - start);

	return vec_append(out, ring->aux + start, first) ?:
							   vec_append(out, ring->aux, size - first);
}
