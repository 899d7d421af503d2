// SPDX-License-Identifier: GPL-2.0-only
/* Makes a tree of a waker's samples, under either tracer. */
#include "flow/flow.h"
#include "flow/reshape.h"
#include "flow/sampled.h"

/* The least time between a witness's samples. */
#define STORY_PERIOD_NS 1000000

int flow_story(const struct trace_waker *waker, const struct shape *shape,
	       int (*visit)(void *context, const struct tree *tree), void *context)
{
	const struct trace_window *story = &waker->story;

	if (!story->stretches_len)
		return 0;

	SCOPED(node_log_fini) struct node_log log = { 0 };
	SCOPED(stack_fini) struct stack stack = { .log = &log, .in_window = true };
	struct shape hiding = { .hidden = shape->hidden,
				.hidden_len = shape->hidden_len,
				.inlines = shape->inlines };
	SCOPED(sample_follower_fini)
	struct sample_follower follower = { &stack, STORY_PERIOD_NS, { .shape = &hiding } };
	SCOPED(reshaper_fini) struct reshaper reshaper = { &hiding, visit, context };
	int err = stack_init(&stack) ?: sample_follower_run(&follower, story);
	struct tree tree = { story,
			     story->thread,
			     story->note.pid,
			     story->note.tid,
			     story->note.comm,
			     story->note.start_ns,
			     story->note.end_ns,
			     .sampled = true,
			     .samples = stack.insns,
			     .gaps = stack.gaps,
			     .resolution_ns = STORY_PERIOD_NS };

	return err				    ?:
		       node_log_finish(&log, &tree) ?:
		       (hiding.hidden_len ? reshape_tree(&reshaper, &tree) : visit(context, &tree));
}
