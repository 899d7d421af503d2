// SPDX-License-Identifier: GPL-2.0-only
/* The drain's sink: follows windows from mark to mark, and counts what becomes of them. */
#include "record/keeper.h"

bool keeper_is_over_size(const struct keeper *keeper)
{
	return keeper->max_file_size && notes_file_size(keeper->notes) >= keeper->max_file_size;
}

static const struct window_rule *rule_of(const struct keeper *keeper, const struct mark *mark)
{
	return &keeper->plan->rules.windows[mark->window];
}

/* Whether the call that @opening began may return where no probe is. */
static bool may_escape(const struct keeper *keeper, const struct long_mark *opening)
{
	return rule_of(keeper, &opening->head)->leaves_indirectly && is_user_vaddr(opening->vaddr);
}

static int open_window(struct keeper *keeper, const struct long_mark *mark, u64 time_ns)
{
	u32 hook = keeper->plan->windows[mark->head.window].returned_hook;
	struct traced_process *process;
	int err = windows_open(&keeper->windows, mark, time_ns) ?:
			  processes_get(&keeper->code->processes, mark->head.pid, &process);

	if (!err)
		code_files_read_vdso(&keeper->code->files, process);
	if (!err && may_escape(keeper, mark))
		err = return_probes_add(keeper->returns, process, time_ns, mark->callers[0],
					keeper->shared->closing ? NO_HOOK : hook);
	return err;
}

/*
 * A probe that was set on the return address after the call began proves nothing: the call may have
 * returned before, and the same instruction have called something else since.
 */
static int doubt_end(struct keeper *keeper, struct open_window *window, const struct mark *closing,
		     u64 time_ns)
{
	struct traced_process *process;

	if (!may_escape(keeper, &window->opening) ||
	    (closing->end == BY_RETURN && !(closing->flags & MARK_AT_CALLER)))
		return 0;

	int err = processes_get(&keeper->code->processes, closing->pid, &process);

	window->is_unsure =
		!err && !return_probes_cover(keeper->returns, process, window->opening.callers[0],
					     window->start_ns, time_ns);
	return err;
}

static int look_back(struct keeper *keeper, struct open_window *window, u64 end_ns, u64 *start_ns)
{
	const struct window_rule *rule = rule_of(keeper, &window->opening.head);

	return look_back_fill(keeper->look_back, &keeper->windows, window, rule->before_ns,
			      window_trigger_ns(rule, window, end_ns), end_ns, start_ns);
}

static bool is_damaged(const struct kept_window *window)
{
	for (size_t i = 0; i < window->stretches_len; i++)
		if (window->stretches[i].flags & (STRETCH_LOST_BEFORE | STRETCH_LOST_AFTER))
			return true;
	return window->note.flags & WINDOW_DAMAGED;
}

/* The word on which the thread of @closing still waits, or NULL. */
static volatile u32 *hold_of(const struct keeper *keeper, const struct mark *closing)
{
	volatile u32 *ticket = &keeper->shared->holds[closing->pid % HOLDS].ticket;

	return closing->ticket && *ticket == closing->ticket ? ticket : NULL;
}

static void let_go(const struct keeper *keeper, const struct mark *closing)
{
	volatile u32 *hold = hold_of(keeper, closing);

	if (hold)
		*hold = 0;
}

/* One that generates no code need not wait, nor again until its mappings change. */
static void let_plain_process_go(const struct keeper *keeper, const struct mark *closing)
{
	const struct traced_process *process =
		processes_find(&keeper->code->processes, closing->pid);
	volatile struct hold *hold = &keeper->shared->holds[closing->pid % HOLDS];

	if (!hold_of(keeper, closing) || !process || process_generates_code(process))
		return;
	hold->plain_pid = closing->pid;
	hold->plain_mappings = hold->mappings;
	hold->ticket = 0;
}

static int write_window(struct keeper *keeper, struct open_window *window,
			const struct long_mark *closing, u64 time_ns)
{
	u64 start_ns = window->start_ns, end_ns = window_end_ns(window, closing, time_ns);
	struct window_details details;
	struct kept_window *kept = &details.kept;
	int err = keeper->look_back ? look_back(keeper, window, end_ns, &start_ns) : 0;

	notes_set_time(keeper->notes, time_ns);
	if (err)
		return err;
	window_describe(keeper->plan, window, closing, end_ns, &details);
	kept->note.start_ns = start_ns;
	traced_code_begin_window(keeper->code, &kept->note, tracer_now_ns(keeper->tracer),
				 hold_of(keeper, &closing->head));

	s64 size = notes_thread(keeper->notes, &kept->note) ?:
			   keeper->tracer->ops->save(keeper->tracer, keeper->notes, kept);

	err = size < 0 ? size : traced_code_finish_window(keeper->code, kept);
	if (err)
		return err;
	notes_window(keeper->notes, kept);
	keeper->trace_bytes += size;
	keeper->damaged += is_damaged(kept);
	keeper->ends.with_gaps += kept->has_gaps || is_damaged(kept);
	keeper->ends.unverified += !!(kept->note.flags & WINDOW_UNVERIFIED);
	keeper->ends.cut_short += kept->note.traced_ns != 0;
	keeper->ends.ambiguous += !!(kept->note.flags & WINDOW_AMBIGUOUS);
	keeper->kept[closing->head.window]++;
	return 0;
}

static int close_window(struct keeper *keeper, const struct long_mark *mark, u64 time_ns)
{
	struct open_window *window = windows_find(&keeper->windows, &mark->head);
	bool keep = mark->head.flags & MARK_KEEP;
	u32 index = mark->head.window;
	int err = window ? doubt_end(keeper, window, &mark->head, time_ns) : 0;

	if (err)
		return err;
	keeper->ends.unsure += window && window->is_unsure;
	keeper->ends.closed_by_probe += mark->head.end == BY_PROBE;
	keeper->timed_out += window_timed_out(rule_of(keeper, &mark->head), &mark->head);
	keeper->lost += keep && !window;
	/* Another window takes the place of one that is lost. */
	if (keep && !window && keeper->plan->rules.windows[index].count)
		__atomic_fetch_sub(&keeper->shared->kept[index], 1, __ATOMIC_RELAXED);
	let_plain_process_go(keeper, &mark->head);
	if (keep && window && keeper_is_over_size(keeper))
		keeper->over_size++;
	else if (keep && window)
		err = write_window(keeper, window, mark, time_ns);
	let_go(keeper, &mark->head);
	if (window)
		windows_drop(&keeper->windows, window);
	keeper->is_frozen |= keep && keeper->look_back;
	return err;
}

static int take_mark(void *context, const struct long_mark *mark, u64 time_ns)
{
	struct keeper *keeper = context;

	if (mark->head.type == MARK_MOVE)
		return windows_move(&keeper->windows, mark);
	return (mark->head.type == MARK_OPEN ? open_window : close_window)(keeper, mark, time_ns);
}

static int take_stretch(void *context, const struct stretch *stretch)
{
	struct keeper *keeper = context;

	return keeper->look_back ? look_back_remember(keeper->look_back, stretch) :
				   windows_add(&keeper->windows, stretch);
}

static int take_record(void *context, const struct perf_event_header *record, u64 time_ns)
{
	struct keeper *keeper = context;

	if (record->type == PERF_RECORD_LOST) {
		keeper->lost_records += ((const struct record_lost *)record)->count;
		windows_damage_all(&keeper->windows);
	}
	return traced_code_apply(keeper->code, record, time_ns);
}

static int take_callers(void *context, const struct stack_record *record, u64 time_ns)
{
	struct keeper *keeper = context;
	struct unwinder *unwinder = keeper->unwinder;
	struct callers callers = { record->serial };
	u64 root = record->roots[record->window % MAX_WINDOWS];
	int err = unwind(unwinder, record, time_ns);
	size_t first = unwinder_depth_of(unwinder, root);

	/* A probe just after the call sees a stack that starts with the caller. */
	if (err || (root && !first && (!unwinder->frames.len || unwinder->frames.at->sp <= root)))
		return err;
	for (size_t i = first; i < unwinder->frames.len && callers.len < MAX_CALLERS; i++) {
		u64 vaddr = unwinder->frames.at[i].vaddr;

		if (vaddr == FRAME_MISSING)
			break;
		if (vaddr != FRAME_SIGNAL)
			callers.at[callers.len++] = vaddr + 1;
	}
	return windows_set_callers(&keeper->windows, record->tid, record->window, &callers);
}

void keeper_init(struct keeper *keeper)
{
	keeper->sink =
		(struct drain_sink){ take_stretch, take_mark, take_record, take_callers, keeper };
	keeper->windows.plan = keeper->plan;
}

void keeper_fini(struct keeper *keeper)
{
	windows_fini(&keeper->windows);
}

struct note_counts keeper_counts(const struct keeper *keeper)
{
	struct note_counts counts = { 0 };

	/* In this order, no window is seen to end before it is seen to open. */
	for (int window = 0; window < MAX_WINDOWS; window++)
		counts.kept += keeper->kept[window];
	counts.discarded = SHARED_SUM(keeper->shared, discarded) + keeper->over_size;
	counts.opened = SHARED_SUM(keeper->shared, opened);
	counts.hits = SHARED_SUM(keeper->shared, hits);
	counts.nested = SHARED_SUM(keeper->shared, nested);
	counts.timed_out = keeper->timed_out;
	counts.lost_stacks = keeper->shared->lost_stacks;
	counts.lost = keeper->shared->lost + keeper->shared->given_up + keeper->lost;
	return counts;
}

void keeper_forget(struct keeper *keeper, u64 drained_ns)
{
	const struct rules *rules = &keeper->plan->rules;
	u64 horizon_ns = drained_ns, before_ns = 0;
	size_t cursor = 0;

	for (struct open_window *window; (window = table_next(&keeper->windows.open, &cursor));)
		if (!looks_back_from_return(rule_of(keeper, &window->opening.head)))
			horizon_ns = MIN(horizon_ns, window->start_ns);
	for (u32 window = 0; window < rules->windows_len; window++)
		before_ns = MAX(before_ns, rules->windows[window].before_ns);
	if (keeper->look_back) {
		horizon_ns -= MIN(before_ns + LOOK_BACK_DELIVERY_NS, horizon_ns);
		look_back_forget(keeper->look_back, horizon_ns);
	}
	processes_forget(&keeper->code->processes, horizon_ns, tracer_now_ns(keeper->tracer));
}
