// SPDX-License-Identifier: GPL-2.0-only
/* Reads a file of perf's: a stack for each thread, and its tree in slices of bounded size. */
#include "decode/merge.h"
#include "flow/fibers.h"
#include "flow/flow.h"
#include "flow/run.h"

#define SLICE_NODES (1 << 16)
/* Of all threads together. */
#define PENDING_NODES_MAX (1 << 19)

struct follower {
	struct walk *walk;
	struct stack stack;
	struct node_log log;
	u64 slice_start_ns, insns_before, gaps_before;
};

struct walk {
	struct run *run;
	struct follower **followers; /* for each thread, then for the idle task of each stream */
	size_t followers_len;
	struct follower **active;
	u64 *frequencies; /* the last of each stream: every fresh decoder reports it again */
	struct parking parking;
	size_t pending_nodes;
};

static void follower_free(struct follower *follower)
{
	stack_fini(&follower->stack);
	node_log_fini(&follower->log);
	free(follower);
}

static void walk_fini(struct walk *walk)
{
	for (size_t i = 0; walk->followers && i < walk->followers_len; i++)
		if (walk->followers[i])
			follower_free(walk->followers[i]);
	free(walk->followers);
	free(walk->frequencies);
	parking_fini(&walk->parking);
}

static struct follower *follower_new(struct walk *walk, const struct turn *turn)
{
	struct follower *follower = calloc(1, sizeof(*follower));
	struct run *run = walk->run;

	if (!follower)
		return NULL;
	follower->walk = walk;
	follower->slice_start_ns = run->trace->resolution_ns ?
					   turn->steps->time_ns :
					   turn->steps->time_ns - turn->steps->insns;
	follower->stack = (struct stack){ .tallies = run->visit_tree ? NULL : &run->tallies,
					  .log = run->visit_tree ? &follower->log : NULL,
					  .parking = &walk->parking };
	if (stack_init(&follower->stack)) {
		free(follower);
		return NULL;
	}
	stack_restart(&follower->stack, turn->thread, follower->slice_start_ns);
	if (walk->run->trace->timeless || turn->thread->tid <= 0)
		follower->stack.next_event = SIZE_MAX;
	return follower;
}

static int visit_slice(void *context)
{
	struct follower *follower = context;
	const struct stack *stack = &follower->stack;
	struct run *run = follower->walk->run;
	struct tree tree = { .thread = stack->thread,
			     .pid = stack->thread->pid,
			     .tid = stack->thread->tid,
			     .comm = thread_comm(
				     stack->thread,
				     follower->walk->run->trace->timeless ? 0 : stack->now_ns),
			     .start_ns = follower->slice_start_ns,
			     .end_ns = stack->now_ns,
			     .insns = stack->insns - follower->insns_before,
			     .gaps = stack->gaps - follower->gaps_before,
			     .resolution_ns = run->trace->resolution_ns };

	follower->slice_start_ns = stack->now_ns;
	follower->insns_before = stack->insns;
	follower->gaps_before = stack->gaps;
	if (!follower->log.len)
		return 0;
	return node_log_finish(&follower->log, &tree) ?: run->visit_tree(run->context, &tree);
}

static int cut_slice(struct follower *follower)
{
	follower->walk->pending_nodes -= follower->log.len;
	return stack_cut(&follower->stack, visit_slice, follower);
}

static int cut_every_slice(struct walk *walk)
{
	for (size_t i = 0; i < walk->followers_len; i++) {
		struct follower *follower = walk->followers[i];
		int err = follower && follower->log.len ? cut_slice(follower) : 0;

		if (err)
			return err;
		if (follower)
			node_log_shrink(&follower->log);
	}
	return 0;
}

/* Ends the thread of the active follower. */
static int retire(struct walk *walk)
{
	struct follower *follower = TAKE(*walk->active);
	struct profile *profile = walk->run->profile;

	walk->active = NULL;
	walk->pending_nodes -= follower->log.len;
	stack_close(&follower->stack, 0);
	if (profile) {
		profile->insns += follower->stack.insns;
		profile->gaps += follower->stack.gaps;
	}

	int err = follower->stack.err ?: profile ? 0 : visit_slice(follower);

	follower_free(follower);
	return err;
}

/* Whether the thread's exit is all that the sideband has left to say of it. */
static bool has_exited(const struct follower *follower, u64 time_ns)
{
	const struct stack *stack = &follower->stack;
	const thread_event_vec *events = &stack->thread->events;

	for (size_t i = stack->next_event; i < events->len; i++)
		if (events->at[i].kind != THREAD_EXIT || events->at[i].time_ns > time_ns)
			return false;
	return stack->next_event < events->len && !follower->walk->run->trace->kernel;
}

static void activate(struct walk *walk, struct follower **slot)
{
	if (walk->active) {
		stack_set_active(&(*walk->active)->stack, false);
		node_log_shrink(&(*walk->active)->log);
	}
	walk->active = slot;
	stack_set_active(&(*slot)->stack, true);
}

static int change_thread(struct walk *walk, struct follower **slot, const struct turn *turn)
{
	if (walk->active && has_exited(*walk->active, turn->steps->time_ns)) {
		int err = retire(walk);
		if (err)
			return err;
	}
	*slot = *slot ?: follower_new(walk, turn);
	if (!*slot)
		return -ENOMEM;
	activate(walk, slot);
	return 0;
}

static int follow(struct walk *walk, const struct turn *turn)
{
	const struct trace *trace = walk->run->trace;
	/* Every CPU has an idle task of the same id, and an unknown thread of its own. */
	size_t index = turn->thread->tid > 0 ?
			       turn->thread->index :
			       trace->threads.all.len + (turn->stream - trace->streams.at);
	struct follower **slot = &walk->followers[index];
	int err = slot == walk->active ? 0 : change_thread(walk, slot, turn);
	if (err)
		return err;

	struct follower *follower = *slot;
	size_t nodes = follower->log.len;

	if (trace->kernel && turn->arrives)
		stack_pass_events(&follower->stack, turn->steps->time_ns);
	run_feed(walk->run, &follower->stack, turn->steps, turn->len);
	walk->pending_nodes += follower->log.len - nodes;
	if (follower->log.len >= SLICE_NODES + stack_depth(&follower->stack))
		return cut_slice(follower);
	return walk->pending_nodes > PENDING_NODES_MAX ? cut_every_slice(walk) :
							 follower->stack.err;
}

/* When @thread next changes its name after @time_ns. */
static u64 renamed_at(const struct trace_thread *thread, u64 time_ns)
{
	vec_for_each(name, &thread->names)
		if (name->time_ns > time_ns)
			return name->time_ns;
	return UINT64_MAX;
}

static int visit_steps(struct walk *walk, const struct turn *turn)
{
	u64 *frequency = &walk->frequencies[turn->stream - walk->run->trace->streams.at];
	struct step *end = turn->steps + turn->len;
	struct step_batch batch = { .thread = turn->thread,
				    .pid = turn->thread->pid,
				    .tid = turn->thread->tid,
				    .cpu = turn->stream->cpu };
	int err = 0;

	for (struct step *step = turn->steps; step < end; step++) {
		if (likely(step->kind != STEP_EVENT) || step->detail != EVENT_FREQUENCY)
			continue;
		if (step->value == *frequency)
			step->kind = STEP_COUNT;
		*frequency = step->value;
	}
	for (batch.steps = turn->steps; !err && batch.steps < end; batch.steps += batch.len) {
		u64 time_ns = walk->run->trace->timeless ? 0 : batch.steps->time_ns;

		batch.comm = thread_comm(turn->thread, time_ns);
		batch.len =
			steps_before(batch.steps, end - batch.steps, time_ns ? renamed_at(turn->thread, time_ns) : UINT64_MAX) ?:
				1;
		err = walk->run->visit_steps(walk->run->context, &batch);
	}
	return err;
}

int run_threads(struct run *run)
{
	struct decoding decoding = run_decoding(run);
	const struct trace *trace = run->trace;
	SCOPED(walk_fini)
	struct walk walk = {
		.run = run,
		.followers_len = trace->threads.all.len + trace->streams.len,
	};
	AUTO(merge_free) struct merge *merge = NULL;

	walk.followers = calloc(walk.followers_len + 1, sizeof(*walk.followers));
	walk.frequencies = calloc(trace->streams.len + 1, sizeof(*walk.frequencies));

	int err = walk.followers && walk.frequencies ? merge_new(&decoding, run->options, &merge) :
						       -ENOMEM;

	for (struct turn turn; !err && !(err = merge_next(merge, &turn)) && turn.len;)
		err = run->visit_steps ? visit_steps(&walk, &turn) : follow(&walk, &turn);
	for (size_t i = 0; !err && i < walk.followers_len; i++) {
		if (walk.followers[i]) {
			activate(&walk, &walk.followers[i]);
			err = retire(&walk);
		}
	}
	if (!err)
		run->trace_bytes = merge_bytes_read(merge);
	return err;
}
