/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a decoder of hardware trace offers: bytes go in, and steps come out. Bad trace is never an
 * error, but gives a STEP_GAP; functions return 0 or -ENOMEM. One decoder serves one of our
 * threads. Members that are marked optional may be NULL.
 */
#pragma once

#include "code/source.h"
#include "code/step.h"

struct folder;

/* A run of trace bytes in memory. */
struct trace_span {
	const u8 *bytes;
	size_t size;
	u64 offset; /* among the bytes of its stream */
	u64 reference_tsc; /* about when it was made, for the bits that PT's times lack; or 0 */
	bool lost_before;
	const struct etm_turn *turn; /* in a CoreSight trace */
};

typedef VEC(struct trace_span) span_vec;

/* What is known of a trace's timing packets. */
struct timing {
	bool is_capture, timeless;
	u64 packet_types; /* the decoder's own bits */
	size_t size; /* of the trace that has been surveyed */
};

struct decoder_ops {
	/* Bytes to feed at a time, so that their steps fit in the cache; [1] is for detail. */
	size_t feed_sizes[2];
	/* @detailed adds STEP_RUN and every taken branch. */
	int (*create)(const void *config, bool detailed, void **out);
	void (*destroy)(void *decoder);

	/* Says that bytes of @span come next. With @restarts, they do not continue those before. */
	int (*begin)(void *decoder, const struct trace_span *span, const struct code_source *code,
		     bool restarts);
	/* Decodes the next @size bytes, however few, and appends to @steps. */
	int (*feed)(void *decoder, const u8 *bytes, size_t size, step_vec *steps);
	/* Optional. Says that the span is over. */
	int (*end)(void *decoder, step_vec *steps);
	/* Says that the trace breaks off: the thread left its CPU or, if @lost, bytes are gone. */
	int (*interrupt)(void *decoder, bool lost, step_vec *steps);
	/* Only for captures. Says that the trace starts inside the trap of the uprobe at @vaddr. */
	void (*expect_probe)(void *decoder, u64 vaddr);

	/*
	 * Optional, both or neither; without them, each span decodes on its own. The first finds
	 * where in @bytes a fresh decoder can take over, or gives @size. The second ends the work
	 * before that.
	 */
	size_t (*find_split)(const u8 *bytes, size_t size, bool has_probes);
	int (*join)(void *decoder, const u8 *next, size_t size, step_vec *steps);

	/* The offset of the last place before @time_ns at which decoding can start, or 0. */
	u64 (*seek)(const void *config, const span_vec *spans, u64 time_ns);
	/* Optional. Adds the first packets of @span to @timing. */
	void (*survey)(const struct trace_span *span, struct timing *timing);
	/* Shorter times are estimates. 0 if there are no times at all. */
	u64 (*resolution_ns)(const void *config, const struct timing *timing);
	/*
	 * Optional. From now on, `feed` may give steps to @folder, in their order, and leave only
	 * the later ones in its own.
	 */
	void (*fold_into)(void *decoder, struct folder *folder);
};

/* A trace that has only a timestamp now and then. */
#define COARSE_RESOLUTION_NS 100000
/* One that counts cycles. */
#define FINE_RESOLUTION_NS 10
