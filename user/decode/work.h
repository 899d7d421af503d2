/* SPDX-License-Identifier: GPL-2.0-only */
/* Decodes one work item, which is a part of an input, a chunk at a time. */
#pragma once

#include "code/fold.h"
#include "decode/input.h"

/* A batch of decoded steps. Within one stream or stretch, their times never go backwards. */
struct chunk {
	step_vec steps;
	call_sums_vec sums; /* that they point to */
	VEC(size_t) stretch_ends; /* in windows: the number of steps before each */
	u64 trace_bytes;
	struct chunk *next; /* for whoever holds it */
};

/* Its memory, in steps. */
static inline size_t chunk_weight(const struct chunk *chunk)
{
	return chunk->steps.len +
	       chunk->sums.len * (sizeof(struct call_sums) / sizeof(struct step));
}

struct decoding {
	struct trace *trace;
	bool detailed;
	bool in_time_order; /* see merge.h */
	bool interpolated; /* steps between two timing packets get estimated times */
	bool folds; /* only a profile of whole streams is wanted; see fold.h */
};

/* A zeroed one, with its options set, can be started again and again. */
struct work_item {
	struct decoding options;
	bool started, done;
	const struct decoder_input *input;
	struct position at, end;
	const struct decoder_ops *ops;
	void *decoder;
	step_vec unfolded;
};

void work_start(struct work_item *item, const struct decoder_input *input, struct position from,
		struct position end);
/*
 * Replaces what @chunk holds with the next steps, which may be none. @folder is the calling
 * thread's. Returns 0 or -ENOMEM.
 */
int work_decode(struct work_item *item, struct chunk *chunk, struct folder *folder);
void work_fini(struct work_item *item);
void chunk_free(struct chunk *chunk);
