// SPDX-License-Identifier: GPL-2.0-only
/* Feeds the spans of an item to a decoder. */
#include "decode/work.h"

/* A chunk stays in the second-level cache, and is long enough to pay for a lock. */
#define CHUNK_STEPS 8192
#define RATE_SHIFT 20

void work_start(struct work_item *item, const struct decoder_input *input, struct position from,
		struct position end)
{
	item->input = input;
	item->at = from;
	item->end = end;
	item->started = item->done = false;
}

static const struct trace_window *window_of(const struct work_item *item)
{
	return item->input->stream ? NULL : item->input->windows[item->at.window];
}

static int start_span(struct work_item *item, const struct trace_span *span, step_vec *steps)
{
	const struct trace_window *window = window_of(item);
	bool opens_window = window && !item->at.span && !item->at.offset;
	bool lost = window ? window->stretches[item->at.span].note.flags & STRETCH_LOST_BEFORE :
			     span->lost_before;

	int err =
		item->ops->begin(item->decoder, span,
				 window ? &window->thread->space->code : &item->input->stream->code,
				 !item->started || opens_window);

	item->started = true;
	if (err)
		return err;
	if (lost && !item->at.offset)
		return item->ops->interrupt(item->decoder, true, steps);
	if (opens_window &&
	    (window->note.start == START_USER_CALL || window->note.start == START_USER_PROBE))
		item->ops->expect_probe(item->decoder, note_window_trap_vaddr(&window->note));
	if (window && !item->at.offset && window->stretches[item->at.span].note.probe_vaddr)
		item->ops->expect_probe(item->decoder,
					window->stretches[item->at.span].note.probe_vaddr);
	return 0;
}

static int end_span(struct work_item *item, struct chunk *chunk, step_vec *steps)
{
	const struct trace_window *window = window_of(item);
	bool lost = window && (window->stretches[item->at.span].note.flags & STRETCH_LOST_AFTER);

	item->at = input_next_span(item->input, item->at);
	if (!window)
		return item->ops->end ? item->ops->end(item->decoder, steps) : 0;
	return item->ops->interrupt(item->decoder, lost, steps) ?:
		       vec_push(&chunk->stretch_ends, chunk->steps.len);
}

static int finish(struct work_item *item, step_vec *steps)
{
	const struct decoder_input *input = item->input;

	item->done = true;
	if (item->end.offset) {
		const struct trace_span *span = input_span(input, item->end);

		return item->ops->join(item->decoder, span->bytes + item->end.offset,
				       span->size - item->end.offset, steps);
	}
	if (!input->stream)
		return 0;
	return item->ops->interrupt(item->decoder,
				    input->stream->lost_at_end && input_ends_at(input, item->end),
				    steps);
}

static int feed(struct work_item *item, const struct trace_span *span, struct chunk *chunk,
		step_vec *steps)
{
	bool is_last = item->at.window == item->end.window && item->at.span == item->end.span;
	size_t offset = item->at.offset;
	size_t size = MIN((is_last ? item->end.offset : span->size) - offset,
			  item->ops->feed_sizes[item->options.detailed]);

	item->at.offset += size;
	chunk->trace_bytes += size;
	trace_release(item->options.trace, size);
	return size ? item->ops->feed(item->decoder, span->bytes + offset, size, steps) : 0;
}

static int advance(struct work_item *item, struct chunk *chunk, step_vec *steps)
{
	if (position_equals(item->at, item->end))
		return finish(item, steps);

	const struct trace_span *span = input_span(item->input, item->at);
	int err = 0;

	if (!span) {
		item->at = input_next_span(item->input, item->at);
		return 0;
	}
	if (!item->started || !item->at.offset)
		err = start_span(item, span, steps);
	err = err ?: feed(item, span, chunk, steps);
	return err || item->at.offset < span->size ? err : end_span(item, chunk, steps);
}

/*
 * Steps between two timing packets have the time of the first. Spreads them up to the second, in
 * proportion to their instructions, unless tracing stopped between the two.
 */
static void interpolate(struct step *steps, size_t len, u64 period_ns)
{
	for (size_t first = 0, next; first < len; first = next) {
		u64 time_ns = steps[first].time_ns, insns = 0;
		bool whole = true;

		for (next = first; next < len && steps[next].time_ns == time_ns; next++) {
			insns += steps[next].insns;
			whole &= steps[next].kind < STEP_BEGIN || steps[next].kind > STEP_GAP;
		}
		if (next == len || !whole || steps[next].time_ns < time_ns)
			continue;

		u64 span_ns = MIN(steps[next].time_ns - time_ns, period_ns);
		u64 rate = (span_ns << RATE_SHIFT) / (insns + 1), done = 0;

		for (size_t i = first; i < next; i++) {
			done += steps[i].insns;
			steps[i].time_ns = time_ns + (done * rate >> RATE_SHIFT);
		}
	}
}

static u64 next_event_ns(const void *context, u64 time_ns)
{
	const struct trace_stream *stream = context;
	const thread_event_vec *events = stream->thread ? &stream->thread->events : stream->events;
	size_t past = vec_partition(events, event, event->time_ns <= time_ns);

	return past < events->len ? events->at[past].time_ns : UINT64_MAX;
}

static int decode_sums(struct work_item *item, struct chunk *chunk, struct folder *folder)
{
	int err = 0;

	folder_start(folder, &chunk->steps, &chunk->sums);
	folder->next_event_ns = next_event_ns;
	folder->context = item->input->stream;
	if (item->ops->fold_into)
		item->ops->fold_into(item->decoder, folder);
	while (!err && !item->done && chunk_weight(chunk) < CHUNK_STEPS) {
		err = advance(item, chunk, &item->unfolded);
		fold_steps(folder, &item->unfolded);
	}
	return folder_finish(folder) ?: err;
}

int work_decode(struct work_item *item, struct chunk *chunk, struct folder *folder)
{
	const struct trace *trace = item->options.trace;
	int err = 0;

	chunk->steps.len = chunk->sums.len = chunk->stretch_ends.len = chunk->trace_bytes = 0;
	item->ops = trace->decoder;
	if (!item->decoder)
		err = item->ops->create(&trace->pt, item->options.detailed, &item->decoder);
	if (!err && item->options.folds)
		return decode_sums(item, chunk, folder);
	while (!err && !item->done && chunk->steps.len < CHUNK_STEPS)
		err = advance(item, chunk, &chunk->steps);
	if (trace->resolution_ns > FINE_RESOLUTION_NS && item->options.interpolated)
		interpolate(chunk->steps.at, chunk->steps.len, trace->resolution_ns);
	return err;
}

void work_fini(struct work_item *item)
{
	if (item->decoder)
		item->ops->destroy(TAKE(item->decoder));
	vec_fini(&item->unfolded);
}

void chunk_free(struct chunk *chunk)
{
	vec_fini(&chunk->steps);
	vec_fini(&chunk->sums);
	vec_fini(&chunk->stretch_ends);
	free(chunk);
}
