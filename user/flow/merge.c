// SPDX-License-Identifier: GPL-2.0-only
/* Takes steps from the stream that is furthest behind, and splits them between threads. */
#include "flow/merge.h"

#include "flow/frames.h"
#include "flow/pipeline.h"

/* How long the trace may go on after the sideband's switch without showing one. */
#define SWITCH_PATIENCE_NS 10000000

struct cursor {
	const struct trace_stream *stream;
	struct chunk *chunk;
	struct step *steps; /* those of the chunk that are left */
	size_t len;
	bool done;
	u64 last_ns;
	const struct trace_thread *thread;
	u64 until_ns;
};

struct merge {
	const struct run *run;
	bool kernel;
	struct pipeline *pipeline;
	struct route *routes;
	struct cursor *cursors, *current;
	size_t len;
};

static bool is_stream_selected(const struct flow_options *options,
			       const struct trace_stream *stream)
{
	return !options->has_tid || !stream->thread || (u32)stream->thread->tid == options->tid;
}

int merge_new(const struct run *run, struct merge **out)
{
	const struct trace_info *info = trace_info(run->trace);
	const struct flow_options *options = run->options;
	AUTO(merge_free) struct merge *merge = calloc(1, sizeof(*merge));
	if (!merge)
		return -ENOMEM;

	merge->run = run;
	merge->kernel = info->kernel && !info->timeless;
	merge->routes = calloc(info->streams.len + 1, sizeof(*merge->routes));
	merge->cursors = calloc(info->streams.len + 1, sizeof(*merge->cursors));
	if (!merge->routes || !merge->cursors)
		return -ENOMEM;

	vec_for_each(stream, &info->streams) {
		if (!is_stream_selected(options, stream))
			continue;
		merge->routes[merge->len].stream = stream;
		if (options->from_ns && run->resolution_ns)
			merge->routes[merge->len].start = route_locate(
				stream, trace_seek(run->trace, stream, options->from_ns));
		merge->cursors[merge->len++].stream = stream;
	}

	struct unit_options decoding = run_decoding(run);
	int err = pipeline_new(&decoding, options, merge->routes, merge->len, &merge->pipeline);
	if (!err)
		*out = TAKE(merge);
	return err;
}

void merge_free(struct merge *merge)
{
	if (merge->pipeline)
		pipeline_free(merge->pipeline);
	free(merge->routes);
	free(merge->cursors);
	free(merge);
}

u64 merge_bytes_read(const struct merge *merge)
{
	return pipeline_bytes_read(merge->pipeline);
}

/* Keeps times from falling between chunks. Without a clock, instructions stand in for them. */
static void settle_times(const struct merge *merge, struct cursor *cursor)
{
	struct step *steps = cursor->steps;

	if (merge->run->resolution_ns) {
		for (size_t i = 0; i < cursor->len && steps[i].time_ns < cursor->last_ns; i++)
			steps[i].time_ns = cursor->last_ns;
	} else if (!merge->run->visit_steps) {
		for (size_t i = 0; i < cursor->len; i++)
			steps[i].time_ns = cursor->last_ns += steps[i].insns;
	}
	if (cursor->len)
		cursor->last_ns = steps[cursor->len - 1].time_ns;
}

/* Makes sure that @cursor has steps within the selected time, unless it is done. */
static int fill(struct merge *merge, struct cursor *cursor)
{
	const struct flow_options *options = merge->run->options;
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
	struct trace *trace = merge->run->trace;
	bool timeless = trace_info(trace)->timeless;

	cursor->thread =
		trace_thread_at(trace, cursor->stream, timeless ? 0 : time_ns, &cursor->until_ns);
	if (timeless || cursor->until_ns <= time_ns)
		cursor->until_ns = UINT64_MAX;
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
	u64 lag_ns = 2 * merge->run->resolution_ns;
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
		if (later.thread == cursor->thread) {
			*cursor = later;
		} else if (shows_new_thread(step) ||
			   step->time_ns - cursor->until_ns > SWITCH_PATIENCE_NS) {
			*cursor = later;
			return i;
		}
	}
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
	*turn = (struct turn){ cursor->stream, cursor->thread, cursor->steps, cursor->len };
	if (merge->run->visit_steps && other_ns != UINT64_MAX)
		turn->len = steps_before(turn->steps, turn->len, other_ns + 1);
	if (merge->kernel && !cursor->stream->thread) {
		turn->len = count_kernel_turn(merge, cursor, turn->len);
	} else {
		turn->len = steps_before(turn->steps, turn->len, cursor->until_ns);
		if (turn->len < cursor->len)
			look_up_thread(merge, cursor, cursor->steps[turn->len].time_ns);
	}
	cursor->steps += turn->len;
	cursor->len -= turn->len;
	if (cursor->len || cursor->thread != turn->thread || merge->run->visit_steps)
		merge->current = NULL;
	return 0;
}

int merge_next(struct merge *merge, struct turn *turn)
{
	const struct flow_options *options = merge->run->options;

	for (;;) {
		int err = take_turn(merge, turn);

		if (err || !turn->thread)
			return err;
		if (turn->len && (!options->has_tid || (u32)turn->thread->tid == options->tid))
			return 0;
	}
}
