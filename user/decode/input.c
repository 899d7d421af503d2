// SPDX-License-Identifier: GPL-2.0-only
/* Walks the spans of a stream or of windows, and finds the ends of items. */
#include "decode/input.h"

/* What a span costs beyond its bytes, so that empty ones fill an item too. */
#define SPAN_OVERHEAD 64

struct position input_locate(const struct trace_stream *stream, u64 offset)
{
	struct position at = { 0 };

	while (at.span < stream->spans.len &&
	       stream->spans.at[at.span].offset + stream->spans.at[at.span].size <= offset)
		at.span++;
	if (at.span < stream->spans.len && offset > stream->spans.at[at.span].offset)
		at.offset = offset - stream->spans.at[at.span].offset;
	return at;
}

bool input_ends_at(const struct decoder_input *input, struct position at)
{
	return input->stream ? at.span == input->stream->spans.len :
			       at.window == input->windows_len;
}

const struct trace_span *input_span(const struct decoder_input *input, struct position at)
{
	if (input->stream)
		return &input->stream->spans.at[at.span];

	const struct trace_window *window = input->windows[at.window];

	return window->stretches_len ? &window->stretches[at.span].span : NULL;
}

struct position input_next_span(const struct decoder_input *input, struct position at)
{
	if (input->stream || at.span + 1 < input->windows[at.window]->stretches_len)
		return (struct position){ at.window, at.span + 1 };
	return (struct position){ at.window + 1 };
}

u64 input_size(const struct decoder_input *input)
{
	u64 size = 0;

	for (struct position at = input->start; !input_ends_at(input, at);
	     at = input_next_span(input, at)) {
		const struct trace_span *span = input_span(input, at);

		size += span ? span->size - at.offset : 0;
	}
	return size;
}

struct position input_split(const struct decoder_ops *ops, const struct decoder_input *input,
			    struct position from, size_t size)
{
	struct position at = from;

	while (!input_ends_at(input, at)) {
		const struct trace_span *span = input_span(input, at);
		size_t left = span ? span->size - at.offset : 0;

		if (!size &&
		    (input->stream && span ? span->lost_before || !ops->find_split : !at.span))
			break;
		if (left > size + SPAN_OVERHEAD && ops->find_split) {
			/*
			 * Skip a stretch's first PSB: a fresh decoder must not start inside a
			 * probe's trap.
			 */
			size_t skip = at.offset + MAX(size, 1);
			size_t split = skip + ops->find_split(span->bytes + skip, span->size - skip,
							      !input->stream);

			if (split < span->size)
				return (struct position){ at.window, at.span, split };
		}
		size -= MIN(size, left + SPAN_OVERHEAD);
		at = input_next_span(input, at);
	}
	return at;
}
