/* SPDX-License-Identifier: GPL-2.0-only */
/* Memory that is handed out piece by piece, never moves, and is freed all at once. */
#pragma once

#include "base/vec.h"

/* A zeroed one is empty. */
struct arena {
	u8 *at;
	size_t left, chunk_size;
	VEC(void *) chunks;
};

/* Returns @size bytes, or NULL. Pieces lie end to end in chunks that start at a cache line. */
void *arena_take(struct arena *arena, size_t size);
void arena_fini(struct arena *arena);
