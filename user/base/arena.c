// SPDX-License-Identifier: GPL-2.0-only
/* An arena whose chunks grow, so that a small one stays small and a large one gets huge pages. */
#include "base/arena.h"

#include <sys/mman.h>

#define FIRST_CHUNK_SIZE 2048
#define LAST_SMALL_CHUNK_SIZE (256 << 10)
#define HUGE_PAGE_SIZE (2 << 20)

struct arena_chunk {
	struct arena_chunk *next;
	u8 bytes[] __attribute__((aligned(CACHE_LINE)));
};

static size_t alignment_of(size_t size)
{
	return size > LAST_SMALL_CHUNK_SIZE ? HUGE_PAGE_SIZE : CACHE_LINE;
}

void *allocate_large(size_t size)
{
	size_t alignment = alignment_of(size), whole = roundup(size ?: 1, alignment);
	void *memory = aligned_alloc(alignment, whole);

	if (memory && alignment == HUGE_PAGE_SIZE)
		madvise(memory, whole, MADV_HUGEPAGE);
	return memory;
}

void *arena_take(struct arena *arena, size_t size)
{
	if (size > arena->left) {
		size_t usual = MIN(MAX(arena->chunk_size * 2, FIRST_CHUNK_SIZE), HUGE_PAGE_SIZE);
		size_t chunk_size = MAX(usual, sizeof(struct arena_chunk) + size);
		struct arena_chunk *chunk = allocate_large(chunk_size);

		if (!chunk)
			return NULL;
		chunk->next = arena->chunks;
		arena->chunks = chunk;
		arena->at = chunk->bytes;
		arena->chunk_size = roundup(chunk_size, alignment_of(chunk_size));
		arena->left = arena->chunk_size - sizeof(*chunk);
	}
	arena->at += size;
	arena->left -= size;
	return arena->at - size;
}

void arena_adopt(struct arena *arena, struct arena *other)
{
	for (struct arena_chunk *chunk = other->chunks, *next; chunk; chunk = next) {
		next = chunk->next;
		chunk->next = arena->chunks;
		arena->chunks = chunk;
	}
	*other = (struct arena){ 0 };
}

void arena_fini(struct arena *arena)
{
	for (struct arena_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
		next = chunk->next;
		free(chunk);
	}
	*arena = (struct arena){ 0 };
}
