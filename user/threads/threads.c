// SPDX-License-Identifier: GPL-2.0-only
/* Threads and processes: which one had an id, a name or a CPU at some time. */
#include "threads/threads.h"

/* Sideband is nearly in order, so a thread id is looked for among its latest few owners. */
#define REUSES_MAX 1024

/* A thread that leads its process, or whose process is not known, gets a new one. */
static struct trace_thread *thread_new(struct threads *threads, s32 pid, s32 tid, u64 time_ns)
{
	bool joins = pid != tid && pid != -1;
	struct space *space =
		joins ? process_space(threads, pid, time_ns) : space_new(threads->spaces, pid);
	struct trace_thread *thread = space ? calloc(1, sizeof(*thread)) : NULL;

	if (!thread || vec_push(&threads->all, thread)) {
		free(thread);
		return NULL;
	}
	*thread = (struct trace_thread){ threads->all.len - 1, pid, tid, .space = space };
	thread->previous = table_get(&threads->by_id, (u32)tid);
	if (table_put(&threads->by_id, (u32)tid, thread) ||
	    (!tid && thread_rename(thread, 0, "swapper")))
		return NULL;
	return thread;
}

static struct trace_thread *thread_find(const struct threads *threads, s32 tid, u64 time_ns)
{
	struct trace_thread *thread = table_get(&threads->by_id, (u32)tid);

	for (int i = 0; thread && thread->previous && i < REUSES_MAX; i++) {
		if (thread->start_ns <= time_ns)
			break;
		thread = thread->previous;
	}
	return thread;
}

/* For a thread that was first seen without its process id. */
static int join_process(struct threads *threads, struct trace_thread *thread, s32 pid, u64 time_ns)
{
	thread->pid = pid;
	if (pid == thread->tid) {
		thread->space->pid = pid;
		return 0;
	}

	struct space *space = process_space(threads, pid, time_ns);
	if (!space)
		return -ENOMEM;
	thread->space = space;
	return 0;
}

struct trace_thread *thread_get(struct threads *threads, s32 pid, s32 tid, u64 time_ns)
{
	struct trace_thread *thread = thread_find(threads, tid, time_ns);

	if (!thread)
		return thread_new(threads, tid == -1 ? -1 : pid, tid, time_ns);
	if (tid == -1 || pid == -1 || pid == thread->pid)
		return thread;
	if (thread->pid == -1)
		return join_process(threads, thread, pid, time_ns) ? NULL : thread;

	/* The id has gone to another process, by a fork that is not on record. */
	thread = thread_new(threads, pid, tid, time_ns);
	if (thread)
		thread->start_ns = time_ns;
	return thread;
}

struct space *process_space(struct threads *threads, s32 pid, u64 time_ns)
{
	struct trace_thread *leader = thread_get(threads, pid, pid, time_ns);

	return leader ? leader->space : NULL;
}

struct trace_thread *thread_fork(struct threads *threads, struct trace_thread *parent, s32 pid,
				 s32 tid, u64 time_ns, bool inherits_code)
{
	struct trace_thread *thread = table_get(&threads->by_id, (u32)tid);

	/* A recorder also makes up such records, for threads that it finds running. */
	if (tid == -1 || (thread && !thread->exited && thread->pid == pid &&
			  (!time_ns || threads->forks_are_made_up)))
		return thread;

	thread = thread_new(threads, pid, tid, time_ns);
	if (!thread)
		return NULL;
	thread->parent = parent;
	thread->start_ns = time_ns;
	if (pid == tid && inherits_code) {
		thread->space->parent = parent->space;
		thread->space->start_ns = time_ns;
	}

	const char *comm = thread_comm(parent, time_ns);
	return *comm && thread_rename(thread, time_ns, comm) ? NULL : thread;
}

int thread_rename(struct trace_thread *thread, u64 time_ns, const char *comm)
{
	struct thread_name name = { time_ns };
	__typeof__(thread->names) *names = &thread->names;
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

int thread_events_add(thread_event_vec *events, struct thread_event event)
{
	size_t at = events->len;

	if (vec_push(events, event))
		return -ENOMEM;
	for (; at && events->at[at - 1].time_ns > event.time_ns; at--)
		events->at[at] = events->at[at - 1];
	events->at[at] = event;
	return 0;
}

void threads_fini(struct threads *threads)
{
	size_t cursor = 0;

	vec_for_each(thread, &threads->all) {
		vec_fini(&(*thread)->events);
		vec_fini(&(*thread)->names);
		free(*thread);
	}
	for (thread_event_vec *events; (events = table_next(&threads->cpus, &cursor)); free(events))
		vec_fini(events);
	vec_fini(&threads->all);
	table_fini(&threads->by_id);
	table_fini(&threads->cpus);
}

thread_event_vec *threads_watch_cpu(struct threads *threads, s32 cpu)
{
	AUTO(free) thread_event_vec *events = calloc(1, sizeof(*events));

	return events && !table_put(&threads->cpus, (u32)cpu, events) ? TAKE(events) : NULL;
}

const char *thread_comm(const struct trace_thread *thread, u64 time_ns)
{
	size_t count = vec_partition(&thread->names, name, name->time_ns <= time_ns);

	return thread->names.len ? thread->names.at[count ? count - 1 : 0].comm : "";
}

const struct trace_thread *thread_on_cpu(const thread_event_vec *events, u64 time_ns, u64 *until_ns)
{
	size_t next = vec_partition(events, event, event->time_ns <= time_ns);
	const struct thread_event *event = &events->at[next ? next - 1 : 0];
	/*
	 * The event after a switch out names the thread that came in, even if its switch was lost.
	 */
	if (next && next < events->len && event->kind == THREAD_SWITCH_OUT)
		event++;
	if (next < events->len)
		*until_ns = MIN(*until_ns, events->at[next].time_ns);
	return event->thread;
}

bool cpu_is_switching(const thread_event_vec *events, u64 time_ns)
{
	size_t next = vec_partition(events, event, event->time_ns <= time_ns);

	return !next || (next < events->len && events->at[next - 1].kind == THREAD_SWITCH_OUT);
}
