// SPDX-License-Identifier: GPL-2.0-only
/* The drain's sink: follows windows from mark to mark, and counts what becomes of them. */
#include "record/keeper.h"

#include "base/clock.h"
#include "drain/requests.h"
#include "drain/watches.h"

#define CLOCK_TRIES 3

bool keeper_is_over_size(const struct keeper *keeper)
{
	return keeper->max_file_size &&
	       notes_file_size(keeper->journal->notes) >= keeper->max_file_size;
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
	u32 hook = plan_window_of(keeper->plan, mark->head.window)->returned_hook;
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

static int look_back(struct keeper *keeper, struct open_window *window, u64 *start_ns)
{
	const struct window_rule *rule = rule_of(keeper, &window->opening.head);

	return look_back_fill(keeper->look_back, &keeper->windows, window, rule->before_ns,
			      window_trigger_ns(rule, window), window->end_ns, start_ns);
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

/* A process that generates no code need not wait, nor again until its mappings change. */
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

/* Writes all that comes before the note of a window, or of a call. */
static int save_parts(struct keeper *keeper, const struct open_window *window,
		      struct kept_window *kept, const struct mark *closing,
		      struct held_window *held)
{
	struct tracer *tracer = keeper->tracer;
	struct flaws *flaws = &held->flaws;
	int err = 0;

	traced_code_begin_window(keeper->code, &kept->note, tracer_now_ns(tracer),
				 hold_of(keeper, closing));
	if (keeper->waits && window->absences.len)
		err = waits_read(keeper->waits, keeper->horizon_ns) ?:
			      waits_save(keeper->waits, window, kept, keeper->journal->notes);
	err = err							?:
		      notes_thread(keeper->journal->notes, &kept->note) ?:
		      values_save(&keeper->values, window, kept, keeper->journal->notes);

	s64 size = err || kept->note.start == START_REQUEST ?
			   err :
			   tracer->ops->save(tracer, keeper->journal->notes, kept);

	if (size < 0)
		return size;
	held->trace_size += size;
	flaws->damaged |= is_damaged(kept);
	flaws->has_gaps |= kept->has_gaps;
	flaws->unverified |= !!(kept->note.flags & WINDOW_UNVERIFIED);
	return traced_code_finish_window(keeper->code, kept);
}

static int write_calls(struct keeper *keeper, struct open_window *request, struct held_window *held)
{
	request_settle(keeper->plan, request);
	vec_for_each(call, &request->calls) {
		struct kept_window kept;

		if (!request_holds(keeper->plan, request, *call))
			break;
		request_describe_call(keeper->plan, request, *call, &kept);

		int err = save_parts(keeper, *call, &kept, &request->closing.head, held);
		if (err)
			return err;

		notes_call(keeper->journal->notes, &kept);
	}
	return 0;
}

static int write_window(struct keeper *keeper, struct open_window *window, enum rank rank,
			u64 replaces, struct held_window *held)
{
	bool is_request = window_rule(&keeper->windows, window)->is_request;
	struct notes *notes = keeper->journal->notes;
	struct kept_window described, *kept = &described;
	u64 start_ns = 0, size = notes_file_size(notes);
	int err = keeper->look_back ? look_back(keeper, window, &start_ns) :
		  is_request	    ? write_calls(keeper, window, held) :
				      0;

	if (err)
		return err;
	(is_request ? request_describe : window_describe)(keeper->plan, window, kept);
	kept->note.start_ns = start_ns ?: kept->note.start_ns;
	kept->note.unix_ns = kept->note.start_ns + keeper->to_unix_ns;
	kept->note.replaces = replaces;
	kept->note.counted_ns = held->duration_ns;
	kept->note.is_typical = rank == RANK_TYPICAL;
	kept->note.flags |= held->flaws.unverified * WINDOW_UNVERIFIED;
	err = save_parts(keeper, window, kept, &window->closing.head, held);
	if (err)
		return err;
	held->number = notes_window(notes, kept);
	held->file_size = notes_file_size(notes) - size;
	held->flaws.cut_short = kept->note.traced_ns;
	held->flaws.ambiguous = kept->note.flags & WINDOW_AMBIGUOUS;
	return 0;
}

/* Takes over @window, which has closed, and which BPF has kept. */
static int finish_window(struct keeper *keeper, struct open_window *window, u64 time_ns)
{
	struct journal *journal = keeper->journal;
	struct held_window held = { window->closing.duration_ns }, replaced;
	enum rank rank = journal_judge(journal, &window->closing, &replaced);
	int err = 0;

	notes_set_time(journal->notes, time_ns);
	if (rank == RANK_NONE)
		keeper->outranked++;
	else if (keeper_is_over_size(keeper))
		keeper->over_size++;
	else
		err = write_window(keeper, window, rank, replaced.number, &held) ?:
			      journal_add(journal, window->closing.head.window, rank, &held,
					  &replaced);
	window_free(&keeper->windows, window);
	return err;
}

static int close_call(struct keeper *keeper, struct open_window *call, u64 time_ns)
{
	struct windows *windows = &keeper->windows;
	struct open_window *request = windows_request_of(windows, call);

	if (!request) {
		window_free(windows, call);
		return 0;
	}

	int err = request_add_call(windows, request, call);

	if (err || request->calls_under_way || !table_remove(&windows->ending, request->tid))
		return err;
	return finish_window(keeper, request, time_ns);
}

static void count_close(struct keeper *keeper, const struct mark *closing, bool is_lost)
{
	keeper->ends.closed_by_probe += closing->end == BY_PROBE;
	keeper->timed_out += window_timed_out(rule_of(keeper, closing), closing);
	keeper->lost += is_lost;
	/* Another window takes the place of one that is lost. */
	if (is_lost && rule_of(keeper, closing)->count && !RULE_IS_RANKED(rule_of(keeper, closing)))
		__atomic_fetch_sub(&keeper->shared->kept[closing->window], 1, __ATOMIC_RELAXED);
}

static int close_window(struct keeper *keeper, const struct long_mark *mark, u64 time_ns)
{
	struct windows *windows = &keeper->windows;
	struct open_window *window = windows_find(windows, &mark->head);
	bool keep = mark->head.flags & MARK_KEEP;
	int err = window ? doubt_end(keeper, window, &mark->head, time_ns) : 0;

	if (err)
		return err;
	keeper->ends.unsure += window && window->is_unsure;
	if (window)
		windows_close(windows, window, mark, time_ns);
	if (rule_of(keeper, &mark->head)->is_call)
		return window ? close_call(keeper, window, time_ns) : 0;
	count_close(keeper, &mark->head, keep && !window);
	let_plain_process_go(keeper, &mark->head);
	if (window && keep && !window->calls_under_way)
		err = finish_window(keeper, window, time_ns);
	else if (window && (!keep || (err = table_put(&windows->ending, window->tid, window))))
		window_free(windows, window);
	let_go(keeper, &mark->head);
	keeper->is_frozen |= keep && keeper->look_back;
	return err;
}

static int take_mark(void *context, const struct long_mark *mark, u64 time_ns)
{
	struct keeper *keeper = context;

	if (mark->head.type >= MARK_ENTER)
		return watches_follow(&keeper->windows, mark, time_ns);
	if (mark->head.type == MARK_MOVE)
		return windows_move(&keeper->windows, mark, time_ns);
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
	unwinder_add_callers(unwinder, first, &callers);
	return windows_set_callers(&keeper->windows, record->tid, record->window, &callers);
}

void keeper_init(struct keeper *keeper)
{
	keeper->sink =
		(struct drain_sink){ take_stretch, take_mark, take_record, take_callers, keeper };
	keeper->windows.plan = keeper->plan;
	keeper->values = (struct value_writer){ keeper->plan, keeper->code };
}

void keeper_fini(struct keeper *keeper)
{
	windows_fini(&keeper->windows);
	value_writer_fini(&keeper->values);
}

struct note_counts keeper_counts(const struct keeper *keeper)
{
	struct note_counts counts = { 0 };

	/* In this order, no window is seen to end before it is seen to open. */
	counts.discarded =
		SHARED_SUM(keeper->shared, discarded) + keeper->over_size + keeper->outranked;
	counts.lost = keeper->shared->lost + keeper->shared->given_up + keeper->lost;
	counts.opened = SHARED_SUM(keeper->shared, opened);
	counts.hits = SHARED_SUM(keeper->shared, hits);
	counts.nested = SHARED_SUM(keeper->shared, nested);
	counts.timed_out = keeper->timed_out;
	counts.lost_stacks = keeper->shared->lost_stacks;
	counts.lost_sightings =
		keeper->shared->lost_sightings + (keeper->waits ? keeper->waits->untold : 0);
	counts.lost_calls = keeper->shared->lost_calls;
	counts.stray_joins = SHARED_SUM(keeper->shared, stray_joins);
	counts.stray_closes = SHARED_SUM(keeper->shared, stray_closes);
	counts.superseded = keeper->shared->superseded;
	return counts;
}

static u64 find_horizon(const struct keeper *keeper, u64 drained_ns)
{
	const struct rules *rules = &keeper->plan->rules;
	u64 horizon_ns = drained_ns, before_ns = 0;
	size_t cursor = 0;

	for (struct open_window *window; (window = table_next(&keeper->windows.open, &cursor));)
		if (!looks_back_from_return(window_rule(&keeper->windows, window)))
			horizon_ns = MIN(horizon_ns, window->start_ns);
	cursor = 0;
	for (struct open_window *window; (window = table_next(&keeper->windows.ending, &cursor));)
		horizon_ns = MIN(horizon_ns, window->start_ns);
	for (u32 window = 0; window < rules->windows_len; window++)
		before_ns = MAX(before_ns, rules->windows[window].before_ns);
	return horizon_ns -
	       (keeper->look_back ? MIN(before_ns + LOOK_BACK_DELIVERY_NS, horizon_ns) : 0);
}

/* A request that has lost the closing mark of its last call. */
static struct open_window *find_abandoned(const struct keeper *keeper)
{
	size_t cursor = 0;

	for (struct open_window *window; (window = table_next(&keeper->windows.ending, &cursor));)
		if (!window->calls_under_way)
			return window;
	return NULL;
}

/* A reading that was interrupted would put the two clocks apart. */
static void compare_clocks(struct keeper *keeper)
{
	u64 best_ns = UINT64_MAX;

	for (int try = 0; try < CLOCK_TRIES; try++) {
		u64 before_ns = tracer_now_ns(keeper->tracer), unix_ns = clock_ns(CLOCK_REALTIME);
		u64 took_ns = tracer_now_ns(keeper->tracer) - before_ns;

		if (took_ns < best_ns)
			keeper->to_unix_ns = unix_ns - before_ns - took_ns / 2;
		best_ns = MIN(best_ns, took_ns);
	}
}

void keeper_review(struct keeper *keeper, bool all)
{
	struct ranking *rankings = keeper->journal->rankings;

	compare_clocks(keeper);
	for (u32 i = 0; i < keeper->journal->names_len; i++)
		if (all || rankings[i].rule.percentile || rankings[i].rule.typical)
			ranking_review(&rankings[i], keeper->shared->durations[i]);
}

void keeper_set_bars(struct keeper *keeper, bool lowest)
{
	for (u32 i = 0; i < keeper->journal->names_len; i++) {
		const struct ranking *ranking = &keeper->journal->rankings[i];
		volatile struct bar *bar = &keeper->shared->bars[i];

		if (!RULE_IS_RANKED(&ranking->rule))
			continue;
		ranking_set_bar(ranking, bar);
		if (lowest && ranking->rule.slowest)
			bar->floor_ns = ranking->percentile_ns;
		keeper->shared->kept[i] = ranking->wanted;
	}
}

int keeper_end_round(struct keeper *keeper, u64 drained_ns)
{
	int err = 0;

	for (struct open_window *request; !err && (request = find_abandoned(keeper));)
		err = finish_window(keeper, table_remove(&keeper->windows.ending, request->tid),
				    drained_ns);
	keeper->horizon_ns = find_horizon(keeper, drained_ns);
	return err || !keeper->waits ? err : waits_read(keeper->waits, keeper->horizon_ns);
}

void keeper_forget(struct keeper *keeper)
{
	if (keeper->look_back)
		look_back_forget(keeper->look_back, keeper->horizon_ns);
	if (keeper->waits)
		waits_forget(keeper->waits, keeper->horizon_ns);
	processes_forget(&keeper->code->processes, keeper->horizon_ns,
			 tracer_now_ns(keeper->tracer));
}
