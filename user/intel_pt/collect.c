// SPDX-License-Identifier: GPL-2.0-only
/* Finds the bytes of each stretch in a CPU's trace ring, in the way that its gate allows. */
#include "intel_pt/collect.h"

#include "drain/windows.h"
#include "pt/cut.h"

#define AUX_INCOMPLETE (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL)
/* The TSCs of two CPUs differ by far less. */
#define CLOCK_SLACK_NS 1000000
#define AWAIT_TRIES 5000
#define AWAIT_PAUSE_US 1000

/*
 * PT writes to a ring of its own. An AUX record, in a second ring, says which bytes are ready; they
 * are in two parts if they wrap.
 */
struct aux_bytes {
	const u8 *first, *second;
	size_t first_size, second_size;
	bool lost_before, lost_after;
};

/* Takes the next record. One that is not an AUX record has no bytes. */
static struct aux_bytes take_record(struct pt_cpu *cpu)
{
	struct pt_events *events = &cpu->events;
	struct record_aux spare;
	const struct record_aux *record =
		(const void *)ring_take(&events->records, &spare, sizeof(spare));

	if (record->header.type != PERF_RECORD_AUX)
		return (struct aux_bytes){ events->aux, events->aux };

	size_t start = record->offset & (events->aux_size - 1);
	size_t first_size = MIN(record->size, events->aux_size - start);
	struct aux_bytes bytes = { events->aux + start,
				   events->aux,
				   first_size,
				   record->size - first_size,
				   record->offset != cpu->aux_tail,
				   record->flags & AUX_INCOMPLETE };

	cpu->aux_tail = record->offset + record->size;
	cpu->needs_enable |= bytes.lost_after;
	if (record->flags & PERF_AUX_FLAG_PARTIAL)
		cpu->is_blocked = true;
	return bytes;
}

/*
 * The gate stops the trace, which writes an AUX record, before each mark. That record is smaller
 * than the mark and its ring is no smaller, so none is lost unless marks are lost too.
 */
static int collect_until(struct pt_cpu *cpu, struct stretch *stretch, u64 time_ns)
{
	while (ring_next_time(&cpu->events.records) <= time_ns) {
		struct aux_bytes aux = take_record(cpu);

		/* Before Linux 6.13, the perf core may restart a trace that the gate stopped. */
		cpu->needs_sync |= !stretch->tid && aux.first_size;
		if (!stretch->tid || (stretch->note.flags & STRETCH_LOST_AFTER))
			continue;
		if (vec_append(&stretch->bytes, aux.first, aux.first_size) ||
		    vec_append(&stretch->bytes, aux.second, aux.second_size))
			return -ENOMEM;
		if (aux.lost_after || stretch->bytes.len > WINDOW_SIZE_MAX)
			stretch->note.flags |= STRETCH_LOST_AFTER;
	}
	return 0;
}

static void bound_times(struct pt_cpu *cpu)
{
	pt_cutter_bound_times(cpu->cutter, cpu->opened_ns - MIN(CLOCK_SLACK_NS, cpu->opened_ns),
			      tracer_now_ns(cpu->trace.tracer) + CLOCK_SLACK_NS);
}

static int feed_cutter(struct pt_cpu *cpu)
{
	struct pt_cutter *cutter = cpu->cutter;
	int err = 0;

	ring_refresh(&cpu->events.records);
	bound_times(cpu);
	while (!err && ring_next_time(&cpu->events.records) != UINT64_MAX) {
		struct aux_bytes aux = take_record(cpu);

		err = aux.lost_before ? pt_cutter_lose(cutter) : 0;
		err = err ?: pt_cutter_feed(cutter, aux.first, aux.first_size);
		err = err ?: pt_cutter_feed(cutter, aux.second, aux.second_size);
		if (!err && aux.lost_after)
			err = pt_cutter_lose(cutter);
	}
	return err;
}

/*
 * One record's writing may interrupt another's, and the kernel then shows neither until both are
 * done. Only in a ring that is nearly full can a missing record have been dropped.
 */
static int await_records(struct pt_cpu *cpu)
{
	const struct ring *records = &cpu->events.records;
	u64 released = records->tail;

	for (int try = 0; try < AWAIT_TRIES; try++) {
		int err = feed_cutter(cpu);

		if (err || cpu->aux_tail >= cpu->aux_head)
			return err;
		if (records->head - released > records->size - RECORD_SIZE_MAX)
			break;
		usleep(AWAIT_PAUSE_US);
	}
	return pt_cutter_lose(cpu->cutter);
}

static int cut(struct pt_cpu *cpu, struct stretch *stretch)
{
	struct note_stretch *note = &stretch->note;
	int lacks = pt_cutter_cut(cpu->cutter, note->start_ns, note->end_ns, &stretch->bytes);

	if (lacks < 0)
		return lacks;
	/*
	 * If an event finds its ring full as its thread comes on the CPU, some kernels put off
	 * disabling it until the thread has next run with it, and write no record of that.
	 */
	if (lacks == CUT_SILENT && cpu->was_revived && cpu->stamps_stretches) {
		lacks = CUT_LOST_END;
		cpu->needs_enable = true;
	}
	note->flags |= (lacks & CUT_LOST_START ? STRETCH_LOST_BEFORE : 0) |
		       (lacks & CUT_LOST_END ? STRETCH_LOST_AFTER : 0);
	return 0;
}

/* The kernel writes an AUX record before it moves the head, so bytes without one have lost it. */
void collect_before_round(struct cpu_trace *trace)
{
	struct pt_cpu *cpu = (struct pt_cpu *)trace;

	cpu->aux_head = pt_events_aux_head(&cpu->events);
	trace->backlog = cpu->mode == COLLECT_BY_TIME ?
				 cpu->aux_head - MIN(cpu->aux_tail, cpu->aux_head) :
				 0;
}

/* The CPU buffers its trace. Flush it, so that the ring reaches past every mark of this round. */
int collect_begin_round(struct cpu_trace *trace, bool has_marks)
{
	struct pt_cpu *cpu = (struct pt_cpu *)trace;
	struct ring *records = &cpu->events.records;

	ring_refresh(records);
	if (cpu->mode == COLLECT_LOOKING_BACK)
		records->tail = records->head;
	if (cpu->mode != COLLECT_BY_TIME ||
	    (!has_marks && records->tail == records->head && cpu->aux_tail >= cpu->aux_head))
		return 0;
	pt_events_flush(&cpu->events);
	cpu->aux_head = pt_events_aux_head(&cpu->events);
	return await_records(cpu);
}

int collect_end_stretch(struct cpu_trace *trace, struct stretch *stretch, u64 time_ns)
{
	struct pt_cpu *cpu = (struct pt_cpu *)trace;

	if (cpu->mode == COLLECT_BY_MARKS)
		return collect_until(cpu, stretch, time_ns);
	return cpu->mode == COLLECT_BY_TIME && stretch->tid && !stretch->bytes.len ?
		       cut(cpu, stretch) :
		       0;
}

/* Takes what a stretch has so far if it is more than a window can hold, and lets the rest go. */
static int bound_cutter(struct pt_cpu *cpu, struct stretch *stretch, u64 time_ns)
{
	struct pt_cutter *cutter = cpu->cutter;
	int err = 0;

	if (stretch->tid && !stretch->bytes.len && pt_cutter_size(cutter) > WINDOW_SIZE_MAX) {
		stretch->note.end_ns = time_ns;
		stretch->note.flags |= STRETCH_LOST_AFTER;
		err = cut(cpu, stretch);
	}
	pt_cutter_forget(cutter,
			 stretch->tid && !stretch->bytes.len ? stretch->note.start_ns : time_ns);
	/* A trace that has no times that can be used is never found to be old. */
	return err || pt_cutter_size(cutter) <= 2 * WINDOW_SIZE_MAX ? err :
								      pt_cutter_abandon(cutter);
}

/*
 * When the ring fills, some kernels stop the event at once but disable it only at its next context
 * switch, and enabling it before that does nothing. Disabling it first settles that.
 */
static int revive(struct pt_cpu *cpu)
{
	int err = 0;

	if (cpu->mode == COLLECT_BY_TIME && !cpu->awaits_start) {
		cpu->was_revived = true;
		pt_events_enable(&cpu->events, false);
		err = feed_cutter(cpu) ?: pt_cutter_lose(cpu->cutter);
		ring_release(&cpu->events.records);
		pt_events_release_aux(&cpu->events, cpu->aux_tail);
	}
	cpu->awaits_start = false;
	pt_events_enable(&cpu->events, true);
	return err;
}

int collect_end_round(struct cpu_trace *trace, struct stretch *stretch, u64 time_ns)
{
	struct pt_cpu *cpu = (struct pt_cpu *)trace;
	struct pt_events *events = &cpu->events;
	/* Unless the kernel reported a loss, a missing record is only late, and will come. */
	bool settled =
		cpu->mode == COLLECT_BY_MARKS ? trace->lost_marks : cpu->mode == COLLECT_BY_TIME;
	int err = cpu->mode == COLLECT_BY_MARKS ? collect_until(cpu, stretch, time_ns - 1) : 0;

	if (settled && cpu->aux_tail < cpu->aux_head) {
		cpu->aux_tail = cpu->aux_head;
		stretch->note.flags |= STRETCH_LOST_AFTER;
		cpu->needs_enable = true;
	}
	ring_release(&events->records);
	if (cpu->mode != COLLECT_LOOKING_BACK)
		pt_events_release_aux(events, cpu->aux_tail);
	cpu->needs_enable |= trace->stalled || trace->lost_marks || cpu->awaits_start;
	if (cpu->is_blocked)
		trace->tracer->loss_hint =
			"unload kvm_intel, or use --tracer=samples: this CPU cannot trace while KVM is in use";
	if (cpu->needs_enable)
		err = err ?: revive(cpu);
	if (cpu->needs_enable || cpu->needs_sync || trace->unpaused)
		programs_sync(events->options->programs, trace->cpu);
	cpu->needs_enable = cpu->needs_sync = false;
	return err || cpu->mode != COLLECT_BY_TIME ? err : bound_cutter(cpu, stretch, time_ns);
}

/* A ring starts out as zeros, and no trace holds a long run of them. */
static bool has_wrapped(const struct pt_events *events, size_t head)
{
	static const u8 zeros[256];
	size_t size = MIN(events->aux_size - head, sizeof(zeros));

	return memcmp(events->aux + events->aux_size - size, zeros, size) != 0;
}

/* Copies a ring that overwrites itself to a cutter, once for each trigger. */
static int read_whole_ring(struct pt_cpu *cpu)
{
	struct pt_events *events = &cpu->events;

	if (cpu->cutter)
		return 0;

	int err = pt_cutter_new(&events->options->pmu->pt, &cpu->cutter);
	if (err)
		return err;
	/* The head is brought up to date only when the event stops. */
	pt_events_enable(events, false);

	bound_times(cpu);

	size_t head = pt_events_aux_head(events) & (events->aux_size - 1);

	if (has_wrapped(events, head))
		err = pt_cutter_lose(cpu->cutter) ?:
						    pt_cutter_feed(cpu->cutter, events->aux + head,
								   events->aux_size - head);
	err = err ?: pt_cutter_feed(cpu->cutter, events->aux, head);
	pt_events_enable(events, true);
	return err;
}

int collect_recall(struct cpu_trace *trace, struct stretch *stretch)
{
	struct pt_cpu *cpu = (struct pt_cpu *)trace;

	return read_whole_ring(cpu) ?: cut(cpu, stretch);
}

int collect_last_ran(struct cpu_trace *trace, const struct note_stretch *stretch, bool user_only,
		     u64 *time_ns)
{
	struct pt_cpu *cpu = (struct pt_cpu *)trace;
	int err = read_whole_ring(cpu);

	if (!err)
		*time_ns =
			pt_cutter_last_flow_ns(cpu->cutter, stretch->start_ns, stretch->end_ns, user_only) ?:
				*time_ns;
	return err;
}

void collect_end_recall(struct cpu_trace *trace)
{
	struct pt_cpu *cpu = (struct pt_cpu *)trace;

	if (cpu->cutter)
		pt_cutter_free(TAKE(cpu->cutter));
}
