// SPDX-License-Identifier: GPL-2.0-only
/* Reads the windows of a capture, each trimmed to exactly what it is about. */
#include "flow/fibers.h"
#include "flow/frames.h"
#include "flow/pipeline.h"
#include "flow/run.h"
#include "flow/sampled.h"
#include "flow/veil.h"

#define SHARED_NAMES 16

struct reader {
	struct run *run;
	bool kernel, sampled;
	VEC(const struct trace_window *) selected;
	struct route route;
	struct pipeline *pipeline;
	struct chunk *chunk;
	size_t steps_read, stretches_read; /* of the chunk */

	const struct trace_window *window;
	u64 end_ns;
	struct veil veil;
	struct stack stack;
	struct node_log log;
	struct parking parking;
	struct sample_follower samples;
	const char *names[SHARED_NAMES];
};

static void reader_fini(struct reader *reader)
{
	if (reader->pipeline)
		pipeline_free(reader->pipeline);
	stack_fini(&reader->stack);
	node_log_fini(&reader->log);
	parking_fini(&reader->parking);
	sample_follower_fini(&reader->samples);
	vec_fini(&reader->selected);
}

static bool is_selected(const struct flow_options *options, const struct note_window *note)
{
	return note->number >= options->first_window &&
	       (!options->last_window || note->number <= options->last_window) &&
	       note->end_ns >= options->from_ns &&
	       (!options->to_ns || note->start_ns <= options->to_ns) &&
	       (!options->has_tid || note->tid == options->tid);
}

static void open_window(struct reader *reader, const struct trace_window *window)
{
	const struct note_window *note = &window->note;
	struct trace *trace = reader->run->trace;
	const struct function *function = NULL;
	struct trace_caller caller = { 0 };

	reader->window = window;
	reader->end_ns = note_window_trace_end_ns(note);
	parking_fini(&reader->parking);
	stack_restart(&reader->stack, window->thread, note->start_ns);
	if (note->start <= START_KERNEL_PROBE) {
		function =
			trace_function_at(trace, window->thread, note->start_ns, note->probe_vaddr);
		if (note->start == START_USER_CALL)
			trace_window_callers(trace, window, &caller, 1);
		stack_enter(&reader->stack, function, note->start <= START_KERNEL_CALL,
			    caller.return_vaddr);
		reader->stack.may_unwind = note->end == END_UNWOUND;
		reader->stack.probe_vaddr =
			is_kernel_vaddr(note->probe_vaddr) ? 0 : note->probe_vaddr;
	}
	veil_init(&reader->veil, window, reader->kernel, reader->stack.top->function);
}

/* A probe's trap ends the trace by itself. Other ends are noticed late, and only time tells. */
static bool ends_by_time(const struct note_window *note)
{
	return note->traced_ns || note->end == END_TIMEOUT || note->end == END_DETACH ||
	       note->start == START_LOOK_BACK;
}

static int follow(struct reader *reader, s32 cpu, struct step *steps, size_t len)
{
	const struct trace_window *window = reader->window;
	struct run *run = reader->run;

	if (window->note.start == START_LOOK_BACK) {
		size_t early = steps_before(steps, len, window->note.start_ns);

		/* A gap has no time of its own when nothing comes before it. */
		early -= early && steps[early - 1].kind == STEP_GAP && !steps[early - 1].time_ns;
		steps += early;
		len -= early;
	}
	len = veil_filter(&reader->veil, &steps, len);

	size_t timely = steps_before(steps, len, reader->end_ns + 1);

	if (ends_by_time(&window->note))
		len = timely;
	for (size_t i = timely; i < len; i++)
		steps[i].time_ns = reader->end_ns;
	len = stack_feed(&reader->stack, steps, len);
	if (!len || !run->visit_steps)
		return 0;

	struct step_batch batch = { .window = window,
				    .thread = window->thread,
				    .pid = window->note.pid,
				    .tid = window->note.tid,
				    .cpu = cpu,
				    .comm = window->note.comm,
				    .steps = steps,
				    .len = len };

	return run->visit_steps(run->context, &batch);
}

static int read_stretch(struct reader *reader, const struct note_stretch *note)
{
	for (;;) {
		struct chunk *chunk = reader->chunk;

		if (chunk) {
			bool ends = reader->stretches_read < chunk->stretch_ends.len;
			size_t first = reader->steps_read;

			reader->steps_read =
				ends ? chunk->stretch_ends.at[reader->stretches_read++] :
				       chunk->steps.len;

			int err = first == reader->steps_read ?
					  0 :
					  follow(reader, note->cpu, chunk->steps.at + first,
						 reader->steps_read - first);
			if (err || ends)
				return err;
		}

		int err = pipeline_next(reader->pipeline, 0, &reader->chunk);
		if (err || !reader->chunk)
			return err;

		reader->steps_read = reader->stretches_read = 0;
	}
}

static void wait_after(struct reader *reader, size_t index)
{
	const struct trace_window *window = reader->window;
	const struct note_stretch *note = &window->stretches[index].note;
	u64 back_ns = index + 1 < window->stretches_len ?
			      window->stretches[index + 1].note.start_ns :
			      reader->end_ns;

	if (!(note->flags & STRETCH_LEFT_CPU) || reader->stack.ended ||
	    note->end_ns > reader->end_ns)
		return;
	if (note->flags & STRETCH_PARKED)
		stack_park(&reader->stack, note->end_ns, MIN(back_ns, reader->end_ns));
	else
		stack_wait(&reader->stack, note->end_ns, MIN(back_ns, reader->end_ns),
			   MAX(note->syscall, -1), note->flags & STRETCH_PREEMPTED);
}

/* Sorting 100,000 windows by name would otherwise read the file for each comparison. */
static const char *share_name(struct reader *reader, const char *name)
{
	for (size_t i = 0; i < SHARED_NAMES; i++) {
		reader->names[i] = reader->names[i] ?: name;
		if (!strcmp(reader->names[i], name))
			return reader->names[i];
	}
	return name;
}

/* The trace knows better than the probes how and when a call ended: they may have missed it. */
static struct window_profile close_window(struct reader *reader)
{
	const struct note_window *note = &reader->window->note;
	struct stack *stack = &reader->stack;
	enum window_end end = stack->ended ? stack->end : note->end;
	bool is_unsure = note->flags & WINDOW_UNSURE_END;

	if (!stack->ended || (end == END_RETURN && note->end == END_RETURN && !is_unsure))
		stack->now_ns = reader->end_ns;
	if (!stack->ended && note->traced_ns)
		stack_skip_untraced(stack, stack_floor(stack), note->end_ns);
	if (end == END_RETURN && !stack->ended && stack->rooted) {
		/* Whatever is open but for the tail calls was left in a gap. */
		struct frame *last = stack_floor(stack);

		while (last < stack->top && (last[1].traits & FRAME_TAIL))
			last++;
		frames_close_above(stack, last, NODE_UNWOUND);
	}
	stack_close(stack, end == END_RETURN  ? 0 :
			   end == END_UNWOUND ? NODE_UNWOUND :
						NODE_CONTINUES);
	return (struct window_profile){ reader->window,
					note->start_ns,
					stack->now_ns,
					stack->insns,
					stack->gaps,
					end,
					is_unsure && !stack->ended,
					share_name(reader, reader->window->name) };
}

static void mark_unverified(struct node *nodes, size_t len)
{
	for (struct node *node = nodes; node < nodes + len; node++)
		if (node->kind == NODE_CALL && node->function->is_generated)
			node->flags |= NODE_UNVERIFIED;
}

static int deliver(struct reader *reader, const struct window_profile *result)
{
	const struct trace_window *window = reader->window;
	struct run *run = reader->run;

	if (run->profile) {
		run->profile->insns += result->insns;
		run->profile->gaps += result->gaps;
		return vec_push(&run->profile->windows, *result);
	}
	if (!run->visit_tree)
		return 0;

	struct tree tree = { .window = window,
			     .thread = window->thread,
			     .pid = window->note.pid,
			     .tid = window->note.tid,
			     .comm = window->note.comm,
			     .start_ns = result->start_ns,
			     .end_ns = result->end_ns,
			     .end = result->end,
			     .end_is_unsure = result->end_is_unsure,
			     .sampled = reader->sampled,
			     .insns = result->insns,
			     .gaps = result->gaps,
			     .resolution_ns = run->resolution_ns };
	int err = node_log_finish(&reader->log, &tree);

	if (!err && (window->note.flags & WINDOW_UNVERIFIED))
		mark_unverified((struct node *)tree.nodes, tree.nodes_len);
	err = err ?: run->visit_tree(run->context, &tree);
	node_log_clear(&reader->log);
	return err;
}

static int read_window(struct reader *reader, const struct trace_window *window)
{
	int err = 0;

	open_window(reader, window);
	if (window->note.flags & WINDOW_DAMAGED) {
		/* Nothing says where the loss was. The gap comes first, and takes no time. */
		struct step gap = { .kind = STEP_GAP,
				    .detail = GAP_LOST,
				    .time_ns = window->note.start_ns };
		struct veil veil = reader->veil;

		err = follow(reader, -1, &gap, 1);
		frames_close_above(&reader->stack, reader->stack.top - 1, 0);
		reader->veil = veil;
	}
	for (size_t i = 0; !err && i < window->stretches_len; i++) {
		if (i)
			veil_break(&reader->veil);
		err = read_stretch(reader, &window->stretches[i].note);
		wait_after(reader, i);
	}

	struct window_profile result = close_window(reader);

	return err ?: reader->stack.err ?: deliver(reader, &result);
}

static int read_sampled_window(struct reader *reader, const struct trace_window *window)
{
	const struct note_window *note = &window->note;
	struct stack *stack = &reader->stack;
	int err = sample_follower_run(&reader->samples, window);

	reader->window = window;
	if (reader->run->profile)
		reader->run->profile->trace_bytes += window->samples_size;
	return err   ?:
		       deliver(reader,
			       &(struct window_profile){ window, note->start_ns, note->end_ns,
							 stack->insns, stack->gaps, note->end,
							 note->flags & WINDOW_UNSURE_END,
							 share_name(reader, window->name) });
}

static int read_sampled(struct reader *reader)
{
	const struct run *run = reader->run;
	bool adds_up = run->profile || run->options->adds_up;
	int err = 0;

	reader->samples.stack = &reader->stack;
	for (size_t i = 0; !err && adds_up && i < reader->selected.len; i++)
		err = sample_follower_pool(&reader->samples, reader->selected.at[i]);
	for (size_t i = 0; !err && i < reader->selected.len; i++)
		err = read_sampled_window(reader, reader->selected.at[i]);
	return err;
}

static int read_traced(struct reader *reader)
{
	struct run *run = reader->run;
	struct unit_options decoding = run_decoding(run);

	reader->route = (struct route){ .windows = reader->selected.at,
					.windows_len = reader->selected.len };

	int err = pipeline_new(&decoding, run->options, &reader->route, 1, &reader->pipeline);

	for (size_t i = 0; !err && i < reader->selected.len; i++)
		err = read_window(reader, reader->selected.at[i]);
	if (!err && run->profile)
		run->profile->trace_bytes = pipeline_bytes_read(reader->pipeline);
	return err;
}

int run_windows(struct run *run)
{
	const struct trace_info *info = trace_info(run->trace);
	SCOPED(reader_fini)
	struct reader reader = {
		.run = run,
		.kernel = info->kernel,
		.sampled = info->format == TRACE_SAMPLES,
		.stack = { .tallies = run->visit_tree ? NULL : &run->tallies,
			   .log = run->visit_tree ? &reader.log : NULL,
			   .parking = &reader.parking,
			   .trace = run->trace,
			   .in_window = true },
	};

	vec_for_each(window, &info->windows)
		if (is_selected(run->options, &window->note) && vec_push(&reader.selected, window))
			return -ENOMEM;
	return stack_init(&reader.stack) ?: (reader.sampled ? read_sampled : read_traced)(&reader);
}
