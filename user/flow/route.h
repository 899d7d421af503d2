/* SPDX-License-Identifier: GPL-2.0-only */
/* The trace bytes that are read in one order, and their division into units of work. */
#pragma once

#include "input/trace.h"

/* A byte of a route. Past a span's last byte comes the next span, or the next window. */
struct position {
	size_t window; /* 0 in a stream */
	size_t span, offset;
};

/* A stream from `start` on, or else windows. */
struct route {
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
struct position route_locate(const struct trace_stream *stream, u64 offset);
/* How many bytes lie between the start and the end. */
u64 route_size(const struct route *route);
bool route_ends_at(const struct route *route, struct position at);
/* The span at @at, or NULL in a window that has none. */
const struct trace_span *route_span(const struct route *route, struct position at);
struct position route_next_span(const struct route *route, struct position at);
/*
 * Where the unit that starts at @from ends: after about @size bytes, at a place from which a fresh
 * decoder can go on. It depends on nothing but the bytes, so results never depend on the jobs.
 */
struct position route_split(const struct route *route, struct position from, size_t size);
