// SPDX-License-Identifier: GPL-2.0-only
/* The kernel's records of threads. Each ring has its own, so they are sorted before they count. */
#include "input/state.h"

struct thread_event {
	u64 time_ns;
	u32 order;
	u16 type, misc;
	s32 pid, tid, cpu;
	union {
		struct {
			s32 pid, tid;
		} other; /* the parent, or the other thread of a switch */
		char comm[16];
	};
};

struct sideband {
	VEC(struct thread_event) events;
	struct table streams; /* by CPU */
};

void sideband_free(struct sideband *sideband)
{
	if (!sideband)
		return;
	vec_fini(&sideband->events);
	table_fini(&sideband->streams);
	free(sideband);
}

/* Returns false if the record is too short, or is not about a thread. */
static bool read_event(const struct perf_record *record, struct thread_event *event)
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

int sideband_add(struct trace *trace, const struct perf_record *record,
		 const struct perf_sample *sample)
{
	struct thread_event event = {
		.time_ns = sample->time_ns,
		.type = record->header.type,
		.misc = record->header.misc,
		.pid = sample->pid,
		.tid = sample->tid,
		.cpu = sample->cpu,
	};

	if (!read_event(record, &event))
		return 0;
	if (!trace->sideband && !(trace->sideband = calloc(1, sizeof(*trace->sideband))))
		return -ENOMEM;
	event.order = trace->sideband->events.len;
	return vec_push(&trace->sideband->events, event);
}

static int compare_events(const void *left, const void *right)
{
	const struct thread_event *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}

static int add_mark(struct trace *trace, struct thread *thread, const struct thread_event *event,
		    enum trace_mark_kind kind)
{
	struct trace_stream *stream = table_get(&trace->sideband->streams, (u32)event->cpu);
	struct trace_mark mark = { event->time_ns, &thread->public, event->cpu, kind };
	bool is_switch = kind == MARK_SWITCH_IN || kind == MARK_SWITCH_OUT;

	/* Without times, a switch cannot be placed in the trace. */
	if (is_switch && trace->info.timeless)
		return 0;
	mark.preempted =
		kind == MARK_SWITCH_OUT && event->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	if (stream && (is_switch || kind == MARK_TRACE_START) && marks_add(&stream->marks, mark))
		return -ENOMEM;
	if (kind == MARK_TRACE_START || thread->public.tid == -1)
		return 0;
	return marks_add(&thread->public.marks, mark);
}

/* A thread that has been reaped has no ids when it leaves the CPU for the last time. */
static struct thread *leaving_thread(struct trace *trace, struct thread *thread, s32 cpu)
{
	const struct trace_stream *stream = table_get(&trace->sideband->streams, (u32)cpu);

	if (thread->public.tid != -1 || !stream || !stream->marks.len)
		return thread;

	const struct trace_mark *last = &stream->marks.at[stream->marks.len - 1];
	return last->kind == MARK_SWITCH_OUT ? thread : (struct thread *)last->thread;
}

static int apply_fork(struct trace *trace, const struct thread_event *event)
{
	struct thread *parent =
		thread_get(trace, event->other.pid, event->other.tid, event->time_ns);

	if (!parent || !thread_fork(trace, parent, event->pid, event->tid, event->time_ns,
				    !(event->misc & PERF_RECORD_MISC_FORK_EXEC)))
		return -ENOMEM;
	return 0;
}

static int apply_event(struct trace *trace, const struct thread_event *event)
{
	if (event->type == PERF_RECORD_FORK)
		return apply_fork(trace, event);

	struct thread *thread = thread_get(trace, event->pid, event->tid, event->time_ns);
	if (!thread)
		return -ENOMEM;

	switch (event->type) {
	case PERF_RECORD_COMM:
		if (event->tid != -1 && thread_rename(thread, event->time_ns, event->comm))
			return -ENOMEM;
		if (!(event->misc & PERF_RECORD_MISC_COMM_EXEC))
			return 0;
		thread->exited = false; /* a thread that execs takes over its leader's id */
		return add_mark(trace, thread, event, MARK_EXEC);
	case PERF_RECORD_EXIT:
		thread->exited = true;
		return add_mark(trace, thread, event, MARK_EXIT);
	case PERF_RECORD_ITRACE_START:
		return add_mark(trace, thread, event, MARK_TRACE_START);
	default:
		if (event->misc & PERF_RECORD_MISC_SWITCH_OUT)
			return add_mark(trace, leaving_thread(trace, thread, event->cpu), event,
					MARK_SWITCH_OUT);
		return add_mark(trace, thread, event, MARK_SWITCH_IN);
	}
}

int sideband_apply(struct trace *trace)
{
	struct sideband *sideband = trace->sideband;
	int err = 0;

	if (!sideband)
		return 0;
	vec_for_each(stream, &trace->info.streams)
		if (stream->cpu != -1 && table_put(&sideband->streams, (u32)stream->cpu, stream))
			return -ENOMEM;

	qsort(sideband->events.at, sideband->events.len, sizeof(*sideband->events.at),
	      compare_events);
	for (size_t i = 0; i < sideband->events.len && !err; i++) {
		if (trace->info.timeless)
			sideband->events.at[i].time_ns = 0;
		err = apply_event(trace, &sideband->events.at[i]);
	}
	sideband_free(TAKE(trace->sideband));
	return err;
}
