/* SPDX-License-Identifier: GPL-2.0-only */
/* The threads of a trace: which one had an id, a name or a CPU at each time. */
#pragma once

#include "space/space.h"

struct thread_name {
	u64 time_ns;
	char comm[16];
};

enum thread_event_kind {
	THREAD_SWITCH_IN,
	THREAD_SWITCH_OUT,
	THREAD_TRACE_START,
	THREAD_EXEC,
	THREAD_EXIT
};

struct thread_event {
	u64 time_ns;
	const struct trace_thread *thread;
	s32 cpu; /* or -1 */
	u8 kind;
	bool preempted; /* a switch out of a thread that could have run on */
};

typedef VEC(struct thread_event) thread_event_vec;

/* A reused thread id makes a new thread. */
struct trace_thread {
	u32 index; /* in threads.all */
	s32 pid, tid; /* -1 if unknown */
	const struct trace_thread *parent; /* that forked or cloned it, or NULL */
	u64 start_ns; /* of that fork, or 0 */
	thread_event_vec events; /* by time: its switches, execs and exit */
	VEC(struct thread_name) names; /* by time: use thread_comm() */
	struct space *space; /* of its process */
	struct trace_thread *previous; /* that had its id, or NULL */
	bool exited;
};

/* Set `spaces`, and zero the rest. */
struct threads {
	struct spaces *spaces;
	bool forks_are_made_up; /* a fork of a thread that is known already is no new thread */
	VEC(struct trace_thread *) all; /* the first is the unknown thread, with ids of -1 */
	struct table by_id; /* the latest of each */
	struct table cpus; /* by number: a thread_event_vec of its switches and trace starts */
};

/* For loaders. These return 0 or -ENOMEM, or NULL when out of memory. */

/* The thread that had this id at @time_ns; made if there is none. @pid may be -1. */
struct trace_thread *thread_get(struct threads *threads, s32 pid, s32 tid, u64 time_ns);
/* The address space of the process that had this id at @time_ns; made if there is none. */
struct space *process_space(struct threads *threads, s32 pid, u64 time_ns);
/* Makes the thread that @parent forked or cloned at @time_ns. */
struct trace_thread *thread_fork(struct threads *threads, struct trace_thread *parent, s32 pid,
				 s32 tid, u64 time_ns, bool inherits_code);
int thread_rename(struct trace_thread *thread, u64 time_ns, const char *comm);
/* Starts to keep the events of @cpu, and returns them. */
thread_event_vec *threads_watch_cpu(struct threads *threads, s32 cpu);
/* Inserts @event by its time. */
int thread_events_add(thread_event_vec *events, struct thread_event event);
void threads_fini(struct threads *threads);

/* The name of @thread at @time_ns, or "". */
const char *thread_comm(const struct trace_thread *thread, u64 time_ns);
/*
 * The thread that ran at @time_ns, by a CPU's @events, of which there is at least one. The time
 * between two threads goes to the one that comes in. Lowers *@until_ns to when that may change.
 */
const struct trace_thread *thread_on_cpu(const thread_event_vec *events, u64 time_ns,
					 u64 *until_ns);
/* Whether @time_ns lies after one thread's switch out, or before any event, and before the next. */
bool cpu_is_switching(const thread_event_vec *events, u64 time_ns);
