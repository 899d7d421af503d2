/* SPDX-License-Identifier: GPL-2.0-only */
/* The records of `perf record -z`: one zstd stream, which may be cut anywhere within a record. */
#pragma once

#include "base/vec.h"
#include "perfdata/records.h"

struct perf_inflater;

int perf_inflater_new(struct perf_inflater **out);
void perf_inflater_free(struct perf_inflater *inflater);

/* Gives it the next compressed bytes, once it has used up the last. They are not copied. */
void perf_inflater_feed(struct perf_inflater *inflater, struct reader compressed);
/* Returns 1 with the next record, 0 if it needs more bytes, or -EBADMSG. */
int perf_inflater_next(struct perf_inflater *inflater, struct perf_record *out);

/* Whether @bytes start with a zstd frame. */
bool perf_is_compressed(struct reader bytes);
/* Appends what the frame at @compressed holds. Returns 0, -EBADMSG or -ENOMEM. */
int perf_inflate_whole(struct reader compressed, byte_vec *out);
