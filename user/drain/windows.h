/* SPDX-License-Identifier: GPL-2.0-only */
/* The open windows, and the trace that each holds until its verdict. */
#pragma once

#include "base/table.h"
#include "drain/tracer.h"
#include "probe/plan.h"
#include "unwind/unwinder.h"

/* Trace past these limits, of one window and of all that are open, becomes a gap. */
#define WINDOW_SIZE_MAX (64 << 20)
#define WINDOWS_SIZE_MAX (1 << 30)

struct watched_call {
	struct note_watched note;
	u64 frame; /* as in struct slot */
	u32 outer; /* the index of the call that it is inside, plus 1; or 0 */
};

struct open_window {
	struct long_mark opening;
	u64 start_ns;
	u32 tid; /* that has it now, which may be a made-up one; see MADE_UP_TID */
	u64 resumed_vaddr; /* the probe_vaddr of its next stretch */
	struct callers callers;
	bool damaged, full;
	bool is_unsure; /* its call may have returned before it was seen to end */
	u32 reminders; /* the rounds in which it was due, and the BPF programs no longer had it */
	u64 remind_ns; /* when to ask them again, if they still had it */
	VEC(struct note_stretch) stretches;
	VEC(struct absence) absences;
	VEC(struct watched_call) watched;
	u32 innermost; /* of those that are under way: its index, plus 1; or 0 */
	u32 watched_depth, unwatched;
	byte_vec bytes;
	size_t size; /* the bytes that the vectors above hold, and its calls */

	/* Once it has closed. */
	struct long_mark closing;
	u64 end_ns;

	/* Of a request. */
	VEC(struct open_window *) calls; /* that have closed */
	u32 calls_under_way;
	u64 last_work_ns; /* the end of the call with which it ends, if there is one */
	bool is_orphan; /* that call's thread has exited */
};

struct windows {
	const struct plan *plan;
	struct table open; /* by thread and window */
	struct table early_callers; /* that came before their opening; by thread and window */
	struct table ending; /* requests that are kept, and wait for a call; by thread */
	size_t size;
};

int windows_open(struct windows *windows, const struct long_mark *opening, u64 time_ns);
/* Gives the window @index of thread @tid, which may be about to open, its callers. */
int windows_set_callers(struct windows *windows, u32 tid, u32 index, const struct callers *callers);
int window_add(struct windows *windows, struct open_window *window, const struct stretch *stretch);
/* Adds @stretch to every window that its thread has open. */
int windows_add(struct windows *windows, const struct stretch *stretch);
/* Window @index of thread @tid, or NULL if it is not open. */
struct open_window *windows_get(const struct windows *windows, u32 tid, u32 index);
/* The window that @closing ends, or NULL if its opening was lost. */
struct open_window *windows_find(const struct windows *windows, const struct mark *closing);
/* The request of @call, which may be open or ending; or NULL. */
struct open_window *windows_request_of(const struct windows *windows,
				       const struct open_window *call);
/* Notes its end, and takes it off the table. The caller then owns it. */
void windows_close(struct windows *windows, struct open_window *window,
		   const struct long_mark *closing, u64 time_ns);
void window_free(struct windows *windows, struct open_window *window);
/* For one whose closing mark was lost. */
void windows_drop(struct windows *windows, struct open_window *window);
/* Follows a MARK_MOVE. */
int windows_move(struct windows *windows, const struct long_mark *mark, u64 time_ns);
void windows_damage_all(struct windows *windows);
void windows_fini(struct windows *windows);

static inline const struct window_rule *window_rule(const struct windows *windows,
						    const struct open_window *window)
{
	return &windows->plan->rules.windows[window->opening.head.window];
}

static inline bool looks_back_from_return(const struct window_rule *rule)
{
	return rule->before_ns && rule->closes_on_return;
}
