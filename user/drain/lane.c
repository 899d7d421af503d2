// SPDX-License-Identifier: GPL-2.0-only
/* Follows one CPU's marks, and has the tracer fill each stretch between two of them. */
#include "drain/lane.h"

/* A look-back frees its history a stretch at a time, so a long stretch is split. */
#define REMEMBERED_SIZE_MAX (64 << 10)
#define BUSY_SHARE 16

/* A mark is the raw data of a sample whose type is TID | TIME | RAW. */
struct mark_sample {
	struct perf_event_header header;
	u32 pid, tid;
	u64 time_ns;
	u32 size;
	u8 bytes[];
};

void lane_fini(struct lane *lane)
{
	stack_ring_fini(&lane->stacks);
	stack_ring_fini(&lane->sightings);
	vec_fini(&lane->stretch.bytes);
}

void lane_before_round(struct lane *lane)
{
	const struct tracer_ops *ops = lane->trace->tracer->ops;

	lane->stacks_head = stack_ring_head(&lane->stacks);
	if (ops->before_round)
		ops->before_round(lane->trace);
}

int lane_begin_round(struct lane *lane)
{
	const struct tracer_ops *ops = lane->trace->tracer->ops;

	ring_refresh(lane->marks);
	return ops->begin_round ?
		       ops->begin_round(lane->trace, ring_next_time(lane->marks) != UINT64_MAX) :
		       0;
}

/* Takes the copied stacks up to the position @end, all of which were sent by @time_ns. */
static int take_stacks(struct lane *lane, u32 end, u64 time_ns)
{
	for (;;) {
		const struct stack_record *record;
		int err = stack_ring_take(&lane->stacks, end, &record);

		if (err || !record)
			return err;
		if (record->kind == STACK_CALLERS)
			err = lane->sink->take_callers(lane->sink->context, record, time_ns);
		else
			err = lane->trace->tracer->ops->take_stack(lane->trace, &lane->stretch,
								   record);
		if (err)
			return err;
	}
}

/* Hands the current stretch over, and starts one for @tid. */
static int next_stretch(struct lane *lane, u32 tid, u64 time_ns)
{
	struct stretch *stretch = &lane->stretch;
	int err = 0;

	stretch->note.size = stretch->bytes.len;
	if (stretch->tid)
		err = lane->sink->take_stretch(lane->sink->context, stretch);
	stretch->tid = tid;
	stretch->note = (struct note_stretch){ time_ns, .cpu = lane->trace->cpu, .syscall = -1 };
	stretch->bytes.len = 0;
	stretch->absence.sighting_ns = 0;
	return err;
}

static int follow_mark(struct lane *lane, const struct mark *mark, u64 time_ns)
{
	struct note_stretch *note = &lane->stretch.note;
	struct cpu_trace *trace = lane->trace;
	u16 run_together = mark->flags & MARK_UNPAUSED ? STRETCH_LOST_AFTER : 0;

	if (mark->type == MARK_STALL) {
		note->flags |= STRETCH_LOST_AFTER;
		trace->stalled = true;
		return 0;
	}
	if (mark->type == MARK_SWITCH && mark->tid == lane->stretch.tid) {
		note->flags |= STRETCH_LEFT_CPU;
		note->flags |= mark->flags & MARK_PREEMPTED ? STRETCH_PREEMPTED : 0;
		note->syscall = mark->syscall == (int16_t)mark->syscall ? mark->syscall : -1;
		lane->stretch.absence = (struct absence){ mark->sighting_ns,
							  time_ns - mark->sighting_ns, mark->tid };
	}
	note->flags |= run_together | (mark->flags & MARK_LOST_SAMPLE ? STRETCH_LOST_AFTER : 0);
	trace->unpaused |= run_together;
	/* A mark that interrupts the writing of another comes first, with the later time. */
	time_ns = MAX(time_ns, note->start_ns);
	/* The tracer ends a stretch early when it has grown too large. */
	note->end_ns = note->end_ns ?: time_ns;

	int err = take_stacks(lane, mark->stacks_end, time_ns);

	if (!err && trace->tracer->ops->end_stretch)
		err = trace->tracer->ops->end_stretch(trace, &lane->stretch, time_ns);
	err = err ?: next_stretch(lane, mark->traced_tid, time_ns);
	note->flags = run_together;
	return err;
}

static int take_mark(struct lane *lane, const struct mark_sample *sample)
{
	struct long_mark mark;

	/* A mark has all the notes that its window's rule reads. */
	memset(&mark, 0, offsetof(struct long_mark, notes));
	memcpy(&mark, sample->bytes, MIN(sample->size, sizeof(mark)));

	int err = mark.head.type >= MARK_ENTER ? 0 : follow_mark(lane, &mark.head, sample->time_ns);

	if (err || mark.head.type == MARK_SWITCH || mark.head.type == MARK_SYNC ||
	    mark.head.type == MARK_STALL)
		return err;
	return lane->sink->take_mark(lane->sink->context, &mark, sample->time_ns);
}

/* The CPU may have passed to any thread since the last mark, so its trace is of no use. */
int lane_take_loss(struct lane *lane, u64 time_ns)
{
	struct stretch *stretch = &lane->stretch;

	stretch->note.flags |= STRETCH_LOST_AFTER;
	stretch->note.end_ns = stretch->note.start_ns;
	stretch->bytes.len = 0;
	lane->trace->lost_marks = true;
	return next_stretch(lane, 0, time_ns);
}

int lane_take_record(struct lane *lane, u64 time_ns, void *spare)
{
	const struct perf_event_header *record = ring_take(lane->marks, spare, RECORD_SIZE_MAX);

	if (record->type == PERF_RECORD_SAMPLE)
		return take_mark(lane, (const void *)record);

	int err = lane->sink->take_record(lane->sink->context, record, time_ns);

	return err || record->type != PERF_RECORD_LOST ? err : lane_take_loss(lane, time_ns);
}

int lane_end_round(struct lane *lane, u64 time_ns)
{
	struct cpu_trace *trace = lane->trace;
	struct stretch *stretch = &lane->stretch;
	int err = take_stacks(lane, lane->stacks_head, time_ns);

	/* Free the rings first: if the tracer has to restart the gate, that writes to both. */
	ring_release(lane->marks);
	lane->is_busy = stack_ring_release(&lane->stacks) > lane->stacks.size / BUSY_SHARE;
	err = err ?: trace->tracer->ops->end_round(trace, stretch, time_ns);
	trace->stalled = trace->unpaused = trace->lost_marks = false;
	if (err || !lane->looks_back || stretch->bytes.len < REMEMBERED_SIZE_MAX)
		return err;
	stretch->note.end_ns = time_ns;
	return next_stretch(lane, stretch->tid, time_ns);
}
