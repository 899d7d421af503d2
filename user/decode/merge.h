/* SPDX-License-Identifier: GPL-2.0-only */
/* Merges the streams of a file of perf's, and says which thread each step belongs to. */
#pragma once

#include "decode/work.h"

struct merge;

/* Consecutive steps of one stream and one thread. The reader may change them. */
struct turn {
	const struct trace_stream *stream;
	const struct trace_thread *thread;
	struct step *steps;
	size_t len;
	bool arrives; /* the stream's last turn was another thread's */
};

/*
 * The steps of one thread always come in order. Those of different threads do only with
 * `in_time_order`; otherwise a thread is followed until it leaves its CPU, which is faster.
 */
int merge_new(const struct decoding *decoding, const struct selection *options, struct merge **out);
void merge_free(struct merge *merge);
DEFINE_AUTO(merge_free)

/* Fills in @turn, valid until the next call; its `len` is 0 at the end. Returns 0 or -ENOMEM. */
int merge_next(struct merge *merge, struct turn *turn);
u64 merge_bytes_read(const struct merge *merge);
