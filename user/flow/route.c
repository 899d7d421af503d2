// SPDX-License-Identifier: GPL-2.0-only
/* Walks the spans of a stream or of windows, and finds the ends of units. */
#include "flow/route.h"

#include "pt/packet.h"

/* What a span costs beyond its bytes, so that empty ones fill a unit too. */
#define SPAN_OVERHEAD 64

struct position route_locate(const struct trace_stream *stream, u64 offset)
{
	struct position at = { 0 };

	while (at.span < stream->spans.len &&
	       stream->spans.at[at.span].offset + stream->spans.at[at.span].size <= offset)
		at.span++;
	if (at.span < stream->spans.len && offset > stream->spans.at[at.span].offset)
		at.offset = offset - stream->spans.at[at.span].offset;
	return at;
}

bool route_ends_at(const struct route *route, struct position at)
{
	return route->stream ? at.span == route->stream->spans.len :
			       at.window == route->windows_len;
}

const struct trace_span *route_span(const struct route *route, struct position at)
{
	if (route->stream)
		return &route->stream->spans.at[at.span];

	const struct trace_window *window = route->windows[at.window];

	return window->stretches_len ? &window->stretches[at.span].span : NULL;
}

struct position route_next_span(const struct route *route, struct position at)
{
	if (route->stream || at.span + 1 < route->windows[at.window]->stretches_len)
		return (struct position){ at.window, at.span + 1 };
	return (struct position){ at.window + 1 };
}

u64 route_size(const struct route *route)
{
	u64 size = 0;

	for (struct position at = route->start; !route_ends_at(route, at);
	     at = route_next_span(route, at)) {
		const struct trace_span *span = route_span(route, at);

		size += span ? span->size - at.offset : 0;
	}
	return size;
}

struct position route_split(const struct route *route, struct position from, size_t size)
{
	struct position at = from;

	while (!route_ends_at(route, at)) {
		const struct trace_span *span = route_span(route, at);
		size_t left = span ? span->size - at.offset : 0;

		if (!size && (route->stream && span ? span->lost_before || span->turn : !at.span))
			break;
		if (left > size + SPAN_OVERHEAD && !span->turn) {
			/* A stretch's first PSB will not do: a probe's trap may be under way. */
			size_t skip = at.offset + MAX(size, 1);
			size_t split = skip + pt_find_split(span->bytes + skip, span->size - skip,
							    !route->stream);

			if (split < span->size)
				return (struct position){ at.window, at.span, split };
		}
		size -= MIN(size, left + SPAN_OVERHEAD);
		at = route_next_span(route, at);
	}
	return at;
}
