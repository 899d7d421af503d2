// SPDX-License-Identifier: GPL-2.0-only
/* An arena whose chunks grow, so that a small one stays small and a large one gets huge pages. */
#include "code/arena.h"

#include <sys/mman.h>

#define FIRST_CHUNK_SIZE 2048
#define LAST_SMALL_CHUNK_SIZE (256 << 10)
#define HUGE_PAGE_SIZE (2 << 20)

/*
 * A walk through a large program's blocks otherwise waits for the TLB, and building it for faults.
 */
static void *allocate(size_t *size)
{
	size_t alignment = *size > LAST_SMALL_CHUNK_SIZE ? HUGE_PAGE_SIZE : CACHE_LINE;

	*size = roundup(*size, alignment);

	void *chunk = aligned_alloc(alignment, *size);

	if (chunk && alignment == HUGE_PAGE_SIZE)
		madvise(chunk, *size, MADV_HUGEPAGE);
	return chunk;
}

void *arena_take(struct arena *arena, size_t size)
{
	if (size > arena->left) {
		size_t usual = MIN(MAX(arena->chunk_size * 2, FIRST_CHUNK_SIZE), HUGE_PAGE_SIZE);
		size_t chunk_size = MAX(usual, size);
		AUTO(free) u8 *chunk = allocate(&chunk_size);

		if (!chunk || vec_push(&arena->chunks, chunk))
			return NULL;
		arena->at = TAKE(chunk);
		arena->left = arena->chunk_size = chunk_size;
	}
	arena->at += size;
	arena->left -= size;
	return arena->at - size;
}

void arena_fini(struct arena *arena)
{
	vec_for_each(chunk, &arena->chunks)
		free(*chunk);
	vec_fini(&arena->chunks);
	*arena = (struct arena){ 0 };
}
