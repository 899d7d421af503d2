// SPDX-License-Identifier: GPL-2.0-only
/* Collects each window's stretches, and follows it from thread to thread. */
#include "drain/windows.h"

static u64 key_of(u32 tid, u32 window)
{
	return (u64)tid * MAX_WINDOWS + window;
}

void window_free(struct windows *windows, struct open_window *window)
{
	vec_for_each(call, &window->calls) {
		window->size -= (*call)->size;
		window_free(windows, *call);
	}
	windows->size -= window->size;
	vec_fini(&window->calls);
	vec_fini(&window->stretches);
	vec_fini(&window->absences);
	vec_fini(&window->watched);
	vec_fini(&window->bytes);
	free(window);
}

struct open_window *windows_request_of(const struct windows *windows,
				       const struct open_window *call)
{
	const struct window_rule *rule = window_rule(windows, call);
	u32 tid = call->opening.request_tid;

	if (!rule->is_call)
		return NULL;
	return table_get(&windows->open, key_of(tid, rule->request)) ?:
		       table_get(&windows->ending, tid);
}

static void take_off(struct windows *windows, struct open_window *window, bool is_whole)
{
	struct open_window *request = windows_request_of(windows, window);

	table_remove(&windows->open, key_of(window->tid, window->opening.head.window));
	if (request) {
		request->calls_under_way--;
		request->damaged |= !is_whole;
	}
}

void windows_close(struct windows *windows, struct open_window *window,
		   const struct long_mark *closing, u64 time_ns)
{
	take_off(windows, window, true);
	window->closing = *closing;
	window->end_ns = closing->head.flags & MARK_LATE ?
				 MIN(window->start_ns + closing->duration_ns, time_ns) :
				 time_ns;
}

void windows_drop(struct windows *windows, struct open_window *window)
{
	take_off(windows, window, false);
	window_free(windows, window);
}

int windows_open(struct windows *windows, const struct long_mark *opening, u64 time_ns)
{
	u64 key = key_of(opening->head.tid, opening->head.window);
	struct open_window *window = table_get(&windows->open, key);

	/* Its closing mark was lost. */
	if (window)
		windows_drop(windows, window);
	window = malloc(sizeof(*window));
	if (!window || table_put(&windows->open, key, window)) {
		free(window);
		return -ENOMEM;
	}
	*window = (struct open_window){ *opening, time_ns, opening->head.tid };

	AUTO(free) struct callers *callers = table_remove(&windows->early_callers, key);
	struct open_window *request = windows_request_of(windows, window);

	if (request)
		request->calls_under_way++;
	if (callers && callers->serial == opening->head.serial)
		window->callers = *callers;
	return 0;
}

int windows_set_callers(struct windows *windows, u32 tid, u32 index, const struct callers *callers)
{
	struct open_window *window = table_get(&windows->open, key_of(tid, index));

	if (window && window->opening.head.serial == callers->serial) {
		window->callers = *callers;
		return 0;
	}

	AUTO(free) struct callers *copy = malloc(sizeof(*copy));

	free(table_remove(&windows->early_callers, key_of(tid, index)));
	if (!copy || table_put(&windows->early_callers, key_of(tid, index), copy))
		return -ENOMEM;
	*TAKE(copy) = *callers;
	return 0;
}

static int add_absence(struct windows *windows, struct open_window *window, struct absence absence)
{
	if (!absence.sighting_ns || !windows->plan->sees_wakers)
		return 0;
	absence.stretch = window->stretches.len - 1;
	window->size += sizeof(absence);
	windows->size += sizeof(absence);
	return vec_push(&window->absences, absence);
}

int window_add(struct windows *windows, struct open_window *window, const struct stretch *added)
{
	struct note_stretch stretch = added->note;
	size_t room = MIN(WINDOW_SIZE_MAX - MIN(window->size, WINDOW_SIZE_MAX),
			  WINDOWS_SIZE_MAX - MIN(windows->size, WINDOWS_SIZE_MAX));

	if (window->full)
		return 0;
	stretch.probe_vaddr = window->resumed_vaddr;
	window->resumed_vaddr = 0;
	if (stretch.size >= room) {
		window->full = true;
		stretch.size = room;
		stretch.flags = (stretch.flags & STRETCH_LOST_BEFORE) | STRETCH_LOST_AFTER;
	}
	window->size += sizeof(stretch) + stretch.size;
	windows->size += sizeof(stretch) + stretch.size;
	return vec_append(&window->bytes, added->bytes.at, stretch.size) ?:
		       vec_push(&window->stretches, stretch)		 ?:
		       add_absence(windows, window, added->absence);
}

int windows_add(struct windows *windows, const struct stretch *stretch)
{
	int err = 0;

	for (u32 i = 0; !err && i < windows->plan->rules.windows_len; i++) {
		struct open_window *window = table_get(&windows->open, key_of(stretch->tid, i));

		/* Past its timeout, the thread may still be traced for another window. */
		if (window && stretch->note.start_ns <=
				      window->start_ns + windows->plan->rules.windows[i].timeout_ns)
			err = window_add(windows, window, stretch);
	}
	return err;
}

struct open_window *windows_get(const struct windows *windows, u32 tid, u32 index)
{
	return table_get(&windows->open, key_of(tid, index));
}

struct open_window *windows_find(const struct windows *windows, const struct mark *closing)
{
	struct open_window *window = windows_get(windows, closing->tid, closing->window);

	return window && window->opening.head.serial == closing->serial ? window : NULL;
}

static int park(struct windows *windows, struct open_window *window, struct absence absence,
		u64 time_ns)
{
	/* Past its timeout, a window gets no more stretches. */
	if (!window->stretches.len || window->full ||
	    time_ns - window->start_ns > window_rule(windows, window)->timeout_ns)
		return 0;

	struct note_stretch *last = &window->stretches.at[window->stretches.len - 1];

	/* Its thread may have been preempted in the very probe that parks it. */
	if ((last->flags & STRETCH_LEFT_CPU) && window->absences.len &&
	    window->absences.at[window->absences.len - 1].stretch == window->stretches.len - 1)
		window->absences.len--;
	last->flags = (last->flags & ~STRETCH_PREEMPTED) | STRETCH_LEFT_CPU | STRETCH_PARKED;
	return add_absence(windows, window, absence);
}

int windows_move(struct windows *windows, const struct long_mark *mark, u64 time_ns)
{
	const struct mark *move = &mark->head;
	struct absence absence = { mark->goroutine_id ? move->sighting_ns : 0,
				   time_ns - move->sighting_ns, move->tid,
				   .goroutine_id = mark->goroutine_id };

	for (u32 i = 0; i < MAX_WINDOWS; i++) {
		struct open_window *window = table_get(&windows->open, key_of(move->tid, i));
		struct open_window *stale = table_get(&windows->open, key_of(move->new_tid, i));

		if (!window || !(move->window >> i & 1))
			continue;
		if (stale)
			windows_drop(windows, stale);
		if (table_put(&windows->open, key_of(move->new_tid, i), window))
			return -ENOMEM;
		table_remove(&windows->open, key_of(move->tid, i));
		window->tid = move->new_tid;
		window->resumed_vaddr = mark->vaddr;
		if ((window->tid & MADE_UP_TID) && park(windows, window, absence, time_ns))
			return -ENOMEM;
	}
	return 0;
}

void windows_damage_all(struct windows *windows)
{
	size_t cursor = 0;

	for (struct open_window *window; (window = table_next(&windows->open, &cursor));)
		window->damaged = true;
}

void windows_fini(struct windows *windows)
{
	size_t cursor = 0;

	for (struct open_window *window; (window = table_next(&windows->open, &cursor));)
		window_free(windows, window);
	cursor = 0;
	for (struct open_window *window; (window = table_next(&windows->ending, &cursor));)
		window_free(windows, window);
	table_fini(&windows->ending);
	table_fini_owned(&windows->early_callers);
	table_fini(&windows->open);
}
