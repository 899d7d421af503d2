/* SPDX-License-Identifier: GPL-2.0-only */
/* Memory that is handed out piece by piece, never moves, and is freed all at once. */
#pragma once

#include "base/base.h"

/* A zeroed one is empty. */
struct arena {
	u8 *at;
	size_t left, chunk_size;
	struct arena_chunk *chunks;
};

/* Returns @size bytes, or NULL. Pieces lie end to end in chunks that start at a cache line. */
void *arena_take(struct arena *arena, size_t size);
/* Takes over the pieces of @other, which is then empty. */
void arena_adopt(struct arena *arena, struct arena *other);
void arena_fini(struct arena *arena);

/* As malloc(), but with huge pages if @size is large, to save page faults and TLB misses. */
void *allocate_large(size_t size);
