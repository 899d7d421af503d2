// SPDX-License-Identifier: GPL-2.0-only
/* Takes steps from the stream that is furthest behind, and splits them between threads. */
#include "decode/merge.h"

#include "code/graph.h"
#include "decode/pipeline.h"

/* How long to wait for the trace to show a context switch that the kernel has recorded. */
#define SWITCH_PATIENCE_NS 10000000

struct cursor {
	const struct trace_stream *stream;
	struct chunk *chunk;
	struct step *steps; /* those of the chunk that are left */
	size_t len;
	bool done;
	u64 last_ns;
	const struct trace_thread *thread, *last_thread;
	u64 until_ns;
	/* A kernel trace goes on after a switch out, and starts again before the switch in. */
	bool is_switching;
};

struct merge {
	const struct trace *trace;
	const struct selection *options;
	bool in_time_order;
	bool kernel;
	struct pipeline *pipeline;
	struct decoder_input *inputs;
	struct cursor *cursors, *current;
	size_t len;
};

static bool is_stream_selected(const struct selection *options, const struct trace_stream *stream)
{
	return !options->has_tid || !stream->thread || (u32)stream->thread->tid == options->tid;
}

int merge_new(const struct decoding *decoding, const struct selection *options, struct merge **out)
{
	const struct trace *trace = decoding->trace;
	AUTO(merge_free) struct merge *merge = calloc(1, sizeof(*merge));
	if (!merge)
		return -ENOMEM;

	*merge = (struct merge){ trace, options, decoding->in_time_order };
	merge->kernel = trace->kernel && !trace->timeless;
	merge->inputs = calloc(trace->streams.len + 1, sizeof(*merge->inputs));
	merge->cursors = calloc(trace->streams.len + 1, sizeof(*merge->cursors));
	if (!merge->inputs || !merge->cursors)
		return -ENOMEM;

	vec_for_each(stream, &trace->streams) {
		if (!is_stream_selected(options, stream))
			continue;
		merge->inputs[merge->len].stream = stream;
		if (options->from_ns && trace->resolution_ns)
			merge->inputs[merge->len].start = input_locate(
				stream,
				trace->decoder->seek(&trace->pt, &stream->spans, options->from_ns));
		merge->cursors[merge->len++].stream = stream;
	}

	int err = pipeline_new(decoding, options, merge->inputs, merge->len, &merge->pipeline);
	if (!err)
		*out = TAKE(merge);
	return err;
}

void merge_free(struct merge *merge)
{
	if (merge->pipeline)
		pipeline_free(merge->pipeline);
	free(merge->inputs);
	free(merge->cursors);
	free(merge);
}

u64 merge_bytes_read(const struct merge *merge)
{
	return pipeline_bytes_read(merge->pipeline);
}

/* Keeps times from going backwards. Without a clock, counts of instructions stand in. */
static void settle_times(const struct merge *merge, struct cursor *cursor)
{
	struct step *steps = cursor->steps;

	if (merge->trace->resolution_ns) {
		for (size_t i = 0; i < cursor->len && steps[i].time_ns < cursor->last_ns; i++)
			steps[i].time_ns = cursor->last_ns;
	} else if (!merge->in_time_order) {
		for (size_t i = 0; i < cursor->len; i++)
			steps[i].time_ns = cursor->last_ns += steps[i].insns;
	}
	if (cursor->len)
		cursor->last_ns = steps[cursor->len - 1].time_ns;
}

/* Makes sure that @cursor has steps within the selected time, unless it is done. */
static int fill(struct merge *merge, struct cursor *cursor)
{
	const struct selection *options = merge->options;
	size_t index = cursor - merge->cursors;

	while (!cursor->len && !cursor->done) {
		int err = pipeline_next(merge->pipeline, index, &cursor->chunk);

		cursor->done = !cursor->chunk;
		if (err || cursor->done)
			return err;
		cursor->steps = cursor->chunk->steps.at;
		cursor->len = cursor->chunk->steps.len;
		if (!cursor->len)
			continue;
		settle_times(merge, cursor);
		if (options->to_ns && cursor->last_ns > options->to_ns) {
			cursor->len = steps_before(cursor->steps, cursor->len, options->to_ns + 1);
			cursor->done = true;
			pipeline_abandon(merge->pipeline, index);
		}

		size_t early = steps_before(cursor->steps, cursor->len, options->from_ns);

		cursor->steps += early;
		cursor->len -= early;
	}
	return 0;
}

static void look_up_thread(const struct merge *merge, struct cursor *cursor, u64 time_ns)
{
	bool timeless = merge->trace->timeless;

	cursor->until_ns = UINT64_MAX;
	cursor->thread =
		stream_thread_at(cursor->stream, timeless ? 0 : time_ns, &cursor->until_ns);
	if (timeless || cursor->until_ns <= time_ns)
		cursor->until_ns = UINT64_MAX;
	cursor->is_switching = merge->kernel && !cursor->stream->thread &&
			       cpu_is_switching(cursor->stream->events, time_ns);
}

static bool enters_switch(const struct step *step)
{
	return step->kind <= STEP_JUMP && (step->to->function->roles & ROLE_SWITCH_TO) &&
	       step->to->is_entry;
}

static bool shows_new_thread(const struct step *step)
{
	return step->kind == STEP_BEGIN || step->kind == STEP_GAP ||
	       (step->kind <= STEP_ASYNC && !is_kernel_vaddr(step->to->vaddr));
}

/*
 * The kernel records a switch some calls before it changes stacks, so a kernel trace changes
 * threads where it shows that. Returns how many of @len steps are the cursor's thread's, and moves
 * on to the next thread if that is where they end.
 */
static size_t count_kernel_turn(const struct merge *merge, struct cursor *cursor, size_t len)
{
	/* A step's time may lag by as much as the resolution. */
	u64 lag_ns = 2 * merge->trace->resolution_ns;
	size_t first =
		steps_before(cursor->steps, len, cursor->until_ns - MIN(lag_ns, cursor->until_ns));

	for (size_t i = first; i < len; i++) {
		const struct step *step = &cursor->steps[i];

		if (unlikely(enters_switch(step))) {
			if (step->time_ns + lag_ns >= cursor->until_ns)
				look_up_thread(merge, cursor, MAX(step->time_ns, cursor->until_ns));
			return i + 1;
		}
		if (likely(step->time_ns < cursor->until_ns))
			continue;

		struct cursor later = *cursor;

		look_up_thread(merge, &later, step->time_ns);
		if (later.thread == cursor->thread || shows_new_thread(step) ||
		    step->time_ns - cursor->until_ns > SWITCH_PATIENCE_NS) {
			*cursor = later;
			return i;
		}
	}
	return len;
}

/* The same for any trace. */
static size_t count_turn(const struct merge *merge, struct cursor *cursor, size_t len)
{
	if (merge->kernel && !cursor->stream->thread)
		return count_kernel_turn(merge, cursor, len);
	len = steps_before(cursor->steps, len, cursor->until_ns);
	if (len < cursor->len)
		look_up_thread(merge, cursor, cursor->steps[len].time_ns);
	return len;
}

/* Makes the cursor that is furthest behind the current one, and says when the next one is. */
static int choose(struct merge *merge, u64 *other_ns)
{
	merge->current = NULL;
	for (struct cursor *cursor = merge->cursors; cursor < merge->cursors + merge->len;
	     cursor++) {
		int err = fill(merge, cursor);
		if (err)
			return err;
		if (!cursor->len)
			continue;

		struct cursor *later = cursor;

		if (!merge->current || cursor->steps->time_ns < merge->current->steps->time_ns) {
			later = merge->current;
			merge->current = cursor;
		}
		if (later)
			*other_ns = MIN(*other_ns, later->steps->time_ns);
	}
	return 0;
}

static int take_turn(struct merge *merge, struct turn *turn)
{
	u64 other_ns = UINT64_MAX;
	int err = merge->current ? fill(merge, merge->current) : 0;

	if (!err && (!merge->current || !merge->current->len))
		err = choose(merge, &other_ns);

	struct cursor *cursor = merge->current;

	*turn = (struct turn){ 0 };
	if (err || !cursor)
		return err;
	if (!cursor->thread)
		look_up_thread(merge, cursor, cursor->steps->time_ns);
	*turn = (struct turn){ cursor->stream, cursor->thread, cursor->steps, cursor->len,
			       cursor->thread != cursor->last_thread };
	/* Before a thread is back, it may have run on another CPU. */
	if ((merge->in_time_order || cursor->is_switching) && other_ns != UINT64_MAX)
		turn->len = steps_before(turn->steps, turn->len, other_ns + 1);
	if (cursor->until_ns < UINT64_MAX)
		turn->len = count_turn(merge, cursor, turn->len);
	cursor->last_thread = turn->len ? turn->thread : cursor->last_thread;
	cursor->steps += turn->len;
	cursor->len -= turn->len;
	if (cursor->len || cursor->thread != turn->thread || merge->in_time_order ||
	    cursor->is_switching)
		merge->current = NULL;
	return 0;
}

int merge_next(struct merge *merge, struct turn *turn)
{
	const struct selection *options = merge->options;

	for (;;) {
		int err = take_turn(merge, turn);

		if (err || !turn->thread)
			return err;
		if (turn->len && (!options->has_tid || (u32)turn->thread->tid == options->tid))
			return 0;
	}
}
