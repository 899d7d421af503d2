// SPDX-License-Identifier: GPL-2.0-only
/* Reads the sideband, and plays it. */
#include "threads/sideband.h"

/* Returns false if the record is too short, or is not about a thread. */
static bool read_event(const struct perf_record *record, struct sideband_event *event)
{
	struct perf_event_header header;
	struct reader body = perf_record_read(record, &header, sizeof(header));

	switch (header.type) {
	case PERF_RECORD_COMM:
	case PERF_RECORD_ITRACE_START:
		event->pid = reader_u32(&body);
		event->tid = reader_u32(&body);
		if (header.type == PERF_RECORD_COMM)
			strncpy(event->comm, reader_string(&body), sizeof(event->comm) - 1);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		event->pid = reader_u32(&body);
		event->other.pid = reader_u32(&body);
		event->tid = reader_u32(&body);
		event->other.tid = reader_u32(&body);
		break;
	case PERF_RECORD_SWITCH_CPU_WIDE:
		event->other.pid = reader_u32(&body);
		event->other.tid = reader_u32(&body);
		break;
	case PERF_RECORD_SWITCH:
		break;
	default:
		return false;
	}
	return !body.failed;
}

int sideband_add(sideband_vec *sideband, const struct perf_record *record,
		 const struct perf_sample *sample)
{
	struct sideband_event event = {
		.time_ns = sample->time_ns,
		.order = sideband->len,
		.type = record->header.type,
		.misc = record->header.misc,
		.pid = sample->pid,
		.tid = sample->tid,
		.cpu = sample->cpu,
	};

	return read_event(record, &event) ? vec_push(sideband, event) : 0;
}

static int compare_events(const void *left, const void *right)
{
	const struct sideband_event *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}

static int add_event(struct threads *threads, struct trace_thread *thread,
		     const struct sideband_event *event, enum thread_event_kind kind)
{
	thread_event_vec *on_cpu = table_get(&threads->cpus, (u32)event->cpu);
	struct thread_event added = { event->time_ns, thread, event->cpu, kind };
	bool is_switch = kind == THREAD_SWITCH_IN || kind == THREAD_SWITCH_OUT;

	added.preempted =
		kind == THREAD_SWITCH_OUT && event->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	if (on_cpu && (is_switch || kind == THREAD_TRACE_START) && thread_events_add(on_cpu, added))
		return -ENOMEM;
	if (kind == THREAD_TRACE_START || thread->tid == -1)
		return 0;
	return thread_events_add(&thread->events, added);
}

/* A thread that has been reaped has no ids when it leaves the CPU for the last time. */
static struct trace_thread *leaving_thread(struct threads *threads, struct trace_thread *thread,
					   s32 cpu)
{
	const thread_event_vec *on_cpu = table_get(&threads->cpus, (u32)cpu);

	if (thread->tid != -1 || !on_cpu || !on_cpu->len)
		return thread;

	const struct thread_event *last = &on_cpu->at[on_cpu->len - 1];
	return last->kind == THREAD_SWITCH_OUT ? thread : (struct trace_thread *)last->thread;
}

static int apply_fork(struct threads *threads, const struct sideband_event *event)
{
	struct trace_thread *parent =
		thread_get(threads, event->other.pid, event->other.tid, event->time_ns);

	if (!parent || !thread_fork(threads, parent, event->pid, event->tid, event->time_ns,
				    !(event->misc & PERF_RECORD_MISC_FORK_EXEC)))
		return -ENOMEM;
	return 0;
}

static int apply_event(struct threads *threads, const struct sideband_event *event, bool timeless)
{
	if (event->type == PERF_RECORD_FORK)
		return apply_fork(threads, event);

	struct trace_thread *thread = thread_get(threads, event->pid, event->tid, event->time_ns);
	if (!thread)
		return -ENOMEM;

	switch (event->type) {
	case PERF_RECORD_COMM:
		if (event->tid != -1 && thread_rename(thread, event->time_ns, event->comm))
			return -ENOMEM;
		if (!(event->misc & PERF_RECORD_MISC_COMM_EXEC))
			return 0;
		thread->exited = false; /* a thread that execs takes over its leader's id */
		return add_event(threads, thread, event, THREAD_EXEC);
	case PERF_RECORD_EXIT:
		thread->exited = true;
		return add_event(threads, thread, event, THREAD_EXIT);
	case PERF_RECORD_ITRACE_START:
		return add_event(threads, thread, event, THREAD_TRACE_START);
	default:
		/* Without times, a switch cannot be placed in the trace. */
		if (timeless)
			return 0;
		if (event->misc & PERF_RECORD_MISC_SWITCH_OUT)
			return add_event(threads, leaving_thread(threads, thread, event->cpu),
					 event, THREAD_SWITCH_OUT);
		return add_event(threads, thread, event, THREAD_SWITCH_IN);
	}
}

int sideband_apply(sideband_vec *sideband, struct threads *threads, bool timeless)
{
	int err = 0;

	if (sideband->len)
		qsort(sideband->at, sideband->len, sizeof(*sideband->at), compare_events);
	vec_for_each(event, sideband) {
		event->time_ns *= !timeless;
		err = err ?: apply_event(threads, event, timeless);
	}
	vec_fini(sideband);
	return err;
}
