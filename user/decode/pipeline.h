/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Decodes inputs ahead of one reader, on several threads and in bounded memory. The reader is one
 * of the jobs: when its next chunk is not ready, it decodes instead of waiting.
 */
#pragma once

#include "decode/work.h"

struct pipeline;

/* @options and @inputs must outlive the pipeline. Returns 0 or -ENOMEM. */
int pipeline_new(const struct decoding *decoding, const struct selection *options,
		 const struct decoder_input *inputs, size_t inputs_len, struct pipeline **out);
void pipeline_free(struct pipeline *pipeline);
DEFINE_AUTO(pipeline_free)

/*
 * Takes back *@chunk, unless it is NULL, and replaces it with the next one of input @index, or with
 * NULL at its end. The reader may change a chunk; the pipeline frees it. Returns 0 or -ENOMEM.
 */
int pipeline_next(struct pipeline *pipeline, size_t index, struct chunk **chunk);
/* Starts again on inputs that have changed since their end was read. There must be only one job. */
void pipeline_restart(struct pipeline *pipeline);
/* Says that no more of input @index will be read. */
void pipeline_abandon(struct pipeline *pipeline, size_t index);
/* The size of the trace behind the chunks that have been read. */
u64 pipeline_bytes_read(const struct pipeline *pipeline);
