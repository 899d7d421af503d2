/* SPDX-License-Identifier: GPL-2.0-only */
/* The trace bytes that are read in one order, and their division into items of work. */
#pragma once

#include "trace/trace.h"

/* A byte of an input. Past a span's last byte comes the next span, or the next window. */
struct position {
	size_t window; /* 0 in a stream */
	size_t span, offset;
};

/* A stream from `start` on, or else windows. */
struct decoder_input {
	const struct trace_stream *stream;
	const struct trace_window *const *windows;
	size_t windows_len;
	struct position start;
};

static inline bool position_equals(struct position a, struct position b)
{
	return a.window == b.window && a.span == b.span && a.offset == b.offset;
}

/* The position of the byte at @offset among those of @stream. */
struct position input_locate(const struct trace_stream *stream, u64 offset);
/* How many bytes lie between the start and the end. */
u64 input_size(const struct decoder_input *input);
bool input_ends_at(const struct decoder_input *input, struct position at);
/* The span at @at, or NULL in a window that has none. */
const struct trace_span *input_span(const struct decoder_input *input, struct position at);
struct position input_next_span(const struct decoder_input *input, struct position at);
/*
 * Where the item that starts at @from ends: after about @size bytes, at a place from which a fresh
 * decoder can go on. It depends on nothing but the bytes, so results never depend on the jobs.
 */
struct position input_split(const struct decoder_ops *ops, const struct decoder_input *input,
			    struct position from, size_t size);
