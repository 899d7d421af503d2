// SPDX-License-Identifier: GPL-2.0-only
/* Takes trace bytes out of a CPU's ring, and hands them to the windows that they belong to. */
#include "capture/lane.h"

#define AUX_INCOMPLETE (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL)
#define AWAIT_TRIES 5000
#define AWAIT_PAUSE_US 1000

int lane_new(struct cpu_events *events, struct windows *windows, struct lane **out)
{
	const struct settings *settings = &events->options->programs->settings;
	AUTO(lane_free) struct lane *lane = calloc(1, sizeof(*lane));

	if (!lane) {
		cpu_events_free(events);
		return -ENOMEM;
	}
	lane->events = events;
	lane->windows = windows;
	lane->mode = settings->gate == GATE_KFUNC ? LANE_BY_MARKS : LANE_BY_TIME;
	if (settings->looks_back)
		lane->mode = LANE_LOOKING_BACK;
	if (lane->mode == LANE_BY_TIME &&
	    pt_cutter_new(&events->options->tracer->pt, &lane->cutter))
		return -ENOMEM;
	*out = TAKE(lane);
	return 0;
}

void lane_free(struct lane *lane)
{
	if (!lane)
		return;
	cpu_events_free(lane->events);
	if (lane->cutter)
		pt_cutter_free(lane->cutter);
	vec_fini(&lane->bytes);
	vec_fini(&lane->history);
	free(lane);
}

int stretch_cut(struct note_stretch *stretch, struct pt_cutter *cutter, byte_vec *bytes)
{
	bytes->len = 0;

	int lacks = pt_cutter_cut(cutter, stretch->start_ns, stretch->end_ns, bytes);

	if (lacks < 0)
		return lacks;
	stretch->size = bytes->len;
	stretch->flags |= (lacks & CUT_LOST_START ? STRETCH_LOST_BEFORE : 0) |
			  (lacks & CUT_LOST_END ? STRETCH_LOST_AFTER : 0);
	return 0;
}

static int end_stretch(struct lane *lane, u64 time_ns)
{
	u32 tid = lane->tid;
	int err = 0;

	lane->tid = 0;
	if (!tid)
		return 0;
	if (!lane->stretch.end_ns)
		lane->stretch.end_ns = time_ns;
	if (lane->mode == LANE_LOOKING_BACK)
		return vec_push(&lane->history, (struct past_stretch){ tid, lane->stretch });
	lane->stretch.size = lane->bytes.len;
	if (lane->mode == LANE_BY_TIME && !lane->bytes.len)
		err = stretch_cut(&lane->stretch, lane->cutter, &lane->bytes);
	return err ?: windows_add(lane->windows, tid, &lane->stretch, lane->bytes.at);
}

int lane_take_mark(struct lane *lane, const struct mark *mark, u64 time_ns)
{
	if (mark->type == MARK_STALL) {
		lane->stretch.flags |= STRETCH_LOST_AFTER;
		lane->needs_enable = true;
		return 0;
	}
	if (mark->type == MARK_SWITCH && mark->tid == lane->tid) {
		lane->stretch.flags |= STRETCH_LEFT_CPU;
		lane->stretch.flags |= mark->flags & MARK_PREEMPTED ? STRETCH_PREEMPTED : 0;
		lane->stretch.syscall =
			mark->syscall == (int16_t)mark->syscall ? mark->syscall : -1;
	}

	u16 flags = mark->flags & MARK_UNPAUSED ? STRETCH_LOST_AFTER : 0;

	lane->stretch.flags |= flags;
	lane->needs_sync |= flags;
	/* A mark that interrupts the writing of another comes first, with the later time. */
	time_ns = MAX(time_ns, lane->stretch.start_ns);

	int err = end_stretch(lane, time_ns);

	lane->tid = mark->traced_tid;
	lane->stretch = (struct note_stretch){ time_ns, .cpu = lane->events->cpu, .syscall = -1 };
	lane->stretch.flags = flags;
	lane->bytes.len = 0;
	return err;
}

int lane_take_loss(struct lane *lane, u64 time_ns)
{
	lane->stretch.flags |= STRETCH_LOST_AFTER;
	lane->lost_records = lane->needs_enable = true;
	/* The CPU may have passed to any thread since, so a continuous trace is of no use. */
	return end_stretch(lane, lane->mode == LANE_BY_MARKS ? time_ns : lane->stretch.start_ns);
}

int lane_take_aux(struct lane *lane, const struct record_aux *record)
{
	int err = 0;

	if (lane->mode != LANE_BY_MARKS)
		return 0;
	/* Before Linux 6.13, the perf core may restart a trace that the gate has stopped. */
	if (!lane->tid && record->size)
		lane->needs_sync = true;
	if (lane->tid && !(lane->stretch.flags & STRETCH_LOST_AFTER))
		err = ring_copy_aux(&lane->events->ring, record->offset, record->size,
				    &lane->bytes);
	if ((record->flags & AUX_INCOMPLETE) || lane->bytes.len > WINDOW_SIZE_MAX)
		lane->stretch.flags |= STRETCH_LOST_AFTER;
	lane->needs_enable |= !!(record->flags & AUX_INCOMPLETE);
	lane->aux_tail = record->offset + record->size;
	return err;
}

static int feed_cutter(struct lane *lane, const struct record_aux *record)
{
	const struct ring *ring = &lane->events->ring;
	size_t start = record->offset & (ring->aux_size - 1);
	size_t first = MIN(record->size, ring->aux_size - start);
	int err = record->offset == lane->aux_tail ? 0 : pt_cutter_lose(lane->cutter);

	err = err ?: pt_cutter_feed(lane->cutter, ring->aux + start, first);
	err = err ?: pt_cutter_feed(lane->cutter, ring->aux, record->size - first);
	lane->aux_tail = record->offset + record->size;
	if (!(record->flags & AUX_INCOMPLETE))
		return err;
	lane->needs_enable = true;
	return err ?: pt_cutter_lose(lane->cutter);
}

/* A stretch's last bytes may be published after its closing mark, so they are read ahead. */
static int scan_aux_records(struct lane *lane)
{
	const struct ring *ring = &lane->events->ring;
	int err = 0;

	while (!err && lane->data_scanned < lane->data_head) {
		const struct perf_event_header *header = ring_data_at(ring, lane->data_scanned);
		u64 spare[16];

		if (header->type == PERF_RECORD_AUX && header->size <= sizeof(spare))
			err = feed_cutter(
				lane, (const void *)ring_record(ring, lane->data_scanned, spare));
		lane->data_scanned += header->size;
	}
	return err;
}

/*
 * The flush may have interrupted the writing of a mark, and the kernel then shows neither record
 * until that is done. Only in a ring that is nearly full can a missing record have been dropped.
 */
static int await_aux_records(struct lane *lane)
{
	const struct ring *ring = &lane->events->ring;

	for (int try = 0; try < AWAIT_TRIES; try++) {
		lane->data_head = ring_data_head(ring);

		int err = scan_aux_records(lane);

		if (err || lane->aux_tail >= lane->aux_head)
			return err;
		if (lane->data_head - lane->data_tail > ring->data_size - RECORD_SIZE_MAX)
			break;
		usleep(AWAIT_PAUSE_US);
	}
	return pt_cutter_lose(lane->cutter);
}

/* The kernel writes an AUX record before it moves the head, so bytes without one have lost it. */
void lane_publish(struct lane *lane)
{
	lane->aux_head = ring_aux_head(&lane->events->ring);
}

int lane_begin(struct lane *lane)
{
	const struct ring *ring = &lane->events->ring;

	lane->data_head = ring_data_head(ring);
	if (lane->mode != LANE_BY_TIME || lane->data_head == lane->data_tail)
		return 0;
	cpu_events_flush(lane->events);
	lane->aux_head = ring_aux_head(ring);
	return await_aux_records(lane);
}

/* Takes what a stretch has so far if it is more than a window can hold, and lets the rest go. */
static int bound_cutter(struct lane *lane, u64 time_ns)
{
	int err = 0;

	if (lane->tid && !lane->bytes.len && pt_cutter_size(lane->cutter) > WINDOW_SIZE_MAX) {
		lane->stretch.end_ns = time_ns;
		lane->stretch.flags |= STRETCH_LOST_AFTER;
		err = stretch_cut(&lane->stretch, lane->cutter, &lane->bytes);
	}
	pt_cutter_forget(lane->cutter,
			 lane->tid && !lane->bytes.len ? lane->stretch.start_ns : time_ns);
	return err;
}

int lane_end(struct lane *lane, u64 time_ns)
{
	struct cpu_events *events = lane->events;

	/* Between marks, a record that is missing with no word of a loss is only held back. */
	bool settled =
		lane->mode == LANE_BY_MARKS ? lane->lost_records : lane->mode == LANE_BY_TIME;

	if (settled && lane->aux_tail < lane->aux_head) {
		lane->aux_tail = lane->aux_head;
		lane->stretch.flags |= STRETCH_LOST_AFTER;
		lane->needs_enable = true;
	}
	ring_free_data(&events->ring, lane->data_tail);
	if (lane->mode != LANE_LOOKING_BACK)
		ring_free_aux(&events->ring, lane->aux_tail);
	if (lane->needs_enable)
		cpu_events_enable(events, true);
	if (lane->needs_enable || lane->needs_sync)
		programs_sync(events->options->programs, events->cpu);
	lane->lost_records = lane->needs_enable = lane->needs_sync = false;
	return lane->cutter ? bound_cutter(lane, time_ns) : 0;
}
