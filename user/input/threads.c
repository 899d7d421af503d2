// SPDX-License-Identifier: GPL-2.0-only
/* Threads and processes: which one had an id, a name or a CPU at some time. */
#include <stdio.h>

#include "input/state.h"

/* Sideband is nearly in order, so a thread id is looked for among its latest few owners. */
#define REUSES_MAX 1024

static struct process *process_new(struct trace *trace, s32 pid)
{
	AUTO(free) struct process *process = calloc(1, sizeof(*process));

	if (!process || vec_push(&trace->processes, process))
		return NULL;
	process->pid = pid;
	return TAKE(process);
}

/* A thread that leads its process, or whose process is not known, gets a new one. */
static struct thread *thread_new(struct trace *trace, s32 pid, s32 tid, u64 time_ns)
{
	bool joins = pid != tid && pid != -1;
	struct process *process =
		joins ? process_get(trace, pid, time_ns) : process_new(trace, pid);
	struct thread *thread = process ? calloc(1, sizeof(*thread)) : NULL;

	if (!thread || vec_push(&trace->info.threads, &thread->public)) {
		free(thread);
		return NULL;
	}
	thread->public = (struct trace_thread){ trace->info.threads.len - 1, pid, tid };
	thread->public.process = process;
	thread->trace = trace;
	thread->code = (struct code_source){ thread_graph_at, thread };
	thread->previous = table_get(&trace->threads_by_id, (u32)tid);
	if (table_put(&trace->threads_by_id, (u32)tid, thread) ||
	    (!tid && thread_rename(thread, 0, "swapper")))
		return NULL;
	return thread;
}

static struct thread *thread_find(const struct trace *trace, s32 tid, u64 time_ns)
{
	struct thread *thread = table_get(&trace->threads_by_id, (u32)tid);

	for (int i = 0; thread && thread->previous && i < REUSES_MAX; i++) {
		if (thread->public.start_ns <= time_ns)
			break;
		thread = thread->previous;
	}
	return thread;
}

/* For a thread that was first seen without its process id. */
static int join_process(struct trace *trace, struct thread *thread, s32 pid, u64 time_ns)
{
	thread->public.pid = pid;
	if (pid == thread->public.tid) {
		thread->public.process->pid = pid;
		return 0;
	}

	struct process *process = process_get(trace, pid, time_ns);
	if (!process)
		return -ENOMEM;
	thread->public.process = process;
	return 0;
}

struct thread *thread_get(struct trace *trace, s32 pid, s32 tid, u64 time_ns)
{
	struct thread *thread = thread_find(trace, tid, time_ns);

	if (!thread)
		return thread_new(trace, tid == -1 ? -1 : pid, tid, time_ns);
	if (tid == -1 || pid == -1 || pid == thread->public.pid)
		return thread;
	if (thread->public.pid == -1)
		return join_process(trace, thread, pid, time_ns) ? NULL : thread;

	/* The id has gone to another process, by a fork that is not on record. */
	thread = thread_new(trace, pid, tid, time_ns);
	if (thread)
		thread->public.start_ns = time_ns;
	return thread;
}

struct process *process_get(struct trace *trace, s32 pid, u64 time_ns)
{
	struct thread *leader = thread_get(trace, pid, pid, time_ns);

	return leader ? leader->public.process : NULL;
}

struct thread *thread_fork(struct trace *trace, struct thread *parent, s32 pid, s32 tid,
			   u64 time_ns, bool inherits_code)
{
	struct thread *thread = table_get(&trace->threads_by_id, (u32)tid);

	/* A recorder also makes up such records, for threads that it finds running. */
	if (tid == -1 || (thread && !thread->exited && thread->public.pid == pid &&
			  (!time_ns || trace->info.capture)))
		return thread;

	thread = thread_new(trace, pid, tid, time_ns);
	if (!thread)
		return NULL;
	thread->public.parent = &parent->public;
	thread->public.start_ns = time_ns;
	if (pid == tid && inherits_code) {
		thread->public.process->parent = parent->public.process;
		thread->public.process->start_ns = time_ns;
	}

	const char *comm = trace_comm(&parent->public, time_ns);
	return *comm && thread_rename(thread, time_ns, comm) ? NULL : thread;
}

int thread_rename(struct thread *thread, u64 time_ns, const char *comm)
{
	struct trace_name name = { time_ns };
	__typeof__(thread->public.names) *names = &thread->public.names;
	size_t at = vec_partition(names, other, other->time_ns <= time_ns);

	memcpy(name.comm, comm, strnlen(comm, sizeof(name.comm) - 1));
	if (at && !strcmp(names->at[at - 1].comm, name.comm))
		return 0;
	if (vec_push(names, name))
		return -ENOMEM;
	memmove(names->at + at + 1, names->at + at, (names->len - 1 - at) * sizeof(name));
	names->at[at] = name;
	return 0;
}

int marks_add(trace_mark_vec *marks, struct trace_mark mark)
{
	size_t at = marks->len;

	if (vec_push(marks, mark))
		return -ENOMEM;
	for (; at && marks->at[at - 1].time_ns > mark.time_ns; at--)
		marks->at[at] = marks->at[at - 1];
	marks->at[at] = mark;
	return 0;
}

void threads_fini(struct trace *trace)
{
	vec_for_each(thread, &trace->info.threads) {
		vec_fini(&(*thread)->marks);
		vec_fini(&(*thread)->names);
		free(*thread);
	}
	vec_for_each(process, &trace->processes) {
		process_fini(*process);
		free(*process);
	}
	vec_fini(&trace->info.threads);
	vec_fini(&trace->processes);
	table_fini(&trace->threads_by_id);
	process_fini(&trace->kernel);
}

const char *trace_comm(const struct trace_thread *thread, u64 time_ns)
{
	size_t count = vec_partition(&thread->names, name, name->time_ns <= time_ns);

	return thread->names.len ? thread->names.at[count ? count - 1 : 0].comm : "";
}

const struct code_source *trace_thread_code(const struct trace_thread *thread)
{
	return &((const struct thread *)thread)->code;
}

const struct trace_thread *trace_thread_at(const struct trace *trace,
					   const struct trace_stream *stream, u64 time_ns,
					   u64 *until_ns)
{
	const trace_mark_vec *marks = &stream->marks;
	size_t next = vec_partition(marks, mark, mark->time_ns <= time_ns);

	*until_ns = UINT64_MAX;
	if (stream->thread || !marks->len)
		return stream->thread ?: trace->info.threads.at[0];

	const struct trace_mark *mark = &marks->at[next ? next - 1 : 0];
	/*
	 * The mark after a switch out names the thread that came in, even if its switch was lost.
	 */
	if (next && next < marks->len && mark->kind == MARK_SWITCH_OUT)
		mark++;
	if (next < marks->len)
		*until_ns = marks->at[next].time_ns;
	return mark->thread;
}
