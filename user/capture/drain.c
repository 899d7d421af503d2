// SPDX-License-Identifier: GPL-2.0-only
/* Merges the CPUs' rings, and acts on each record. */
#include "capture/drain.h"

/* A mark is the raw data of a sample whose type is TID | TIME | RAW. */
struct mark_sample {
	struct perf_event_header header;
	u32 pid, tid;
	u64 time_ns;
	u32 size;
	u8 bytes[];
};

struct record_lost {
	struct perf_event_header header;
	u64 id, count;
};

bool drain_is_over_size(const struct drain *drain)
{
	return drain->max_file_size && notes_file_size(drain->notes) >= drain->max_file_size;
}

void drain_sync_gates(struct drain *drain)
{
	vec_for_each(lane, &drain->lanes)
		if (*lane)
			programs_sync(drain->programs, (*lane)->events->cpu);
}

static int open_window(struct drain *drain, const struct long_mark *mark, u64 time_ns)
{
	const struct window_plan *window = &drain->plan->windows[mark->head.window];
	u32 pid = mark->head.pid;
	int err = windows_open(&drain->windows, mark, time_ns);

	/* Its fork was lost, or came before the sideband began. */
	if (!err && !processes_find(&drain->processes, pid))
		err = processes_read(&drain->processes, pid, drain->armed_ns);
	if (!err && window->leaves_indirectly && !drain->programs->shared->closing)
		err = return_probes_add(&drain->returns, processes_find(&drain->processes, pid),
					mark->callers[0], window->returned_hook);
	return err;
}

/* Fills the window, and gives its start, which is no earlier than the trace's. */
static int look_back(struct drain *drain, const struct open_window *window, u64 end_ns,
		     u64 *start_ns)
{
	const struct rules *rules = &drain->plan->rules;
	const struct mark *opening = &window->opening.head;
	u64 event_ns = window->start_ns;

	/* The kernel may take longer to deliver a signal than the window looks back. */
	if (opening->hook < rules->hooks_len && rules->hooks[opening->hook].signal) {
		u64 earliest_ns = event_ns - MIN(LOOK_BACK_DELIVERY_NS, event_ns);
		struct look_back delivery = { opening->tid, MAX(earliest_ns, drain->armed_ns),
					      event_ns };

		int err = look_back_last_ran(&drain->lanes, delivery, &event_ns);
		if (err)
			return err;
	}

	u64 wanted_ns = event_ns - MIN(rules->windows[opening->window].before_ns, event_ns);

	*start_ns = MIN(MAX(wanted_ns, drain->armed_ns), window->start_ns);
	return look_back_collect(&drain->lanes, &drain->windows,
				 (struct look_back){ opening->tid, *start_ns, end_ns,
						     drain->has_frozen && wanted_ns < *start_ns });
}

static bool is_damaged(const struct kept_window *window)
{
	for (size_t i = 0; i < window->stretches_len; i++)
		if (window->stretches[i].flags & (STRETCH_LOST_BEFORE | STRETCH_LOST_AFTER))
			return true;
	return window->note.flags & WINDOW_DAMAGED;
}

static int write_window(struct drain *drain, struct open_window *window,
			const struct long_mark *closing, u64 time_ns)
{
	struct traced_process *process = processes_find(&drain->processes, closing->head.pid);
	u64 start_ns = window->start_ns, end_ns = window_end_ns(window, closing, time_ns);
	struct window_details details;
	int err = 0;

	if (drain->programs->settings.looks_back)
		err = look_back(drain, window, end_ns, &start_ns);
	if (!err && process)
		err = user_code_save(&drain->user_code, process, start_ns, end_ns, drain->round);
	if (err)
		return err;
	window_describe(drain->plan, window, closing, end_ns, &details);
	details.kept.note.start_ns = start_ns;
	for (size_t i = 0; i < details.kept.stretches_len; i++)
		drain->trace_bytes += details.kept.stretches[i].size;
	drain->damaged += is_damaged(&details.kept);
	drain->kept[closing->head.window]++;
	return notes_window(drain->notes, &details.kept);
}

static void rearm(struct drain *drain)
{
	drain->programs->shared->frozen = false;
	drain_sync_gates(drain);
	drain->armed_ns = tracer_now_ns(drain->tracer);
	drain->has_frozen = true;
	drain->programs->shared->looking_back = false;
}

static int close_window(struct drain *drain, const struct long_mark *mark, u64 time_ns)
{
	struct open_window *window = windows_find(&drain->windows, &mark->head);
	bool keep = mark->head.flags & MARK_KEEP;
	u32 index = mark->head.window;
	int err = 0;

	/* Another window takes the place of one that is lost. */
	if (keep && !window && drain->plan->rules.windows[index].count)
		__atomic_fetch_sub(&drain->programs->shared->kept[index], 1, __ATOMIC_RELAXED);
	if (keep && window && drain_is_over_size(drain))
		drain->over_size++;
	else if (keep && window)
		err = write_window(drain, window, mark, time_ns);
	if (window)
		windows_drop(&drain->windows, window);
	if (keep && drain->programs->settings.looks_back)
		rearm(drain);
	return err;
}

static int take_mark(struct drain *drain, struct lane *lane, const struct mark_sample *sample)
{
	struct long_mark mark = { 0 };

	memcpy(&mark, sample->bytes, MIN(sample->size, sizeof(mark)));

	int err = lane_take_mark(lane, &mark.head, sample->time_ns);

	if (!err && mark.head.type == MARK_OPEN)
		return open_window(drain, &mark, sample->time_ns);
	if (!err && mark.head.type == MARK_CLOSE)
		return close_window(drain, &mark, sample->time_ns);
	return err;
}

static int take_record(struct drain *drain, struct lane *lane, u64 time_ns)
{
	const struct perf_event_header *record =
		ring_record(&lane->events->ring, lane->data_tail, drain->spare);

	lane->data_tail += record->size;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return take_mark(drain, lane, (const void *)record);
	case PERF_RECORD_AUX:
		return lane_take_aux(lane, (const void *)record);
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
		return processes_apply(&drain->processes, record, time_ns);
	case PERF_RECORD_TEXT_POKE:
	case PERF_RECORD_KSYMBOL:
		return drain->kernel_code ? kernel_code_apply(drain->kernel_code, record, time_ns) :
					    0;
	case PERF_RECORD_LOST:
		drain->lost_records += ((const struct record_lost *)record)->count;
		drain->maps_are_stale = true;
		windows_damage_all(&drain->windows);
		return lane_take_loss(lane, time_ns);
	default:
		return 0;
	}
}

static u64 next_time(const struct lane *lane)
{
	if (!lane || lane->data_tail == lane->data_head)
		return UINT64_MAX;
	return ring_record_time(&lane->events->ring, lane->data_tail);
}

/* Reads from the lane whose next record is the oldest, for as long as that is so. */
static int take_oldest(struct drain *drain, u64 limit_ns, bool *done)
{
	struct lane *oldest = NULL;
	u64 time_ns = limit_ns, rival_ns = limit_ns - 1;
	int err = 0;

	vec_for_each(lane, &drain->lanes) {
		u64 next_ns = next_time(*lane);

		rival_ns = MIN(rival_ns, MAX(next_ns, time_ns));
		if (next_ns < time_ns) {
			oldest = *lane;
			time_ns = next_ns;
		}
	}
	*done = !oldest;
	for (; oldest && !err && time_ns <= rival_ns; time_ns = next_time(oldest))
		err = take_record(drain, oldest, time_ns);
	return err;
}

/*
 * The time is taken before the rings' heads. So if a record from before it is seen, all that led
 * to that record, on any CPU, is seen too.
 */
int drain_round(struct drain *drain)
{
	bool done = false;
	int err = 0;

	vec_for_each(lane, &drain->lanes)
		if (*lane)
			lane_publish(*lane);

	u64 now_ns = tracer_now_ns(drain->tracer);

	drain->round++;
	vec_for_each(lane, &drain->lanes)
		if (*lane)
			err = err ?: lane_begin(*lane);
	while (!err && !done)
		err = take_oldest(drain, now_ns, &done);
	vec_for_each(lane, &drain->lanes)
		if (*lane)
			err = err ?: lane_end(*lane, now_ns);
	if (!err && drain->maps_are_stale)
		err = processes_read_again(&drain->processes, now_ns);
	drain->maps_are_stale = false;
	drain->drained_ns = now_ns;
	return err;
}

void drain_forget(struct drain *drain)
{
	const struct rules *rules = &drain->plan->rules;
	u64 horizon_ns = drain->drained_ns, before_ns = 0;
	size_t cursor = 0;

	for (struct open_window *window; (window = table_next(&drain->windows.open, &cursor));)
		horizon_ns = MIN(horizon_ns, window->start_ns);
	for (u32 window = 0; window < rules->windows_len; window++)
		before_ns = MAX(before_ns, rules->windows[window].before_ns);
	if (before_ns)
		horizon_ns -= MIN(before_ns + LOOK_BACK_DELIVERY_NS, horizon_ns);
	vec_for_each(lane, &drain->lanes)
		if (*lane)
			look_back_forget(*lane, horizon_ns);
	processes_forget(&drain->processes, horizon_ns, tracer_now_ns(drain->tracer));
}
