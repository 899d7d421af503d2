// SPDX-License-Identifier: GPL-2.0-only
/* Reads the windows of a capture, each trimmed to exactly what it is about. */
#include "decode/pipeline.h"
#include "flow/condense.h"
#include "flow/edges.h"
#include "flow/fibers.h"
#include "flow/flow.h"
#include "flow/frames.h"
#include "flow/probe_filter.h"
#include "flow/request.h"
#include "flow/run.h"
#include "flow/sampled.h"
#include "flow/watched.h"

#define SHARED_NAMES 16

struct walk {
	struct run *run;
	bool kernel, sampled, shows_probes;
	bool is_in_probe; /* the last step began one */
	window_vec parts; /* that hold the trace of the windows being read */
	struct decoder_input input;
	struct pipeline *pipeline;
	struct chunk *chunk;
	size_t steps_read, stretches_read; /* of the chunk */

	const struct trace_window *window;
	u64 end_ns;
	struct probe_filter filter;
	step_vec edge;
	struct stack stack;
	struct node_log log;
	bool condenses; /* this window */
	struct condenser condenser;
	struct request_follower request;
	struct parking parking;
	struct sample_follower samples;
	const char *names[SHARED_NAMES];
};

static void walk_fini(struct walk *walk)
{
	if (walk->pipeline)
		pipeline_free(walk->pipeline);
	stack_fini(&walk->stack);
	node_log_fini(&walk->log);
	condenser_fini(&walk->condenser);
	parking_fini(&walk->parking);
	sample_follower_fini(&walk->samples);
	vec_fini(&walk->edge);
	vec_fini(&walk->parts);
	vec_fini(&walk->request.calls);
}

static void open_window(struct walk *walk, const struct trace_window *window)
{
	const struct note_window *note = &window->note;
	const struct function *function = NULL;
	struct trace_caller caller = { 0 };

	walk->window = window;
	walk->is_in_probe = false;
	walk->end_ns = note_window_trace_end_ns(note);
	parking_fini(&walk->parking);
	stack_restart(&walk->stack, window->thread, note->start_ns);
	if (note->start <= START_KERNEL_PROBE) {
		function =
			space_function_at(window->thread->space, note->start_ns, note->probe_vaddr);
		if (note->start == START_USER_CALL)
			trace_window_callers(window, &caller, 1);
		stack_enter(&walk->stack, function, note->start <= START_KERNEL_CALL,
			    caller.return_vaddr);
		walk->stack.may_unwind = note->end == END_UNWOUND;
		walk->stack.probe_vaddr =
			is_kernel_vaddr(note->probe_vaddr) ? 0 : note_window_trap_vaddr(note);
		walk->stack.omits_return = note->flags & WINDOW_PAST_RETURN;
	}
	probe_filter_init(&walk->filter, window, walk->kernel, walk->stack.top->function);
}

/* A probe's trap ends the trace by itself. Other ends are noticed late, and only time tells. */
static bool ends_by_time(const struct note_window *note)
{
	return note->traced_ns || note->end == END_TIMEOUT || note->end == END_DETACH ||
	       note->start == START_LOOK_BACK || (note->flags & WINDOW_CUT);
}

/* As stack_feed(), with a node for the time of each probe. */
static size_t feed_with_probes(struct walk *walk, struct step *steps, size_t len)
{
	size_t fed = 0;

	for (size_t i = 0; i < len; i++) {
		if ((steps[i].flags & STEP_AFTER_PROBE) ||
		    (walk->is_in_probe && steps[i].kind == STEP_BEGIN)) {
			fed += run_feed(walk->run, &walk->stack, steps + fed, i - fed);
			if (walk->stack.ended)
				return fed;
			stack_add_probe(&walk->stack, steps[i].time_ns);
		}
		if (steps[i].kind != STEP_EVENT)
			walk->is_in_probe =
				steps[i].kind == STEP_END && (steps[i].flags & STEP_PROBE);
	}
	return fed + run_feed(walk->run, &walk->stack, steps + fed, len - fed);
}

static int feed(struct walk *walk, s32 cpu, struct step *steps, size_t len)
{
	const struct trace_window *window = walk->window;
	struct run *run = walk->run;

	len = walk->shows_probes ? feed_with_probes(walk, steps, len) :
				   run_feed(run, &walk->stack, steps, len);
	if (walk->condenses)
		condenser_tend(&walk->condenser, &walk->stack);
	if (!len || !run->visit_steps)
		return 0;
	if (walk->stack.ended && walk->stack.omits_return)
		edge_drop_return(steps, len);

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

static int follow(struct walk *walk, s32 cpu, struct step *steps, size_t len)
{
	const struct trace_window *window = walk->window;

	if (window->note.start == START_LOOK_BACK) {
		size_t early = steps_before(steps, len, window->note.start_ns);

		/* A gap has no time of its own when nothing comes before it. */
		early -= early && steps[early - 1].kind == STEP_GAP && !steps[early - 1].time_ns;
		steps += early;
		len -= early;
	}
	len = probe_filter_apply(&walk->filter, &steps, len);

	size_t timely = steps_before(steps, len, walk->end_ns + 1);

	if (ends_by_time(&window->note))
		len = timely;
	for (size_t i = timely; i < len; i++)
		steps[i].time_ns = walk->end_ns;
	return feed(walk, cpu, steps, len);
}

static int follow_edge(struct walk *walk, size_t stretch,
		       int (*add)(const struct trace_window *window, bool detailed,
				  step_vec *steps))
{
	const struct trace_window *window = walk->window;
	s32 cpu = stretch < window->stretches_len ? (s32)window->stretches[stretch].note.cpu : -1;

	walk->edge.len = 0;
	return add(window, walk->run->detailed, &walk->edge) ?:
		       feed(walk, cpu, walk->edge.at, walk->edge.len);
}

static int read_stretch(struct walk *walk, const struct note_stretch *note)
{
	for (;;) {
		struct chunk *chunk = walk->chunk;

		if (chunk) {
			bool ends = walk->stretches_read < chunk->stretch_ends.len;
			size_t first = walk->steps_read;

			walk->steps_read = ends ? chunk->stretch_ends.at[walk->stretches_read++] :
						  chunk->steps.len;

			int err = first == walk->steps_read ?
					  0 :
					  follow(walk, note->cpu, chunk->steps.at + first,
						 walk->steps_read - first);
			if (err || ends)
				return err;
		}

		int err = pipeline_next(walk->pipeline, 0, &walk->chunk);
		if (err || !walk->chunk)
			return err;

		walk->steps_read = walk->stretches_read = 0;
	}
}

/* Says that the time up to @until_ns is ours, if a probe is under way. */
static void pass_probe(struct walk *walk, u64 until_ns)
{
	if (walk->shows_probes &&
	    (walk->stack.ended || walk->is_in_probe || walk->filter.now.state))
		stack_add_probe(&walk->stack, until_ns);
}

static void wait_after(struct walk *walk, size_t index)
{
	const struct trace_window *window = walk->window;
	const struct note_stretch *note = &window->stretches[index].note;
	u64 back_ns = index + 1 < window->stretches_len ?
			      window->stretches[index + 1].note.start_ns :
			      walk->end_ns;

	if (!(note->flags & STRETCH_LEFT_CPU) || walk->stack.ended || note->end_ns > walk->end_ns)
		return;
	pass_probe(walk, note->end_ns);
	if (note->flags & STRETCH_PARKED)
		stack_park(&walk->stack, note->end_ns, MIN(back_ns, walk->end_ns));
	else
		stack_wait(&walk->stack, note->end_ns, MIN(back_ns, walk->end_ns),
			   MAX(note->syscall, -1), note->flags & STRETCH_PREEMPTED);
	stack_name_waker(&walk->stack, window->stretches[index].waker);
}

/* Sorting 100,000 windows by name would otherwise read the file for each comparison. */
static const char *share_name(struct walk *walk, const char *name)
{
	for (size_t i = 0; i < SHARED_NAMES; i++) {
		walk->names[i] = walk->names[i] ?: name;
		if (!strcmp(walk->names[i], name))
			return walk->names[i];
	}
	return name;
}

/* The trace knows better than the probes how and when a call ended: they may have missed it. */
static struct window_profile close_window(struct walk *walk)
{
	const struct note_window *note = &walk->window->note;
	struct stack *stack = &walk->stack;
	enum window_end end = stack->ended ? stack->end : note->end;
	bool is_unsure = note->flags & WINDOW_UNSURE_END;

	if (!stack->ended || (end == END_RETURN && note->end == END_RETURN && !is_unsure)) {
		if (!ends_by_time(note))
			pass_probe(walk, walk->end_ns);
		stack->now_ns = walk->end_ns;
	}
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
	return (struct window_profile){ walk->window,
					note->start_ns,
					stack->now_ns,
					stack->insns,
					stack->gaps,
					end,
					is_unsure && !stack->ended };
}

static void mark_unverified(struct node *nodes, size_t len)
{
	for (struct node *node = nodes; node < nodes + len; node++)
		if (node->kind == NODE_CALL && node->function->is_generated)
			node->flags |= NODE_UNVERIFIED;
}

static int deliver(struct walk *walk, struct window_profile *result)
{
	const struct trace_window *window = result->window;
	struct run *run = walk->run;

	if (run->profile) {
		result->name = share_name(walk, window->name);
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
			     .sampled = walk->sampled,
			     .insns = result->insns,
			     .gaps = result->gaps,
			     .resolution_ns = run->trace->resolution_ns,
			     .calls = walk->request.calls.at,
			     .calls_len = walk->request.calls.len };

	tree.is_condensed = walk->condenses && condenser_finish(&walk->condenser, &walk->stack);

	int err = walk->stack.err ?: node_log_finish(&walk->log, &tree);

	if (!err && (window->note.flags & WINDOW_UNVERIFIED))
		mark_unverified((struct node *)tree.nodes, tree.nodes_len);
	if (!err && !walk->sampled)
		err = watched_mark_nodes(&tree);
	err = err ?: run->visit_tree(run->context, &tree);
	node_log_clear(&walk->log);
	return err;
}

static int read_traced(struct walk *walk, const struct trace_window *window,
		       struct window_profile *result)
{
	int err = 0;

	open_window(walk, window);
	if (window->note.flags & WINDOW_DAMAGED) {
		/* Nothing says where the loss was. The gap comes first, and takes no time. */
		struct step gap = { .kind = STEP_GAP,
				    .detail = GAP_LOST,
				    .time_ns = window->note.start_ns };
		struct probe_filter filter = walk->filter;

		err = follow(walk, -1, &gap, 1);
		if (walk->stack.top->kind == NODE_GAP)
			frames_close_above(&walk->stack, walk->stack.top - 1, 0);
		walk->filter = filter;
	}
	if (!err && window->note.lead_size && window->note.start != START_LOOK_BACK)
		err = follow_edge(walk, 0, edge_add_lead);
	for (size_t i = 0; !err && i < window->stretches_len; i++) {
		if (i)
			probe_filter_break(&walk->filter);
		err = read_stretch(walk, &window->stretches[i].note);
		wait_after(walk, i);
	}
	/* Unless the end of the trace is missing. */
	if (!err && window->note.exit_vaddr && window->note.exit_vaddr == walk->stack.probe_vaddr)
		err = follow_edge(walk, window->stretches_len - 1, edge_add_tail);
	*result = close_window(walk);
	return err ?: walk->stack.err;
}

static int read_sampled(struct walk *walk, const struct trace_window *window,
			struct window_profile *result)
{
	const struct note_window *note = &window->note;
	int err = sample_follower_run(&walk->samples, window);

	walk->run->trace_bytes += window->bytes;
	*result = (struct window_profile){ window,
					   note->start_ns,
					   note->end_ns,
					   walk->stack.insns,
					   walk->stack.gaps,
					   note->end,
					   note->flags & WINDOW_UNSURE_END };
	return err;
}

static int read_part(void *context, const struct trace_window *window,
		     struct window_profile *result)
{
	struct walk *walk = context;

	return (walk->sampled ? read_sampled : read_traced)(walk, window, result);
}

static int read_window(struct walk *walk, const struct trace_window *window)
{
	struct window_profile result;

	walk->request.calls.len = 0;
	/* Condensing loses the places and times by which a request's or watched calls are found. */
	walk->condenses = walk->run->visit_tree && walk->run->options->condenses &&
			  !walk->sampled && window->note.start != START_REQUEST &&
			  !window->watched_len;

	int err = window->note.start == START_REQUEST ?
			  request_follow(&walk->request, window, &result) :
			  read_part(walk, window, &result);

	return err ?: deliver(walk, &result);
}

static int prepare_samples(struct walk *walk)
{
	const struct run *run = walk->run;
	bool adds_up = run->options->adds_up;
	int err = 0;

	walk->samples.stack = &walk->stack;
	walk->samples.path.shape = &run->options->shape;
	walk->samples.path.shows_probes = walk->shows_probes;
	walk->samples.period_ns = run->trace->period_ns;
	for (size_t i = 0; !err && adds_up && i < walk->parts.len; i++)
		err = sample_follower_pool(&walk->samples, walk->parts.at[i]);
	return err;
}

static int list_parts(struct walk *walk, const window_vec *windows)
{
	walk->parts.len = 0;
	vec_for_each(window, windows) {
		size_t len;
		const struct trace_window *parts = window_parts(*window, &len);

		for (size_t i = 0; i < len; i++)
			if (vec_push(&walk->parts, &parts[i]))
				return -ENOMEM;
	}
	return 0;
}

static int prepare_trace(struct walk *walk)
{
	struct decoding decoding = run_decoding(walk->run);

	if (walk->pipeline && walk->run->options->jobs != 1)
		pipeline_free(TAKE(walk->pipeline));
	walk->chunk = NULL;
	walk->input =
		(struct decoder_input){ .windows = walk->parts.at, .windows_len = walk->parts.len };
	if (!walk->pipeline)
		return pipeline_new(&decoding, walk->run->options, &walk->input, 1,
				    &walk->pipeline);
	pipeline_restart(walk->pipeline);
	return 0;
}

static int read_windows(struct walk *walk, const window_vec *windows)
{
	int err = list_parts(walk, windows) ?:
					      (walk->sampled ? prepare_samples : prepare_trace)(walk);

	for (size_t i = 0; !err && i < windows->len; i++)
		err = read_window(walk, windows->at[i]);
	/* Read to the end: only then have the workers let go of `parts`. */
	while (!err && !walk->sampled && !(err = pipeline_next(walk->pipeline, 0, &walk->chunk)) &&
	       walk->chunk)
		;
	if (!err && !walk->sampled)
		walk->run->trace_bytes += pipeline_bytes_read(walk->pipeline);
	return err;
}

int run_windows(struct run *run)
{
	const struct trace *trace = run->trace;
	SCOPED(walk_fini)
	struct walk walk = {
		.run = run,
		.kernel = trace->kernel,
		.sampled = trace->format == TRACE_SAMPLES,
		.shows_probes = run->visit_tree && run->options->shape.drops_probes,
		.stack = { .tallies = run->visit_tree ? NULL : &run->tallies,
			   .log = run->visit_tree ? &walk.log : NULL,
			   .parking = &walk.parking,
			   .in_window = true },
		.condenser.has_inlines = run->places,
		.request = { &walk.stack, read_part, &walk },
	};

	int err = stack_init(&walk.stack);

	for (window_vec windows; !err && run->next_windows(run->supply, &windows);)
		err = read_windows(&walk, &windows);
	return err;
}
