// SPDX-License-Identifier: GPL-2.0-only
/* An arena whose chunks grow, so that a small one stays small. */
#include "code/arena.h"

#define CACHE_LINE 64
#define FIRST_CHUNK_SIZE 2048
#define MAX_CHUNK_SIZE (256 << 10)

void *arena_take(struct arena *arena, size_t size)
{
	if (size > arena->left) {
		size_t usual = MIN(MAX(arena->chunk_size * 2, FIRST_CHUNK_SIZE), MAX_CHUNK_SIZE);
		size_t chunk_size = MAX(usual, roundup(size, CACHE_LINE));
		AUTO(free) u8 *chunk = aligned_alloc(CACHE_LINE, chunk_size);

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
