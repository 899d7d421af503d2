// SPDX-License-Identifier: GPL-2.0-only
/* Reads a file of perf's: a stack for each thread, and its tree in slices of bounded size. */
#include "flow/fibers.h"
#include "flow/merge.h"

#define SLICE_NODES (1 << 16)
/* Of all threads together. */
#define PENDING_NODES_MAX (1 << 19)

struct follower {
	struct reader *reader;
	struct stack stack;
	struct node_log log;
	u64 slice_start_ns, insns_before, gaps_before;
};

struct reader {
	struct run *run;
	const struct trace_info *info;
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

static void reader_fini(struct reader *reader)
{
	for (size_t i = 0; reader->followers && i < reader->followers_len; i++)
		if (reader->followers[i])
			follower_free(reader->followers[i]);
	free(reader->followers);
	free(reader->frequencies);
	parking_fini(&reader->parking);
}

static struct follower *follower_new(struct reader *reader, const struct turn *turn)
{
	struct follower *follower = calloc(1, sizeof(*follower));
	struct run *run = reader->run;

	if (!follower)
		return NULL;
	follower->reader = reader;
	follower->slice_start_ns = run->resolution_ns ? turn->steps->time_ns :
							turn->steps->time_ns - turn->steps->insns;
	follower->stack = (struct stack){ .tallies = run->visit_tree ? NULL : &run->tallies,
					  .log = run->visit_tree ? &follower->log : NULL,
					  .parking = &reader->parking,
					  .trace = run->trace };
	if (stack_init(&follower->stack)) {
		free(follower);
		return NULL;
	}
	stack_restart(&follower->stack, turn->thread, follower->slice_start_ns);
	if (reader->info->timeless || turn->thread->tid <= 0)
		follower->stack.next_mark = SIZE_MAX;
	return follower;
}

static int visit_slice(void *context)
{
	struct follower *follower = context;
	const struct stack *stack = &follower->stack;
	struct run *run = follower->reader->run;
	struct tree tree = { .thread = stack->thread,
			     .pid = stack->thread->pid,
			     .tid = stack->thread->tid,
			     .comm = trace_comm(stack->thread, follower->reader->info->timeless ?
								       0 :
								       stack->now_ns),
			     .start_ns = follower->slice_start_ns,
			     .end_ns = stack->now_ns,
			     .insns = stack->insns - follower->insns_before,
			     .gaps = stack->gaps - follower->gaps_before,
			     .resolution_ns = run->resolution_ns };

	follower->slice_start_ns = stack->now_ns;
	follower->insns_before = stack->insns;
	follower->gaps_before = stack->gaps;
	if (!follower->log.len)
		return 0;
	return node_log_finish(&follower->log, &tree) ?: run->visit_tree(run->context, &tree);
}

static int cut_slice(struct follower *follower)
{
	follower->reader->pending_nodes -= follower->log.len;
	return stack_cut(&follower->stack, visit_slice, follower);
}

static int cut_every_slice(struct reader *reader)
{
	for (size_t i = 0; i < reader->followers_len; i++) {
		struct follower *follower = reader->followers[i];
		int err = follower && follower->log.len ? cut_slice(follower) : 0;

		if (err)
			return err;
		if (follower)
			node_log_shrink(&follower->log);
	}
	return 0;
}

/* Ends the thread of the active follower. */
static int retire(struct reader *reader)
{
	struct follower *follower = TAKE(*reader->active);
	struct profile *profile = reader->run->profile;

	reader->active = NULL;
	reader->pending_nodes -= follower->log.len;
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
	const trace_mark_vec *marks = &stack->thread->marks;

	for (size_t i = stack->next_mark; i < marks->len; i++)
		if (marks->at[i].kind != MARK_EXIT || marks->at[i].time_ns > time_ns)
			return false;
	return stack->next_mark < marks->len && !follower->reader->info->kernel;
}

static void activate(struct reader *reader, struct follower **slot)
{
	if (reader->active) {
		stack_set_active(&(*reader->active)->stack, false);
		node_log_shrink(&(*reader->active)->log);
	}
	reader->active = slot;
	stack_set_active(&(*slot)->stack, true);
}

static int change_thread(struct reader *reader, struct follower **slot, const struct turn *turn)
{
	if (reader->active && has_exited(*reader->active, turn->steps->time_ns)) {
		int err = retire(reader);
		if (err)
			return err;
	}
	*slot = *slot ?: follower_new(reader, turn);
	if (!*slot)
		return -ENOMEM;
	activate(reader, slot);
	return 0;
}

static int follow(struct reader *reader, const struct turn *turn)
{
	const struct trace_info *info = reader->info;
	/* Every CPU has an idle task of the same id, and an unknown thread of its own. */
	size_t index = turn->thread->tid > 0 ?
			       turn->thread->index :
			       info->threads.len + (turn->stream - info->streams.at);
	struct follower **slot = &reader->followers[index];
	int err = slot == reader->active ? 0 : change_thread(reader, slot, turn);
	if (err)
		return err;

	struct follower *follower = *slot;
	size_t nodes = follower->log.len;

	if (info->kernel)
		stack_pass_marks(&follower->stack, turn->steps->time_ns);
	stack_feed(&follower->stack, turn->steps, turn->len);
	reader->pending_nodes += follower->log.len - nodes;
	if (follower->log.len >= SLICE_NODES + stack_depth(&follower->stack))
		return cut_slice(follower);
	return reader->pending_nodes > PENDING_NODES_MAX ? cut_every_slice(reader) :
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

static int visit_steps(struct reader *reader, const struct turn *turn)
{
	u64 *frequency = &reader->frequencies[turn->stream - reader->info->streams.at];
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
		u64 time_ns = reader->info->timeless ? 0 : batch.steps->time_ns;

		batch.comm = trace_comm(turn->thread, time_ns);
		batch.len =
			steps_before(batch.steps, end - batch.steps, time_ns ? renamed_at(turn->thread, time_ns) : UINT64_MAX) ?:
				1;
		err = reader->run->visit_steps(reader->run->context, &batch);
	}
	return err;
}

int run_threads(struct run *run)
{
	const struct trace_info *info = trace_info(run->trace);
	SCOPED(reader_fini)
	struct reader reader = {
		.run = run,
		.info = info,
		.followers_len = info->threads.len + info->streams.len,
	};
	AUTO(merge_free) struct merge *merge = NULL;

	reader.followers = calloc(reader.followers_len + 1, sizeof(*reader.followers));
	reader.frequencies = calloc(info->streams.len + 1, sizeof(*reader.frequencies));

	int err = reader.followers && reader.frequencies ? merge_new(run, &merge) : -ENOMEM;

	for (struct turn turn; !err && !(err = merge_next(merge, &turn)) && turn.len;)
		err = run->visit_steps ? visit_steps(&reader, &turn) : follow(&reader, &turn);
	for (size_t i = 0; !err && i < reader.followers_len; i++) {
		if (reader.followers[i]) {
			activate(&reader, &reader.followers[i]);
			err = retire(&reader);
		}
	}
	if (!err && run->profile)
		run->profile->trace_bytes = merge_bytes_read(merge);
	return err;
}
